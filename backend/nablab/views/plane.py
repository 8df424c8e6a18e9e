"""Nets on 2-D points: what the net, or one neuron, gives all over the plane."""

import math

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import Dataset, Split
from nablab.engine.graph import Node
from nablab.engine.native import Array
from nablab.training import Model
from nablab.training.model import probe_batch
from nablab.views.budget import Budget, affordable
from nablab.views.errors import Unsuitable, require_kind
from nablab.views.examples import layer_values
from nablab.views.pictures import Pictures, finite, packed

MOST_POINTS = 1500  # of each split
_SIDES = {Budget.LIVE: 112, Budget.FULL: 224}
_MARGIN = 1.08
_MOST_RECORDINGS, _MOST_RECORDED = 4, 2**19  # for each run, and numbers in each


class Boundary(BaseModel):
    radius: float = Field(description="x and y run from −radius to radius; the top row is first.")
    surface: Pictures = Field(
        description="Two classes: 2p − 1. More: the winner's lead over the next."
        " Regression: the prediction. A neuron: its value."
    )
    winners: str | None = Field(description="With more than two classes: base64 of each pixel's.")


def boundary(model: Model, budget: Budget) -> Boundary:
    dataset, head = model.dataset, model.network.head
    require_kind(dataset.outline, "points")
    side = side_for(model, budget, head.output.size)
    outputs, ranks = over_plane(model, [head.output, head.ranking or head.output], side)
    outputs, winners, scale = finite(outputs), None, 1.0
    if not dataset.outline.classes:
        surface, scale = dataset.unscale(outputs), target_scale(dataset)
    elif outputs.shape[1] == 1:
        surface = 2 * outputs - 1
    elif outputs.shape[1] == 2:
        surface = np.diff(outputs)
    else:
        surface, winners = np.diff(np.sort(outputs)[:, -2:]), packed(ranks.argmax(1))
    picture = Pictures.of_signed(surface.reshape(1, side, side, 1), scale)
    return Boundary(radius=radius(dataset), surface=picture, winners=winners)


def neuron(model: Model, budget: Budget, layer: str, unit: int) -> Boundary:
    """One unit of a layer, at the boundary's size. Layer "0" is the input."""
    require_kind(model.dataset.outline, "points")
    node = ({"0": model.network.input} | model.network.outputs).get(layer)
    if node is None or unit >= node.size:
        raise Unsuitable(f"The net has no unit {unit} in a layer named {layer!r}.")
    side = side_for(model, budget, node.size)
    [values] = as_coloured(model, [node], over_plane(model, [node], side))
    picture = Pictures.of_signed(values[:, unit].reshape(1, side, side, 1), least=1)
    return Boundary(radius=radius(model.dataset), surface=picture, winners=None)


def over_plane(model: Model, nodes: list[Node], side: int) -> list[Array]:
    """The nodes' values at each pixel.

    Recording a small net takes longer than running it, so that is done once, on weights of its own.
    """
    dataset, network, kept = model.dataset, model.network, model.recordings
    size = probe_batch(network) * network.numbers_per_example + model.weights.values.size
    if kept is None or size > _MOST_RECORDED or model.task.purpose != "predict":
        return layer_values(model, nodes, grid(dataset, side))
    key = side, *nodes
    if not (recording := kept.pop(key, None)):  # while it is out, no other thread can use it
        copy = Model(
            model.spec, dataset, network, network.weights(model.weights.values), model.step
        )
        recording = copy.weights, copy.probe_values(nodes, grid(dataset, side), side * side)
    weights, probe = recording
    weights.values[:] = model.weights.values
    values: list[Array] = probe()
    if len(kept) >= _MOST_RECORDINGS:
        kept.clear()
    kept[key] = recording
    return values


def as_coloured(model: Model, nodes: list[Node], values: list[Array]) -> list[Array]:
    """A lone output for two classes is given as 2p − 1, to have the colours of its classes."""
    output = model.network.head.output
    binary = output.size == 1 and model.task.has_one_class
    return [
        2 * finite(a) - 1 if binary and node is output else a
        for node, a in zip(nodes, values, strict=True)
    ]


def side_for(model: Model, budget: Budget, kept: int) -> int:
    return min(_SIDES[budget], math.isqrt(affordable(model.network, budget, kept)))


def grid(dataset: Dataset, side: int, reach: float | None = None) -> Array:
    """The net's inputs at the centres of a picture's pixels, row by row from the top."""
    ticks = (reach or radius(dataset)) * ((2 * np.arange(side) + 1) / side - 1)
    return dataset.encode(np.column_stack([np.tile(ticks, side), np.repeat(-ticks, side)]))


def shown_rows(split: Split) -> Array:
    return split.rows[:MOST_POINTS]


def radius(dataset: Dataset) -> float:
    assert dataset.points is not None
    return _MARGIN * float(np.abs(dataset.points[_all_shown(dataset)]).max())


def target_scale(dataset: Dataset) -> float:
    """The height that gets full colour, in the points and in the surface alike."""
    return float(np.abs(dataset.unscale(dataset.train.targets[_all_shown(dataset)])).max())


def _all_shown(dataset: Dataset) -> Array:
    return np.concatenate([shown_rows(dataset.train), shown_rows(dataset.validation)])
