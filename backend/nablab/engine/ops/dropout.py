"""Dropout (Srivastava and others 2014)."""

from dataclasses import replace

import numpy as np

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, Flat, Indices, Part, kernel
from nablab.engine.randomness import subkey, uniform


class Dropout(Operation):
    """While training, zero each number with chance `rate`, and scale the rest to keep the mean.

    The mask depends only on the key and the step, so the gradient goes through the same one.
    """

    formula = Formula(
        "D", "Dropout", (r"$y = \frac{M \odot $a}{1 - p}",), (r"\frac{M \odot d$y}{1 - p}",),
        "A random mask M zeroes each number with chance p. The rest grow to keep the mean.",
        "The gradient goes through the same mask.",
    )  # fmt: skip

    def __init__(self, a: Node, rate: float, key: int) -> None:
        super().__init__(a.shape, a)
        self.a, self.rate, self.key = a, rate, key

    def explain(self) -> Formula:
        return replace(self.formula, where=(f"p = {self.rate:g}",))

    def terms(self, run: Pass) -> dict[str, Array]:
        return {"M": np.sign(self._masked(run, np.ones_like(run[self])))}

    def forward(self, run: Pass) -> Array:
        return self._masked(run, run[self.a])

    def backward(self, run: Pass, gradient: Array) -> None:
        run.pass_back(self.a, self._masked(run, gradient))

    def _masked(self, run: Pass, x: Array) -> Array:
        if not run.training:
            return x
        y = run.buffer(self.shape)
        drop(range(y.size), y, x, run.step, self.key, self.rate, 1 / (1 - self.rate))
        return y


@kernel
def drop(part: Part, y: Flat, x: Flat, step: Indices, key: int, rate: float, gain: float) -> None:
    key = subkey(key, step[0])
    for i in part:
        y[i] = x[i] * (0.0 if uniform(key, i) < rate else gain)
