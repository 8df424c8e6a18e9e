"""Nets with one input and one output: the whole function that they have learned."""

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import Split
from nablab.training import Model
from nablab.views.budget import Budget, affordable
from nablab.views.errors import Unsuitable
from nablab.views.plane import shown_rows

_POINTS = 300
_MARGIN = 0.05  # of the examples' range, on each side


class Points(BaseModel):
    x: list[float]
    y: list[float]


class Curve(BaseModel):
    """In the units of the input and of the target."""

    net: Points = Field(description="From left to right, but for where the net overflows.")
    train: Points
    validation: Points


def curve(model: Model, budget: Budget) -> Curve:
    dataset = model.dataset
    if "Curve" not in model.task.views():
        raise Unsuitable("A curve needs one number as the input, and one to predict.")

    def points(split: Split) -> Points:
        rows = shown_rows(split)
        x, y = dataset.inputs_of(split, rows)[:, 0], dataset.targets_of(split, rows)
        return Points(x=x[np.isfinite(y)].tolist(), y=y[np.isfinite(y)].tolist())

    shown = np.concatenate([shown_rows(dataset.train), shown_rows(dataset.validation)])
    seen, count = dataset.train.inputs[shown], min(_POINTS, affordable(model.network, budget, 1))
    margin = _MARGIN * np.ptp(seen)
    grid = np.linspace(seen.min() - margin, seen.max() + margin, count, dtype=np.float32)[:, None]
    net = Split(grid, model.outputs(grid)[:, 0], np.arange(count))
    return Curve(
        net=points(net), train=points(dataset.train), validation=points(dataset.validation)
    )
