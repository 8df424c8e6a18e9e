"""The scripts of this folder, at a small size."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

if sys.platform != "linux":
    pytest.skip("the scripts watch processes as Linux shows them", allow_module_level=True)

from schemathesis import GenerationMode

from tests.faults import api, full_disk, kills, memory, specs
from tests.faults.checks import assert_no_orphans
from tests.faults.every_part import every_part, net_with, upload_tags
from tests.faults.fixtures import upload_table
from tests.servers import Server, wait_for_kernels


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("faults")) as server:
        wait_for_kernels(server)
        yield server


def test_kills_lose_nothing(server, tmp_path):
    trial = kills.Trial(tmp_path, twin=server, seed=1)
    trial.run(kills=2)
    assert trial.proven


def test_uploads_that_a_kill_cut_short_are_cleared_away(tmp_path):
    half_added, half_removed = ".scratch/table-0123abcd", "table-4567abcd"
    for name in (half_added, half_removed):
        (tmp_path / "uploads" / name).mkdir(parents=True)
        (tmp_path / "uploads" / name / "column.json").touch()
    with Server(tmp_path) as server:
        upload_table(server)
        assert_no_orphans(server)


def test_a_full_disk_damages_nothing(tmp_path):
    if subprocess.run(full_disk.with_small_disk(tmp_path, "true"), capture_output=True).returncode:
        pytest.skip("this system lets nobody mount a disk in a namespace")
    script = [sys.executable, "-m", "tests.faults.full_disk", "1"]
    subprocess.run(script, cwd=Path(__file__).parents[2], check=True)


def test_runs_that_come_and_go_leave_nothing(server):
    memory.come_and_go(server, range(20))
    first, *_, last = memory.many_runs(server, 40)
    assert last.disk == pytest.approx(first.disk, abs=0.02)
    assert last.memory < first.memory + 10
    assert last.files <= first.files + 2
    assert_no_orphans(server)


def test_a_viewer_that_never_reads_holds_nobody_up(server):
    used = memory.stuck_viewer(server, seconds=3, pace=2_000)
    assert used[-1].memory < used[4].memory + 10


def test_a_net_is_found_for_every_part(server, monkeypatch):
    monkeypatch.setenv("NABLAB_HOME", str(server.home))
    uploads = [upload_tags(server)]
    for kind, name in every_part(downloads=True):
        spec = net_with((kind, name), 0, uploads)
        assert kind == "task" or f'"type": "{name}"' in json.dumps(spec)


def test_extreme_specs_train_or_diverge(server, monkeypatch):
    monkeypatch.setenv("NABLAB_HOME", str(server.home))
    outcomes = specs.try_specs(server, range(30), 1, every_part(), [upload_tags(server)])
    assert (outcomes["fault"], outcomes.total()) == (0, 30)


def test_made_up_requests_get_no_server_error():
    fuzzer = api.fuzz("owner", cases=2, modes=[GenerationMode.POSITIVE])
    assert fuzzer.faults == {}
    assert sum(min(seen) < 300 for seen in fuzzer.statuses.values()) > len(fuzzer.statuses) / 2
