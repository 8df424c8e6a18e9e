"""The builders of embedding and recurrent layers, and how a sequence is summed up."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nablab.engine.graph import Node, Parameter
from nablab.engine.initializers import INITIALIZERS
from nablab.engine.ops import cells
from nablab.engine.ops.joins import Concatenate, Reshape
from nablab.engine.ops.recurrence import Recurrence
from nablab.engine.ops.sequences import FIRST, LAST, Embed, Lengths, OneHot, Reverse
from nablab.spec import layers as spec
from nablab.spec.limits import MAX_RECURRENT_STEPS
from nablab.training.layers import build
from nablab.training.site import Built, Signal, Site

EMBEDDING_DEVIATION = 0.1


@build.register
def _embedding(layer: spec.Embedding, x: Signal, site: Site) -> Built:
    if not isinstance(x.node, OneHot):
        raise site.error(
            "An embedding looks up words or characters. Make it the first layer, with such data,"
            " or remove it."
        )
    vocabulary = x.node.shape[-1]
    init, scale = ("normal", EMBEDDING_DEVIATION) if layer.init == "auto" else (layer.init, 1.0)

    def draw(rng: np.random.Generator) -> NDArray[np.float64]:
        columns = INITIALIZERS[init].weights(rng, layer.units, vocabulary, layer.units)
        return columns.T * scale * layer.init_scale

    table = Parameter(f"{site.name}.E", (vocabulary, layer.units), "weights", draw)
    working = f"{layer.units:,} numbers for each of {vocabulary:,} tokens"
    return Built(x.then(Embed(x.node.labels, table)), working)


def as_rows(x: Signal) -> Signal:
    """An image as the sequence of its rows."""
    if not x.is_image:
        return x
    height, width, channels = x.node.shape
    rows = Reshape(x.node, (height, width * channels))
    return Signal(rows, lengths=Lengths(rows))


@build.register
def _recurrent(layer: spec.Recurrent, x: Signal, site: Site) -> Built:
    x = as_rows(x)
    if x.lengths is None:
        raise site.error(
            f"A recurrent layer needs a sequence or an image, but gets a row of {x.node.size:,}"
            " numbers. Choose such data and put it before whatever flattens it, or remove it."
        )
    if layer.bidirectional and site.outline.task == "next_token":
        raise site.error(
            "Reading backward, it would see the very character that it is to predict. It would"
            " score perfectly and learn nothing, so switch bidirectional off.",
            bidirectional=False,
        )
    steps, features = x.node.shape
    a, ways = _cell(layer, x.node, site.name), (LAST,) * layer.units
    working = f"Reads {steps:,} steps of {features:,} numbers"
    if layer.bidirectional:
        backward = _cell(layer, Reverse(x.node, x.lengths), f"{site.name}.backward")
        a, ways = Concatenate(a, Reverse(backward, x.lengths)), ways + (FIRST,) * layer.units
        working += f", both ways: {layer.units:,} + {layer.units:,} units"
    if sum(n.steps for n in a.graph.nodes if isinstance(n, Recurrence)) > MAX_RECURRENT_STEPS:
        raise site.error(
            f"All recurrent layers together can take {MAX_RECURRENT_STEPS:,} steps. Use fewer"
            " layers, or shorter sequences."
        )
    return Built(replace(x, node=a, ways=ways), working)


def _cell(layer: spec.Recurrent, x: Node, name: str) -> Node:
    kind: type[Recurrence] = cells.Rnn
    keeping = {}  # the biases that incline a cell to keep its memory
    if isinstance(layer, spec.Lstm):
        kind, keeping = cells.Lstm, {"forget": layer.gate_bias}
    elif isinstance(layer, spec.Gru):
        kind = cells.Gru if layer.gates == "full" else cells.SimpleGru
        keeping = {"update": -layer.gate_bias}
    units, features = layer.units, x.shape[-1]

    def draw_gate(rng: np.random.Generator) -> NDArray[np.float64]:
        if layer.init not in ("auto", "orthogonal"):
            return INITIALIZERS[layer.init].weights(rng, units, units + features, units)
        of_input = INITIALIZERS["xavier_normal" if layer.init == "auto" else "orthogonal"]
        of_state = INITIALIZERS["orthogonal"].weights(rng, units, units, units)
        return np.hstack([of_state, of_input.weights(rng, units, features, units)])

    rows = len(kind.GATES) * units
    w = Parameter(
        f"{name}.W",
        (rows, units + features),
        "weights",
        lambda rng: np.vstack([draw_gate(rng) for _ in kind.GATES]) * layer.init_scale,
    )
    biases = [keeping.get(gate, 0) for gate in kind.GATES]
    return kind(x, w, Parameter(f"{name}.b", (rows,), "biases", lambda _: np.repeat(biases, units)))
