"""The example of docs/data.md."""

import json
import re
import shutil

import pytest

from tests.manual import blocks, run_beside
from tests.servers import Server


@pytest.mark.skipif(not (shutil.which("sh") and shutil.which("curl")), reason="needs sh and curl")
def test_the_upload_example(tmp_path):
    [command], [spec] = blocks("data.md", "sh"), blocks("data.md", "json")
    rows = [f"{day * 7 % 5},2024-05-{day},{'rose' if day % 2 else 'iris'}" for day in range(1, 21)]
    (tmp_path / "flowers.csv").write_text("\n".join(["petals,picked,kind", *rows]))
    with Server(tmp_path / "home") as server:
        answer = run_beside(server, ["sh", "-ec"], command, tmp_path)
        spec = json.loads(re.sub(r"flowers-\w+", json.loads(answer)["id"], spec))
        assert server.train(spec)["status"] == "finished"
