"""Softmax. Kernels see Z as (steps, classes, N); only a sequence has more than one step."""

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import (
    LANES,
    Array,
    Cube,
    Matrix,
    Part,
    exp,
    kernel,
    laid_out,
    load,
    splat,
    store,
    temporary,
    transpose,
)


class Softmax(Operation):
    """aⱼ = exp(zⱼ) / Σₖ exp(zₖ).   dzⱼ = aⱼ (daⱼ − Σₖ aₖ daₖ)."""

    formula = Formula(
        "A", "Softmax", (r"$y_j = \frac{\exp $a_j}{\sum_k \exp $a_k}",),
        (r"$y \odot \left( d$y - \sum_k $y_k \, d$y_k \right)",),
        "The scores become probabilities that add up to 1.",
        "Raising one score lowers all the other probabilities.",
    )  # fmt: skip

    def __init__(self, z: Node) -> None:
        super().__init__(z.shape, z)
        self.z = z

    def forward(self, run: Pass) -> Array:
        return softmax(run, self.z)[0].reshape(run[self.z].shape)

    def backward(self, run: Pass, da: Array) -> None:
        dz, da, a = (run.columns(self, x) for x in (run.gradient_buffer(self.z), da, run[self]))
        _backward(steps(self), dz, temporary(a[..., 0, :].shape), da, a)


def steps(node: Node) -> range:
    return range(node.size // node.shape[-1])


def softmax(run: Pass, z: Node) -> tuple[Array, Array, Array]:
    """A, and for each example its top score and Σ exp(z − top), which can't overflow."""
    scores = run.columns(z)
    a, top, total = temporary(scores.shape), *(temporary(scores[..., 0, :].shape) for _ in range(2))
    if scores.shape[-1] == 1 < len(steps(z)):  # a lone example's steps can stand for a batch
        turned = laid_out(scores.reshape(-1, z.shape[-1]).T)
        _forward(range(1), chances := temporary(turned.shape), top.ravel(), total.ravel(), turned)
        transpose(a.reshape(-1, z.shape[-1]), chances)
    else:
        _forward(steps(z), a, top, total, scores)
    return a, top, total


@kernel
def _forward(part: Part, a: Cube, top: Matrix, total: Matrix, z: Cube) -> None:
    _, classes, batch = z.shape
    for t in part:
        for n in range(0, batch, LANES):
            highest, powers = load(z[t, 0], n), splat(0.0)
            for k in range(classes):
                highest = max(highest, load(z[t, k], n))
            for k in range(classes):
                power = exp(load(z[t, k], n) - highest)
                store(a[t, k], n, power)
                powers += power
            for k in range(classes):
                store(a[t, k], n, load(a[t, k], n) / powers)
            store(top[t], n, highest)
            store(total[t], n, powers)


@kernel
def _backward(part: Part, dz: Cube, mean: Matrix, da: Cube, a: Cube) -> None:
    _, classes, batch = a.shape
    for t in part:
        mean[t] = 0.0
        for k in range(classes):
            for n in range(batch):
                mean[t, n] += a[t, k, n] * da[t, k, n]
        for k in range(classes):
            for n in range(batch):
                dz[t, k, n] = a[t, k, n] * (da[t, k, n] - mean[t, n])
