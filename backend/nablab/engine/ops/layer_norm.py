"""Layer normalization as one operation. It gives what its composition from primitives does, sooner.

Kernels see X as (steps, features, N); a row has one step.
"""

import numpy as np

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, Cube, Matrix, Part, kernel
from nablab.engine.ops.softmax import steps

EPSILON = np.float32(1e-5)


class Standardize(Operation):
    """Y = (X − μ) / √(σ² + ε), where μ and σ² are taken over the last axis.

    dX = (dY − mean(dY) − Y mean(dY Y)) / √(σ² + ε).
    """

    formula = Formula(
        "x̂", "Standardize", (r"$y = \frac{$a - \mu}{\sqrt{\sigma^2 + \varepsilon}}",),
        (r"\frac{d$y - \overline{d$y} - $y \; \overline{d$y \, $y}}"
         r"{\sqrt{\sigma^2 + \varepsilon}}",),
        "The features of each example, step or pixel get mean 0 and variance 1.",
        "μ and σ² depend on every feature, which gives the two means under the bars.",
        (r"\varepsilon = 10^{-5}",),
    )  # fmt: skip

    def __init__(self, x: Node) -> None:
        super().__init__(x.shape, x)
        self.x = x

    def terms(self, run: Pass) -> dict[str, Array]:
        return {"μ": run[self.x].mean(-2, keepdims=True), "σ²": run[self.x].var(-2, keepdims=True)}

    def forward(self, run: Pass) -> Array:
        y, mean, inverse_sd = run.buffer(self.shape), *map(run.buffer, [self.shape[:-1]] * 2)
        run.saved[self] = inverse_sd
        _standardize(steps(self), y, mean, inverse_sd, run[self.x])
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        dx, level, slope = run.gradient_buffer(self.x), *map(run.buffer, [self.shape[:-1]] * 2)
        _standardize_back(steps(self), dx, level, slope, dy, run[self], run.saved[self])


@kernel
def _standardize(part: Part, y: Cube, mean: Matrix, inverse_sd: Matrix, x: Cube) -> None:
    _, features, batch = x.shape
    share = 1.0 / np.float32(features)
    for t in part:
        mean[t], inverse_sd[t] = 0.0, EPSILON
        for f in range(features):
            for n in range(batch):
                mean[t, n] += share * x[t, f, n]
        for f in range(features):
            for n in range(batch):
                inverse_sd[t, n] += share * (x[t, f, n] - mean[t, n]) ** 2
        for n in range(batch):
            inverse_sd[t, n] = 1.0 / np.sqrt(inverse_sd[t, n])
        for f in range(features):
            for n in range(batch):
                y[t, f, n] = (x[t, f, n] - mean[t, n]) * inverse_sd[t, n]


@kernel
def _standardize_back(
    part: Part, dx: Cube, level: Matrix, slope: Matrix, dy: Cube, y: Cube, inverse_sd: Matrix
) -> None:
    _, features, batch = y.shape
    share = 1.0 / np.float32(features)
    for t in part:
        level[t], slope[t] = 0.0, 0.0
        for f in range(features):
            for n in range(batch):
                level[t, n] += share * dy[t, f, n]
                slope[t, n] += share * dy[t, f, n] * y[t, f, n]
        for f in range(features):
            for n in range(batch):
                dx[t, f, n] = (dy[t, f, n] - level[t, n] - y[t, f, n] * slope[t, n]) * inverse_sd[
                    t, n
                ]
