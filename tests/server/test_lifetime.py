"""Starting, Ctrl-C and crashes."""

import os
import socket
import stat
import subprocess
import sys

import pytest

from tests.servers import NABLAB, Server, column, receive
from tests.specs import ENDLESS, small, stateful

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and file modes")
POINTS = {"inputs": [[0.5, -0.2]]}


def serve_and_fail(home, port=0):
    command = [*NABLAB, "--port", str(port), "--no-browser"]
    environment = os.environ | {"NABLAB_HOME": str(home)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def test_after_a_kill_nothing_seen_is_lost_and_the_run_resumes_to_the_same_bits(tmp_path):
    with Server(tmp_path) as server:
        finished = server.train(small())
        prediction = server.call("POST", f"runs/{finished['id']}/predict", POINTS)
        run_id = server.start(stateful(20_000, pace=500), paused=True)
        server.call("POST", f"runs/{run_id}/step", {"steps": 5})  # leaves a checkpoint
        server.call("PATCH", f"runs/{run_id}", {"regularization": {"l2": 0.5}})
        with server.socket(run_id) as viewer:
            server.call("POST", f"runs/{run_id}/resume")
            server.wait(run_id, lambda run: run["step"] > 20)
            part = {"optimizer": {"learning_rate": 0.003}, "training": {"epochs": 10_000}}
            changes = server.call("PATCH", f"runs/{run_id}", part)["changes"]
            seen = receive(viewer, lambda m: m["type"] == "metrics" and m["step"][-1] > 150)
            server.kill()

    with Server(tmp_path) as server:
        assert server.run(finished["id"]) == finished
        assert server.call("POST", f"runs/{finished['id']}/predict", POINTS) == prediction
        run = server.run(run_id)
        assert (run["status"], run["changes"]) == ("paused", changes)
        assert run == server.call("GET", "runs")["runs"][0]
        costs = column(seen, "metrics", "cost")
        assert server.metrics(run_id, until=len(costs))["cost"] == costs
        server.call("POST", f"runs/{run_id}/step", {"steps": 100_000})

        twin = server.start(stateful(20_000), paused=True)
        server.call("POST", f"runs/{twin}/step", {"steps": 5})
        server.call("PATCH", f"runs/{twin}", {"regularization": {"l2": 0.5}})
        server.call("POST", f"runs/{twin}/step", {"steps": changes[1]["step"] - 5})
        server.call("PATCH", f"runs/{twin}", part)
        assert server.call("POST", f"runs/{twin}/step", {"steps": 100_000})["status"] == "finished"
        assert server.metrics(run_id) == server.metrics(twin)


@posix_only
def test_ctrl_c_saves_a_live_run_and_waits_for_no_viewer(tmp_path):
    with Server(tmp_path) as server:
        run_id = server.start(small(ENDLESS))
        with server.socket(run_id):  # never read, so the server can't finish sending
            step = server.wait(run_id, lambda run: run["step"] > 1_000_000)["step"]
            assert server.interrupt() == 0
        assert server.output.strip().endswith(server.link)
    with Server(tmp_path) as server:
        run = server.run(run_id)
        assert run["status"] == "paused"
        assert run["step"] >= step
        assert server.call("POST", f"runs/{run_id}/step")["step"] == run["step"] + 1


@posix_only
def test_a_first_start_with_no_usable_cache_shows_progress_and_can_be_interrupted(tmp_path):
    (tmp_path / "file").touch()  # no folder can be made under it, even by root
    with Server(tmp_path / "home", env={"NABLAB_CACHE": str(tmp_path / "file")}) as server:
        run = server.wait(server.start(small()), lambda run: run["progress"])
        assert run["status"] == "queued"
        assert "Compiling" in run["message"]
        kernels = server.call("GET", "status")["kernels"]
        assert 0 < kernels["ready"] < kernels["total"]
        assert server.interrupt() == 0
        assert server.output.strip().endswith(server.link)


def test_a_second_server_on_one_home_is_refused(server):
    assert "Another nablab server" in serve_and_fail(server.home)
    assert server.train(small())["status"] == "finished"


def test_a_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in serve_and_fail(tmp_path, port)


def test_a_damaged_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "runs.sqlite").write_text("not a database, but someone's notes")
    assert str(tmp_path) in serve_and_fail(tmp_path)
    assert (tmp_path / "runs.sqlite").read_text() == "not a database, but someone's notes"


@posix_only
def test_only_the_owner_can_read_the_home(server):
    paths = (server.home, server.home / "token", server.home / "runs.sqlite")
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o600, 0o600]
