"""The quick ways to convolve: the filter's gradient in bands, and Winograd's method.

That method takes fewer multiplications (Toom 1963, Winograd 1980, Lavin and Gray 2016).
Along a row, convolving is multiplying polynomials, and their values multiply point by point. So
m outputs of an f-tap filter take m + f − 1 products rather than m · f:

    z = Aᵀ [(G w) ⊙ (Bᵀ x)]

Rows are cut into tiles of m outputs. Down the columns and across channels, it is the usual sum.
Every stage is linear, so the backward pass is the same stages, transposed.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from nablab.engine.native.arguments import Array, Cube, Flat, Images, Matrix, Part, Strided, zeros
from nablab.engine.native.broadcasting import column_sums
from nablab.engine.native.contraction import contract, rows_last
from nablab.engine.native.instructions import LANES
from nablab.engine.native.kernel import kernel
from nablab.engine.native.matmul import laid_out, matmul
from nablab.engine.native.tape import temporary
from nablab.engine.ops.windows import Window, as_rows, seen_by

# Where the polynomials are evaluated, as fractions. More points would lose too many digits.
_POINTS = [(0, 1), (1, 0), (1, 1), (-1, 1), (2, 1), (-1, 2), (1, 2), (-2, 1)]
_ONE = _POINTS.index((1, 1))  # what is added here reaches every output of a tile alike: the bias


def filter_gradient(dw: Array, x: Array, dz: Array, stride: int, top: int, left: int) -> None:
    """Each band of the image has its own sum, so that threads can work side by side."""
    bands = temporary((max(2, min(8, dz.size // dw.size)), *dw.shape))
    _band_gradient(range(len(bands)), bands, x.mT, _turned(dz, dw), stride, top, left)
    column_sums(dw, bands)


def _turned(dz: Array, w: Array) -> Array:
    """dZᵀ. With enough channels and filters, a copy pays: vectors can lie along the filters."""
    return laid_out(dz.mT) if min(w.shape[2] * 2, w.shape[3]) > LANES // 2 else dz.mT


@kernel
def _band_gradient(
    part: Part, sums: Images, x_t: Strided, dz_t: Strided, stride: int, pad_top: int, pad_left: int
) -> None:
    """dW[u, v, c, f] = Σ X[i·s + u − p, j·s + v − p, c] · dZ[i, j, f], over pixels and examples."""
    size, (height, width) = sums.shape[1], dz_t.shape[:2]
    bands = len(sums) // size
    for band in part:
        dw = sums[band * size : (band + 1) * size]
        dw[:] = 0.0
        for i in range(band * height // bands, (band + 1) * height // bands):
            top, bottom, u = seen_by(i, size, stride, pad_top, len(x_t))
            for v in range(size):
                first = max(-((v - pad_left) // stride), 0)  # the first output whose tap is inside
                pixels = x_t[top:bottom, first * stride + v - pad_left :: stride][
                    :, : max(width - first, 0)
                ]
                errors = dz_t[i, first : first + pixels.shape[1]]
                taps = dw[u : u + bottom - top, v]
                if len(taps) <= taps.shape[1]:
                    for row in range(len(taps)):
                        contract(taps[row], pixels[row], errors, taps[row])
                else:  # with few channels, the filter's rows make the taller product
                    for c in range(taps.shape[1]):
                        contract(taps[:, c], rows_last(pixels[..., c]), errors, taps[:, c])


@cache
def _matrices(outputs: int, size: int) -> tuple[Array, Array, Array]:
    """A, G and Bᵀ. The first two evaluate a polynomial at the points, and B interpolates."""
    points = np.array(_POINTS[: outputs + size - 1], float)
    top, bottom = (points / abs(points).max(1, keepdims=True)).T

    def powers(count: int) -> Array:
        return np.asarray(np.vander(top, count, increasing=True) * np.vander(bottom, count))

    a, g, b_t = powers(outputs), powers(size), np.linalg.inv(powers(len(points))).T
    return a.astype("f"), g.astype("f"), b_t.astype("f", order="C")


@dataclass(frozen=True)
class Winograd:
    """A convolution with stride 1. A tilde marks values at the points."""

    window: Window
    outputs: int  # to a tile

    @classmethod
    def if_quicker(cls, window: Window, channels: int, filters: int) -> Self | None:
        """With the tile that takes the least work, unless the plain way takes little more."""
        widths = range(2, len(_POINTS) + 2 - window.size) if window.size > 2 else ()
        ways = [cls(window, outputs) for outputs in widths if window.stride == 1]
        plain = window.width * window.size**2 * channels * filters
        quicker = [way for way in ways if way._work(channels, filters) < 0.8 * plain]
        return min(quicker, key=lambda way: way._work(channels, filters), default=None)

    def _work(self, channels: int, filters: int) -> int:
        """Multiplications for a row. Those of the transforms run at half the speed."""
        transforms = self.points * channels + self.outputs * filters
        return self.width * (self.window.size * channels * filters + 2 * transforms)

    @property
    def points(self) -> int:
        return self.outputs + self.window.size - 1

    @property
    def width(self) -> int:
        """Of a row at the points."""
        return -(-self.window.width // self.outputs) * self.points

    def memory(self, x: tuple[int, ...], z: tuple[int, ...]) -> int:
        return self.width * (2 * x[0] * x[2] + 3 * z[0] * z[2])

    def kept(self, x: tuple[int, ...]) -> int:
        return self.width * x[0] * x[2]

    def forward(self, z: Array, x: Array, w: Array, b: Array) -> tuple[Array, Array]:
        """Fills z, and returns what the backward pass needs."""
        a, g, b_t = _matrices(self.outputs, len(w))
        x_tilde = self._at_points(x, b_t, self.window.left)
        w_tilde = temporary((len(w), self.points, *w.shape[2:]))
        matmul(as_rows(w_tilde), g, as_rows(w))
        self._sum_up(z, x_tilde, w_tilde, b, a, self.window.top, 0)
        return x_tilde, w_tilde

    def backward(
        self, dw: Array | None, dx: Array | None, dz: Array, x_tilde: Array, w_tilde: Array
    ) -> None:
        a, g, b_t = _matrices(self.outputs, self.window.size)
        dz_tilde = self._at_points(dz, a, 0)
        if dw is not None:
            dw_tilde = temporary(w_tilde.shape)
            x_t, dz_t = x_tilde.mT, _turned(dz_tilde, dw)
            of_row = temporary((len(dw) * self.points, *dw.shape[2:]))
            _tile_gradient(range(len(of_row)), dw_tilde, of_row, x_t, dz_t, self.window.top)
            matmul(as_rows(dw), g.T, as_rows(dw_tilde))
        if dx is not None:
            flipped, top = laid_out(w_tilde.mT)[::-1], self.window.size - 1 - self.window.top
            self._sum_up(dx, dz_tilde, flipped, zeros(dx.shape[2]), b_t, top, self.window.left)

    def _at_points(self, image: Array, matrix: Array, pad: int) -> Array:
        values = temporary((len(image), self.width, *image.shape[2:]))
        _evaluate(range(len(image)), as_rows(values), as_rows(image), matrix, self.outputs, pad)
        return values

    def _sum_up(
        self, z: Array, x: Array, w: Array, b: Array, matrix: Array, top: int, left: int
    ) -> None:
        products = temporary((len(z), len(matrix), *z.shape[2:]))
        results = as_rows(z), products, as_rows(products)
        _correlate(range(len(z)), *results, x, w, b, matrix, self.outputs, top, left)


@kernel
def _evaluate(part: Part, values: Cube, x: Cube, matrix: Matrix, outputs: int, pad: int) -> None:
    points, seen = matrix.shape
    for i in part:
        for tile in range(values.shape[1] // points):
            left, right, v = seen_by(tile, seen, outputs, pad, x.shape[1])
            here = values[i, tile * points : (tile + 1) * points]
            contract(here, matrix[:, v : v + right - left].T, x[i, left:right], None)


@kernel
def _correlate(
    part: Part,
    z: Cube,
    products: Images,
    products_flat: Cube,
    x: Images,
    w: Strided,
    b: Flat,
    matrix: Matrix,
    outputs: int,
    pad_top: int,
    pad_left: int,
) -> None:
    """Multiply at each point, then turn the products back into pixels."""
    points, seen = matrix.shape
    for i in part:
        top, bottom, u = seen_by(i, len(w), 1, pad_top, len(x))
        z[i] = 0.0
        for tile in range(x.shape[1] // points):
            for p in range(points):
                taps, values = w[u : u + bottom - top, p], x[top:bottom, tile * points + p]
                if p == _ONE:
                    contract(products[i, p], taps, values, b)
                else:
                    contract(products[i, p], taps, values, None)
            left, right, v = seen_by(tile, seen, outputs, pad_left, z.shape[1])
            pixels = z[i, left:right]
            contract(pixels, matrix[:, v : v + right - left], products_flat[i], pixels)


@kernel
def _tile_gradient(
    part: Part, dw: Images, of_row: Cube, x_t: Strided, dz_t: Strided, pad_top: int
) -> None:
    """Each row is summed apart, since G would magnify the rounding of one long sum."""
    size, points, channels, filters = dw.shape
    for index in part:
        p, u = index // size, index % size
        total, share = dw[u, p], of_row[index]
        total[:] = 0.0
        for i in range(max(pad_top - u, 0), min(len(dz_t), len(x_t) + pad_top - u)):
            contract(share, x_t[i + u - pad_top, p::points], dz_t[i, p::points], None)
            for c in range(channels):
                for f in range(filters):
                    total[c, f] += share[c, f]
