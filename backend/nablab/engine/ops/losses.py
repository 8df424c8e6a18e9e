"""Losses: one number for each example, from the net's output and the target Y.

Cross-entropies start from the scores Z rather than from probabilities, so they stay finite.
Kernels see (steps, outputs, N); only a sequence has more than one step.
"""

import numpy as np

from nablab.engine.formula import loss_formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import (
    LANES,
    Array,
    Cube,
    Matrix,
    Part,
    exp,
    inline,
    kernel,
    load,
    log1p,
    sigmoid,
    splat,
    store,
    zeros,
)
from nablab.engine.ops.softmax import softmax, steps

_TWO_TERMS = r"-\sum_j \left[ $b_j \log \hat y_j + (1 - $b_j) \log (1 - \hat y_j) \right]"
_ERROR = r"d$y \odot (\hat y - $b)"
_SOFTMAX = r"\hat y = \operatorname{softmax}($a)"
_FROM_SCORES = "One loss for each example, worked out from the scores Z so that it stays finite."


class Loss(Operation):
    def __init__(self, z: Node, y: Node) -> None:
        if z.shape != y.shape:
            raise ValueError(f"outputs of shape {z.shape} can't be compared with {y.shape}")
        super().__init__(z.shape[:-1], z, y)
        self.z, self.y = z, y

    @property
    def memory(self) -> int:
        return 3 * self.z.size + 4 * self.size


class Quadratic(Loss):
    """L = Σ (y − z)², where z is whatever the net puts out.   dz = 2 (z − y)."""

    formula = loss_formula(
        "Quadratic loss",
        r"\sum_j ($b_j - $a_j)^2",
        r"d$y \odot 2 ($a - $b)",
        "One loss for each example: its squared error.",
    )

    def forward(self, run: Pass) -> Array:
        loss = run.buffer(self.shape)
        _squared_error(steps(self.z), loss, run[self.z], run[self.y])
        return loss

    def backward(self, run: Pass, gradient: Array) -> None:
        dz = run.gradient_buffer(self.z)
        _difference(steps(self.z), dz, run[self.z], run[self.y], gradient, 2)


@kernel
def _squared_error(part: Part, loss: Matrix, z: Cube, y: Cube) -> None:
    for t in part:
        for n in range(0, z.shape[2], LANES):
            total = splat(0.0)
            for k in range(z.shape[1]):
                error = load(y[t, k], n) - load(z[t, k], n)
                total += error * error
            store(loss[t], n, total)


@kernel
def _difference(part: Part, dz: Cube, a: Cube, y: Cube, gradient: Matrix, factor: float) -> None:
    for t in part:
        for k in range(a.shape[1]):
            for n in range(a.shape[2]):
                dz[t, k, n] = factor * (a[t, k, n] - y[t, k, n]) * gradient[t, n]


class CrossEntropy(Loss):
    """Whether a comes from sigmoid or from softmax, dz = a − y."""

    def terms(self, run: Pass) -> dict[str, Array]:
        return {"ŷ": run.saved[self]}

    def backward(self, run: Pass, gradient: Array) -> None:
        dz = run.gradient_buffer(self.z)
        _difference(steps(self.z), dz, run.saved[self], run[self.y], gradient, 1)


class SigmoidCrossEntropy(CrossEntropy):
    """L = −Σ [y log a + (1 − y) log(1 − a)], where a = σ(z)."""

    formula = loss_formula(
        "Cross-entropy", _TWO_TERMS, _ERROR, _FROM_SCORES, r"\hat y = \sigma($a)"
    )

    def forward(self, run: Pass) -> Array:
        loss, a = run.buffer(self.shape), run.buffer(self.z.shape)
        run.saved[self] = a
        _sigmoid_cross_entropy(steps(self.z), loss, a, run[self.z], run[self.y])
        return loss


@inline
def logistic_loss(z: float, y: float) -> float:
    """−y log σ(z) − (1 − y) log(1 − σ(z)), in a form that can't overflow."""
    return z * ((1.0 if z > 0.0 else 0.0) - y) + log1p(exp(-abs(z)))


@kernel
def _sigmoid_cross_entropy(part: Part, loss: Matrix, a: Cube, z: Cube, y: Cube) -> None:
    for t in part:
        loss[t] = 0.0
        for k in range(z.shape[1]):
            for n in range(z.shape[2]):
                a[t, k, n] = sigmoid(z[t, k, n])
                loss[t, n] += logistic_loss(z[t, k, n], y[t, k, n])


class SoftmaxCrossEntropy(CrossEntropy):
    """L = −Σ y log a, where a = softmax(z) and y is one-hot."""

    formula = loss_formula(
        "Cross-entropy", r"-\sum_j $b_j \log \hat y_j", _ERROR, _FROM_SCORES, _SOFTMAX
    )

    def forward(self, run: Pass) -> Array:
        loss = run.buffer(self.shape)
        run.saved[self], top, total = softmax(run, self.z)
        _softmax_cross_entropy(steps(self.z), loss, top, total, run[self.z], run[self.y])
        return loss


@kernel
def _softmax_cross_entropy(
    part: Part, loss: Matrix, top: Matrix, total: Matrix, z: Cube, y: Cube
) -> None:
    for t in part:
        for n in range(z.shape[2]):
            loss[t, n] = log1p(total[t, n] - 1.0)
        for n in range(0, z.shape[2], LANES):
            so_far, highest = load(loss[t], n), load(top[t], n)
            for k in range(z.shape[1]):
                so_far += load(y[t, k], n) * (highest - load(z[t, k], n))
            store(loss[t], n, so_far)


class TwoTermCrossEntropy(Loss):
    """L = −Σ [y log a + (1 − y) log(1 − a)], where a = softmax(z) and y is one-hot.

    A wrong class j adds −log(1 − aⱼ) to the usual loss, and rⱼ (δᵢⱼ − aᵢ) to dzᵢ, where the odds
    rⱼ = aⱼ / (1 − aⱼ). For the top class 1 − aⱼ may round to zero, so it comes from the others.
    """

    formula = loss_formula(
        "Two-term cross-entropy",
        _TWO_TERMS,
        r"d$y \odot \Big( \hat y - $b + r - \hat y \sum_j r_j \Big)",
        _FROM_SCORES,
        _SOFTMAX,
        r"r = (1 - $b) \frac{\hat y}{1 - \hat y}",
    )

    def terms(self, run: Pass) -> dict[str, Array]:
        return {"ŷ": softmax(run, self.z)[0]}

    def forward(self, run: Pass) -> Array:
        loss, slope = run.buffer(self.shape), run.buffer(self.z.shape)
        run.saved[self] = slope
        _two_term(steps(self.z), loss, slope, run[self.z], run[self.y])
        return loss

    def backward(self, run: Pass, gradient: Array) -> None:
        dz, nothing = run.gradient_buffer(self.z), zeros(run[self.z].shape)
        _difference(steps(self.z), dz, run.saved[self], nothing, gradient, 1)


@kernel
def _two_term(part: Part, loss: Matrix, slope: Cube, scores: Cube, targets: Cube) -> None:
    _, classes, batch = scores.shape
    for t in part:
        for n in range(batch):
            z, y, dz = scores[t, :, n], targets[t, :, n], slope[t, :, n]
            top = 0
            for k in range(classes):
                top = k if z[k] > z[top] else top
            second, others = np.float32(-np.inf), 0.0
            for k in range(classes):
                second = second if k == top else max(second, z[k])
            for k in range(classes):
                others += 0.0 if k == top else exp(z[k] - second)
            log_others = second - z[top] + np.log(others)  # both logs are relative to z[top]
            log_all = log1p(exp(log_others))
            total, pull = (1.0 - y[top]) * (log_all - log_others), 2.0 - y[top]
            for k in range(classes):
                log_a = z[k] - z[top] - log_all
                total -= y[k] * log_a
                dz[k] = -y[k]
                if k != top:
                    odds = (1.0 - y[k]) * exp(log_a) / (1.0 - exp(log_a))
                    total += log1p(odds)
                    pull -= odds
                    dz[k] += odds - (1.0 - y[top]) * exp(z[k] - second) / others
            for k in range(classes):
                dz[k] += pull * exp(z[k] - z[top] - log_all)
            loss[t, n] = total
