"""A net as the lines of a PyTorch module. A new operation registers its expression here.

Images are (N, C, H, W), as PyTorch likes them. All else has its features last.
"""

import re
from functools import singledispatch

import numpy as np

from nablab.engine.graph import Constant, Node, Operation, Parameter, ancestors
from nablab.engine.native import Array
from nablab.engine.ops import arithmetic, attention, cells
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.batch_norm import BatchNorm
from nablab.engine.ops.convolution import Convolution, TransposedConvolution
from nablab.engine.ops.dense import Affine
from nablab.engine.ops.dropout import Dropout
from nablab.engine.ops.elementwise import Elementwise
from nablab.engine.ops.joins import Concatenate, Reshape, Slice, StopGradient, Transpose
from nablab.engine.ops.layer_norm import LayerNorm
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
from nablab.engine.ops.similarity import UnitLength
from nablab.engine.ops.softmax import Softmax
from nablab.engine.ops.upsampling import Upsample
from nablab.export.errors import no_exporter
from nablab.export.operations import (
    Margins,
    axis_of,
    covers_image,
    entry_for,
    is_image,
    margins,
    moments,
    operations,
    start_of,
    stretches,
    unchanged_axes,
    value,
)
from nablab.export.tracing import as_python, formula
from nablab.training import Model

_ON_ITS_OWN_LINE = arithmetic.Arithmetic | arithmetic.Product | Concatenate | Recurrence


class TorchNet:
    """Each layer's output gets a line and a variable: a2 for layer 2, a2_1 inside a block."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.modules: dict[str, str] = {}  # how each is constructed, by its name
        self.functions: dict[str, str] = {}  # what each returns for z, by its name
        self.state: dict[str, Array] = {}
        self.lines: list[str] = []
        self.helpers: set[str] = set()  # the template's functions and classes that the lines call
        self.has_batch_norm = False
        self.write()

    def write(self) -> None:
        network = self.model.network
        self.trace({network.input: "x"}, network.head.z)
        for node in operations(network):
            if node not in self._code:
                self._code[node] = expression(node, self)
        self.output = self[network.head.output]

    def trace(self, given: dict[Node, str], *wanted: Node) -> None:
        """Add the lines that lead from the given variables to the wanted nodes."""
        network, self._code = self.model.network, dict(given)
        names = {node: f"a{name}" for name, node in reversed(network.outputs.items())}
        names[network.head.z] = "z"
        needed = ancestors(*wanted, known=given)
        used = [node for node in needed if isinstance(node, Operation) and node not in given]
        for node in used:
            shared = sum(other.inputs.count(node) for other in used) > 1
            if isinstance(node, Lengths):
                names[node] = "lengths" if node.x is network.input else f"lengths{len(self.lines)}"
            elif shared or isinstance(node, _ON_ITS_OWN_LINE) or _is_summed_up(node):
                names.setdefault(node, f"h{len(self.lines) + 1}")
            self._code[node] = expression(node, self)
            if node in names:
                self._assign(node, names[node].replace(".", "_"))

    def __getitem__(self, node: Node) -> str:
        if isinstance(node, Constant) and not node.shape:
            return f"{node.value[()]!s}"
        if node not in self._code and isinstance(node, Constant | Parameter):
            self._code[node] = self._attribute(node)
        return self._code[node]

    def _attribute(self, node: Constant | Parameter) -> str:
        """Declare a tensor that no module of PyTorch's holds."""
        if isinstance(node, Constant):
            name, array = f"constant{len(self.modules) + 1}", node.value
        else:
            layer, _, letter = node.name.rpartition(".")
            name, array = re.sub(r"\W", "_", letter + layer), value(self.model, node)
        constructor = f"nn.Buffer(torch.zeros({node.shape}))"
        if isinstance(node, Parameter) and node.needs_gradient:
            mean, deviation = start_of(node)
            drawn = f"torch.normal({mean}, {deviation}, {node.shape})"
            fixed = f"torch.full({node.shape}, {mean})"
            constructor = f"nn.Parameter({drawn if deviation else fixed})"
        self.modules[name], self.state[name] = constructor, array
        return f"self.{name}"

    def module(self, kind: str, owner: Node, constructor: str, **state: Array) -> str:
        """Declare a module, named for the layer that owns that parameter."""
        assert isinstance(owner, Parameter)
        name = kind + owner.name.rpartition(".")[0].replace(".", "_")
        self.modules[name] = constructor + ".requires_grad_(False)" * owner.frozen
        self.state |= {f"{name}.{key}": array for key, array in state.items()}
        return f"self.{name}"

    def helper(self, name: str) -> str:
        self.helpers.add(name)
        return name

    def weights(self, w: Node, b: Node) -> dict[str, Array]:
        return {"weight": value(self.model, w), "bias": value(self.model, b)}

    def _assign(self, node: Node, name: str) -> None:
        shape = (node.shape[-1], *node.shape[:2]) if is_image(node) else node.shape
        remark = f"  # (N, {', '.join(map(str, shape))})" if shape and node.batched else ""
        self.lines.append(f"{name} = {self[node]}{remark}")
        self._code[node] = name


def _is_summed_up(node: Node) -> bool:
    """If so it may be read twice, once for each direction, and must not be computed twice."""
    return any(isinstance(consumer, Summarize) for consumer in node.consumers)


@singledispatch
def expression(node: Operation, net: TorchNet) -> str:
    raise no_exporter(f"the operation {type(node).__name__}", "PyTorch")


@expression.register
def _affine(node: Affine, net: TorchNet) -> str:
    linear = f"nn.Linear({node.a.shape[-1]}, {node.shape[-1]})"
    return f"{net.module('dense', node.w, linear, **net.weights(node.w, node.b))}({net[node.a]})"


def _features_last(node: Node, net: TorchNet, axes: int = 0) -> str:
    """With its axes in the engine's order, and at least so many of them after the batch."""
    x, missing = net[node] + ".movedim(1, -1)" * is_image(node), axes - len(node.shape)
    return f"{x}[:{', None' * missing}]" if node.batched and missing > 0 else x


def _as_kind(node: Node, features_last: str) -> str:
    return f"{features_last}.movedim(-1, 1)" if is_image(node) else features_last


ARITHMETIC = {
    arithmetic.Addition: "+",
    arithmetic.Subtraction: "-",
    arithmetic.Multiplication: "*",
    arithmetic.Division: "/",
    arithmetic.Product: "@",
}


@expression.register
def _arithmetic(node: arithmetic.Arithmetic | arithmetic.Product, net: TorchNet) -> str:
    sign = entry_for(node, ARITHMETIC)
    plain = (is_image(x) or not (x.batched or x.shape) for x in node.inputs)
    if isinstance(node, arithmetic.Arithmetic) and all(plain):
        return f"{net[node.a]} {sign} {net[node.b]}"
    code = f" {sign} ".join(_features_last(x, net, len(node.shape)) for x in node.inputs)
    return _as_kind(node, f"({code})") if is_image(node) else code


@expression.register
def _sum(node: arithmetic.Sum, net: TorchNet) -> str:
    method = "mean" if isinstance(node, arithmetic.Mean) else "sum"
    if node.keep:
        return f"{net[node.x]}.{method}({axis_of(node.x, node.axis)}, keepdim=True)"
    return f"{_features_last(node.x, net)}.{method}({node.axis + node.batched})"


@expression.register
def _transpose(node: Transpose, net: TorchNet) -> str:
    order = (0,) * node.batched + tuple(axis + node.batched for axis in node.axes)
    return _as_kind(node, f"{_features_last(node.x, net)}.permute{order}")


@expression.register
def _slice(node: Slice, net: TorchNet) -> str:
    return f"{net[node.x]}[{':, ' * axis_of(node, node.axis)}{node.start}:{node.stop}]"


@expression.register
def _stop_gradient(node: StopGradient, net: TorchNet) -> str:
    return f"{net[node.x]}.detach()"


@expression.register
def _noise(node: Noise, net: TorchNet) -> str:
    return f"torch.randn_like({net[node.like]}).mul(self.training)"


@expression.register
def _elementwise(node: Elementwise, net: TorchNet) -> str:
    name = node.name if isinstance(node, Activate) else node.function.title.lower()
    function = re.sub(r"\W", "_", f"g_{name}")
    net.functions[function] = as_python(formula(node.function.value, "z"), "torch")
    return f"{function}({net[node.z]})"


# The activations that PyTorch has. Any other becomes a function, from its own formula.
ACTIVATIONS = {
    "sigmoid": "torch.sigmoid({})",
    "tanh": "torch.tanh({})",
    "relu": "F.relu({})",
    "leaky_relu": "F.leaky_relu({}, 0.01)",
    "elu": "F.elu({})",
    "gelu": 'F.gelu({}, approximate="tanh")',
}


@expression.register
def _activate(node: Activate, net: TorchNet) -> str:
    if (name := node.name) in ACTIVATIONS:
        return ACTIVATIONS[name].format(net[node.z])
    return _elementwise(node, net)


@expression.register
def _softmax(node: Softmax, net: TorchNet) -> str:
    return f"{net[node.z]}.softmax({1 if is_image(node) else -1})"


@expression.register
def _dropout(node: Dropout, net: TorchNet) -> str:
    return f"F.dropout({net[node.a]}, {node.rate}, self.training)"


@expression.register
def _batch_norm(node: BatchNorm, net: TorchNet) -> str:
    mean, variance = moments(value(net.model, node.running))
    state = {"running_mean": mean, "running_var": variance, "num_batches_tracked": np.array(0)}
    net.has_batch_norm = True
    constructor = f"nn.BatchNorm{1 + is_image(node)}d({node.channels})"
    norm = net.module("norm", node.gamma, constructor, **net.weights(node.gamma, node.beta) | state)
    norm += ".eval()" * node.frozen
    return f"{norm}({net[node.x]}.mT).mT" if node.kind == "sequence" else f"{norm}({net[node.x]})"


@expression.register
def _reshape(node: Reshape, net: TorchNet) -> str:
    same_order = node.x.shape[-1:] in ((1,), (node.x.size,)) and not unchanged_axes(node)
    reordered = is_image(node.x) and not same_order
    x = f"{net[node.x]}.movedim(1, -1)" if reordered else net[node.x]
    if not (node.shape and node.x.shape):
        return _as_kind(node, f"{x}.reshape({(-1,) * node.batched + node.shape})")
    kept = unchanged_axes(node)
    axis, rest = kept + node.batched, node.shape[kept:]
    x += f".flatten({axis})" * (len(node.x.shape) - kept > 1)
    return _as_kind(node, x + f".unflatten({axis}, {rest})" * (len(rest) > 1))


@expression.register
def _concatenate(node: Concatenate, net: TorchNet) -> str:
    parts = ", ".join(net[part] for part in node.inputs)
    return f"torch.cat([{parts}], {1 if is_image(node) else -1})"


def _pads_evenly(node: Operation, size: int, stride: int, top: int, left: int) -> bool:
    """Whether one number says it all, as PyTorch's layers want."""
    shape = tuple((n + 2 * top - size) // stride + 1 for n in node.inputs[0].shape[:2])
    return top == left >= 0 and shape == node.shape[:2]


def _sides(border: Margins) -> Margins:
    top, left, bottom, right = border
    return left, right, top, bottom


@expression.register
def _convolution(node: Convolution, net: TorchNet) -> str:
    size, channels, filters = node.w.shape[0], node.x.shape[-1], node.shape[-1]
    span, (stride, top, _) = node.window.size, node.geometry
    border, x = margins(node, span, *node.geometry), net[node.x]
    if not (padded := _pads_evenly(node, span, *node.geometry)):
        x = f"F.pad({x}, {_sides(border)})"
    options = f", stride={stride}" * (stride > 1) + f", padding={top}" * (padded and top > 0)
    options += f", dilation={node.dilation}" * (node.dilation > 1)
    options += f", groups={node.groups}" * (node.groups > 1)
    state = net.weights(node.w, node.b)
    state["weight"] = state["weight"].transpose(3, 2, 0, 1)
    conv = net.module("conv", node.w, f"nn.Conv2d({channels}, {filters}, {size}{options})", **state)
    return f"{conv}({x})"


@expression.register
def _resize(node: Resize, net: TorchNet) -> str:
    return f'F.interpolate({net[node.x]}, {node.shape[:2]}, mode="bilinear")'


@expression.register
def _transposed_convolution(node: TransposedConvolution, net: TorchNet) -> str:
    (size, _, channels, filters), (stride, top, _) = node.w.shape, node.geometry
    options = f", stride={stride}" * (stride > 1) + f", padding={top}" * (top > 0)
    options += f", output_padding={stride - size}" * (stride > size)
    state = net.weights(node.w, node.b)
    state["weight"] = state["weight"].transpose(2, 3, 0, 1)
    constructor = f"nn.ConvTranspose2d({channels}, {filters}, {size}{options})"
    odd = size - stride > 2 * top  # PyTorch crops both sides alike, which leaves one pixel over
    conv = net.module("conv", node.w, constructor, **state)
    return f"{conv}({net[node.x]})" + "[..., :-1, :-1]" * odd


@expression.register
def _upsample(node: Upsample, net: TorchNet) -> str:
    return f"F.interpolate({net[node.x]}, scale_factor={node.factor})"


@expression.register
def _pool(node: MaxPool | AveragePool, net: TorchNet) -> str:
    (size, stride, top, left), x = node.geometry, net[node.x]
    kind = "max" if isinstance(node, MaxPool) else "avg"
    if covers_image(node, size, top, left):
        return f"F.adaptive_{kind}_pool2d({x}, 1)"
    if _pads_evenly(node, *node.geometry) and top <= size // 2:
        options = f", padding={top}" + ", count_include_pad=False" * (kind == "avg")
        return f"F.{kind}_pool2d({x}, {size}, stride={stride}{options if top else ''})"
    sides = _sides(margins(node, *node.geometry))
    if kind == "avg":
        return f"{net.helper('padded_average')}({x}, {size}, {stride}, {sides})"
    return f"F.max_pool2d(F.pad({x}, {sides}, value=-torch.inf), {size}, stride={stride})"


# Padding, token −1, reads as token 0. Nothing that is predicted depends on those steps.
@expression.register
def _embed(node: Embed, net: TorchNet) -> str:
    table = value(net.model, node.table)
    embedding = net.module("embedding", node.table, f"nn.Embedding{table.shape}", weight=table)
    return f"{embedding}({net[node.tokens]}.clamp(min=0))"


@expression.register
def _one_hot(node: OneHot, net: TorchNet) -> str:
    return f"F.one_hot({net[node.labels]}.clamp(min=0), {node.shape[-1]}).float()"


@expression.register
def _lengths(node: Lengths, net: TorchNet) -> str:
    tokens = node.x.kind == "tokens"
    return "(x >= 0).sum(1)" if tokens else f"torch.full([len(x)], {node.x.shape[0]})"


@expression.register
def _reverse(node: Reverse, net: TorchNet) -> str:
    return f"{net.helper('reverse')}({net[node.x]}, {net[node.lengths]})"


@expression.register
def _summarize(node: Summarize, net: TorchNet) -> str:
    parts = []
    for way, start, stop in stretches(node):
        x = net[node.x] + f"[..., {start}:{stop}]" * (stop - start < node.size)
        function = "last_step" if way == LAST else "mean_of_steps"
        first = f"{net[node.x]}[:, 0, {start}:{stop}]"
        parts.append(first if way == FIRST else f"{net.helper(function)}({x}, {net[node.lengths]})")
    return parts[0] if len(parts) == 1 else f"torch.cat([{', '.join(parts)}], -1)"


@expression.register
def _recurrence(node: cells.Rnn | cells.Lstm | cells.SimpleGru, net: TorchNet) -> str:
    """The script has a class of the same name for each of these cells."""
    net.helper("Recurrent")
    cell = net.helper(type(node).__name__)
    state = {"W": value(net.model, node.w), "b": value(net.model, node.b)}
    layer = net.module(cell.lower(), node.w, f"{cell}({node.features}, {node.units})", **state)
    return f"{layer}({net[node.x]})"


@expression.register
def _unit_length(node: UnitLength, net: TorchNet) -> str:
    return f"F.normalize({net[node.x]}, eps=1e-8)"


@expression.register
def _layer_norm(node: LayerNorm, net: TorchNet) -> str:
    state = net.weights(node.gamma, node.beta)
    norm = net.module("norm", node.gamma, f"nn.LayerNorm({node.shape[-1]})", **state)
    return _as_kind(node, f"{norm}({_features_last(node.x, net)})")


@expression.register
def _add_positions(node: attention.AddPositions, net: TorchNet) -> str:
    return f"{net.helper('add_positions')}({net[node.x]}, {net[node.table]})"


@expression.register
def _rotary(node: attention.Rotary, net: TorchNet) -> str:
    return f"{net.helper('rotary')}({net[node.x]}, {node.heads})"


@expression.register
def _attention(node: attention.Attention, net: TorchNet) -> str:
    inputs = ", ".join(net[x] for x in node.inputs)
    options = f"heads={node.heads}, causal={node.causal}" + ", scale=1" * (node.factor == 1)
    options += f", dropout={node.rate} * self.training" if node.rate else ""
    return f"{net.helper('attention')}({inputs}, {options})"


@expression.register
def _neighbours(node: Neighbours, net: TorchNet) -> str:
    return f"{net.helper('neighbours')}({net[node.x]}, {net[node.lengths]}, {node.offsets})"
