"""How long 100 small runs take as a sweep, and how much a sweep slows a run that is watched.

python -m benchmarks.sweeps
"""

import statistics
import time

from benchmarks.launch import CORES, server_on, steps_per_second
from tests.servers import Server
from tests.specs import Spec

REPEATS = 3
SMALL: Spec = {
    "data": {"id": "spiral"},
    "layers": [{"type": "dense", "units": 8, "activation": "tanh"}] * 2,
    "training": {"epochs": 100},
}
VARY = {"optimizer.learning_rate": {"min": 0.001, "max": 0.1}, "layers.0.units": [4, 8, 16, 32]}


def hundred_runs(server: Server) -> float:
    """Seconds from the request to the last result, asking as often as the page does."""
    began = time.perf_counter()
    sweep = server.call("POST", "sweeps", {"spec": SMALL, "vary": VARY, "seeds": 5})
    while sweep["status"] == "running":
        time.sleep(0.4)
        server.call("GET", f"sweeps/{sweep['id']}/curves")
        sweep = server.call("GET", f"sweeps/{sweep['id']}")
    if (finished := sum(arm["finished"] for arm in sweep["arms"])) != 100:
        raise RuntimeError(f"only {finished} runs finished")
    return time.perf_counter() - began


def watched_speed(server: Server) -> float:
    spec = SMALL | {"training": {"epochs": 10_000}}
    return statistics.median(steps_per_second(server, spec) for _ in range(REPEATS))


def main() -> None:
    with server_on(CORES[:2]) as server:
        seconds = [hundred_runs(server) for _ in range(REPEATS)]
        print("100 runs of 1,300 steps:", ", ".join(f"{one:.1f} s" for one in seconds))
        print(f"A watched run alone: {watched_speed(server):,.0f} steps/s")
        long = SMALL | {"training": {"epochs": 1_000_000}}
        server.call("POST", "sweeps", {"spec": long, "vary": VARY, "seeds": 5})
        print(f"Beside a sweep: {watched_speed(server):,.0f} steps/s")


if __name__ == "__main__":
    main()
