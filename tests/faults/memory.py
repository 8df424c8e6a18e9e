"""Whether memory stays flat, over many runs and beside a viewer that never reads.

python -m tests.faults.memory runs [COUNT]
python -m tests.faults.memory parts [ROUNDS]
python -m tests.faults.memory viewer [SECONDS]
"""

import os
import socket
import sys
import time
from typing import NamedTuple

import orjson
import psutil
from websockets.client import ClientProtocol
from websockets.uri import parse_uri

from tests.faults.every_part import every_part, net_with, upload_tags
from tests.faults.specs import try_spec
from tests.servers import Server, ready_server
from tests.specs import ENDLESS, small, stateful

SAMPLES = 10


class Usage(NamedTuple):
    memory: float  # resident, in MB
    disk: float  # MB
    threads: int
    files: int

    def __str__(self) -> str:
        return "memory {:.1f} MB, disk {:.2f} MB, {} threads, {} open files".format(*self)


def usage(server: Server) -> Usage:
    process = psutil.Process(server.process.pid)
    disk = 0
    for path in server.home.glob("*"):
        disk += path.stat().st_size
    disk += sum(path.stat().st_size for path in server.home.glob("checkpoints/*/*-*"))
    return Usage(
        process.memory_info().rss / 1e6, disk / 1e6, process.num_threads(), process.num_fds()
    )


def come_and_go(server: Server, seeds: range) -> None:
    """Each run has data of its own. Some are watched to the end, some deleted as they train."""
    for seed in seeds:
        if seed % 2:
            run_id = server.start(stateful(5, seed=seed))
            assert server.stream(run_id)[-1]["status"] == "finished"
            server.call("GET", f"runs/{run_id}/views/boundary", step=seed % 50)
            server.call("GET", f"runs/{run_id}/views/confusion")
            server.call("GET", f"runs/{run_id}/findings")
        else:
            run_id = server.start(stateful(ENDLESS, seed=seed, pace=2_000))
            server.wait(run_id, lambda run: run["step"])
        server.call("DELETE", f"runs/{run_id}")


def many_runs(server: Server, count: int) -> list[Usage]:
    """What is in use after each tenth of the runs."""
    used = []
    for part in range(SAMPLES):
        come_and_go(server, range(count * part // SAMPLES, count * (part + 1) // SAMPLES))
        used.append(usage(server))
        print(f"After {count * (part + 1) // SAMPLES:,} runs: {used[-1]}", flush=True)
    return used


def many_parts(server: Server, rounds: int) -> None:
    """In each round, a net with each part is trained, looked at and deleted."""
    os.environ["NABLAB_HOME"] = str(server.home)
    uploads = [upload_tags(server)]
    nets = [net_with(part, 0, uploads) for part in every_part()]
    for number in range(rounds):
        for spec in nets:
            try_spec(server, spec | {"seed": number}, 3, [("GET", "views/scores", {})])
        print(f"After {(number + 1) * len(nets):,} runs: {usage(server)}", flush=True)


def _never_read(server: Server, run_id: str) -> socket.socket:
    """A bare socket: a library would read ahead, or hang up for want of a pong."""
    address = parse_uri(f"ws://127.0.0.1:{server.port}/api/runs/{run_id}/stream")
    request = ClientProtocol(address).connect()
    request.headers.update(server.headers)
    viewer = socket.create_connection((address.host, address.port))
    viewer.sendall(request.serialize())
    assert b" 101 " in viewer.recv(20, socket.MSG_PEEK)
    return viewer


def stuck_viewer(server: Server, seconds: float, pace: int = 100) -> list[Usage]:
    """Histograms at every step make a loud stream. Another viewer must get all of it."""
    layers = [{"type": "dense", "units": 8, "activation": "tanh"}] * 4
    run_id = server.start(small(ENDLESS, pace=pace, histogram_every=1, layers=layers))
    server.wait(run_id, lambda run: run["step"])
    used, step, size = [], 0, 0
    with _never_read(server, run_id), server.socket(run_id) as reader:
        began = time.monotonic()
        while len(used) < SAMPLES:
            size += len(text := reader.recv())
            if (message := orjson.loads(text))["type"] == "metrics":
                assert message["step"] == list(range(step + 1, step + 1 + len(message["step"])))
                step = message["step"][-1]
            if (passed := time.monotonic() - began) >= seconds * (len(used) + 1) / SAMPLES:
                used.append(usage(server))
                sent = f"step {step:,}, {size / 1e6:.0f} MB sent"
                print(f"After {passed:.0f} s, {sent}: {used[-1]}", flush=True)
    server.call("DELETE", f"runs/{run_id}")
    return used


def main(which: str, size: str = "") -> None:
    with ready_server() as server:
        print("At the start:", usage(server))
        if which == "runs":
            many_runs(server, int(size or 2_000))
        elif which == "parts":
            many_parts(server, int(size or 10))
        else:
            stuck_viewer(server, float(size or 600))
        print("With everything deleted:", usage(server))


if __name__ == "__main__":
    main(*sys.argv[1:])
