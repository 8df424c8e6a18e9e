"""What watching a run's pictures costs it: python -m benchmarks.watching [PRESET ...]

For Linux. The server gets one core, and speed is steps per second of its CPU time, which holds on
a busy machine too. Watched and unwatched spells alternate. Viewers ask as the page does.
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from nablab.presets import PRESETS
from tests.servers import Server

SPELLS, SECONDS = 4, 8
ON_POINTS = [("GET", "boundary", None), ("GET", "neurons", None)]
ON_IMAGES = [("GET", "confusion", None), ("POST", "inside", {})]


def watch(server, run_id, method, view, body, until):
    while time.monotonic() < until:
        look = server.call(method, f"runs/{run_id}/views/{view}", body)
        time.sleep(min(look["wait"], max(until - time.monotonic(), 0)))


def spell(server, run_id, views):
    """The steps taken and the CPU time used."""

    def counters():
        user, system = Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15]
        return np.array([server.run(run_id)["step"], int(user) + int(system)])

    before, until = counters(), time.monotonic() + SECONDS
    with ThreadPoolExecutor() as viewers:
        list(viewers.map(lambda view: watch(server, run_id, *view, until), views))
    time.sleep(max(until - time.monotonic(), 0))
    return counters() - before


def cost(server, spec):
    spec["training"] |= {"epochs": 1, "steps_per_second": None}
    spec["training"]["validate_every"] = 50_000_000  # one would stall whichever spell it fell in
    checked = server.call("POST", "check", spec)
    spec["training"]["epochs"] = 50_000_000 // checked["steps_per_epoch"]
    views = ON_POINTS if checked["input"]["kind"] == "points" else ON_IMAGES
    run_id = server.start(spec)
    server.wait(run_id, lambda run: run["step"] > 0)
    spell(server, run_id, views)
    spells = [[spell(server, run_id, some) for some in ([], views)] for _ in range(SPELLS)]
    server.call("DELETE", f"runs/{run_id}")
    alone, watched = (steps / ticks for steps, ticks in np.sum(spells, axis=0))
    return 1 - watched / alone


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    specs = {preset.id: preset.spec.model_dump() for preset in PRESETS}
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        for name in sys.argv[1:] or ["fashion-resnet", "mnist-mlp", "spiral"]:
            print(f"{name}: {cost(server, specs[name]):.1%} slower when watched", flush=True)
