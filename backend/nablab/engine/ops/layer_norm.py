"""Layer normalization as one operation. It gives what its composition from primitives does, sooner.

Kernels see X as (steps, features, N); a row has one step. They take `LANES` examples at once.
"""

import numpy as np

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import LANES, Array, Cube, Matrix, Part, kernel, load, root, splat, store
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
        y, run.saved[self] = run.buffer(self.shape), run.buffer(self.shape[:-1])
        _standardize(steps(self), y, run.saved[self], run[self.x])
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        _standardize_back(steps(self), run.gradient_buffer(self.x), dy, run[self], run.saved[self])


@kernel
def _standardize(part: Part, y: Cube, inverse_sd: Matrix, x: Cube) -> None:
    _, features, batch = x.shape
    for t in part:
        for n in range(0, batch, LANES):
            total = squares = splat(0.0)
            for f in range(features):
                total += load(x[t, f], n)
            mean = total / np.float32(features)
            for f in range(features):
                centred = load(x[t, f], n) - mean
                squares += centred * centred
            scale = 1.0 / root(squares / np.float32(features) + EPSILON)
            store(inverse_sd[t], n, scale)
            for f in range(features):
                store(y[t, f], n, (load(x[t, f], n) - mean) * scale)


@kernel
def _standardize_back(part: Part, dx: Cube, dy: Cube, y: Cube, inverse_sd: Matrix) -> None:
    _, features, batch = y.shape
    for t in part:
        for n in range(0, batch, LANES):
            level = slope = splat(0.0)
            for f in range(features):
                level += load(dy[t, f], n)
                slope += load(dy[t, f], n) * load(y[t, f], n)
            level, slope = level / np.float32(features), slope / np.float32(features)
            scale = load(inverse_sd[t], n)
            for f in range(features):
                store(dx[t, f], n, (load(dy[t, f], n) - level - load(y[t, f], n) * slope) * scale)
