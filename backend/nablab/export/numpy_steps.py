"""A dense net as lines of NumPy in the course's notation: forward, and back by the chain rule.

A new operation registers its two directions here.
"""

import re
from functools import singledispatch

import numpy as np

from nablab.engine.graph import Constant, Node, Operation, Parameter
from nablab.engine.native import Array
from nablab.engine.ops import arithmetic
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.batch_norm import BatchNorm
from nablab.engine.ops.dense import Affine
from nablab.engine.ops.dropout import Dropout
from nablab.engine.ops.elementwise import Elementwise
from nablab.engine.ops.joins import Reshape, Slice, StopGradient
from nablab.engine.ops.layer_norm import LayerNorm
from nablab.engine.ops.losses import CrossEntropy
from nablab.engine.ops.noise import Noise
from nablab.engine.ops.softmax import Softmax
from nablab.export.errors import CannotExport
from nablab.export.operations import (
    entry_for,
    moments,
    operations,
    require_built_in,
    require_known,
    start_of,
    value,
)
from nablab.export.tracing import as_python, formula, functions_in
from nablab.tasks.generative import Generative
from nablab.training import Model
from nablab.training.network import Network

Lines = tuple[list[str], list[str]]  # forward, backward


def require_dense(network: Network) -> None:
    def on_rows(node: Operation) -> bool:
        return (
            node.kind == "row"
            or not (node.batched or node.shape)
            or isinstance(node, Elementwise | Dropout)
        )

    require_built_in(network, "NumPy", trains=True)
    if isinstance(network.task, Generative):
        raise CannotExport("Only for nets with targets. The PyTorch script has every task.")
    if network.head.similarity or not all(map(on_rows, operations(network))):
        raise CannotExport("Only for plain dense nets. The PyTorch script has every layer.")
    require_known(network, step.registry, "NumPy")


class NumpyNet:
    """Dense layers are counted from 1: Z2 is the second one's sum, and A2 its activation."""

    def __init__(self, model: Model) -> None:
        require_dense(model.network)
        self.model, head = model, model.network.head
        self.sizes = [model.network.input.size]
        self.parameters: dict[str, Array] = {}
        self.statistics: dict[str, Array] = {}
        self.initial: dict[str, str] = {}  # how each starts, where SIZES doesn't say
        self.names: dict[Node, str] = {model.network.input: "X"}
        self.forward: list[str] = []
        self.backward: list[str] = []
        self.helpers: set[str] = set()  # the template's functions that the lines call
        self.rectifies = False  # whether fresh weights should be He's
        # Cross-entropy's gradient is simplest at Z, past the last activation.
        start = head.z if isinstance(head.loss, CrossEntropy) else head.output
        for node in operations(model.network):
            forward, backward = step(node, self)
            self.forward += forward
            if node.needs_gradient and start not in node.inputs:
                self.backward = backward + self.backward
        self.backward = _accumulated(self.backward)
        self.output, self.start = self.names[head.output], self.names[start]
        read_later = set(re.findall(r"\w+", " ".join([self.output, *self.backward])))
        assigned = re.findall(r"\w+", " ".join(line.split(" = ")[0] for line in self.forward))
        self.cache = [name for name in ["X", *assigned] if name in read_later]

    def name(self, node: Node, letter: str) -> str:
        name = f"{letter}{len(self.sizes) - 1}"
        taken = sum(re.fullmatch(rf"{name}(_\d+)?", old) is not None for old in self.names.values())
        name += f"_{taken + 1}" if taken else ""
        self.names[node] = name
        return name

    def keep(self, name: str, parameter: Node) -> str:
        array = value(self.model, parameter)
        self.parameters[name] = array.reshape(len(np.atleast_1d(array)), -1)
        return f'parameters["{name}"]'

    def __getitem__(self, node: Node) -> str:
        if isinstance(node, Constant):
            return (
                f"np.array({node.value.tolist()})[:, None]" if node.shape else str(node.value[()])
            )
        if node not in self.names and isinstance(node, Parameter):
            layer, _, letter = node.name.rpartition(".")
            name = re.sub(r"\W", "_", f"{letter}_{layer}")
            self.names[node] = self.keep(name, node)
            self.starts(name, *start_of(node))
        return self.names[node]

    def starts(self, name: str, mean: float, deviation: float = 0) -> None:
        shape = (self.parameters | self.statistics)[name].shape
        drawn = f"rng.normal({mean}, {deviation}, {shape})"
        self.initial[name] = drawn if deviation else f"np.full({shape}, {float(mean)})"

    def chain(self, node: Node, share: str) -> list[str]:
        """The line that gives an input its share of the gradient, if it needs one."""
        name = self[node]
        gradient = (
            name.replace("parameters", "gradients") if isinstance(node, Parameter) else f"d{name}"
        )
        return [f"{gradient} = {share}"] * node.needs_gradient


def _accumulated(lines: list[str]) -> list[str]:
    """A value with several users gets the sum of their shares."""
    given, summed = set(), []
    for line in lines:
        gradient, _, share = line.partition(" = ")
        summed.append(f"{gradient} = {gradient} + {share}" if gradient in given else line)
        given.add(gradient)
    return summed


@singledispatch
def step(node: Operation, net: NumpyNet) -> Lines:
    raise NotImplementedError  # `require_dense` has ruled it out


@step.register
def _affine(node: Affine, net: NumpyNet) -> Lines:
    net.sizes.append(node.size)
    a, z, layer = net.names[node.a], net.name(node, "Z"), len(net.sizes) - 1
    w, b = net.keep(f"W{layer}", node.w), net.keep(f"b{layer}", node.b)
    if node.a.size != net.sizes[-2]:  # it doesn't read the dense layer before it
        net.starts(f"W{layer}", 0, round(node.a.size**-0.5, 6))
    return [f"{z} = {w} @ {a} + {b}"], [
        *[
            f'gradients["W{layer}"] = d{z} @ {a}.T',
            f'gradients["b{layer}"] = d{z}.sum(axis=1, keepdims=True)',
        ]
        * node.w.needs_gradient,
        *[f"d{a} = {w}.T @ d{z}"] * node.a.needs_gradient,
    ]


# g(z) and g′(z), as the course writes them. Any other activation is written from its own formula.
ACTIVATIONS = {
    "sigmoid": ("sigmoid({z})", "{a} * (1 - {a})"),
    "tanh": ("np.tanh({z})", "(1 - {a}**2)"),
    "relu": ("np.maximum(0, {z})", "({z} > 0)"),
    "leaky_relu": ("np.maximum(0.01 * {z}, {z})", "np.where({z} > 0, 1, 0.01)"),
    "elu": ("np.maximum(0, {z}) + np.expm1(np.minimum(0, {z}))", "np.where({z} > 0, 1, {a} + 1)"),
    "gelu": ("gelu({z})", "gelu_slope({z})"),
}


@step.register
def _elementwise(node: Elementwise, net: NumpyNet) -> Lines:
    z, a = net[node.z], net.name(node, "A" if isinstance(node, Activate) else "U")
    known = ACTIVATIONS.get(node.name) if isinstance(node, Activate) else None
    if known and isinstance(node, Activate):
        g, slope = known
        net.helpers |= {node.name} & {"sigmoid", "gelu"}
    else:
        terms = formula(node.function.value, "{z}"), formula(node.function.derivative, "{z}", "{a}")
        g, slope = as_python(terms[0], "np"), f"({as_python(terms[1], 'np')})"
        net.helpers |= (functions_in(terms[0]) | functions_in(terms[1])) & {"sigmoid"}
    net.rectifies |= isinstance(node, Activate) and node.activation.rectifies
    return [f"{a} = {g.format(z=z)}"], net.chain(node.z, f"d{a} * {slope.format(z=z, a=a)}")


# The result, and the shares of a and of b.
ARITHMETIC = {
    arithmetic.Addition: ("{a} + {b}", "d{y}", "d{y}"),
    arithmetic.Subtraction: ("{a} - {b}", "d{y}", "-d{y}"),
    arithmetic.Multiplication: ("{a} * {b}", "d{y} * {b}", "d{y} * {a}"),
    arithmetic.Division: ("{a} / {b}", "d{y} / {b}", "-d{y} * {y} / {b}"),
}


@step.register
def _arithmetic(node: arithmetic.Arithmetic, net: NumpyNet) -> Lines:
    names = {"a": net[node.a], "b": net[node.b], "y": net.name(node, "U")}
    forms = entry_for(node, ARITHMETIC)
    result, *shares = (form.format(**names) for form in forms)
    backward = []
    for x, share in zip(node.inputs, shares, strict=True):
        axes = (0,) * (x.size < node.size) + (1,) * (x.batched < node.batched)
        summed = (
            f"np.sum({share}, axis={axes[0] if len(axes) == 1 else axes}, keepdims=True)"
            if axes
            else share
        )
        backward += net.chain(x, summed)
    return [f"{names['y']} = {result}"], backward


@step.register
def _sum(node: arithmetic.Sum, net: NumpyNet) -> Lines:
    x, y, count = net[node.x], net.name(node, "U"), node.x.size
    method, share = ("mean", f" / {count}") if isinstance(node, arithmetic.Mean) else ("sum", "")
    forward = f"{y} = {x}.{method}(axis=0, keepdims=True)"
    return [forward], net.chain(node.x, f"d{y}.repeat({count}, axis=0){share}")


@step.register
def _layer_norm(node: LayerNorm, net: NumpyNet) -> Lines:
    x, y = net[node.x], net.name(node, "U")
    forward = [
        f"{y}_sd = np.sqrt({x}.var(axis=0) + 1e-5)",
        f"{y}_hat = ({x} - {x}.mean(axis=0)) / {y}_sd",
        f"{y} = {net[node.gamma]} * {y}_hat + {net[node.beta]}",
    ]
    d, hat = f"d{y}_hat", f"{y}_hat"
    share = f"({d} - {d}.mean(axis=0) - {hat} * ({d} * {hat}).mean(axis=0)) / {y}_sd"
    return forward, [
        *net.chain(node.gamma, f"(d{y} * {hat}).sum(axis=1, keepdims=True)"),
        *net.chain(node.beta, f"d{y}.sum(axis=1, keepdims=True)"),
        *[f"{d} = {net[node.gamma]} * d{y}"] * node.x.needs_gradient,
        *net.chain(node.x, share),
    ]


@step.register
def _slice(node: Slice, net: NumpyNet) -> Lines:
    x, y, margins = net[node.x], net.name(node, "U"), (node.start, node.x.size - node.stop)
    forward = f"{y} = {x}[{node.start}:{node.stop}]"
    return [forward], net.chain(node.x, f"np.pad(d{y}, [{margins}, (0, 0)])")


@step.register
def _stop_gradient(node: StopGradient, net: NumpyNet) -> Lines:
    x = net[node.x]
    return [f"{net.name(node, 'U')} = {x}"], []


@step.register
def _noise(node: Noise, net: NumpyNet) -> Lines:
    like = net[node.like]
    return [f"{net.name(node, 'E')} = rng.standard_normal({like}.shape) * training"], []


@step.register
def _softmax(node: Softmax, net: NumpyNet) -> Lines:
    z, a = net[node.z], net.name(node, "A")
    net.helpers.add("softmax")
    return [f"{a} = softmax({z})"], net.chain(node.z, f"{a} * (d{a} - (d{a} * {a}).sum(axis=0))")


@step.register
def _dropout(node: Dropout, net: NumpyNet) -> Lines:
    x, y, keep = net.names[node.a], net.name(node, "D"), f"{1 - node.rate:.12g}"
    mask = f"mask_{y} = (rng.random({x}.shape) < {keep}) / {keep} if training else 1"
    return [mask, f"{y} = {x} * mask_{y}"], [f"d{x} = d{y} * mask_{y}"]


@step.register
def _batch_norm(node: BatchNorm, net: NumpyNet) -> Lines:
    x, y = net.names[node.x], net.name(node, "N")
    gamma, beta = net.keep(f"gamma{y[1:]}", node.gamma), net.keep(f"beta{y[1:]}", node.beta)
    net.helpers.add("normalize")
    mean, variance = moments(value(net.model, node.running))
    net.statistics |= {f"mean{y[1:]}": mean[:, None], f"variance{y[1:]}": variance[:, None]}
    for name, start in {"gamma": 1, "beta": 0, "mean": 0, "variance": 1}.items():
        net.starts(name + y[1:], start)
    training = "False" if node.frozen else "training"
    forward = [
        f'{y}_hat, {y}_sd = normalize({x}, parameters, "{y[1:]}", {training})',
        f"{y} = {gamma} * {y}_hat + {beta}",
    ]
    if node.frozen:
        return forward, [f"d{x} = {gamma} * d{y} / {y}_sd"]
    return forward, [
        f'gradients["gamma{y[1:]}"] = (d{y} * {y}_hat).sum(axis=1, keepdims=True)',
        f'gradients["beta{y[1:]}"] = d{y}.sum(axis=1, keepdims=True)',
        *[f"d{x} = normalize_back({gamma} * d{y}, {y}_hat, {y}_sd)"] * node.x.needs_gradient,
    ]


@step.register
def _reshape(node: Reshape, net: NumpyNet) -> Lines:
    net.names[node] = net[node.x]  # each example is a flat column from the start
    return [], []
