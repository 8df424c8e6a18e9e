"""Random numbers as a value of the graph."""

from dataclasses import replace

import numpy as np

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass, Shape
from nablab.engine.native import Array, Flat, Indices, Labels, Part, kernel, zeros
from nablab.engine.randomness import below, normal, subkey


class Noise(Operation):
    """Standard normal numbers, which depend on the key and the step.

    They have the shape of another node, or else so many for each of its examples. In a pass
    that isn't `noisy`, such as a prediction, they are all zero.
    """

    formula = Formula(
        "ε", "Noise", (r"$y \sim \mathcal N(0, 1)",), (),
        "Fresh random numbers for each example, at every step.",
    )  # fmt: skip

    def __init__(self, like: Node, key: int, shape: Shape | None = None) -> None:
        super().__init__(shape or like.shape, like)
        self.like, self.key, self.needs_gradient = like, key, False

    def forward(self, run: Pass) -> Array:
        if not run.noisy:
            return zeros(self.shape + (run.batch,) * self.batched)
        y = run.result(self)
        _draw(range(y.size), y, run.step, self.key)
        return y

    def backward(self, run: Pass, gradient: Array) -> None:
        """Nothing that is trained has any say in it."""


@kernel
def _draw(part: Part, y: Flat, step: Indices, key: int) -> None:
    key = subkey(key, step[0])
    for i in part:
        y[i] = normal(key, i)


class RandomToken(Operation):
    """For each example of another node, one of `count` tokens, all equally likely."""

    formula = Formula(
        "t", "Draw", (r"$y \sim \mathcal U \{0, \dots, T - 1\}",), (),
        "A whole number is drawn for each example, afresh at every step.",
    )  # fmt: skip

    def __init__(self, like: Node, key: int, count: int) -> None:
        super().__init__((1,), like, kind="tokens")
        self.key, self.count, self.needs_gradient = key, count, False

    def explain(self) -> Formula:
        return replace(self.formula, where=(f"T = {self.count}",))

    def forward(self, run: Pass) -> Array:
        tokens = run.buffer(self.shape, np.int32)
        _draw_tokens(tokens, run.step, self.key, self.count)
        return tokens

    def backward(self, run: Pass, gradient: Array) -> None:
        """Nothing that is trained has any say in it."""


@kernel
def _draw_tokens(tokens: Labels, step: Indices, key: int, count: int) -> None:
    key = subkey(key, step[0])
    for n in range(tokens.shape[1]):
        tokens[0, n] = below(count, key, n)
