"""Functions that are applied to each number by itself. Activations are among them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import (
    Array,
    Flat,
    Part,
    inline,
    log1p,
    number_by_number,
    pointwise,
    sigmoid,
)
from nablab.engine.native import exp as _exp


@dataclass
class Function:
    """a = value(z), and da/dz = derivative(z, a), for one number."""

    title: str
    description: str
    formula: str
    value: Callable[[float], float]
    derivative: Callable[[float, float], float]
    needs_z: bool = True  # where the derivative needs only a, z needn't be kept

    def __post_init__(self) -> None:
        g, g_prime = inline(self.value), inline(self.derivative)

        def forward(part: Part, a: Flat, z: Flat) -> None:
            for i in part:
                a[i] = g(z[i])

        def backward(part: Part, dz: Flat, da: Flat, z: Flat, a: Flat) -> None:
            for i in part:
                dz[i] = da[i] * g_prime(z[i], a[i])

        self._forward, self._backward = pointwise(forward), pointwise(backward)

    def forward(self, a: Array, z: Array) -> None:
        number_by_number(self._forward, a, z)

    def backward(self, dz: Array, da: Array, z: Array, a: Array) -> None:
        number_by_number(self._backward, dz, da, z, a)

    def __call__(self, z: Node) -> "Elementwise":
        return Elementwise(z, self)


class Elementwise(Operation):
    """A = g(Z), number by number. dZ = dA · g′(Z)."""

    formula = Formula(
        "U", "Function", (r"$y = g($a)",), (r"d$y \odot g'($a)",),
        "The function is applied to each number by itself.",
        "Each gradient is multiplied by the slope there. Where that is flat, nothing gets through.",
    )  # fmt: skip

    def __init__(self, z: Node, function: Function) -> None:
        super().__init__(z.shape, z)
        self.z, self.function = z, function

    def explain(self) -> Formula:
        return replace(self.formula, title=self.function.title, where=(self.function.formula,))

    def forward(self, run: Pass) -> Array:
        a = run.result(self)
        self.function.forward(a, run[self.z])
        return a

    def backward(self, run: Pass, da: Array) -> None:
        dz, a = run.gradient_buffer(self.z), run[self]
        z = run[self.z] if self.function.needs_z else a
        self.function.backward(dz, da, z, a)


exp = Function(
    "Exponential",
    "Makes any number positive.",
    r"g(z) = e^z, \quad g' = g",
    lambda z: _exp(z),
    lambda z, a: a,
    needs_z=False,
)
log = Function(
    "Logarithm",
    "Undoes the exponential.",
    r"g(z) = \log z, \quad g' = \frac 1z",
    lambda z: np.log(z),
    lambda z, a: 1.0 / z,
)
square = Function(
    "Square",
    "Each number times itself.",
    r"g(z) = z^2, \quad g' = 2z",
    lambda z: z * z,
    lambda z, a: 2.0 * z,
)
sqrt = Function(
    "Square root",
    "Undoes the square.",
    r"g(z) = \sqrt z, \quad g' = \frac{1}{2g}",
    lambda z: np.sqrt(z),
    lambda z, a: 0.5 / a,
    needs_z=False,
)
rsqrt = Function(
    "Reciprocal square root",
    "One over the square root.",
    r"g(z) = \frac{1}{\sqrt z}, \quad g' = -\frac{g^3}{2}",
    lambda z: 1.0 / np.sqrt(z),
    lambda z, a: -0.5 * a * a * a,
    needs_z=False,
)
softplus = Function(
    "Softplus",
    "A smooth max(0, z).",
    r"g(z) = \log(1 + e^z), \quad g' = \sigma(z)",
    lambda z: (0.0 if z < 0.0 else z) + log1p(_exp(-abs(z))),
    lambda z, a: sigmoid(z),
)
