"""What must hold of a home folder and its runs, whatever has happened to them."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from safetensors.numpy import load

from nablab.spec.limits import MAX_STEPS
from tests.servers import Server
from tests.specs import Spec

POINTS = {"inputs": [[0.5, -0.2], [-1, 0.3]]}


def assert_intact(home: Path) -> None:
    """Of a stopped server. It checks a copy, to leave any recovery to the next server."""
    with tempfile.TemporaryDirectory() as folder:
        for file in home.glob("runs.sqlite*"):
            shutil.copy(file, folder)
        with closing(sqlite3.connect(Path(folder, "runs.sqlite"))) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert db.execute("PRAGMA foreign_key_check").fetchall() == []


def assert_no_orphans(server: Server) -> None:
    """Everything on the disk belongs to something that the API lists."""
    listed = {run["id"] for run in every_run(server)}
    with closing(sqlite3.connect(server.home / "runs.sqlite")) as db:
        assert {run_id for (run_id,) in db.execute("SELECT id FROM runs")} == listed
    folders = {path.name for path in server.home.glob("checkpoints/*")}
    assert folders <= listed | {"unfinished"}, folders - listed
    uploads = {path.name for path in server.home.glob("uploads/*")}
    assert uploads <= {entry["id"] for entry in server.call("GET", "datasets")["datasets"]}, uploads


def every_run(server: Server) -> list[Spec]:
    """Those of sweeps too."""
    runs = server.call("GET", "runs", limit=2_000)["runs"]
    for summary in server.call("GET", "sweeps", limit=2_000)["sweeps"]:
        sweep = server.call("GET", f"sweeps/{summary['id']}")
        runs += map(server.run, sweep["runs"])
    return runs


def outcome(server: Server, run_id: str) -> Spec:
    """All that a run has computed. JSON keeps every bit of a float32."""
    run, weights = server.run(run_id), server.http.get(f"/api/runs/{run_id}/export/safetensors")
    return {
        "end": [run[name] for name in ("status", "step", "validation", "test")],
        "metrics": server.metrics(run_id),
        "weights": {name: x.tobytes() for name, x in load(weights.content).items()},
        "predictions": server.http.post(f"/api/runs/{run_id}/predict", json=POINTS).json(),
    }


def advance(server: Server, run_id: str, steps: int = MAX_STEPS) -> Spec:
    return server.call("POST", f"runs/{run_id}/step", {"steps": steps})


def undisturbed(server: Server, spec: Spec, changes: list[Spec]) -> Spec:
    """The outcome of a spec, with each change made at its step."""
    run_id, step = server.start(spec, paused=True), 0
    for change in changes:
        if change["step"] > step:
            step = advance(server, run_id, change["step"] - step)["step"]
        for path, part in change["settings"].items():
            for name in reversed(path.split(".")):
                part = {name: part}
            server.call("PATCH", f"runs/{run_id}", part)
    advance(server, run_id)
    expected = outcome(server, run_id)
    server.call("DELETE", f"runs/{run_id}")
    return expected
