"""Requests that would take too much, or that nobody waits for, on a real server."""

import gc
import socket
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

from nablab.data import load
from nablab.data.uploads.intake import take_in
from nablab.data.uploads.plan import Field
from nablab.spec import DataSpec
from tests.classes import ClassServer
from tests.servers import Server, eventually, wait_for_kernels
from tests.specs import ENDLESS, small


def wide(units):
    return small(ENDLESS, layers=[{"type": "dense", "units": units}] * 2, histogram_every=ENDLESS)


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    with ClassServer(tmp_path_factory.mktemp("strain"), "--student-memory", "100") as server:
        yield server
        assert "Traceback" not in server.output, server.output


def test_a_surface_is_coarser_or_refused_where_the_quota_is_short(teacher):
    ada = teacher.join("Ada")
    large, middling = (ada.start(wide(units), paused=True) for units in (1045, 400))
    for path in ("surface", "walk", "walk/check"):
        assert "each student has 100 MB" in ada.refused(409, "GET", f"runs/{large}/{path}")
    assert ada.call("GET", f"runs/{large}/views/boundary", step=0)["step"] == 0
    ada.call("POST", f"runs/{middling}/step", {"steps": 100})
    [coarse] = ada.call("GET", f"runs/{middling}/surface")["trails"]
    assert 3 <= len(coarse["step"]) < 40


def test_too_many_outputs_are_refused(teacher):
    table = "x,kind\n" + "".join(f"{n},k{n % 1000}\n" for n in range(3000))
    run = teacher.start({"data": {"id": teacher.upload(table), "target": "kind"}}, paused=True)
    [problem] = teacher.refused(422, "POST", f"runs/{run}/predict", {"inputs": [[0]] * 100_000})
    assert "up to 20,000 inputs" in problem["msg"]


@pytest.mark.parametrize("ending", ["disconnect", "delete"])
def test_work_stops_when_nobody_waits(teacher, ending):
    wait_for_kernels(teacher)
    bob, server = teacher.join(ending), psutil.Process(teacher.process.pid)
    run = bob.start(wide(1045), paused=True)
    bob.call("POST", f"runs/{run}/step", {"steps": 60})
    with socket.create_connection(("127.0.0.1", bob.port)) as line:
        head = f"Host: 127.0.0.1\r\nAuthorization: Bearer {teacher.token}\r\n\r\n"
        line.sendall(f"GET /api/runs/{run}/surface HTTP/1.1\r\n{head}".encode())
        eventually(lambda: teacher.call("GET", "status")["memory"]["requests"] > 100 << 20)
        before = sum(server.cpu_times()[:2])
        if ending == "delete":
            bob.call("DELETE", f"runs/{run}")
            assert line.recv(12) == b"HTTP/1.1 404"
    eventually(lambda: teacher.call("GET", "status")["memory"]["requests"] < 50 << 20)
    assert sum(server.cpu_times()[:2]) - before < 3  # a whole surface takes over ten seconds


@pytest.mark.skipif(sys.platform != "linux", reason="it reads another process's limits")
def test_the_limit_on_open_files_is_raised(tmp_path):
    own = psutil.Process()
    before = own.rlimit(psutil.RLIMIT_NOFILE)
    own.rlimit(psutil.RLIMIT_NOFILE, (256, before[1]))
    with ExitStack() as stack:
        try:
            server = stack.enter_context(Server(tmp_path, "--memory", "1", "--threads", "1"))
        finally:
            own.rlimit(psutil.RLIMIT_NOFILE, before)
        for _ in range(300):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        assert server.train(small())["status"] == "finished"
        status = server.call("GET", "status")
        assert (status["memory"]["budget"], status["threads"]) == (1 << 30, 1)


def test_runs_that_start_together_on_a_table_parse_and_hold_it_once(home, monkeypatch):
    rows = np.random.default_rng(0).random((300, 100)).round(3)
    lines = [",".join(f"c{n}" for n in range(100)), *(",".join(map(str, row)) for row in rows)]
    data = DataSpec(id=take_in("\n".join(lines).encode(), "wide.csv"))
    parsed, cells = [], Field.cells
    monkeypatch.setattr(Field, "cells", lambda field: parsed.append(field.name) or cells(field))
    with ThreadPoolExecutor(6) as pool:
        loaded = list(pool.map(lambda seed: load(data, seed), [0] * 5 + [1]))
    assert len(parsed) == len(set(parsed)) > 64
    assert len({id(one.train.inputs) for one in loaded}) == 2
    inputs = weakref.ref(loaded[0].train.inputs)
    del loaded
    gc.collect()
    assert inputs() is None
