"""Memory that is stated beforehand, against the peak that Linux then measures.

python -m tests.faults.estimates [NET ...]
"""

import ctypes
import gc
import re
import sys
from collections.abc import Callable
from pathlib import Path

from nablab.runs.footprint import Footprint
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
FITTED = {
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
}
_RESIDUAL = {"type": "residual", "layers": [_conv(16) | {"padding": "same"}, _NORM] * 2}
_DEEP = [{"type": "dense", "units": 700}, _NORM, {"type": "dropout"}] * 4
_PATCHES = {"type": "patches", "size": 2, "units": 32}
# These played no part in choosing the estimate's factors.
HELD_OUT = {
    "deep": _net("mnist-small", 512, _DEEP, **_DIGITS),
    "residual": _net("mnist-small", 64, [_conv(16), _RESIDUAL, _RESIDUAL, _POOL], **_DIGITS),
    "filters": _net("mnist-small", 8, [_conv(96), _POOL, _conv(192), _POOL], **_DIGITS),
    "gru": _net("mnist-small", 128, [{"type": "gru", "units": 200}] * 2, **_DIGITS),
    "attention": _net("mnist-small", 16, [_PATCHES, *[{"type": "transformer"}] * 2], **_DIGITS),
}
NETS = FITTED | HELD_OUT


def peak(work: Callable[[], object]) -> int:
    """Bytes over what is left afterwards, which leaves out kernels that were loaded meanwhile."""

    def status(name: str) -> int:
        return 1024 * int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    def settled() -> int:
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        return status("VmRSS")

    settled()
    Path("/proc/self/clear_refs").write_text("5")
    work()
    return status("VmHWM") - settled()


def train(spec: RunSpec) -> None:
    """All that a run does: an epoch, histograms, a checkpoint, and last scores on a copy."""
    trainer = Trainer(spec, load_data(spec))
    trainer.histograms()
    trainer.advance(trainer.steps_per_epoch)
    model = trainer.model()
    trainer.checkpoint()
    trainer.histograms()
    model.scores(model.dataset.validation)


def ratio(name: str) -> float:
    spec = check(RunSpec.model_validate(NETS[name])).spec
    stated, measured = Footprint.of(spec).replay, peak(lambda: train(spec))
    print(f"| {name} | {stated // _MB} MB | {measured // _MB} MB | {stated / measured:.2f} |")
    return stated / measured


if __name__ == "__main__":
    ratios = [ratio(name) for name in sys.argv[1:] or NETS]
    sys.exit(not all(LEAST <= one <= MOST for one in ratios))
