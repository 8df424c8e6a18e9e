"""Layer normalization as one operation. It gives what its composition from primitives does, sooner.

Kernels see X as (steps, features, N); a row has one step. They take `LANES` examples at once.
"""

import numpy as np

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import (
    LANES,
    Array,
    Cube,
    Flat,
    Matrix,
    Part,
    feature_sums,
    kernel,
    load,
    root,
    splat,
    store,
    temporary,
)
from nablab.engine.ops.softmax import steps

EPSILON = np.float32(1e-5)
_GROUPS = 8  # of steps, each with sums of its own for dγ and dβ, so that threads can share them


class LayerNorm(Operation):
    """Y = γ X̂ + β, where X̂ = (X − μ) / √(σ² + ε), and μ and σ² are taken over the last axis.

    With dX̂ = γ dY:   dX = (dX̂ − mean(dX̂) − X̂ mean(dX̂ X̂)) / √(σ² + ε).
    """

    formula = Formula(
        r"\tilde Z", "Layer norm", (r"$y = $b \, \hat x + $c",),
        (r"\frac{d\hat x - \overline{d\hat x} - \hat x \; \overline{d\hat x \, \hat x}}"
         r"{\sqrt{\sigma^2 + \varepsilon}}, \quad d\hat x = $b \, d$y",
         r"\sum d$y \, \hat x", r"\sum d$y"),
        "The features of each example, step or pixel get mean 0 and variance 1, then a learned"
        " scale and shift.",
        "μ and σ² depend on every feature, which gives the two means under the bars.",
        (r"\hat x = \frac{$a - \mu}{\sqrt{\sigma^2 + \varepsilon}}, \quad \varepsilon = 10^{-5}",),
    )  # fmt: skip

    def __init__(self, x: Node, gamma: Node, beta: Node) -> None:
        super().__init__(x.shape, x, gamma, beta)
        self.x, self.gamma, self.beta = x, gamma, beta

    def terms(self, run: Pass) -> dict[str, Array]:
        x = run[self.x]
        mean, variance = x.mean(-2, keepdims=True), x.var(-2, keepdims=True)
        return {"μ": mean, "σ²": variance, "x̂": (x - mean) / np.sqrt(variance + EPSILON)}

    def forward(self, run: Pass) -> Array:
        y, run.saved[self] = run.buffer(self.shape), [run.buffer(self.shape[:-1]) for _ in range(2)]
        mean, inverse_sd = run.saved[self]
        _normalize(steps(self), y, mean, inverse_sd, run[self.x], run[self.gamma], run[self.beta])
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        groups, (mean, inverse_sd) = steps(self)[:_GROUPS], run.saved[self]
        dgamma, dbeta = (temporary((len(groups), self.shape[-1], LANES)) for _ in range(2))
        dx, x, gamma = run.gradient_buffer(self.x), run[self.x], run[self.gamma]
        _normalize_back(groups, dx, dgamma, dbeta, dy, x, mean, inverse_sd, gamma)
        for parameter, sums in (self.gamma, dgamma), (self.beta, dbeta):
            if run.wants(parameter):
                feature_sums(run.gradient_buffer(parameter), sums)


@kernel
def _normalize(
    part: Part, y: Cube, means: Matrix, inverse_sd: Matrix, x: Cube, gamma: Flat, beta: Flat
) -> None:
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
            store(means[t], n, mean)
            store(inverse_sd[t], n, scale)
            for f in range(features):
                store(y[t, f], n, gamma[f] * ((load(x[t, f], n) - mean) * scale) + beta[f])


@kernel
def _normalize_back(
    part: Part,
    dx: Cube,
    dgamma: Cube,
    dbeta: Cube,
    dy: Cube,
    x: Cube,
    means: Matrix,
    inverse_sd: Matrix,
    gamma: Flat,
) -> None:
    (count, features, batch), groups = x.shape, len(dgamma)
    for g in part:
        dgamma[g], dbeta[g] = 0.0, 0.0
        for t in range(g * count // groups, (g + 1) * count // groups):
            for n in range(0, batch, LANES):
                mean, scale = load(means[t], n), load(inverse_sd[t], n)
                level = slope = splat(0.0)
                for f in range(features):
                    x_hat, d = (load(x[t, f], n) - mean) * scale, load(dy[t, f], n)
                    store(dgamma[g, f], 0, load(dgamma[g, f], 0) + d * x_hat)
                    store(dbeta[g, f], 0, load(dbeta[g, f], 0) + d)
                    level += gamma[f] * d
                    slope += gamma[f] * d * x_hat
                level, slope = level / np.float32(features), slope / np.float32(features)
                for f in range(features):
                    x_hat, d = (load(x[t, f], n) - mean) * scale, load(dy[t, f], n)
                    store(dx[t, f], n, (gamma[f] * d - level - x_hat * slope) * scale)
