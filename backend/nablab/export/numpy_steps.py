"""A dense net as lines of NumPy in the course's notation: forward, and back by the chain rule.

A new operation registers its two directions here.
"""

import re
from functools import singledispatch

from nablab.engine.graph import Node, Operation
from nablab.engine.native import Array
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.batch_norm import BatchNorm
from nablab.engine.ops.dense import Affine
from nablab.engine.ops.dropout import Dropout
from nablab.engine.ops.joins import Reshape
from nablab.engine.ops.losses import CrossEntropy
from nablab.engine.ops.softmax import Softmax
from nablab.export.errors import CannotExport
from nablab.export.operations import moments, operations, require_known, value
from nablab.export.tracing import as_python, formula
from nablab.training import Model
from nablab.training.network import Network

Lines = tuple[list[str], list[str]]  # forward, backward


def require_dense(network: Network) -> None:
    def on_rows(node: Operation) -> bool:
        return len(node.shape) == 1 or isinstance(node, Activate | Dropout)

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
        self.names: dict[Node, str] = {model.network.input: "X"}
        self.forward: list[str] = []
        self.backward: list[str] = []
        self.rectifies = False  # whether fresh weights should be He's
        # Cross-entropy's gradient is simplest at Z, past the last activation.
        start = head.z if isinstance(head.loss, CrossEntropy) else head.output
        for node in operations(model.network):
            forward, backward = step(node, self)
            self.forward += forward
            if node.needs_gradient and start not in node.inputs:
                self.backward = backward + self.backward
        self.output, self.start = self.names[head.output], self.names[start]
        read_later = set(re.findall(r"\w+", " ".join([self.output, *self.backward])))
        assigned = re.findall(r"\w+", " ".join(line.split(" = ")[0] for line in self.forward))
        self.cache = [name for name in ["X", *assigned] if name in read_later]

    def name(self, node: Node, letter: str) -> str:
        name = f"{letter}{len(self.sizes) - 1}"
        while name in self.names.values():
            name += "_"
        self.names[node] = name
        return name

    def keep(self, name: str, parameter: Node) -> str:
        array = value(self.model, parameter)
        self.parameters[name] = array.reshape(len(array), -1)
        return f'parameters["{name}"]'


@singledispatch
def step(node: Operation, net: NumpyNet) -> Lines:
    raise NotImplementedError  # `require_dense` has ruled it out


@step.register
def _affine(node: Affine, net: NumpyNet) -> Lines:
    net.sizes.append(node.size)
    a, z, layer = net.names[node.a], net.name(node, "Z"), len(net.sizes) - 1
    w, b = net.keep(f"W{layer}", node.w), net.keep(f"b{layer}", node.b)
    return [f"{z} = {w} @ {a} + {b}"], [
        f'gradients["W{layer}"] = d{z} @ {a}.T',
        f'gradients["b{layer}"] = d{z}.sum(axis=1, keepdims=True)',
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
def _activate(node: Activate, net: NumpyNet) -> Lines:
    z, a = net.names[node.z], net.name(node, "A")
    own = node.activation
    g, slope = ACTIVATIONS.get(node.name) or (
        as_python(formula(own.value, "{z}"), "np"),
        f"({as_python(formula(own.derivative, '{z}', '{a}'), 'np')})",
    )
    net.rectifies |= own.rectifies
    return [f"{a} = {g.format(z=z)}"], [f"d{z} = d{a} * {slope.format(z=z, a=a)}"]


@step.register
def _softmax(node: Softmax, net: NumpyNet) -> Lines:
    z, a = net.names[node.z], net.name(node, "A")
    return [f"{a} = softmax({z})"], [f"d{z} = {a} * (d{a} - (d{a} * {a}).sum(axis=0))"]


@step.register
def _dropout(node: Dropout, net: NumpyNet) -> Lines:
    x, y, keep = net.names[node.a], net.name(node, "D"), f"{1 - node.rate:.12g}"
    mask = f"mask_{y} = (rng.random({x}.shape) < {keep}) / {keep} if training else 1"
    return [mask, f"{y} = {x} * mask_{y}"], [f"d{x} = d{y} * mask_{y}"]


@step.register
def _batch_norm(node: BatchNorm, net: NumpyNet) -> Lines:
    x, y = net.names[node.x], net.name(node, "N")
    gamma, beta = net.keep(f"gamma{y[1:]}", node.gamma), net.keep(f"beta{y[1:]}", node.beta)
    mean, variance = moments(value(net.model, node.running))
    net.statistics |= {f"mean{y[1:]}": mean[:, None], f"variance{y[1:]}": variance[:, None]}
    return [
        f'{y}_hat, {y}_sd = normalize({x}, parameters, "{y[1:]}", training)',
        f"{y} = {gamma} * {y}_hat + {beta}",
    ], [
        f'gradients["gamma{y[1:]}"] = (d{y} * {y}_hat).sum(axis=1, keepdims=True)',
        f'gradients["beta{y[1:]}"] = d{y}.sum(axis=1, keepdims=True)',
        *[f"d{x} = normalize_back({gamma} * d{y}, {y}_hat, {y}_sd)"] * node.x.needs_gradient,
    ]


@step.register
def _reshape(node: Reshape, net: NumpyNet) -> Lines:
    net.names[node] = net.names[node.x]  # each example is a flat column from the start
    return [], []
