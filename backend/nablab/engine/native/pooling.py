"""Max pooling, unrolled so that the usual window takes one pass over memory."""

import numpy as np

from nablab.engine.native.arguments import Cube, Part
from nablab.engine.native.compiler import inline
from nablab.engine.native.kernel import kernel
from nablab.engine.ops.windows import seeing, seen_by

Pixel = tuple[int, int]
Entry = tuple[float, np.float32]  # a number, and its pixel's place in the image


@kernel
def window_maxima(
    part: Part, y: Cube, winners: Cube, x: Cube, size: int, stride: int, pad_top: int, pad_left: int
) -> None:
    """y is the largest number of each window of x, and `winners` is its place in the image."""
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
def to_winners(
    part: Part,
    dx: Cube,
    dy: Cube,
    winners: Cube,
    size: int,
    stride: int,
    pad_top: int,
    pad_left: int,
) -> None:
    """A pixel's gradient is the sum over the windows that it won."""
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
