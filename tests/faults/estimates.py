"""Memory that is stated beforehand, against the peak that Linux then measures.

python -m tests.faults.estimates [NET ... | requests]
"""

import asyncio
import ctypes
import gc
import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest.mock import patch

import orjson

from nablab.export.formats import FORMATS
from nablab.runs import Runs
from nablab.runs.footprint import Footprint
from nablab.runs.work_queue import Work
from nablab.server.app import create_app
from nablab.server.authentication import Access
from nablab.spec import RunSpec
from nablab.training import Trainer, check, load_data

LEAST, MOST = 1.0, 1.5
_MB = 1 << 20


def _conv(filters: int, size: int = 3) -> dict:
    return {"type": "conv", "filters": filters, "size": size}


def _net(data: str, batch: int, layers: list[dict], **settings: object) -> dict:
    """Two batches and a short one."""
    examples = {"id": data, "train_examples": 2 * batch + batch // 2, **settings}
    return {"data": examples, "layers": layers, "training": {"batch_size": batch}}


_POOL, _NORM = {"type": "max_pool"}, {"type": "batch_norm"}
_DIGITS = {"validation": 0.02}
_RESNET = [{"type": "pretrained", "frozen": False}, {"type": "global_avg_pool"}]
_RESIDUAL = {"type": "residual", "layers": [_conv(16) | {"padding": "same"}, _NORM] * 2}
_DEEP = [{"type": "dense", "units": 700}, _NORM, {"type": "dropout"}] * 4
_PATCHES = {"type": "patches", "size": 2, "units": 32}
_WORDS = [{"type": "embedding", "units": 128}, {"type": "positions"}]
_HALVED = [_conv(96) | {"stride": 2}, {"type": "conv_transpose", "filters": 48}]
_U_NET = [_conv(48), {"type": "parallel", "branches": [[], _HALVED]}, _conv(48)]
_CODED = [{"type": "dense", "units": 900}, {"type": "latent", "units": 20, "variational": True}]
_DRAWN = [{"type": "dense", "units": 6272}, {"type": "reshape", "shape": [7, 7, 128]}]
_DRAWN += [{"type": "conv_transpose", "filters": 64}, _NORM] * 2
_GAN = {"type": "gan", "discriminator": [_conv(64, 4) | {"stride": 2}] * 2}
_BOTH_WAYS = {"type": "lstm", "units": 128, "bidirectional": True}
NETS = {
    "wide": _net("moons", 32, [{"type": "dense", "units": 2000}] * 2),
    "batch": _net("moons", 8000, [{"type": "dense", "units": 256}] * 6, examples=25_000),
    "conv": _net("mnist-small", 32, [_conv(32)] * 3, **_DIGITS),
    "conv-batch": _net("mnist-small", 256, [_conv(32), _POOL, _conv(64), _POOL], **_DIGITS),
    "conv-norm": _net("mnist-small", 64, [_conv(24, 5), _NORM] * 3, **_DIGITS),
    "lstm": _net("mnist-small", 256, [{"type": "lstm", "units": 256}], **_DIGITS),
    "transformer": _net(
        "mnist-small",
        128,
        [{"type": "patches", "size": 4, "units": 96}, *[{"type": "transformer"}] * 3],
        **_DIGITS,
    ),
    "resnet": _net("digits", 32, _RESNET, **_DIGITS),
    "deep": _net("mnist-small", 512, _DEEP, **_DIGITS),
    "residual": _net("mnist-small", 64, [_conv(16), _RESIDUAL, _RESIDUAL, _POOL], **_DIGITS),
    "filters": _net("mnist-small", 8, [_conv(96), _POOL, _conv(192), _POOL], **_DIGITS),
    "gru": _net("mnist-small", 128, [{"type": "gru", "units": 200}] * 2, **_DIGITS),
    "attention": _net("mnist-small", 16, [_PATCHES, *[{"type": "transformer"}] * 2], **_DIGITS),
    "gpt": _net("first-names", 256, [*_WORDS, *[{"type": "transformer"}] * 4]),
    "both-ways": _net("mnist-small", 128, [_BOTH_WAYS] * 2, **_DIGITS),
    "vae": _net("mnist-small", 256, [*_CODED, _CODED[0]], **_DIGITS)
    | {"loss": {"type": "reconstruction"}},
    "gan": _net("mnist-small", 64, _DRAWN, **_DIGITS) | {"loss": _GAN},
    "diffusion": _net("mnist-small", 32, _U_NET, **_DIGITS) | {"loss": {"type": "diffusion"}},
    "triplet": _net("mnist-small", 128, [_conv(48), _NORM, _POOL] * 2)
    | {"loss": {"type": "triplet"}},
    "frozen": _net("digits", 32, [{"type": "pretrained"}, _RESNET[1]], **_DIGITS),
}


def peak(work: Callable[[], object], keeps: bool = False) -> int:
    """Bytes over what is left afterwards, which leaves out kernels that were loaded meanwhile.

    If the work `keeps` some of its memory, they are counted from what there was before, if less.
    """

    def status(name: str) -> int:
        return 1024 * int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    def settled() -> int:
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        return status("VmRSS")

    before = settled()
    Path("/proc/self/clear_refs").write_text("5")
    work()
    return status("VmHWM") - (min(before, settled()) if keeps else settled())


def train(spec: RunSpec) -> None:
    """All that a run does: an epoch, histograms, a checkpoint, and last scores on a copy."""
    trainer = Trainer(spec, load_data(spec))
    trainer.histograms()
    trainer.advance(trainer.steps_per_epoch)
    model = trainer.model()
    trainer.checkpoint()
    trainer.histograms()
    model.scores(model.dataset.validation)


def holds(name: str, stated: int, measured: int, most: float = MOST) -> bool:
    ratio = stated / max(measured, 1)
    print(f"| {name} | {stated // _MB} MB | {measured // _MB} MB | {ratio:.2f} |", flush=True)
    return LEAST <= ratio <= most


def training_holds(name: str) -> bool:
    spec = check(RunSpec.model_validate(NETS[name])).spec
    return holds(name, Footprint.of(spec).replay, peak(lambda: train(spec)))


def _ask(app, path: str, body: bytes) -> None:
    """With no client, whose copies of the answer would be counted too."""

    async def ask() -> None:
        messages = asyncio.Queue()
        messages.put_nowait({"type": "http.request", "body": body})

        async def send(message: dict) -> None:
            assert message.get("status", 200) == 200, path

        headers = [(b"host", b"localhost"), (b"authorization", b"Bearer token")]
        scope = {"type": "http", "method": "POST" if body else "GET", "query_string": b""}
        await app(scope | {"path": path, "headers": headers}, messages.get, send)

    asyncio.run(ask())


def requests_hold() -> bool:
    """Every export of a net of 16 MB, and two large predictions.

    They only have to stay within what they state. A body is charged, before it is parsed, as if all
    its numbers were the costliest, and an export's peak varies by half with the allocator's state.
    """
    pixels = [[[n * 9] * 28 for n in range(28)]] * 4_000
    cases = [
        *((NETS["wide"], f"export/{name}", None) for name in FORMATS if name != "csv"),
        (_net("moons", 32, []), "predict", [[0.25, -0.5]] * 100_000),
        (NETS["conv-batch"], "predict", pixels),
    ]
    verdicts = []
    with tempfile.TemporaryDirectory() as home, closing(Runs(Path(home))) as runs:
        app = create_app(runs, Access("token"))
        first = runs.create(RunSpec.model_validate(_net("moons", 32, [])), paused=True)
        for name in FORMATS:  # so that importing isn't counted
            _ask(app, f"/api/runs/{first.id}/export/{name}", b"")
        for spec, end, inputs in cases:
            run = runs.create(RunSpec.model_validate(spec), paused=True)
            runs.step(run.id, 1)
            asyncio.run(runs.halted(run.id))
            body = orjson.dumps({"inputs": inputs}) if inputs else b""
            with patch.object(Work, "reserve", autospec=True, side_effect=Work.reserve) as reserve:
                measured = peak(partial(_ask, app, f"/api/runs/{run.id}/{end}", body), keeps=True)
            stated = max(call.args[1] for call in reserve.call_args_list)
            verdicts.append(holds(end, stated, measured, most=math.inf))
            runs.delete(run.id)
    return all(verdicts)


def alone(name: str) -> bool:
    """In a process of its own: what the allocator has kept of one net would add to the next."""
    return subprocess.run([sys.executable, "-m", __spec__.name, name]).returncode == 0


if __name__ == "__main__":
    match sys.argv[1:] or [*NETS, "requests"]:
        case [name]:
            sys.exit(not (requests_hold() if name == "requests" else training_holds(name)))
        case names:
            verdicts = [alone(name) for name in names]
            sys.exit(not all(verdicts))
