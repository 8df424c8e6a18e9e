"""docs/api.md is true: its examples run and it names every limit. Some page names each route."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nablab.runs.memory import MEMORY_BUDGET
from nablab.runs.store import MAX_HISTOGRAMS
from nablab.server.body_limit import MAX_BODY, MAX_PREDICT_BODY
from nablab.spec import limits
from tests.servers import PATIENCE, strict_json

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "api.md").read_text(encoding="utf-8")


def run_examples(language, interpreter, server, folder):
    code = "\n".join(re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [*interpreter, code.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")],
        env=os.environ | {"NABLAB_HOME": str(server.home), "PATH": path, "no_proxy": "127.0.0.1"},
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not (shutil.which("sh") and shutil.which("curl")), reason="needs sh and curl")
def test_the_shell_examples(server, tmp_path):
    printed = run_examples("sh", ["sh", "-ec"], server, tmp_path)
    assert "moons: finished" in printed
    assert server.wait(strict_json(printed.splitlines()[-1])["id"])["status"] == "finished"


def test_the_python_example(server, tmp_path):
    printed = run_examples("python", [sys.executable, "-c"], server, tmp_path)
    assert printed.splitlines() == ["finished after 1300 steps", "True"]


def test_the_error_example(server):
    [example] = re.findall(r'\{"detail".*', MANUAL)
    spec = {"data": {"id": "xor"}, "layers": [{"type": "dense", "unit": 8}]}
    assert server.http.post("/api/check", json=spec).json() == strict_json(example)


def test_every_route_is_listed(server):
    pages = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    for path in server.http.get("/openapi.json").json()["paths"]:
        pattern = re.sub(r"{\w+}", r"(?:{\\w+}|[A-Z]+)", path)  # {id} or NAME
        assert re.search(pattern, pages) or "views" in path or "preview" in path


def test_the_limits_are_the_real_ones():
    table = MANUAL.partition("## Limits")[2].partition("\n## ")[0]
    stated = dict(re.findall(r"\| ([^|]+) \| ([\d,]+(?: [MG]iB)?) \|", table))
    assert stated == {
        "Parameters": f"{limits.MAX_PARAMETERS:,}",
        "Memory of a run": f"{limits.MAX_MEMORY >> 30} GiB",
        "Layers": f"{limits.MAX_LAYERS:,}",
        "Blocks inside blocks": f"{limits.MAX_NESTING:,}",
        "Units or filters in a layer": f"{limits.MAX_UNITS:,}",
        "Batch size with triplet loss": f"{limits.MAX_TRIPLET_BATCH:,}",
        "Steps": f"{limits.MAX_STEPS:,}",
        "Body": f"{MAX_BODY >> 20} MiB",
        "Body of `predict`": f"{MAX_PREDICT_BODY >> 20} MiB",
        "Memory of all runs together": f"{MEMORY_BUDGET >> 30} GiB",
        "Sets of histograms in a run": f"{MAX_HISTOGRAMS:,}",
    }
