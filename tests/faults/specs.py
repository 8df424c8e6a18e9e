"""Random valid specs through a server: a few steps each, then every picture and file of the run.

python -m tests.faults.specs [COUNT] [FIRST_SEED]
"""

import json
import random
import sys
import time
from collections import Counter

import httpx

from tests.faults.extreme_specs import extreme_spec
from tests.servers import ENDED, Server, ready_server, strict_json

HANG = 60  # seconds


def readings(server: Server) -> list[str]:
    """Every GET below a run that needs no more than the run's id."""
    prefix = "/api/runs/{id}/"
    paths = server.http.get("/openapi.json").json()["paths"]
    below = [path.removeprefix(prefix) for path in paths if "get" in paths[path]]
    return [path for path in below if "{" not in path and not path.startswith("/")]


def try_spec(server: Server, seed: int, paths: list[str]) -> str:
    """Gives the status that training led to. `paths` are read once the run has ended."""
    run_id = server.start(extreme_spec(seed), paused=True)

    def ask(method: str, path: str, body: object = None) -> dict:
        reply = server.http.request(method, f"/api/runs/{run_id}/{path}", json=body, timeout=HANG)
        assert reply.status_code < 500, f"{path} answered {reply.status_code}"
        return strict_json(reply.text)

    try:
        run = ask("POST", "step", {"steps": 1 + seed % 7})
        assert run["status"] != "failed", run["message"]
        assert run["status"] in ENDED or run["step"] == 1 + seed % 7, run["message"]
        if run["status"] not in ENDED:
            assert ask("POST", "stop")["status"] == "stopped"
        costs = ask("GET", "metrics")["cost"]
        assert len(costs) == run["step"], "steps are missing"
        assert None not in costs, "a cost isn't finite"
        for path in paths:
            ask("GET", path)
        return run["status"]
    finally:
        server.call("DELETE", f"runs/{run_id}")


def try_specs(server: Server, seeds: range, each: int = 3) -> Counter[str]:
    """Counts the outcomes. Of each run, `each` readings are drawn."""
    outcomes, paths = Counter[str](), readings(server)
    for seed in seeds:
        printed = len(server.output)
        try:
            outcome = try_spec(server, seed, random.Random(seed).sample(paths, each))
            assert not server.output[printed:], "the server complained"
        except (AssertionError, ValueError, httpx.TransportError) as fault:
            outcome = "fault"
            print(f"Seed {seed}: {fault!r}", json.dumps(extreme_spec(seed)), sep="\n")
            print(server.output[printed:][-1_500:], flush=True)
            assert server.process.poll() is None, "the server has crashed"
        outcomes[outcome] += 1
    return outcomes


def main(count: int = 2_000, first: int = 0) -> None:
    with ready_server() as server:
        began = time.monotonic()
        outcomes = try_specs(server, range(first, first + count))
    print(dict(outcomes), f"in {time.monotonic() - began:.0f} s")
    sys.exit(bool(outcomes["fault"]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
