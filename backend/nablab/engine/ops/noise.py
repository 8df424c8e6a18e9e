"""Random numbers as a value of the graph."""

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, Flat, Indices, Part, kernel, zeros
from nablab.engine.randomness import normal, subkey


class Noise(Operation):
    """Standard normal numbers in the shape of another node, which depend on the key and the step.

    In a pass that isn't `noisy`, such as a prediction, they are all zero.
    """

    formula = Formula(
        "ε", "Noise", (r"$y \sim \mathcal N(0, 1)",), (),
        "Fresh random numbers for each example, at every step.",
    )  # fmt: skip

    def __init__(self, like: Node, key: int) -> None:
        super().__init__(like.shape, like)
        self.like, self.key, self.needs_gradient = like, key, False

    def forward(self, run: Pass) -> Array:
        if not run.noisy:
            return zeros(run[self.like].shape)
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
