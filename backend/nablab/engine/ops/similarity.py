"""Comparing embeddings, as a Siamese net does. Every example is compared with every other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Parameter, Pass
from nablab.engine.native import Array, Flat, Kernel, Matrix, Part, feature_sums, inline, kernel

EPSILON: Any = np.float32(1e-8)


class UnitLength(Operation):
    """e = x / ‖x‖.   dx = (de − e (e · de)) / ‖x‖."""

    formula = Formula(
        "E", "Unit length", (r"$y = \frac{$a}{\lVert $a \rVert}",),
        (r"\frac{d$y - $y \, ($y \cdot d$y)}{\lVert $a \rVert}",),
        "Each embedding is scaled to length 1.", "Only a change of direction counts.",
    )  # fmt: skip

    def __init__(self, x: Node) -> None:
        super().__init__(x.shape, x)
        self.x = x

    def forward(self, run: Pass) -> Array:
        e, run.saved[self] = run.buffer(self.shape), run.buffer(())
        _unit_length(e, run.saved[self], run[self.x])
        return e

    def backward(self, run: Pass, de: Array) -> None:
        _unit_length_back(run.gradient_buffer(self.x), de, run[self], run.saved[self])


@kernel
def _unit_length(e: Matrix, lengths: Flat, x: Matrix) -> None:
    for n in range(lengths.size):
        squares = np.float64(EPSILON) ** 2  # so that a zero vector stays zero
        for k in range(len(x)):
            squares += np.float64(x[k, n]) ** 2
        lengths[n] = np.sqrt(squares)
        for k in range(len(x)):
            e[k, n] = x[k, n] / lengths[n]


@kernel
def _unit_length_back(dx: Matrix, de: Matrix, e: Matrix, lengths: Flat) -> None:
    for n in range(lengths.size):
        along = 0.0
        for k in range(len(e)):
            along += e[k, n] * de[k, n]
        for k in range(len(e)):
            dx[k, n] = (de[k, n] - e[k, n] * along) / lengths[n]


@dataclass
class Distance:
    """d = value(f, g) between two numbers, the same both ways, and ∂d/∂f = derivative(f, g)."""

    title: str
    description: str
    formula: str
    value: Callable[[float, float], float]
    derivative: Callable[[float, float], float]

    def __post_init__(self) -> None:
        d, d_prime = inline(self.value), inline(self.derivative)

        def compare(part: Part, z: Matrix, these: Matrix, those: Matrix, w: Flat, b: Flat) -> None:
            for i in part:
                z[i] = b[0]
                for k in range(w.size):
                    for j in range(z.shape[1]):
                        z[i, j] += w[k] * d(these[k, i], those[k, j])

        def backward(part: Part, de: Matrix, dw: Flat, dz: Matrix, e: Matrix, w: Flat) -> None:
            for k in part:
                de[k], total = 0.0, 0.0
                for i in range(len(dz)):
                    first = 0.0
                    for j in range(len(dz)):
                        total += dz[i, j] * d(e[k, i], e[k, j])
                        first += dz[i, j] * d_prime(e[k, i], e[k, j])
                        de[k, j] += w[k] * dz[i, j] * d_prime(e[k, j], e[k, i])
                    de[k, i] += w[k] * first
                dw[k] = total

        self.compare, self.backward = Kernel(compare), Kernel(backward)


SQUARED = Distance(
    "Squared", "", "d_k = (f_k - f'_k)^2", lambda f, g: (f - g) ** 2, lambda f, g: 2.0 * (f - g)
)
PAIR_DISTANCES = {
    "absolute": Distance(
        "Absolute",
        "How far apart each pair of numbers is.",
        r"d_k = \lvert f_k - f'_k \rvert",
        lambda f, g: abs(f - g),
        lambda f, g: np.sign(f - g),
    ),
    "chi_squared": Distance(
        "Chi-squared",
        "A difference counts for more where both numbers are small.",
        r"d_k = \frac{(f_k - f'_k)^2}{f_k + f'_k + \varepsilon}, \quad \varepsilon = 10^{-8}",
        lambda f, g: (f - g) ** 2 / (f + g + EPSILON),
        lambda f, g: (f - g) / (f + g + EPSILON) * (2.0 - (f - g) / (f + g + EPSILON)),
    ),
}


class Similarity(Operation):
    """z[i, j] = Σₖ wₖ d(e[k, i], e[k, j]) + b, for all examples i and j of a batch."""

    formula = Formula(
        "K", "Compare all pairs", (r"$y_{ij} = \sum_k $b_k \, d_k + $c",),
        (
            r"$b_k \sum_j (d$y_{ij} + d$y_{ji}) \frac{\partial d_k}{\partial f_k}",
            r"\sum_{i,j} d$y_{ij} \, d_k", r"\sum_{i,j} d$y_{ij}",
        ),
        "How alike each two examples are: f is the embedding of i, and f′ that of j.",
        "An embedding hears from every pair that it is in.",
    )  # fmt: skip

    def __init__(self, e: Node, w: Parameter, b: Parameter, distance: Distance, batch: int) -> None:
        super().__init__((batch,), e, w, b)
        self.e, self.w, self.b, self.distance = e, w, b, distance

    def explain(self) -> Formula:
        return replace(self.formula, where=(self.distance.formula,))

    def forward(self, run: Pass) -> Array:
        if run.batch != self.size:
            raise ValueError(f"it compares batches of {self.size}, not of {run.batch}")
        z, e = run.buffer(self.shape), run[self.e]
        self.distance.compare(range(len(z)), z, e, e, run[self.w], run[self.b])
        return z

    def backward(self, run: Pass, dz: Array) -> None:
        de, dw, e = run.gradient_buffer(self.e), run.gradient_buffer(self.w), run[self.e]
        self.distance.backward(range(len(e)), de, dw, dz, e, run[self.w])
        feature_sums(run.gradient_buffer(self.b), dz.reshape(1, -1))
