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
    [example] = blocks("rewind.md", "json")
    parent = server.train(small(50))
    fork = server.wait(server.call("POST", f"runs/{parent['id']}/fork", strict_json(example))["id"])
    assert (fork["status"], fork["parent"]) == ("finished", {"id": parent["id"], "step": 400})
    assert fork["spec"]["optimizer"]["type"] == "sgd"


def test_the_coachs_example(server):
    [shown] = strict_json(blocks("coach.md", "json")[0])["findings"]
    layers = [{"type": "dense", "units": 4, "activation": "sigmoid"}] * 8
    run = server.train({**shown["fix"], "layers": layers, "optimizer": {"type": "sgd"}})
    findings = server.call("GET", f"runs/{run['id']}/findings")["findings"]
    [found] = [one for one in findings if one["code"] == shown["code"]]
    assert (found.keys(), found["title"]) == (shown.keys(), shown["title"])
    assert found["message"].startswith(shown["message"].rstrip("…"))
    assert found["evidence"][0].keys() == shown["evidence"][0].keys()
    assert shown["changes"][0] in found["changes"]
