"""The manual's calls work as printed, docs/api.md names every limit, and some page each route."""

import re
import shutil
import sys

import pytest

from nablab.export.csv_files import MOST_OUTPUTS
from nablab.runs.store import MAX_HISTOGRAMS
from nablab.server.limits import MAX_BODY, MAX_PREDICT_BODY
from nablab.spec import limits
from tests.manual import ROOT, blocks, run_beside, text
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


def test_every_route_is_listed(server):
    pages = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    for path in server.http.get("/openapi.json").json()["paths"]:
        pattern = re.sub(r"{\w+}", r"(?:{\\w+}|[A-Z]+)", path)  # {id} or NAME
        assert re.search(pattern, pages) or "views" in path or "preview" in path


def test_the_limits_are_the_real_ones():
    table = MANUAL.partition("## Limits")[2].partition("\n## ")[0]
    stated = dict(re.findall(r"\| ([^|]+) \| ([\d,]+(?: [MG]iB)?) \|", table))
    assert stated == {
        "Parameters": f"{limits.MAX_PARAMETERS:,}",
        "Memory of a run, apart from its data": f"{limits.MAX_MEMORY >> 30} GiB",
        "Layers, those in blocks included": f"{limits.MAX_LAYERS:,}",
        "Blocks inside blocks": f"{limits.MAX_NESTING:,}",
        "Units or filters in a layer": f"{limits.MAX_UNITS:,}",
        "Sequence length × recurrent layers × directions": f"{limits.MAX_RECURRENT_STEPS:,}",
        "Batch size with triplet loss": f"{limits.MAX_TRIPLET_BATCH:,}",
        "Steps": f"{limits.MAX_STEPS:,}",
        "Body": f"{MAX_BODY >> 20} MiB",
        "Body of `predict`": f"{MAX_PREDICT_BODY >> 20} MiB",
        "Outputs of one `predict`": f"{MOST_OUTPUTS:,}",
        "Sets of histograms in a run": f"{MAX_HISTOGRAMS:,}",
    }
