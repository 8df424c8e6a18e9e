"""Random valid specs through a server: a few steps each, then pictures and files of the run.

python -m tests.faults.specs [COUNT] [FIRST_SEED]

Every third is a deep net of blocks. The others go through every part in turn, plug-ins included.
"""

import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import httpx

from nablab.export.formats import FORMATS
from tests.export.nets import random_spec
from tests.faults.every_part import Wanted, every_part, load_plugins, net_with, upload_tags
from tests.faults.extreme_specs import draw, extreme_spec
from tests.servers import ENDED, Server, strict_json, wait_for_kernels
from tests.specs import Spec

HANG = 60  # seconds
_RUN = "/api/runs/{id}/"

Request = tuple[str, str, Spec]  # a method, a path below a run, and options for httpx


def readings(document: Spec, rng: random.Random) -> list[Request]:
    """Every operation below a run that makes nothing new and needs no file, with made-up values."""
    schemas, found = document["components"]["schemas"], []
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            content = operation.get("requestBody", {}).get("content", {"application/json": {}})
            makes = "201" in operation["responses"]
            if not path.startswith(_RUN) or makes or "application/json" not in content:
                continue
            body = draw(rng, content["application/json"].get("schema", {}), schemas)
            places = {one["name"]: rng.choice("01") for one in operation["parameters"]}
            query = {
                one["name"]: draw(rng, one["schema"], schemas)
                for one in operation["parameters"]
                if one["in"] == "query" and one["required"]
            }
            for name in FORMATS if "format" in places else [None]:
                end = path.removeprefix(_RUN).format_map(places | {"format": name})
                found.append((method, end, {"json": body, "params": query}))
    return found


def try_spec(server: Server, spec: Spec, steps: int, requests: Iterable[Request]) -> str:
    """Gives the status that training led to. The requests are made once the run has ended."""
    run_id = server.start(spec, paused=True)

    def ask(method: str, path: str, **options: object) -> Spec:
        try:
            address = f"/api/runs/{run_id}/{path}"
            reply = server.http.request(method, address, timeout=HANG, **options)
        except httpx.TimeoutException:
            raise AssertionError(f"{path} {options} took over {HANG} s") from None
        assert reply.status_code < 500, f"{path} {options} answered {reply.status_code}"
        is_json = reply.headers.get("content-type") == "application/json"
        return strict_json(reply.text) if is_json else {}

    try:
        run = ask("POST", "step", json={"steps": steps})
        assert run["status"] != "failed", run["message"]
        assert run["status"] in ENDED or run["step"] == steps, run["message"]
        if run["status"] not in ENDED:
            assert ask("POST", "stop")["status"] == "stopped"
        costs = ask("GET", "metrics")["cost"]
        assert len(costs) == run["step"], "steps are missing"
        assert None not in costs, "a cost isn't finite"
        for method, path, options in requests:
            ask(method, path, **options)
        return run["status"]
    finally:
        server.call("DELETE", f"runs/{run_id}")


def try_specs(
    server: Server, seeds: range, each: int, parts: list[Wanted], uploads: Sequence[Spec]
) -> Counter[str]:
    """Counts the outcomes. Of each run, `each` readings are drawn."""
    outcomes, document = Counter[str](), server.http.get("/openapi.json").json()
    for seed in seeds:
        rng, printed = random.Random(seed), len(server.output)
        wanted = parts[(seed - seed // 3 - 1) % len(parts)]
        spec = extreme_spec(
            net_with(wanted, seed, uploads) if seed % 3 else random_spec(seed), seed
        )
        try:
            outcome = try_spec(
                server, spec, 1 + seed % 7, rng.sample(readings(document, rng), each)
            )
            assert not server.output[printed:], "the server complained"
        except (AssertionError, ValueError, httpx.TransportError) as fault:
            outcome = "fault"
            print(f"Seed {seed}: {fault!r}", json.dumps(spec), sep="\n")
            print(server.output[printed:][-1_500:], flush=True)
            assert server.process.poll() is None, "the server has crashed"
        outcomes[outcome] += 1
    return outcomes


def main(count: int = 2_000, first: int = 0) -> None:
    with tempfile.TemporaryDirectory() as home, Server(home, *load_plugins(Path(home))) as server:
        os.environ["NABLAB_HOME"] = home
        wait_for_kernels(server)
        began, parts, uploads = time.monotonic(), every_part(downloads=True), [upload_tags(server)]
        outcomes = try_specs(server, range(first, first + count), 30, parts, uploads)
    print(dict(outcomes), f"of {len(parts)} parts, in {time.monotonic() - began:.0f} s")
    sys.exit(bool(outcomes["fault"]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
