"""Convolution with fewer multiplications (Toom 1963, Winograd 1980, Lavin and Gray 2016).

Convolving is multiplying polynomials, and their values multiply point by point. So a tile of
m × m outputs of an f × f filter takes (m + f − 1)² products rather than m² f²:

    Z = Aᵀ [(G W Gᵀ) ⊙ (Bᵀ X B)] A

A tilde marks values at the points. At each point the sum over channels is a matrix product, with a
column for each tile of each example. Columns go through all stages a few at a time, so that they
stay in the cache.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import int64, types, void
from numba.core import cgutils

from nablab.engine.native.arguments import WORD, Array, Cube, Flat, Images, Part, Strided, zeros
from nablab.engine.native.compiler import inline
from nablab.engine.native.contraction import contract, transpose_matrix
from nablab.engine.native.instructions import (
    FLOAT_BYTES,
    FREE_MASKS,
    LANES,
    VECTOR,
    Vectors,
    instruction,
)
from nablab.engine.native.kernel import kernel
from nablab.engine.native.lanes import load, store
from nablab.engine.native.layouts import laid_out
from nablab.engine.native.matmul import matmul
from nablab.engine.native.tape import temporary
from nablab.engine.ops.windows import Window

_TILES = (3, 4), (3, 5), (4, 5), (5, 4), (7, 2)  # the sides of a filter, and of a tile of outputs
# By their number: the points are ∞, 0 if one is left, and ± these. More would lose too many digits.
_POINTS = {6: (2 / 3, 3 / 2), 7: (2 / 7, 6 / 7, 7 / 4), 8: (1 / 2, 1, 2)}
_COLUMNS = 64  # a whole number of the product's tiles
_CACHED = 2**16  # numbers that stay in the second-level cache, with room to spare
_FILTERS = 128  # so many are worth a thread of their own, which has to transform X again
_BANDS = 8
_FAR = 3 * 2**18  # numbers
_AHEAD = 768  # bytes. A tile's pixels are more streams than the processor follows by itself.


@cache
def _matrices(size: int, outputs: int) -> tuple[Array, Array, Array]:
    """A, G and Bᵀ. The first two evaluate a polynomial at the points, and B interpolates."""
    points = size + outputs - 1
    finite = np.append(np.outer(_POINTS[points], [1, -1]), 0)[: points - 1]

    def powers(count: int) -> Array:
        return np.vstack([np.vander(finite, count, increasing=True), np.eye(count)[-1]])

    b_t = np.linalg.inv(powers(points)).T
    scale = abs(b_t).max(1, keepdims=True)  # a 1 in each row saves a multiplication
    return powers(outputs), powers(size) * scale, b_t / scale


@dataclass(frozen=True)
class Winograd:
    """A convolution with stride 1."""

    window: Window
    outputs: int  # along the side of a tile

    @classmethod
    def over(cls, window: Window) -> Self | None:
        """With the tile that takes the fewest products, if there is one for this window."""
        ways = [cls(window, m) for f, m in _TILES if (f, 1) == (window.size, window.stride)]
        return min(ways, key=lambda way: way._values(window.height, window.width), default=None)

    def pays(self, channels: int, filters: int, batch: int) -> bool:
        """Whether it takes less time than the plain way, counted in multiplications."""
        size, height, width = self.window.size, self.window.height, self.window.width
        values, lanes = self._values(height, width), batch + -batch % LANES
        # Transformed filters that outgrow every cache take longer to move than to make.
        of_filters = self._points * (
            4 * size**2 if self._points * channels * filters < 2**22 else 96
        )
        products = channels * filters * (values * batch + of_filters)
        transforms = 8 * values * lanes * (channels + filters)
        # The plain way lays its vectors along the examples or the filters, and loads each pixel.
        per_tap = min(filters * lanes, (filters + -filters % LANES) * batch) + 4 * batch
        return products + transforms < height * width * size**2 * channels * per_tap

    def scratch(self, channels: int, filters: int, batch: int) -> tuple[int, int]:
        """About how many numbers it needs at the points: forward, and back."""
        points, window = self._points, self.window
        total = self._values(window.height, window.width) // points * batch
        columns, bands, groups = self._shares(total, channels, filters)
        planes, w_tilde = bands * groups * points * columns, points * channels * filters
        forward = planes * max(channels, filters) + w_tilde + window.size**2 * channels * filters
        return forward, planes * (channels + filters) + (1 + bands) * w_tilde

    def _shares(self, total: int, channels: int, filters: int) -> tuple[int, int, int]:
        """How many of the `total` columns are taken at once, and how threads share the work.

        They share bands of columns, each with a sum of its own for dW̃, and groups of filters.
        """
        points = self._points
        fewest = _COLUMNS * (1 + (points * channels * filters > _CACHED))  # to repay fetching W̃
        columns = min(max(_CACHED // (points * (channels + filters)) & -_COLUMNS, fewest), total)
        bands = min(2 ** int(math.log2(max(total // max(columns, 4 * _COLUMNS), 1))), _BANDS)
        return columns, bands, max(min(filters // _FILTERS, _BANDS // bands), 1)

    @property
    def _points(self) -> int:
        return (self.window.size + self.outputs - 1) ** 2

    def _values(self, height: int, width: int) -> int:
        """How many one channel of an image has at the points."""
        return -(-height // self.outputs) * -(-width // self.outputs) * self._points

    def forward(self, z: Array, x: Array, w: Array, b: Array) -> None:
        g = _matrices(len(w), self.outputs)[1]
        self._run(z, x, laid_out(w.mT), b, g, self.window.top, self.window.left)

    def backward(self, dw: Array | None, dx: Array | None, dz: Array, x: Array, w: Array) -> None:
        """dX is dZ convolved with the flipped filter. dW̃ is (A X Aᵀ) times the same dZ̃."""
        flipped, last = _matrices(len(w), self.outputs)[1][:, ::-1], len(w) - 1
        top, left = last - self.window.top, last - self.window.left
        self._run(dx, dz, w, zeros(x.shape[2]), flipped, top, left, dw, x)

    def _run(
        self,
        z: Array | None,
        x: Array,
        w: Array,
        b: Array,
        g: Array,
        top: int,
        left: int,
        dw: Array | None = None,
        dz: Array | None = None,
    ) -> None:
        """Z, and dW given dZ, as far as there are arrays for them. W is (…, filters, channels)."""
        like_z = dz if z is None else z
        assert like_z is not None
        (height, width, filters, batch), (size, *_, channels) = like_z.shape, w.shape
        points, both_ways = self._points, np.kron(g, g).astype(np.float32)
        total = self._values(height, width) // points * batch
        columns, bands, groups = self._shares(total, channels, filters)
        if dw is None:  # a point's products can replace the last one's values, which are in cache
            both = _planes(bands * groups, points + 1, max(channels, filters), columns)
            x_tilde, z_tilde = both[:, 1:, :channels], both[:, :-1]
        else:
            x_tilde = _planes(bands * groups, points, channels, columns)
            z_tilde = _planes(bands * groups, points, -(-filters // groups), columns)
        turned = temporary((bands * groups, columns, channels))
        shares = temporary((bands * groups, -(-filters // groups), channels))
        w_tilde = x_tilde if z is None else _planes(1, points, filters, channels)
        dw_tilde = x_tilde if dw is None else _planes(bands, points, filters, channels)
        if z is not None:
            matmul(w_tilde.reshape(points, -1, copy=False), both_ways, w.reshape(size**2, -1))
        _convolve(
            range(bands * groups), like_z, dw_tilde, x_tilde, z_tilde, turned, shares,
            x, w_tilde, b, like_z if dz is None else dz,
            _TILES.index((size, self.outputs)), self.outputs, top, left, groups,
            z is not None, dw is not None,
        )  # fmt: skip
        if dw is not None:
            sums = dw_tilde.reshape(bands, points, -1, copy=False)
            matmul(dw.reshape(size**2, -1), both_ways.T, sums)


def _planes(count: int, points: int, rows: int, columns: int) -> Array:
    """A matrix for each point. They are an odd number of cache lines apart, so as not to clash."""
    apart = (-(-rows * columns // 16) | 1) * 16
    planes = temporary((count, points, apart))[..., : rows * columns]
    return planes.reshape(count, points, rows, columns, copy=False)


class _Patch(NamedTuple):
    """Some examples of a square of pixels, and its values at the points. Strides are bytes."""

    pixels: int  # where its corner is, or would be
    row: int
    column: int
    channel: int
    top: int  # the image's edges, counted from that corner
    bottom: int
    left: int
    right: int
    values: int
    point: int
    values_channel: int
    channels: int
    examples: int
    biases: int
    far: int  # whether the image is too large for the caches


_PATCH = types.NamedUniTuple(int64, len(_Patch._fields), _Patch)


class _Transform(Vectors):
    """The function that takes a patch from its pixels to the points, M X Mᵀ, or back, Mᵀ X̃ M."""

    def __init__(self, function: Any, matrix: Array) -> None:
        super().__init__(ir.IRBuilder(function.append_basic_block()))
        self.patch = _Patch(*cgutils.unpack_tuple(self.builder, function.args[0]))
        self.points, self.side = matrix.shape
        # The rows of x and −x are a sum and a difference of the same two halves.
        pairs, paired = np.eye(self.points), len(_POINTS[self.points])
        pairs[: 2 * paired, : 2 * paired] = np.kron(np.eye(paired), [[1, 1], [1, -1]])
        self.factors = [np.linalg.solve(pairs, matrix).round(12), pairs]
        self.halfway = cgutils.alloca_once(self.builder, VECTOR, self.side * self.points)
        self.outside = self.builder.ptrtoint(self.variable(), WORD)  # stands in for the padding

    def to_points(self, pixels: Any, values: Any, _: Any, mask: Any) -> None:
        builder, patch = self.builder, self.patch
        with cgutils.for_range(builder, WORD(self.side)) as u:
            row = [self.load(address, mask) for address in self._row(pixels, u.index)]
            for q, value in enumerate(self._times(self.factors, row)):
                builder.store(value, self._halfway(u.index, q))
        with cgutils.for_range(builder, WORD(self.points)) as q:
            column = [builder.load(self._halfway(u, q.index)) for u in range(self.side)]
            for p, value in enumerate(self._times(self.factors, column)):
                self.store(value, self._value(values, p, q.index, patch.point), mask)

    def to_pixels(self, pixels: Any, values: Any, channel: Any, mask: Any) -> None:
        builder, patch = self.builder, self.patch
        factors = [factor.T for factor in reversed(self.factors)]
        bias = self.broadcast(self.at(patch.biases, (channel, FLOAT_BYTES)))
        with cgutils.for_range(builder, WORD(self.points)) as q:
            places = (self._value(values, p, q.index, patch.point) for p in range(self.points))
            for u, value in enumerate(self._times(factors, [self.load(at, mask) for at in places])):
                builder.store(value, self._halfway(u, q.index))
        with cgutils.for_range(builder, WORD(self.side)) as u:
            row = [builder.load(self._halfway(u.index, q)) for q in range(self.points)]
            for value, at in zip(
                self._times(factors, row), self._row(pixels, u.index), strict=True
            ):
                self.store(builder.fadd(value, bias), at, mask)

    def each_vector(self, write: Callable[..., None]) -> None:
        builder, patch = self.builder, self.patch
        with (
            cgutils.for_range(builder, patch.channels) as c,
            cgutils.for_range_slice(builder, WORD(0), patch.examples, WORD(LANES)) as (n, _),
        ):
            pixels = self.at(patch.pixels, (c.index, patch.channel), (n, FLOAT_BYTES))
            values = self.at(patch.values, (c.index, patch.values_channel), (n, FLOAT_BYTES))
            left = builder.sub(patch.examples, n)
            if FREE_MASKS:
                write(self, pixels, values, c.index, self.first_lanes(left))
            else:
                with builder.if_else(builder.icmp_signed(">=", left, WORD(LANES))) as ways:
                    for way, ragged in zip(ways, (False, True), strict=True):
                        with way:
                            mask = self.first_lanes(left) if ragged else None
                            write(self, pixels, values, c.index, mask)
        builder.ret_void()

    def _row(self, pixels: Any, u: Any) -> list[Any]:
        builder, patch = self.builder, self.patch

        def between(first: Any, index: Any, last: Any) -> Any:
            return builder.icmp_unsigned("<", builder.sub(index, first), builder.sub(last, first))

        inside = between(patch.top, u, patch.bottom)
        row = [
            builder.select(
                builder.and_(inside, between(patch.left, WORD(v), patch.right)),
                self.at(pixels, (u, patch.row), (v, patch.column)),
                self.outside,
            )
            for v in range(self.side)
        ]
        with builder.if_then(builder.icmp_signed("!=", patch.far, WORD(0))):
            for address in row:
                self.prefetch(self.at(address, (_AHEAD, 1)))
        return row

    def _value(self, values: Any, p: int, q: Any, apart: Any) -> Any:
        return self.at(values, (p * self.points, apart), (q, apart))

    def _halfway(self, u: Any, q: Any) -> Any:
        return self.builder.gep(self.halfway, [self.at(WORD(0), (u, self.points), (q, 1))])

    def _times(self, matrices: list[Array], vectors: list[Any]) -> list[Any]:
        for matrix in matrices:
            vectors = [self._weighted_sum(row, vectors) for row in matrix]
        return vectors

    def _weighted_sum(self, weights: Array, vectors: list[Any]) -> Any:
        builder, fused = self.builder, ["contract"]
        total, *terms = (
            builder.fmul(VECTOR(float(weights[i])), vectors[i], flags=fused)
            for i in sorted(np.flatnonzero(weights), key=lambda i: abs(weights[i]) != 1)
        )
        for term in terms:
            total = builder.fadd(total, term, flags=fused)
        return total


def _transform(which: int, write: Callable[..., None], builder: Any, kind: Any, patch: Any) -> None:
    """Call the function for this kind of tile. It has the matrix's numbers built in."""
    functions: dict[bytes, Any] = {}
    for known, sides in enumerate(_TILES):
        matrix = _matrices(*sides)[which]
        if (function := functions.get(matrix.tobytes())) is None:
            name = builder.module.get_unique_name("nablab_winograd")
            function = ir.Function(
                builder.module, ir.FunctionType(ir.VoidType(), [patch.type]), name
            )
            function.linkage = "internal"
            function.attributes.add("noinline")
            function.attributes.add("optsize")  # unrolling it would only slow compiling
            _Transform(function, matrix).each_vector(write)
            functions[matrix.tobytes()] = function
        with builder.if_then(builder.icmp_signed("==", kind, WORD(known))):
            builder.call(function, [patch])


_by_a, _by_b_t, _by_a_t = (
    instruction(void(int64, _PATCH))(partial(_transform, *how))
    for how in ((0, _Transform.to_points), (2, _Transform.to_points), (0, _Transform.to_pixels))
)


@inline
def _patch(
    image: Images,
    h: int,
    k: int,
    first: int,
    n: int,
    tilde: Array,
    at: int,
    count: int,
    biases: int,
) -> _Patch:
    """From pixel (h, k), channel `first` and example n on, and from column `at` of `tilde`."""
    row, column, channel, _ = image.strides
    corner = int64(image.ctypes.data) + h * row + k * column + first * channel + n * FLOAT_BYTES
    return _Patch(
        corner, row, column, channel, -h, image.shape[0] - h, -k, image.shape[1] - k,
        int64(tilde.ctypes.data) + at * FLOAT_BYTES, tilde.strides[0], tilde.strides[1],
        tilde.shape[1], count, biases + first * FLOAT_BYTES, int64(image.size > _FAR),
    )  # fmt: skip


@kernel
def _convolve(
    part: Part,
    z: Images,
    dw_tilde: Strided,
    x_tildes: Strided,
    z_tildes: Strided,
    turned: Cube,
    shares: Cube,
    x: Images,
    w_tilde: Strided,
    b: Flat,
    dz: Images,
    kind: int,
    outputs: int,
    pad_top: int,
    pad_left: int,
    groups: int,
    wants_z: bool,
    wants_dw: bool,
) -> None:
    (height, width, filters, batch), (jobs, points, _, columns) = z.shape, x_tildes.shape
    across, biases = -(-width // outputs), int64(b.ctypes.data)
    total = -(-height // outputs) * across * batch
    blocks, bands = -(-total // columns), jobs // groups
    for job in part:
        band, group = job // groups, job % groups
        f, last = group * filters // groups, (group + 1) * filters // groups
        x_tilde, z_tilde = x_tildes[job], z_tildes[job, :, : last - f]
        first_block = band * blocks // bands
        for block in range(first_block, (band + 1) * blocks // bands):
            start = block * columns
            count = min(columns, total - start)
            for stage in range(2):
                for tile in range(start // batch, (start + count - 1) // batch + 1):
                    i, j = tile // across * outputs, tile % across * outputs
                    n, at = max(start - tile * batch, 0), max(tile * batch - start, 0)
                    some = min(batch - n, count - at)
                    if stage == 0:
                        h, k = i - pad_top, j - pad_left
                        _by_b_t(kind, _patch(x, h, k, 0, n, x_tilde, at, some, biases))
                        if wants_dw:
                            _by_a(kind, _patch(dz, i, j, f, n, z_tilde, at, some, biases))
                    elif wants_z:
                        _by_a_t(kind, _patch(z, i, j, f, n, z_tilde, at, some, biases))
                for p in range(points if stage == 0 else 0):
                    values, products = x_tilde[p, :, :count], z_tilde[p, :, :count]
                    if wants_dw:
                        sums = dw_tilde[band, p, f:last]
                        share = sums if block == first_block else shares[job, : last - f]
                        _times_turned(share, products, values, turned[job])
                        if block > first_block:  # G would magnify the rounding of one long sum
                            _add(sums, share)
                    if wants_z:
                        contract(products, w_tilde[0, p, f:last].T, values, None)


@inline
def _times_turned(c: Array, a: Array, b: Array, turned: Array) -> None:
    """c = a bᵀ. If b has enough rows, turning it pays: vectors can then lie across them."""
    rows, columns = b.shape
    b_t = b.T
    if min(2 * len(a), rows) > LANES // 2:
        target, source = int64(turned.ctypes.data), int64(b.ctypes.data)
        transpose_matrix(target, turned.strides[0], source, b.strides[0], rows, columns)
        b_t = turned[:columns]
    contract(c, a.T, b_t, None)


@inline
def _add(sums: Array, share: Array) -> None:
    for i in range(len(sums)):
        for j in range(0, sums.shape[1], LANES):
            store(sums[i], j, load(sums[i], j) + load(share[i], j))
