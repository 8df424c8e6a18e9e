"""Files that a power cut, a sync tool or a full disk has spoiled."""

import os
import subprocess
import sys
import time

import httpx
import pytest

from nablab.engine.native.compiler import prune
from tests.faults.fixtures import upload_table
from tests.servers import Server
from tests.specs import ENDLESS, small


@pytest.mark.parametrize("ending", ["nbc", "nbi"])
def test_an_empty_file_in_the_kernel_cache_is_compiled_again(tmp_path, ending):
    script = """
from numba import int64
from nablab.engine.native.compiler import entry_point
def double(x):
    return 2 * x
print(entry_point(double, int64(int64)).ctypes(21))
"""
    (tmp_path / "launch.py").write_text(script)
    environment = os.environ | {"NABLAB_CACHE": str(tmp_path)}

    def launch():
        return subprocess.check_output([sys.executable, tmp_path / "launch.py"], env=environment)

    launch()
    [file] = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(b"")
    assert int(launch()) == 42
    assert not file.exists()


def test_only_kernel_caches_that_have_lain_unused_for_weeks_are_pruned(tmp_path):
    now, old = time.time(), time.time() - 40 * 24 * 3600
    current, unused, launched, read, foreign = *(letter * 16 for letter in "abcd"), "notes"
    for name in (current, unused, launched, read, foreign):
        (file := tmp_path / name / "native" / "kernel.nbc").parent.mkdir(parents=True)
        file.touch()
        os.utime(file, (now if name == read else old, old))
        os.utime(tmp_path / name, (old, now if name == launched else old))
    prune(tmp_path / current)
    assert {folder.name for folder in tmp_path.iterdir()} == {current, launched, read, foreign}
    assert (tmp_path / current).stat().st_mtime > now - 60


def test_deleting_a_run_cuts_its_export_off_quietly(tmp_path):
    with Server(tmp_path) as server:
        run = server.start(small(ENDLESS), paused=True)
        server.call("POST", f"runs/{run}/step", {"steps": 500_000})  # more than sockets hold
        before = server.output
        with server.http.stream("GET", f"/api/runs/{run}/export/csv") as export:
            server.call("DELETE", f"runs/{run}")
            with pytest.raises(httpx.RemoteProtocolError):  # half a file must not pass for whole
                export.read()
        assert server.call("GET", "runs")["runs"] == []
        assert server.output == before


@pytest.mark.parametrize("damage", ["cut", "changed"])
def test_a_damaged_upload_is_named_and_its_run_stays_finished(tmp_path, damage):
    with Server(tmp_path) as server:
        table = upload_table(server)
        run = server.train({"data": {"id": table}, "training": {"epochs": 1}})
    file = max((tmp_path / "uploads" / table).glob("column-*"))  # the target
    if damage == "cut":  # as in a home of 0.1.0
        file.write_bytes(file.read_bytes()[:-20])
        file.with_name("checksums.json").unlink()
    else:
        file.write_bytes(file.read_bytes().replace(b'"', b'"x', 1))
    with Server(tmp_path) as server:
        for path in ("evaluation", "export/onnx", "walk"):
            answer = server.http.get(f"/api/runs/{run['id']}/{path}")
            assert answer.status_code == 409
            assert "“flowers.csv” is damaged" in answer.json()["detail"]
        assert server.run(run["id"]) == run
        assert server.call("GET", "datasets")["datasets"]
        server.call("DELETE", f"datasets/{table}", force=True)
        assert "Traceback" not in server.output
