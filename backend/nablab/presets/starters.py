"""A net for each thing that can be done with some data: its preset, or one of a usual shape."""

import math
from collections.abc import Iterator
from contextlib import suppress

from nablab import data
from nablab.presets import PRESETS
from nablab.presets.preset import Json, adam, dense
from nablab.spec import RunSpec, SpecError
from nablab.spec.data import DataSpec
from nablab.tasks import task_for
from nablab.training import check

_MOST_CLASSES = 100  # that a denoiser is told apart


def starters(given: DataSpec) -> dict[str, RunSpec]:
    """By the purpose of their task. Raises SpecError if the data's settings can't work."""
    given = given.model_copy(update={"features": None})
    outline = data.outline(given)
    specs = [preset.spec for preset in PRESETS if preset.spec.data.id == given.id]
    specs += [RunSpec.model_validate({"data": given, **one}) for one in _designs(outline)]
    found: dict[str, RunSpec] = {}
    for spec in specs:
        with suppress(SpecError):  # such as one that is too large for these images
            if (purpose := task_for(spec, outline).purpose) not in found:
                check(spec)
                found[purpose] = spec.model_copy(update={"name": ""})
    return found


def _designs(outline: data.Outline) -> Iterator[Json]:
    size, images = math.prod(outline.shape), outline.kind == "image"
    if outline.kind == "points":
        side, code, rate = [dense(32, "tanh"), dense(32, "tanh")], 1, 0.01
    elif images:
        side, code, rate = [dense(128)], min(16, math.ceil(size / 8)), 0.003
    else:
        side, code, rate = [dense(32, "tanh")], 2 if size > 2 else 1, 0.01
    yield {
        "layers": [*side, {"type": "latent", "units": code}, *side],
        "loss": {"type": "reconstruction"},
        "optimizer": adam(rate),
        "training": _training(64, 3_000, None if images else 1_000),
    }
    told = images and 1 < len(outline.classes) <= _MOST_CLASSES
    yield {
        "layers": [dense(min(4 * size, 512))] * 2 if images else [dense(96)] * 3,
        "loss": {
            "type": "diffusion",
            "steps": 50,
            "conditional": told,
            "predicts": "noise" if outline.kind == "points" else "example",
        },
        "optimizer": adam(0.002 if images else 0.005),
        "training": _training(64, 4_000, None)
        if images
        else _training(128, 12_000 if outline.kind == "points" else 3_000, 1_000),
    }


def _training(batch: int, steps: int, pace: int | None) -> Json:
    """Small nets keep a pace that the eye can follow. Sampling is slow, so validations are few."""
    pacing = {"steps_per_second": pace, "validate_every": steps // 20}
    return {"batch_size": batch, "steps": steps, **pacing}
