"""Layer normalization as one operation. It gives what its composition from primitives does, sooner.

Kernels see X with a row of features for each example, step or pixel, and take `LANES` at once.
"""

import numpy as np

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import (
    LANES,
    Array,
    Flat,
    Matrix,
    Part,
    across,
    column_sums,
    examples_first,
    examples_last,
    keep_first,
    kernel,
    load,
    splat,
    store,
    temporary,
)

EPSILON = np.float32(1e-5)
_GROUPS = 8  # of rows, each with sums of its own for dγ and dβ, so that threads can share them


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
        x = self._rows(run[self.x])
        y, mean, inverse_sd = temporary(x.shape), temporary((len(x),)), temporary((len(x),))
        _moments(range(len(x)), mean, inverse_sd, x)
        _normalize(range(len(x)), y, x, mean, inverse_sd, run[self.gamma], run[self.beta])
        run.saved[self] = x, mean, inverse_sd
        return examples_last(run.buffer(self.shape), y)

    def backward(self, run: Pass, gradient: Array) -> None:
        (x, mean, inverse_sd), dy = run.saved[self], self._rows(gradient)
        dx, groups = temporary(x.shape), range(min(-(-len(x) // 32), _GROUPS))
        dgamma, dbeta = (temporary((len(groups), self.shape[-1])) for _ in range(2))
        _normalize_back(groups, dx, dgamma, dbeta, dy, x, mean, inverse_sd, run[self.gamma])
        examples_last(run.gradient_buffer(self.x), dx)
        for parameter, sums in (self.gamma, dgamma), (self.beta, dbeta):
            if run.wants(parameter):
                column_sums(run.gradient_buffer(parameter), sums)

    def _rows(self, x: Array) -> Array:
        return examples_first(x).reshape(-1, self.shape[-1])


@kernel
def _moments(part: Part, mean: Flat, inverse_sd: Flat, x: Matrix) -> None:
    features, share = x.shape[1], 1.0 / np.float32(x.shape[1])
    for i in part:
        total = squares = splat(0.0)
        for f in range(0, features, LANES):
            total += load(x[i], f)
        mu = across(total) * share
        for f in range(0, features, LANES):
            centred = keep_first(load(x[i], f) - mu, features - f)
            squares += centred * centred
        mean[i], inverse_sd[i] = mu, across(squares) * share
    for i in part:
        inverse_sd[i] = 1.0 / np.sqrt(inverse_sd[i] + EPSILON)


@kernel
def _normalize(
    part: Part, y: Matrix, x: Matrix, mean: Flat, inverse_sd: Flat, gamma: Flat, beta: Flat
) -> None:
    for i in part:
        mu, scale = mean[i], inverse_sd[i]
        for f in range(0, x.shape[1], LANES):
            store(y[i], f, load(gamma, f) * ((load(x[i], f) - mu) * scale) + load(beta, f))


@kernel
def _normalize_back(
    part: Part,
    dx: Matrix,
    dgamma: Matrix,
    dbeta: Matrix,
    dy: Matrix,
    x: Matrix,
    mean: Flat,
    inverse_sd: Flat,
    gamma: Flat,
) -> None:
    (count, features), groups, share = x.shape, len(dgamma), 1.0 / np.float32(x.shape[1])
    for g in part:
        dgamma[g], dbeta[g] = 0.0, 0.0
        for i in range(g * count // groups, (g + 1) * count // groups):
            mu, scale = mean[i], inverse_sd[i]
            levels = slopes = splat(0.0)
            for f in range(0, features, LANES):
                x_hat, d = (load(x[i], f) - mu) * scale, load(dy[i], f)
                store(dgamma[g], f, load(dgamma[g], f) + d * x_hat)
                store(dbeta[g], f, load(dbeta[g], f) + d)
                levels += load(gamma, f) * d
                slopes += load(gamma, f) * d * x_hat
            level, slope = across(levels) * share, across(slopes) * share
            for f in range(0, features, LANES):
                x_hat, d = (load(x[i], f) - mu) * scale, load(dy[i], f)
                store(dx[i], f, (load(gamma, f) * d - level - x_hat * slope) * scale)
