"""Where the time of `predict` goes, for each kind of input: `python -m benchmarks.predict`.

The call is timed through a real server with its body ready, and its parts in this process.
The client's share is what `nablab.client` spends on writing the body and reading the answer.
"""

import json
import os
from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import orjson

from benchmarks.calls import typical
from benchmarks.launch import CORES, WORKLOADS, server_on
from nablab.data import CATALOGUE
from nablab.spec import RunSpec
from nablab.training import Trainer, check, load_data
from tests.servers import Server
from tests.specs import Spec

COUNTS = (1, 1_000)
DENSE = [{"type": "dense", "units": 32, "activation": "relu"}]


def cases(server: Server, count: int) -> Iterator[tuple[str, Spec, list[Any]]]:
    random = np.random.default_rng(0)
    images = WORKLOADS["mlp"] | {"data": {"id": "mnist-small"}}
    yield "MNIST images", images, random.integers(256, size=(count, 28, 28, 1)).tolist()

    table = {"data": {"id": "breast-cancer"}, "layers": DENSE}
    names, rows = CATALOGUE["breast-cancer"].features, random.random((count, 30)).round(4).tolist()
    objects = [dict(zip(names, row, strict=True)) for row in rows]
    yield "Rows of 30, as lists", table, rows
    yield "Rows of 30, as objects", table, objects

    lines = [",".join([*names, "colour", "kind"])] + [
        ",".join([*map(str, random.random(30)), "rgb"[row % 3], "ab"[row % 2]]) for row in range(99)
    ]
    upload = server.http.post("/api/datasets", files={"file": ("own.csv", "\n".join(lines))}).json()
    own = {"data": {"id": upload["id"]}, "layers": DENSE}
    yield "Rows of 31, of an upload", own, [row | {"colour": "r"} for row in objects]

    text = {"data": {"id": "first-names"}, "layers": [{"type": "gru", "units": 64}]}
    yield "Names", text, ["maximilian"[: 1 + row % 10] for row in range(count)]


def measure(server: Server, spec: Spec, inputs: list[Any]) -> list[float]:
    body, headers = orjson.dumps({"inputs": inputs}), {"Content-Type": "application/json"}
    path = f"/api/runs/{server.start(spec, paused=True)}/predict"
    call = partial(server.http.post, path, content=body, headers=headers)
    answer = call().raise_for_status().content

    checked = check(RunSpec.model_validate(spec)).spec
    model, parsed = Trainer(checked, load_data(checked)).model(), orjson.loads(body)["inputs"]
    encoding = typical(lambda: model.dataset.encode(parsed))
    return [
        typical(call),
        typical(lambda: orjson.loads(body)),
        encoding,
        max(typical(lambda: model.predict(parsed)) - encoding, 0),
        typical(lambda: (orjson.dumps({"inputs": inputs}), json.loads(answer))),
    ]


def main() -> None:
    print("| Milliseconds | Inputs | Call | Parsing | Encoding | Net | Client |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with server_on(CORES) as server, patch.dict(os.environ, NABLAB_HOME=str(server.home)):
        for count in COUNTS:
            for label, spec, inputs in cases(server, count):
                times = " | ".join(f"{t * 1e3:,.1f}" for t in measure(server, spec, inputs))
                print(f"| {label} | {count:,} | {times} |", flush=True)


if __name__ == "__main__":
    main()
