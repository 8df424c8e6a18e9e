"""docs/data.md and docs/own-data.md are true."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nablab.data import CATALOGUE
from nablab.data.builtin import SOURCES
from tests.servers import PATIENCE, Server

DOCS = Path(__file__).parents[2] / "docs"


def test_every_set_is_listed_with_its_published_sizes(home, monkeypatch):
    monkeypatch.delenv("NABLAB_DATA", raising=False)
    manual = (DOCS / "data.md").read_text("utf-8")
    for name in SOURCES:
        entry, row = CATALOGUE[name], re.search(rf"^\| `{name}` \|.*", manual, re.MULTILINE)[0]
        if entry.origin != "generated" and entry.kind != "sequence":
            sizes = f"| {entry.train_examples:,} / {entry.validation_examples:,} "
            assert sizes + ("|" if entry.kind == "text" else f"/ {entry.test_examples:,} |") in row


@pytest.mark.skipif(not (shutil.which("sh") and shutil.which("curl")), reason="needs sh and curl")
def test_the_upload_example(tmp_path):
    manual = (DOCS / "own-data.md").read_text("utf-8")
    command, spec = re.findall(r"```(?:sh|json)\n(.*?)```", manual, re.DOTALL)
    rows = [f"{day * 7 % 5},2024-05-{day},{'rose' if day % 2 else 'iris'}" for day in range(1, 21)]
    (tmp_path / "flowers.csv").write_text("\n".join(["petals,picked,kind", *rows]))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with Server(tmp_path / "home") as server:
        answer = subprocess.check_output(
            ["sh", "-ec", command.replace("localhost:8000", f"127.0.0.1:{server.port}")],
            env=os.environ | {"NABLAB_HOME": str(server.home), "PATH": path, "no_proxy": "*"},
            cwd=tmp_path,
            timeout=PATIENCE,
        )
        spec = json.loads(re.sub(r"flowers-\w+", json.loads(answer)["id"], spec))
        assert server.train(spec)["status"] == "finished"
