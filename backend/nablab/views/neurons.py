"""Nets on points or tables: a small picture of each neuron, and the weights between them."""

import math

import numpy as np
from pydantic import BaseModel, Field

from nablab.engine.graph import Node
from nablab.engine.native import Array
from nablab.engine.ops.dense import Affine
from nablab.training import Model
from nablab.views.budget import Budget, affordable
from nablab.views.errors import require_data
from nablab.views.examples import layer_values
from nablab.views.pictures import Pictures, finite
from nablab.views.plane import as_coloured, over_plane

_ALL_UP_TO, _FIRST_FEW = 10, 8
_SIDE = 32
_MOST_PIXELS = 150_000
_MOST_ROWS = 512
_MOST_CLASSES = 10  # as many as have a colour of their own
_BANDS = 4  # what stands in for classes when a number is predicted


class Neurons(BaseModel):
    """The first few units of a layer."""

    name: str = Field(description='As in the layer\'s summary. The input is "0".')
    units: int = Field(description="How many it has in all.")
    pictures: Pictures = Field(
        description="Points: each unit over the plane."
        f" A table: one row, its mean for each of the first {_MOST_CLASSES} classes."
    )
    weights: list[list[float]] | None = Field(
        description="Of a dense layer: for each unit shown, from each one shown before it."
    )
    biases: list[float] | None


class Diagram(BaseModel):
    layers: list[Neurons] = Field(description="The input, the top-level layers, then the output.")


def diagram(model: Model) -> Diagram:
    network, parameters = model.network, model.parameters
    require_data(model.dataset.outline, "points", "table")
    nodes = {"0": network.input} | {s.name: network.outputs[s.name] for s in network.summaries}
    draw = _over_the_plane if model.dataset.outline.kind == "points" else _by_class
    examples = affordable(network, Budget.LIVE, sum(node.size for node in nodes.values()))
    drawn = draw(model, list(nodes.values()), examples)
    dense = {p.name for p in network.graph.parameters if Affine in map(type, p.consumers)}
    layers = []
    for (name, node), values in zip(nodes.items(), drawn, strict=True):
        weights = biases = None
        if f"{name}.W" in dense:
            w = parameters[f"{name}.W"]
            weights = finite(w[: len(values), : _shown(w.shape[1])]).tolist()
            biases = finite(parameters[f"{name}.b"][: len(values)]).tolist()
        pictures = Pictures.of_signed(values, least=1)
        layers.append(
            Neurons(name=name, units=node.size, pictures=pictures, weights=weights, biases=biases)
        )
    return Diagram(layers=layers)


def _shown(units: int) -> int:
    return units if units <= _ALL_UP_TO else _FIRST_FEW


def _first_units(model: Model, nodes: list[Node], values: list[Array]) -> list[Array]:
    """For each node, (units, examples)."""
    return [finite(a[:, : _shown(a.shape[1])].T) for a in as_coloured(model, nodes, values)]


def _over_the_plane(model: Model, nodes: list[Node], examples: int) -> list[Array]:
    pixels = min(examples, _MOST_PIXELS // sum(_shown(node.size) for node in nodes))
    side = min(_SIDE, math.isqrt(pixels))
    values = _first_units(model, nodes, over_plane(model, nodes, side))
    return [a.reshape(-1, side, side, 1) for a in values]


def _by_class(model: Model, nodes: list[Node], examples: int) -> list[Array]:
    train, classes = model.dataset.train, len(model.dataset.outline.classes)
    rows = train.rows[train.targets[train.rows] < _MOST_CLASSES] if classes else train.rows
    rows = rows[: min(examples, _MOST_ROWS)]
    groups = train.targets[rows]
    if not classes:
        groups = groups.reshape(len(rows), -1)[:, 0].argsort().argsort() * _BANDS // len(rows)
    members = groups[:, None] == np.arange(min(classes, _MOST_CLASSES) or _BANDS)
    shares = members / np.maximum(members.sum(axis=0), 1)
    values = _first_units(model, nodes, layer_values(model, nodes, train.inputs[rows]))
    return [np.einsum("un,nk->uk", a, shares)[:, None, :, None] for a in values]
