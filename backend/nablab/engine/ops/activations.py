"""Activations. To add one, add its formula and its derivative to `_BUILT_IN`."""

from dataclasses import dataclass, replace

from nablab.engine.graph import Node
from nablab.engine.native import exp, inline, sigmoid, tanh
from nablab.engine.ops.elementwise import Elementwise, Function
from nablab.registry import ACTIVATIONS


@dataclass
class Activation(Function):
    rectifies: bool = False  # it silences half its inputs, which He's weights make up for
    monotonic: bool = False  # a larger z never gives a smaller g(z)


@inline
def _gelu_gate(z: float) -> float:
    return sigmoid(1.5957691216 * (z + 0.044715 * z * z * z))  # (1 + tanh u)/2 = σ(2u)


def _gelu_derivative(z: float, a: float) -> float:
    gate, steepness = _gelu_gate(z), 1.5957691216 * (1.0 + 0.134145 * z * z)
    return gate + (a * (1.0 - gate) * steepness if abs(z) < 10.0 else 0.0)  # z² may overflow


# "0 if z < 0 else z" keeps a NaN, where max(0, z) would hide that the net has diverged.
_BUILT_IN = {
    "linear": Activation(
        "Linear",
        "No activation. Any number of linear layers is no better than one.",
        "g(z) = z",
        lambda z: z,
        lambda z, a: 1.0,
    ),
    "sigmoid": Activation(
        "Sigmoid",
        "Squashes into (0, 1). Its slope is at most ¼, so gradients fade in deep nets.",
        r"g(z) = \frac{1}{1 + e^{-z}}, \quad g' = g\,(1 - g)",
        lambda z: sigmoid(z),
        lambda z, a: a * (1.0 - a),
        needs_z=False,
        monotonic=True,
    ),
    "tanh": Activation(
        "Tanh",
        "Squashes into (−1, 1), centred on zero.",
        r"g(z) = \tanh z, \quad g' = 1 - g^2",
        lambda z: tanh(z),
        lambda z, a: 1.0 - a * a,
        needs_z=False,
        monotonic=True,
    ),
    "relu": Activation(
        "ReLU",
        "Passes what is positive. It doesn't saturate, but a unit that stays negative is dead.",
        r"g(z) = \max(0, z)",
        lambda z: 0.0 if z < 0.0 else z,
        lambda z, a: 1.0 if a > 0.0 else 0.0,
        rectifies=True,
        needs_z=False,
        monotonic=True,
    ),
    "leaky_relu": Activation(
        "Leaky ReLU",
        "ReLU with a slight slope below zero, so that no unit dies.",
        r"g(z) = \max(0.01 z,\ z)",
        lambda z: 0.01 * z if z < 0.0 else z,
        lambda z, a: 1.0 if a > 0.0 else 0.01,
        rectifies=True,
        needs_z=False,
        monotonic=True,
    ),
    "elu": Activation(
        "ELU",
        "ReLU that levels off smoothly at −1.",
        r"g(z) = \begin{cases} z & z > 0 \\ e^z - 1 & z \le 0 \end{cases}",
        lambda z: exp(z) - 1.0 if z < 0.0 else z,
        lambda z, a: a + 1.0 if a < 0.0 else 1.0,
        rectifies=True,
        needs_z=False,
        monotonic=True,
    ),
    "gelu": Activation(
        "GELU",
        "A smooth ReLU, usual in transformers.",
        r"\begin{aligned} g(z) &= \tfrac z2 (1 + \tanh u) \\"
        r" u &= \sqrt{2/\pi}\,(z + 0.044715 z^3) \end{aligned}",
        lambda z: z * _gelu_gate(z),
        _gelu_derivative,
        rectifies=True,
    ),
}
ACTIVATIONS.update(_BUILT_IN)


class Activate(Elementwise):
    formula = replace(
        Elementwise.formula, letter="A", does="The activation is applied to each number by itself."
    )

    def __init__(self, z: Node, name: str) -> None:
        self.name, self.activation = name, ACTIVATIONS[name]
        super().__init__(z, self.activation)
