"""The numbers that sum up a layer's weights, gradients and activations."""

import math

import numpy as np

from nablab.engine.graph import Node
from nablab.engine.native import Array
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.joins import Concatenate
from nablab.engine.ops.recurrence import Recurrence
from nablab.engine.ops.sequences import Summarize
from nablab.engine.ops.softmax import Softmax
from nablab.engine.tallies import variance
from nablab.training.events import Measure

NEAR_ZERO = 1e-3
_FLAT = 0.98  # past this share of the way to its limit, tanh or sigmoid has under 4% of its slope


def rms(values: Array) -> float:
    """The root mean square. In float32, a vanishing or exploding gradient's square wouldn't fit."""
    flat = values.reshape(-1)
    return math.sqrt(np.einsum("i,i", flat, flat, dtype=np.float64) / flat.size)


def share(which: Array) -> float:
    return float(np.count_nonzero(which) / which.size)


def activation_of(node: Node) -> str | None:
    """The name of the function that gave this node's numbers. A recurrent state counts as tanh."""
    if isinstance(node, Activate):
        return node.name
    if isinstance(node, Softmax):
        return "softmax"
    if isinstance(node, Summarize | Concatenate):
        return activation_of(node.inputs[0])
    return "tanh" if isinstance(node, Recurrence) else None


def of_weights(w: Array, updated: Array) -> dict[Measure, float]:
    size = rms(w)
    measures: dict[Measure, float] = {"size": size, "near_zero": share(abs(w) < NEAR_ZERO)}
    if size:
        measures["update_ratio"] = rms(updated - w) / size
    return measures


def of_activations(a: Array, activation: str | None) -> dict[Measure, float]:
    """`a` is (…, units, examples). A filter is one unit, whatever the pixel."""
    measures: dict[Measure, float] = {"variance": variance(a)}
    if activation == "relu":
        measures["dead"] = share(a.reshape(-1, *a.shape[-2:]).max(0).max(1) <= 0)
    elif activation == "softmax":
        measures["saturated"] = share(2 * a.max(-2) - 1 > _FLAT)
    elif activation in ("tanh", "sigmoid"):
        measures["saturated"] = share(abs(a if activation == "tanh" else 2 * a - 1) > _FLAT)
    return measures


def reach(da: Array) -> float:
    """Of a gradient (steps, units, examples): its size at the first step over that at its peak."""
    sizes = [rms(step) for step in da]
    return sizes[0] / max(sizes) if max(sizes) > 0 else 0.0
