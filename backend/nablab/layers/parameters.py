"""A layer's weights and biases, and what `init: auto` means for them."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nablab.engine.graph import Node, Parameter, Shape
from nablab.engine.initializers import INITIALIZERS
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.batch_norm import BatchNorm
from nablab.engine.ops.joins import Add
from nablab.spec.layers import Initialized


def weights(name: str, shape: Shape, settings: Initialized) -> Parameter:
    """A dense layer's (units, inputs), or a convolution's (size, size, channels, filters)."""
    filters = len(shape) == 4
    units = shape[-1] if filters else shape[0]
    n_in = math.prod(shape) // units
    n_out = units * math.prod(shape[:-2])

    def draw(rng: np.random.Generator) -> NDArray[np.float64]:
        init, scale = _automatic(parameter) if settings.init == "auto" else (settings.init, 1.0)
        rows = INITIALIZERS[init].weights(rng, units, n_in, n_out) * scale * settings.init_scale
        return (rows.T if filters else rows).reshape(shape)

    parameter = Parameter(name, shape, "weights", draw)
    return parameter


def biases(name: str, units: int, value: float = 0) -> Parameter:
    return Parameter(name, (units,), "biases", lambda rng: value)


def _automatic(parameter: Parameter) -> tuple[str, float]:
    """He if the next activation rectifies, else Xavier; and a factor that keeps deep sums tame."""
    path = list(_downstream(parameter.consumers[0]))
    activation = next((node.activation for node in path if isinstance(node, Activate)), None)
    init = "he_normal" if activation and activation.rectifies else "xavier_normal"
    for before, node in pairwise(path):
        if isinstance(node, BatchNorm):
            break
        if isinstance(node, Add) and node.branch is before:
            # Each block would double the variance. So scaled, all together only triple it.
            return init, sum(isinstance(n, Add) for n in parameter.graph.nodes) ** -0.5
    return init, 1.0


def _downstream(node: Node) -> Iterator[Node]:
    """The nodes from this one to the next that has weights. At a fork it takes the shortcut."""
    while True:
        yield node
        if not node.consumers:
            return
        node = node.consumers[-1]
        if any(isinstance(n, Parameter) and n.role == "weights" for n in node.inputs):
            return
