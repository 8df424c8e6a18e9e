"""Each operation of the engine in ONNX's operators. A new one registers its translation here."""

from functools import singledispatch

import numpy as np
from onnx import TensorProto

from nablab.engine.graph import Node, Operation, Parameter
from nablab.engine.native import Array
from nablab.engine.ops import arithmetic, attention, batch_norm, cells, layer_norm, similarity
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.convolution import Convolution, TransposedConvolution
from nablab.engine.ops.dense import Affine
from nablab.engine.ops.dropout import Dropout
from nablab.engine.ops.elementwise import Elementwise
from nablab.engine.ops.joins import Concatenate, Reshape, Slice, StopGradient, Transpose
from nablab.engine.ops.noise import Noise
from nablab.engine.ops.pooling import AveragePool, MaxPool
from nablab.engine.ops.recurrence import Recurrence
from nablab.engine.ops.resize import Resize
from nablab.engine.ops.sequences import (
    FIRST,
    LAST,
    Embed,
    Lengths,
    Neighbours,
    OneHot,
    Reverse,
    Summarize,
)
from nablab.engine.ops.softmax import Softmax
from nablab.engine.ops.upsampling import Upsample
from nablab.export.errors import no_exporter
from nablab.export.onnx_graph import OnnxGraph
from nablab.export.operations import (
    axis_of,
    covers_image,
    entry_for,
    is_image,
    margins,
    moments,
    stretches,
    unchanged_axes,
    value,
)
from nablab.export.tracing import Term, formula


@singledispatch
def translate(node: Operation, g: OnnxGraph) -> str:
    """Add operators that compute the node, and give the name of the result."""
    raise no_exporter(f"the operation {type(node).__name__}", "ONNX")


def _parameter(g: OnnxGraph, node: Node, *axes: int) -> str:
    array = value(g.model, node)
    assert isinstance(node, Parameter)
    return g.constant(array.transpose(axes or None), name=node.name)


def _features_last(g: OnnxGraph, node: Node, axes: int = 0) -> str:
    """With its axes in the engine's order, and at least so many of them after the batch."""
    x = g.add("Transpose", g[node], perm=[0, 2, 3, 1]) if is_image(node) else g[node]
    new = range(node.batched, node.batched + axes - len(node.shape))
    return g.add("Unsqueeze", x, g.integers(*new)) if new else x


def _as_kind(g: OnnxGraph, node: Node, features_last: str) -> str:
    return g.add("Transpose", features_last, perm=[0, 3, 1, 2]) if is_image(node) else features_last


_ARITHMETIC = {
    arithmetic.Addition: "Add",
    arithmetic.Subtraction: "Sub",
    arithmetic.Multiplication: "Mul",
    arithmetic.Division: "Div",
    arithmetic.Product: "MatMul",
}


@translate.register
def _arithmetic(node: arithmetic.Arithmetic | arithmetic.Product, g: OnnxGraph) -> str:
    operator = entry_for(node, _ARITHMETIC)
    if isinstance(node, arithmetic.Arithmetic) and all(map(is_image, node.inputs)):
        return g.add(operator, g[node.a], g[node.b])
    operands = (_features_last(g, x, len(node.shape) * x.batched) for x in node.inputs)
    return _as_kind(g, node, g.add(operator, *operands))


@translate.register
def _sum(node: arithmetic.Sum, g: OnnxGraph) -> str:
    x, axis = _features_last(g, node.x), node.axis + node.batched
    if isinstance(node, arithmetic.Mean):
        return _as_kind(g, node, g.add("ReduceMean", x, axes=[axis], keepdims=int(node.keep)))
    return _as_kind(g, node, g.sum(x, axis, node.keep))


@translate.register
def _transpose(node: Transpose, g: OnnxGraph) -> str:
    order = [0] * node.batched + [axis + node.batched for axis in node.axes]
    return _as_kind(g, node, g.add("Transpose", _features_last(g, node.x), perm=order))


@translate.register
def _slice(node: Slice, g: OnnxGraph) -> str:
    return g.slice(g[node.x], axis_of(node, node.axis), node.start, node.stop)


@translate.register
def _stop_gradient(node: StopGradient, g: OnnxGraph) -> str:
    return g[node.x]


@translate.register
def _noise(node: Noise, g: OnnxGraph) -> str:
    return g.add("ConstantOfShape", g.add("Shape", g[node.like]))  # zeros, as in any prediction


@translate.register
def _affine(node: Affine, g: OnnxGraph) -> str:
    product = g.add("MatMul", g[node.a], _parameter(g, node.w, 1, 0))
    return g.add("Add", product, _parameter(g, node.b))


# The activations that ONNX has an operator for. Any other is spelled out from its own formula.
ACTIVATIONS = {"relu": "Relu", "leaky_relu": "LeakyRelu", "elu": "Elu"}  # its leak is 0.01 too

_OPERATORS = {  # by NumPy's names, where ONNX's is more than that capitalized
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "less_equal": "LessOrEqual",
    "greater_equal": "GreaterOrEqual",
    "negative": "Neg",
    "absolute": "Abs",
}


def _spelled_out(term: Term | float, g: OnnxGraph) -> str:
    if not isinstance(term, Term):
        return g.constant(term)
    if not (inputs := [_spelled_out(part, g) for part in term.arguments]):
        return term.name
    if term.name == "log1p":
        return g.add("Log", g.add("Add", g.constant(1), *inputs))
    return g.add(_OPERATORS.get(term.name, term.name.capitalize()), *inputs)


@translate.register
def _elementwise(node: Elementwise, g: OnnxGraph) -> str:
    return _spelled_out(formula(node.function.value, g[node.z]), g)


@translate.register
def _activate(node: Activate, g: OnnxGraph) -> str:
    if operator := ACTIVATIONS.get(node.name):
        return g.add(operator, g[node.z])
    return _elementwise(node, g)


@translate.register
def _softmax(node: Softmax, g: OnnxGraph) -> str:
    return g.add("Softmax", g[node.z], axis=axis_of(node, -1))


@translate.register
def _dropout(node: Dropout, g: OnnxGraph) -> str:
    return g[node.a]


@translate.register
def _batch_norm(node: batch_norm.BatchNorm, g: OnnxGraph) -> str:
    def swapped(x: str) -> str:  # the operator wants channels second, even in a sequence
        return g.add("Transpose", x, perm=[0, 2, 1]) if node.kind == "sequence" else x

    learned = _parameter(g, node.gamma), _parameter(g, node.beta)
    measured = map(g.constant, moments(value(g.model, node.running)))
    inputs = swapped(g[node.x]), *learned, *measured
    return swapped(g.add("BatchNormalization", *inputs, epsilon=float(batch_norm.EPSILON)))


@translate.register
def _reshape(node: Reshape, g: OnnxGraph) -> str:
    kept = unchanged_axes(node)  # a 0 copies an axis's length
    shape = g.integers(*[0] * (node.batched + kept), *node.shape[kept:])
    return _as_kind(g, node, g.add("Reshape", _features_last(g, node.x), shape))


@translate.register
def _concatenate(node: Concatenate, g: OnnxGraph) -> str:
    return g.add("Concat", *(g[part] for part in node.inputs), axis=axis_of(node, -1))


@translate.register
def _convolution(node: Convolution, g: OnnxGraph) -> str:
    x, stride = g[node.x], node.geometry[0]
    border = margins(node, node.window.size, *node.geometry)
    for axis in (0, 1):
        before, after = border[axis::2]
        if min(before, after) < 0:
            x = g.slice(x, 2 + axis, max(-before, 0), node.x.shape[axis] + min(after, 0))
    w, b = _parameter(g, node.w, 3, 2, 0, 1), _parameter(g, node.b)
    spread = {"strides": [stride] * 2, "dilations": [node.dilation] * 2, "group": node.groups}
    return g.add("Conv", x, w, b, pads=[max(side, 0) for side in border], **spread)


@translate.register
def _transposed_convolution(node: TransposedConvolution, g: OnnxGraph) -> str:
    size, stride, before = node.window.size, node.window.stride, node.window.top
    after, unreached = max(size - stride - before, 0), max(stride - size, 0)
    inputs = g[node.x], _parameter(g, node.w, 2, 3, 0, 1), _parameter(g, node.b)
    border = {"pads": [before, before, after, after], "output_padding": [unreached] * 2}
    return g.add("ConvTranspose", *inputs, strides=[stride] * 2, **border)


@translate.register
def _upsample(node: Upsample, g: OnnxGraph) -> str:
    scales = g.constant([1, 1, node.factor, node.factor])
    how = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return g.add("Resize", g[node.x], "", scales, **how)


@translate.register
def _resize(node: Resize, g: OnnxGraph) -> str:
    x = g[node.x]
    sizes = g.add("Concat", g.add("Shape", x, end=2), g.integers(*node.shape[:2]), axis=0)
    return g.add("Resize", x, "", "", sizes, mode="linear")


@translate.register
def _pool(node: MaxPool | AveragePool, g: OnnxGraph) -> str:
    size, stride, top, left = node.geometry
    operator = "MaxPool" if isinstance(node, MaxPool) else "AveragePool"
    if covers_image(node, size, top, left):
        return g.add(f"Global{operator}", g[node.x])
    pads = margins(node, *node.geometry)
    return g.add(operator, g[node.x], kernel_shape=[size] * 2, strides=[stride] * 2, pads=pads)


# Padding, token −1, reads as the last token. Nothing that is predicted depends on those steps.
@translate.register
def _embed(node: Embed, g: OnnxGraph) -> str:
    return g.add("Gather", _parameter(g, node.table, 0, 1), g[node.tokens])


@translate.register
def _one_hot(node: OneHot, g: OnnxGraph) -> str:
    depth = g.constant(node.shape[-1], np.int64)
    return g.add("OneHot", g[node.labels], depth, g.constant([0, 1]))


def count_tokens(g: OnnxGraph, tokens: str) -> str:
    real = g.add("GreaterOrEqual", tokens, g.integers(0))
    return g.sum(g.add("Cast", real, to=TensorProto.INT64), 1)


@translate.register
def _lengths(node: Lengths, g: OnnxGraph) -> str:
    if node.x.kind == "tokens":
        return count_tokens(g, g[node.x])
    return g.add("Expand", g.integers(node.x.shape[0]), g.add("Shape", g[node.x], end=1))


@translate.register
def _reverse(node: Reverse, g: OnnxGraph) -> str:
    return g.add("ReverseSequence", g[node.x], g[node.lengths], batch_axis=0, time_axis=1)


def each_step(g: OnnxGraph, x: str) -> str:
    """0, 1, 2 and so on, for as many steps as x has."""
    zero, one = g.constant(0, np.int64), g.constant(1, np.int64)
    return g.add("Range", zero, g.add("Gather", g.add("Shape", x), one), one)


def steps_left(g: OnnxGraph, x: str, lengths: str) -> str:
    """(N, steps, 1): at each step of x, how many real ones there are from there on."""
    left = g.add("Sub", g.add("Unsqueeze", lengths, g.integers(1)), each_step(g, x))
    return g.add("Unsqueeze", left, g.integers(2))


def summarize(g: OnnxGraph, x: str, lengths: str, way: int) -> str:
    if way == FIRST:
        return g.add("Gather", x, g.constant(0, np.int64), axis=1)
    counted = g.add(
        "Equal" if way == LAST else "GreaterOrEqual", steps_left(g, x, lengths), g.integers(1)
    )
    total = g.sum(g.add("Where", counted, x, g.constant(0)), 1)
    return g.add("Div", total, g.sum(g.floats(counted), 1))


@translate.register
def _summarize(node: Summarize, g: OnnxGraph) -> str:
    parts = [
        summarize(g, g.slice(g[node.x], 2, start, stop), g[node.lengths], way)
        for way, start, stop in stretches(node)
    ]
    return g.add("Concat", *parts, axis=-1)


def _gates(node: Recurrence, g: OnnxGraph) -> Array:
    """(gates, units, units + features + 1): each gate's weights, with its bias as a last column."""
    rows = np.column_stack([value(g.model, node.w), value(g.model, node.b)])
    return rows.reshape(len(node.GATES), node.units, -1)


def _recur(node: Recurrence, g: OnnxGraph, operator: str, *gates: Array) -> str:
    of_state, of_input, b = np.split(np.vstack(gates)[None], [node.units, -1], axis=2)
    biases = np.hstack([b[..., 0], np.zeros_like(b[..., 0])])  # ONNX has two for each gate
    x = g.add("Transpose", g[node.x], perm=[1, 0, 2])
    a = g.add(operator, x, *map(g.constant, (of_input, of_state, biases)), hidden_size=node.units)
    return g.add("Transpose", g.add("Squeeze", a, g.integers(1)), perm=[1, 0, 2])


@translate.register
def _rnn(node: cells.Rnn, g: OnnxGraph) -> str:
    return _recur(node, g, "RNN", *_gates(node, g))


@translate.register
def _lstm(node: cells.Lstm, g: OnnxGraph) -> str:
    update, forget, output, candidate = _gates(node, g)
    return _recur(node, g, "LSTM", update, output, forget, candidate)


@translate.register
def _gru(node: cells.Gru, g: OnnxGraph) -> str:
    update, relevance, candidate = _gates(node, g)
    return _recur(node, g, "GRU", -update, relevance, candidate)  # ONNX's z is 1 − Γu


@translate.register
def _simple_gru(node: cells.SimpleGru, g: OnnxGraph) -> str:
    update, candidate = _gates(node, g)
    always_open = np.zeros_like(update)
    always_open[:, -1] = 30  # σ(30) rounds to 1
    return _recur(node, g, "GRU", -update, always_open, candidate)


@translate.register
def _unit_length(node: similarity.UnitLength, g: OnnxGraph) -> str:
    length = g.add("ReduceL2", g[node.x], axes=[1])
    return g.add("Div", g[node.x], g.add("Max", length, g.constant(similarity.EPSILON)))


@translate.register
def _layer_norm(node: layer_norm.LayerNorm, g: OnnxGraph) -> str:
    inputs = _features_last(g, node.x), _parameter(g, node.gamma), _parameter(g, node.beta)
    return _as_kind(
        g, node, g.add("LayerNormalization", *inputs, epsilon=float(layer_norm.EPSILON))
    )


@translate.register
def _add_positions(node: attention.AddPositions, g: OnnxGraph) -> str:
    return g.add("Add", g[node.x], g.add("Gather", g[node.table], each_step(g, g[node.x])))


@translate.register
def _rotary(node: attention.Rotary, g: OnnxGraph) -> str:
    x, half = g.add("Reshape", g[node.x], g.integers(0, 0, node.heads, node.depth)), node.depth // 2
    t = g.add("Reshape", g.floats(each_step(g, x)), g.integers(-1, 1, 1))
    angles = g.add("Mul", t, g.constant(np.tile(attention.frequencies(node.depth), 2)))
    first, second = g.slice(x, 3, 0, half), g.slice(x, 3, half, node.depth)
    quarter_turn = g.add("Concat", g.add("Neg", second), first, axis=3)
    parts = g.add("Mul", x, g.add("Cos", angles)), g.add("Mul", quarter_turn, g.add("Sin", angles))
    return g.add("Reshape", g.add("Add", *parts), g.integers(0, 0, node.shape[-1]))


@translate.register
def _attention(node: attention.Attention, g: OnnxGraph) -> str:
    def heads(x: Node, *order: int) -> str:
        cut = g.add("Reshape", g[x], g.integers(0, 0, node.heads, node.depth))
        return g.add("Transpose", cut, perm=order)

    steps = each_step(g, g[node.q])
    seen = g.add("Less", steps, g.add("Reshape", g[node.lengths], g.integers(-1, 1, 1, 1)))
    if node.causal:
        queries = g.add("Unsqueeze", steps, g.integers(1))
        seen = g.add("And", seen, g.add("LessOrEqual", steps, queries))
    scores = g.add("MatMul", heads(node.q, 0, 2, 1, 3), heads(node.k, 0, 2, 3, 1))
    masked = g.add("Where", seen, g.add("Mul", scores, g.constant(node.factor)), g.constant(-3e38))
    p = g.add("Where", seen, g.add("Softmax", masked, axis=-1), g.constant(0))
    y = g.add("Transpose", g.add("MatMul", p, heads(node.v, 0, 2, 1, 3)), perm=[0, 2, 1, 3])
    return g.add("Reshape", y, g.integers(0, 0, node.shape[-1]))


@translate.register
def _neighbours(node: Neighbours, g: OnnxGraph) -> str:
    x, offsets = g[node.x], node.offsets
    real = g.add("Greater", steps_left(g, x, g[node.lengths]), g.constant(0, np.int64))
    border = g.integers(0, -offsets[0], 0, 0, offsets[-1], 0)
    padded = g.add("Pad", g.add("Where", real, x, g.constant(0)), border)
    starts = g.add("Unsqueeze", each_step(g, x), g.integers(1))
    seen = g.add("Add", starts, g.integers(*(offset - offsets[0] for offset in offsets)))
    taps = g.add("Gather", padded, seen, axis=1)
    return g.add("Reshape", taps, g.integers(0, 0, node.shape[-1]))
