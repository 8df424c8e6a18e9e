"""The manual's calls work as printed."""

import re
import shutil
import sys

import pytest

from tests.manual import blocks, run_beside, text
from tests.servers import strict_json
from tests.specs import small

MANUAL = text("api.md")


@pytest.mark.skipif(not (shutil.which("sh") and shutil.which("curl")), reason="needs sh and curl")
def test_the_shell_examples(server, tmp_path):
    printed = run_beside(server, ["sh", "-ec"], "".join(blocks("api.md", "sh")), tmp_path)
    assert "moons: finished" in printed
    assert sorted(strict_json(printed.splitlines()[-1])["labels"]) == [0, 1]


def test_the_python_example(server, tmp_path):
    printed = run_beside(server, [sys.executable, "-c"], blocks("api.md", "python")[0], tmp_path)
    assert printed.splitlines() == ["finished after 1300 steps", "True"]


def test_the_error_example(server):
    [example] = re.findall(r'\{"detail".*', MANUAL)
    spec = {"data": {"id": "xor"}, "layers": [{"type": "dense", "unit": 8}]}
    assert server.http.post("/api/check", json=spec).json() == strict_json(example)


def test_the_fork_example(server):
    [example] = blocks("inside.md", "json")
    parent = server.train(small(50))
    fork = server.wait(server.call("POST", f"runs/{parent['id']}/fork", strict_json(example))["id"])
    assert (fork["status"], fork["parent"]) == ("finished", {"id": parent["id"], "step": 400})
    assert fork["spec"]["optimizer"]["type"] == "sgd"
