"""Pooling. Channels and examples are treated alike, so kernels see (H, W, channels · N)."""

import numpy as np

from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, Cube, Part, inline, kernel
from nablab.engine.ops.windows import Window, as_rows, seeing, seen_by

Pixel = tuple[int, int]
Entry = tuple[float, np.float32]  # a number, and its pixel's place in the image


class Pool(Operation):
    def __init__(self, x: Node, window: Window) -> None:
        super().__init__((window.height, window.width, x.shape[-1]), x)
        self.x, self.geometry = x, (window.size, window.stride, window.top, window.left)


class MaxPool(Pool):
    """The largest number in each window. All the gradient goes to it; in a tie, to the first."""

    def forward(self, run: Pass) -> Array:
        y, winners = run.buffer(self.shape), run.buffer(self.shape)
        run.saved[self] = winners
        _max(range(len(y)), as_rows(y), as_rows(winners), as_rows(run[self.x]), *self.geometry)
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        dx, winners = run.gradient_buffer(self.x), run.saved[self]
        _max_gradient(range(len(dx)), as_rows(dx), as_rows(dy), as_rows(winners), *self.geometry)


@kernel
def _max(
    part: Part, y: Cube, winners: Cube, x: Cube, size: int, stride: int, pad_top: int, pad_left: int
) -> None:
    height, width, depth = x.shape
    for i in part:
        top, bottom, _ = seen_by(i, size, stride, pad_top, height)
        for j in range(y.shape[1]):
            left, right, _ = seen_by(j, size, stride, pad_left, width)
            best, winner = y[i, j], winners[i, j]
            d = top, left - 1
            # Four pixels at a time, so that the usual window takes one pass.
            for done in range(0, (bottom - top) * (right - left), 4):
                a = _next_pixel(d, left, right, bottom)
                b = _next_pixel(a, left, right, bottom)
                c = _next_pixel(b, left, right, bottom)
                d = _next_pixel(c, left, right, bottom)
                for n in range(depth):
                    so_far, new = (best[n], winner[n]), _entry(x, a, n)
                    lead = _greater(_greater(so_far, new) if done else new, _entry(x, b, n))
                    best[n], winner[n] = _greater(_greater(lead, _entry(x, c, n)), _entry(x, d, n))


@inline
def _next_pixel(pixel: Pixel, left: int, right: int, bottom: int) -> Pixel:
    """In a window, in reading order. The last one repeats."""
    h, k = pixel
    return (h, k + 1) if k + 1 < right else (h + 1, left) if h + 1 < bottom else pixel


@inline
def _entry(x: Cube, pixel: Pixel, n: int) -> Entry:
    h, k = pixel
    return x[h, k, n], np.float32(h * x.shape[1] + k)


@inline
def _greater(old: Entry, new: Entry) -> Entry:
    """A NaN wins too, so that divergence shows."""
    return new if (new[0] > old[0]) | np.isnan(new[0]) else old


@kernel
def _max_gradient(
    part: Part,
    dx: Cube,
    dy: Cube,
    winners: Cube,
    size: int,
    stride: int,
    pad_top: int,
    pad_left: int,
) -> None:
    _, width, depth = dx.shape
    for h in part:
        top, bottom, _ = seeing(h, size, stride, pad_top, dy.shape[0])
        for k in range(width):
            left, right, _ = seeing(k, size, stride, pad_left, dy.shape[1])
            total, place = dx[h, k], np.float32(h * width + k)
            if top == bottom or left == right:
                total[:] = 0.0
            for i in range(top, bottom):
                for j in range(left, right):
                    gradient, winner, begun = dy[i, j], winners[i, j], (i > top) | (j > left)
                    for n in range(depth):
                        share = gradient[n]
                        share = share if winner[n] == place else 0.0
                        total[n] = total[n] + share if begun else share


class AveragePool(Pool):
    """The mean of each window, not counting padding. Its pixels share the gradient equally."""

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
