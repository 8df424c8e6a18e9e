"""What a cluster costs, and how soon it recovers: python -m benchmarks.cluster [WORKLOAD ...]

Everything is on loopback. Each workload is timed for a few seconds on a server alone and then
through one worker with as many threads. For recovery, the one of two workers that has the run is
killed, and the clock stops at the run's first new step on the other.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.launch import WORKLOADS, endless
from nablab.runs.drivers import HERE
from tests.clusters import Cluster
from tests.servers import Server, eventually

WARM_UP, SECONDS, KILLS = 1, 3, 3


def after(server, run_id, seconds):
    """The run, once it has trained for so much longer."""
    until = server.run(run_id)["seconds"] + seconds
    while (run := server.run(run_id))["seconds"] < until:
        assert run["status"] in ("queued", "running"), run["message"]
        time.sleep(0.2)
    return run


def steps_per_second(server, name):
    run_id = server.start(endless(server, WORKLOADS[name]))
    first, last = after(server, run_id, WARM_UP), after(server, run_id, SECONDS)
    server.call("DELETE", f"runs/{run_id}")
    return (last["step"] - first["step"]) / (last["seconds"] - first["seconds"])


def add_worker(cluster, server):
    worker = cluster.add_worker("--threads", str(HERE.cores), "--memory", "4", warm=True)
    eventually(lambda: f"{worker.address} has joined" in server.output)
    return worker


def seconds_to_recover(cluster, server, name, worker):
    """The times, and the worker that is left. Each heir is new: it has yet to get the data."""
    run_id, times = server.start(endless(server, WORKLOADS[name])), []
    for _ in range(KILLS):
        heir = add_worker(cluster, server)
        after(server, run_id, 2)
        news, began = f"{worker.address} has gone", time.monotonic()
        worker.kill()
        eventually(lambda news=news: news in server.output)
        step = server.run(run_id)["step"]
        server.wait(run_id, lambda run, step=step: run["step"] > step)
        times.append(time.monotonic() - began)
        worker = heir
    server.call("DELETE", f"runs/{run_id}")
    return times, worker


def main(names):
    with tempfile.TemporaryDirectory() as folder, Cluster(folder) as cluster:
        with Server(Path(folder, "local")) as server:
            local = {name: steps_per_second(server, name) for name in names}
        with Server(Path(folder, "server"), env=cluster.env) as server:
            worker = add_worker(cluster, server)
            print("| Workload | Steps/s, local | On a worker | Ratio | Seconds to recover |")
            print("|---|--:|--:|--:|--:|")
            for name in names:
                remote = steps_per_second(server, name)
                times, worker = seconds_to_recover(cluster, server, name, worker)
                print(
                    f"| `{name}` | {local[name]:,.0f} | {remote:,.0f} | {remote / local[name]:.2f}"
                    f" | {statistics.median(times):.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main(sys.argv[1:] or ["tiny", "mlp", "lenet"])
