"""How long scrubbing takes, and what checkpoints cost: python -m benchmarks.rewind [WORKLOAD ...]

Each workload is trained, the server is restarted, and steps are then asked for at random. A
checkpoint's cost is the CPU time spent saving, in a second run without a server.
"""

import asyncio
import json
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np

from nablab.runs import Runs
from nablab.runs.checkpoints import Checkpoints
from nablab.spec import RunSpec
from tests.servers import Server

SCRUBS = 30
WORKLOADS = Path(__file__).parent / "workloads"


def scrubbing(spec):
    """Milliseconds for each answer: a boundary, or an image net's filters and maps."""
    with tempfile.TemporaryDirectory() as home:
        with Server(home) as server:
            run = server.train(spec)
        with Server(home) as server:
            on_points = spec["data"]["id"] != "mnist"
            method, view, body = ("GET", "boundary", None) if on_points else ("POST", "inside", {})
            server.train({"data": {"id": "xor"}})  # a page that is open has loaded the kernels
            times = []
            for step in np.random.default_rng(0).integers(run["step"], size=SCRUBS + 1).tolist():
                began = time.perf_counter()
                server.call(method, f"runs/{run['id']}/views/{view}", body, step=step)
                server.call("GET", f"runs/{run['id']}/histograms/{step}")
                times.append(1000 * (time.perf_counter() - began))
    return times


def saving(spec):
    """The CPU seconds of each save, and the seconds that the run took."""
    costs, save = [], Checkpoints.save

    def timed(*arguments):
        began = time.thread_time()
        save(*arguments)
        costs.append(time.thread_time() - began)

    with tempfile.TemporaryDirectory() as home, patch.object(Checkpoints, "save", timed):
        with closing(Runs(Path(home))) as runs:
            run = asyncio.run(runs.halted(runs.create(RunSpec.model_validate(spec)).id))
        return costs, run.seconds


def main():
    print("| Workload | First scrub | Median | Slowest | Checkpoints | Their share of the run |")
    print("|---|---|---|---|---|---|")
    for name in sys.argv[1:] or ["tiny", "softmax", "lenet"]:
        spec = json.loads((WORKLOADS / f"{name}.json").read_text(encoding="utf-8"))
        (first, *times), (costs, seconds) = scrubbing(spec), saving(spec)
        print(
            f"| `{name}` | {first:.0f} ms | {np.median(times):.0f} ms | {max(times):.0f} ms"
            f" | {len(costs)} | {sum(costs) / seconds:.1%} |"
        )


if __name__ == "__main__":
    main()
