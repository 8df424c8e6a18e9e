"""Batch normalization (Ioffe and Szegedy 2015).

Kernels see X as (pixels, channels, N); a dense layer has one pixel. Sums are taken pixel by
pixel first, which keeps them accurate and lets threads share the work.
"""

from dataclasses import replace

import numpy as np

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Parameter, Pass
from nablab.engine.native import (
    Array,
    Cube,
    Flat,
    Matrix,
    Part,
    column_sums,
    kernel,
    pointwise,
    zeros,
)

EPSILON = np.float32(1e-5)
BETA = np.float32(0.9)


class BatchNorm(Operation):
    """Y = γ X̂ + β, where X̂ = (X − μ) / √(σ² + ε) for each channel.

    Training takes μ and σ² from the batch. Evaluation uses `running`, whose rows are the moving
    averages of μ, of σ² and of 1; dividing by the last corrects the bias of starting at zero.
    A frozen layer always uses `running`, and never changes it.
    """

    formula = Formula(
        r"\tilde Z", "Batch norm", (r"$y = $b \, \hat x + $c",),
        (
            r"\frac{$b}{\sqrt{\sigma^2 + \varepsilon}} \left( d$y - \overline{d$y}"
            r" - \hat x \; \overline{d$y \, \hat x} \right)",
            r"\sum d$y \, \hat x", r"\sum d$y",
        ),
        "Each feature is standardized by the batch's own μ and σ², then scaled and shifted.",
        "μ and σ² depend on every example, which gives the two means under the bars.",
        (r"\hat x = \frac{$a - \mu}{\sqrt{\sigma^2 + \varepsilon}}, \quad \varepsilon = 10^{-5}",),
    )  # fmt: skip

    def __init__(self, x: Node, gamma: Node, beta: Node, running: Node) -> None:
        super().__init__(x.shape, x, gamma, beta, running)
        self.x, self.gamma, self.beta, self.running = x, gamma, beta, running
        self.channels = x.shape[-1]
        self.pixels = range(x.size // self.channels)

    @property
    def frozen(self) -> bool:
        return isinstance(self.running, Parameter) and self.running.frozen

    def explain(self) -> Formula:
        if not self.frozen:
            return self.formula
        return replace(
            self.formula,
            backward=(r"\frac{$b}{\sqrt{\sigma^2 + \varepsilon}} \, d$y",),
            passes="In a frozen layer no example changes μ or σ², so the gradient is only scaled.",
            does="Each feature is standardized by the kept μ and σ², then scaled and shifted.",
        )

    def terms(self, run: Pass) -> dict[str, Array]:
        mean, inverse_sd = (each[:, None] for each in run.saved[self])
        variance = run[self.x].reshape(-1, self.channels, run.batch).var(axis=(0, 2))
        if self.frozen:
            variance = inverse_sd[:, 0] ** -2 - EPSILON
        return {"μ": mean, "σ²": variance[:, None], "x̂": (run[self.x] - mean) * inverse_sd}

    def forward(self, run: Pass) -> Array:
        x = run[self.x]
        y = run.buffer(self.shape)
        mean, inverse_sd = run.saved[self] = zeros(self.channels), zeros(self.channels)
        if run.training and not self.frozen:
            means, squares = zeros(self.shape), zeros(self.shape)
            _pixel_moments(self.pixels, means, squares, x)
            _batch_moments(mean, inverse_sd, run[self.running], means, squares, run.batch)
        else:
            _running_moments(mean, inverse_sd, run[self.running])
        _normalize(self.pixels, y, x, mean, inverse_sd, run[self.gamma], run[self.beta])
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        """dβ = Σ dY,   dγ = Σ dY X̂,   dX = (γ/σ) (dY − dβ/m − X̂ dγ/m), over m numbers."""
        x, (mean, inverse_sd) = run[self.x], run.saved[self]
        dgamma, dbeta = run.gradient_buffer(self.gamma), run.gradient_buffer(self.beta)
        sums, products = zeros(self.shape), zeros(self.shape)
        _pixel_gradients(self.pixels, sums, products, dy, x, mean, inverse_sd)
        column_sums(dbeta, sums)
        column_sums(dgamma, products)
        if run.wants(self.x):
            # In evaluation μ and σ don't depend on X, which drops the last two terms.
            share = 1 / (len(self.pixels) * run.batch) if run.training and not self.frozen else 0
            dx, gamma = run.gradient_buffer(self.x), run[self.gamma]
            _input_gradient(self.pixels, dx, dy, x, mean, inverse_sd, gamma, dgamma, dbeta, share)


@kernel
def _pixel_moments(part: Part, means: Matrix, squares: Matrix, x: Cube) -> None:
    _, channels, batch = x.shape
    for p in part:
        for c in range(channels):
            total = square = 0.0
            for n in range(batch):
                total += x[p, c, n]
            mean = total / np.float32(batch)
            for n in range(batch):
                square += (x[p, c, n] - mean) ** 2
            means[p, c], squares[p, c] = mean, square


@kernel
def _batch_moments(
    mean: Flat, inverse_sd: Flat, running: Matrix, means: Matrix, squares: Matrix, batch: int
) -> None:
    pixels, channels = means.shape
    count = pixels * batch
    for c in range(channels):
        total = square = np.float64(0)
        for p in range(pixels):
            total += means[p, c]
        mean[c] = total / pixels
        for p in range(pixels):
            square += squares[p, c] + batch * (means[p, c] - mean[c]) ** 2
        inverse_sd[c] = 1.0 / np.sqrt(square / count + EPSILON)
        if count > 1:  # one number, as in a short last batch, says nothing of the variance
            for row, now in enumerate((total / pixels, square / (count - 1), np.float64(1))):
                running[row, c] = BETA * running[row, c] + (1.0 - BETA) * now


@kernel
def _running_moments(mean: Flat, inverse_sd: Flat, running: Matrix) -> None:
    for c in range(mean.size):
        seen = running[2, c]
        mean[c] = running[0, c] / seen if seen > 0.0 else 0.0
        inverse_sd[c] = 1.0 / np.sqrt((running[1, c] / seen if seen > 0.0 else 1.0) + EPSILON)


@pointwise
def _normalize(
    part: Part, y: Cube, x: Cube, mean: Flat, inverse_sd: Flat, gamma: Flat, beta: Flat
) -> None:
    for p in part:
        for c in range(mean.size):
            mu, gain, shift = mean[c], gamma[c] * inverse_sd[c], beta[c]
            for n in range(x.shape[2]):
                y[p, c, n] = (x[p, c, n] - mu) * gain + shift


@kernel
def _pixel_gradients(
    part: Part, sums: Matrix, products: Matrix, dy: Cube, x: Cube, mean: Flat, inverse_sd: Flat
) -> None:
    for p in part:
        for c in range(mean.size):
            total = product = 0.0
            for n in range(x.shape[2]):
                total += dy[p, c, n]
                product += dy[p, c, n] * (x[p, c, n] - mean[c])
            sums[p, c], products[p, c] = total, product * inverse_sd[c]


@pointwise
def _input_gradient(
    part: Part,
    dx: Cube,
    dy: Cube,
    x: Cube,
    mean: Flat,
    inverse_sd: Flat,
    gamma: Flat,
    dgamma: Flat,
    dbeta: Flat,
    share: float,
) -> None:
    for p in part:
        for c in range(mean.size):
            mu, gain = mean[c], gamma[c] * inverse_sd[c]
            level, slope = dbeta[c] * share, dgamma[c] * share * inverse_sd[c]
            for n in range(x.shape[2]):
                dx[p, c, n] = gain * (dy[p, c, n] - level - (x[p, c, n] - mu) * slope)
