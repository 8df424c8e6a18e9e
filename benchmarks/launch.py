"""A real server on chosen cores, and a viewer that takes in everything it sends."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson

from nablab.spec.limits import MAX_STEPS
from tests.servers import ENDED, Server, wait_for_kernels
from tests.specs import Spec

CORES = sorted(os.sched_getaffinity(0))
WORKLOADS = {
    path.stem: json.loads(path.read_bytes())
    for path in sorted(Path(__file__).with_name("workloads").glob("*.json"))
}


@contextmanager
def on_cores(cores: list[int]) -> Iterator[None]:
    """This thread, and any process that it starts meanwhile, keeps to these cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@contextmanager
def server_on(cores: list[int], *options: str) -> Iterator[Server]:
    """With its kernels loaded. Meanwhile the caller runs on the other cores, if there are any."""
    with tempfile.TemporaryDirectory() as home:
        with on_cores(cores):
            server = Server(home, *options)
        with server, on_cores([core for core in CORES if core not in cores] or cores):
            wait_for_kernels(server)
            yield server


def lasting(spec: Spec, epochs: int) -> Spec:
    return spec | {"training": spec["training"] | {"epochs": epochs, "steps": None}}


def endless(server: Server, spec: Spec) -> Spec:
    """With as many epochs as a run may have."""
    return lasting(spec, MAX_STEPS // server.call("POST", "check", spec)["steps_per_epoch"])


def steps_per_second(server: Server, spec: Spec) -> float:
    """A whole run, from `resume` until the viewer has every step and the final status."""
    run_id = server.start(spec, paused=True)
    first = server.call("POST", f"runs/{run_id}/step", {"steps": 1})["step"]  # loads the data
    with server.socket(run_id, after=first) as socket:
        socket.recv()
        seen, began = 0, time.perf_counter()
        server.call("POST", f"runs/{run_id}/resume")
        while (message := orjson.loads(socket.recv())).get("status") not in ENDED:
            seen += len(message["step"]) if message["type"] == "metrics" else 0
        seconds = time.perf_counter() - began
    if message["status"] != "finished" or first + seen != message["total_steps"]:
        raise RuntimeError(f"the viewer saw {seen} steps, and then {message}")
    server.call("DELETE", f"runs/{run_id}")
    return seen / seconds
