"""Four runs at once, on one core and on all: `python -m benchmarks.throughput`."""

import sys
import time

from benchmarks.launch import CORES, WORKLOADS, server_on
from tests.servers import Server

RUNS, SECONDS = 4, 3


def total_speed(server: Server, name: str) -> float:
    spec = WORKLOADS[name] | {"training": WORKLOADS[name]["training"] | {"epochs": 100_000}}
    runs = [server.start(spec) for _ in range(RUNS)]
    for run_id in runs:
        server.wait(run_id, lambda run: run["step"] > 1)
    began, before = time.perf_counter(), sum(server.run(run_id)["step"] for run_id in runs)
    time.sleep(SECONDS)
    seconds, after = time.perf_counter() - began, sum(server.run(run_id)["step"] for run_id in runs)
    for run_id in runs:
        server.call("DELETE", f"runs/{run_id}")
    return float(after - before) / seconds


if __name__ == "__main__":
    names, speeds = sys.argv[1:] or ["tiny", "mlp", "lenet"], []
    for cores in (CORES[:1], CORES):
        with server_on(cores) as server:
            speeds.append([total_speed(server, name) for name in names])
    print(f"| Four runs of | One core | {len(CORES)} cores | Ratio |\n|---|--:|--:|--:|")
    for name, one, every in zip(names, *speeds, strict=True):
        print(f"| {name} | {one:,.0f} | {every:,.0f} | {every / one:.2f} |")
