"""A large store: how long listing takes, and how long others wait while a long run is deleted.

python -m benchmarks.large_store [STEPS] [RUNS]
"""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

from nablab.engine.measures import SERIES
from nablab.runs.state import new_run
from nablab.runs.store import Store
from nablab.spec import RunSpec
from nablab.training import check
from nablab.training.events import Progress
from tests.faults.memory import usage
from tests.servers import Server, wait_for_kernels
from tests.specs import ENDLESS, stateful

_BLOCK = 5_000  # steps: about what a small net takes in a turn


def write_store(home: Path, steps: int, count: int) -> str:
    """Gives the id of the long run, whose numbers are made up."""
    blueprint = check(RunSpec.model_validate(stateful(ENDLESS)))
    runs, numbers = [new_run(blueprint) for _ in range(count)], np.ones(_BLOCK, np.float32)
    with closing(Store(home / "runs.sqlite")) as store:
        with store.transaction() as db:
            store.add_all(runs, db)
        for step in range(0, steps, _BLOCK):
            progress = Progress(step + 1, dict.fromkeys(SERIES, numbers), [], [])
            store.save(runs[0].model_copy(update={"step": step + _BLOCK}), progress)
    return runs[0].id


def timed(server: Server, method: str, path: str) -> float:
    """In milliseconds."""
    began = time.perf_counter()
    server.http.request(method, f"/api/{path}").raise_for_status()
    return 1e3 * (time.perf_counter() - began)


def main(steps: int = 20_000_000, count: int = 2_000) -> None:
    with tempfile.TemporaryDirectory() as home:
        long_run = write_store(Path(home), steps, count)
        with Server(home) as server, ThreadPoolExecutor() as pool:
            wait_for_kernels(server)
            for what, query in {
                "Listing": f"limit={count}",
                "A page of": "limit=25",
                "Searching and sorting": "limit=25&search=moons+dropout&sort=name",
            }.items():
                listing = [timed(server, "GET", f"runs?{query}") for _ in range(15)]
                print(f"{what} {count:,} runs: {statistics.median(listing):.0f} ms (median)")
            before, waits = usage(server).disk, []
            deleting = pool.submit(timed, server, "DELETE", f"runs/{long_run}")
            while not deleting.done():
                waits.append(timed(server, "GET", "runs?limit=1"))
                time.sleep(0.01)
            print(f"Deleting {steps:,} steps: {deleting.result():,.0f} ms")
            print(f"Other requests meanwhile: {len(waits)}, the slowest {max(waits):,.0f} ms")
            print(f"Disk: from {before:,.1f} to {usage(server).disk:,.1f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
