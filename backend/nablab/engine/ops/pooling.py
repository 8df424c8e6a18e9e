"""Pooling. Channels and examples are treated alike, so kernels see (H, W, channels · N)."""

from dataclasses import replace

import numpy as np

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, Cube, Part, kernel
from nablab.engine.native.pooling import to_winners, window_maxima
from nablab.engine.ops.windows import PIXEL, Window, as_rows, seeing, seen_by


class Pool(Operation):
    def __init__(self, x: Node, window: Window) -> None:
        super().__init__((window.height, window.width, x.shape[-1]), x)
        self.x, self.geometry = x, (window.size, window.stride, window.top, window.left)
        self.window = window

    def explain(self) -> Formula:
        return replace(self.formula, where=(self.window.formula,))


class MaxPool(Pool):
    """The largest number in each window. All the gradient goes to it; in a tie, to the first."""

    formula = Formula(
        "P", "Max pool", (rf"$y_{{ijc}} = \max_{{u,v}} $a_{{{PIXEL}}}",),
        (r"d$y \text{ at each window's largest number}",),
        "Each window keeps its largest number.", "Only the winner of a window gets its gradient.",
    )  # fmt: skip

    def forward(self, run: Pass) -> Array:
        y, winners = run.buffer(self.shape), run.buffer(self.shape)
        run.saved[self] = winners
        window_maxima(
            range(len(y)), as_rows(y), as_rows(winners), as_rows(run[self.x]), *self.geometry
        )
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        dx, winners = run.gradient_buffer(self.x), run.saved[self]
        to_winners(range(len(dx)), as_rows(dx), as_rows(dy), as_rows(winners), *self.geometry)


class AveragePool(Pool):
    """The mean of each window, not counting padding. Its pixels share the gradient equally."""

    formula = Formula(
        "P", "Average pool", (rf"$y_{{ijc}} = \operatorname*{{mean}}_{{u,v}} $a_{{{PIXEL}}}",),
        (r"\frac{d$y}{\text{pixels in the window}}",),
        "Each window becomes its mean.", "A window's pixels share its gradient equally.",
    )  # fmt: skip

    def forward(self, run: Pass) -> Array:
        y = run.buffer(self.shape)
        _average(range(len(y)), as_rows(y), as_rows(run[self.x]), *self.geometry)
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        dx = run.gradient_buffer(self.x)
        _average_gradient(range(len(dx)), as_rows(dx), as_rows(dy), *self.geometry)


@kernel
def _average(
    part: Part, y: Cube, x: Cube, size: int, stride: int, pad_top: int, pad_left: int
) -> None:
    height, width, depth = x.shape
    for i in part:
        top, bottom, _ = seen_by(i, size, stride, pad_top, height)
        for j in range(y.shape[1]):
            left, right, _ = seen_by(j, size, stride, pad_left, width)
            mean, share = y[i, j], 1.0 / np.float32((bottom - top) * (right - left))
            mean[:] = 0.0
            for h in range(top, bottom):
                for k in range(left, right):
                    pixel = x[h, k]
                    for n in range(depth):
                        mean[n] += share * pixel[n]


@kernel
def _average_gradient(
    part: Part, dx: Cube, dy: Cube, size: int, stride: int, pad_top: int, pad_left: int
) -> None:
    height, width, depth = dx.shape
    for h in part:
        first_i, last_i, _ = seeing(h, size, stride, pad_top, dy.shape[0])
        for k in range(width):
            first_j, last_j, _ = seeing(k, size, stride, pad_left, dy.shape[1])
            total = dx[h, k]
            total[:] = 0.0
            for i in range(first_i, last_i):
                top, bottom, _ = seen_by(i, size, stride, pad_top, height)
                for j in range(first_j, last_j):
                    left, right, _ = seen_by(j, size, stride, pad_left, width)
                    gradient, share = dy[i, j], 1.0 / np.float32((bottom - top) * (right - left))
                    for n in range(depth):
                        total[n] += share * gradient[n]
