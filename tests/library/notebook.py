"""Runs the example notebook in a real kernel of this Python. It needs nothing of the checkout."""

import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "examples" / "library.ipynb"


def check_notebook(folder):
    notebook, updates = nbformat.read(NOTEBOOK, as_version=4), []

    class Client(NotebookClient):
        def process_message(self, message, cell, index):
            if message["msg_type"] == "update_display_data":
                updates.append(message["content"]["data"]["text/html"])
            return super().process_message(message, cell, index)

    # The kernel is the first "python" on the path, and its settings stay out of the user's home.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "IPYTHONDIR": str(folder), "NABLAB_HOME": f"{folder}/home"}
    Client(notebook, timeout=600, resources={"metadata": {"path": str(folder)}}).execute(env=env)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    for expected in ("['same' 'opposite']", "sign", "Gain.backward is right", "isn't written yet"):
        assert expected in printed, printed
    assert "MySigmoid is right" in printed, printed
    assert float(printed.partition("With my sigmoid: ")[2].partition("%")[0]) > 80, printed
    assert "Best: {'layers': [32, 32]}" in printed, printed
    assert any("<polyline" in html for html in updates)
    assert sum("application/vnd.plotly.v1+json" in one.get("data", {}) for one in outputs) == 4
    assert not [one for one in outputs if one.get("name") == "stderr"], printed
    assert not Path(folder, "home").exists()
    return notebook


if __name__ == "__main__":
    check_notebook(Path.cwd())
