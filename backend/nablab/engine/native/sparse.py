"""Matrix products that skip a factor's background: ReLU's zeros, or the blank part of an image.

With s = level + r, where r is mostly zero, a row of s @ d is Σⱼ rⱼ dⱼ + level · Σⱼ dⱼ. Each term
loads a row of d for itself, so d is copied in blocks that fit the first-level cache.
Whether skipping pays depends on the numbers, so a sample of them decides it at every step.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from llvmlite import ir
from numba import float32, int64, types, void
from numba.core import cgutils

from nablab.engine.native.arguments import (
    CACHE_LINE,
    WORD,
    Array,
    Flat,
    Indices,
    Part,
    Strided,
    zeros,
)
from nablab.engine.native.compiler import inline
from nablab.engine.native.contraction import transpose_matrix
from nablab.engine.native.instructions import (
    FLOAT_BYTES,
    LANES,
    VECTOR,
    VECTOR_BYTES,
    Vectors,
    routine,
    scratch,
)
from nablab.engine.native.kernel import kernel
from nablab.engine.native.layouts import contiguous, row_major
from nablab.engine.native.matmul import matmul
from nablab.engine.native.tape import only_if

_TERMS = 64  # rows of d in a block: one for each bit of a word
_WIDTHS = range(4, 9)  # of a block, in vectors. With fewer sums, each would only wait longer
_ROWS = 128  # of the result that are made at a time, at most
_STRIDE = _WIDTHS[-1] * VECTOR_BYTES  # of a row in the scratch space
_FETCHED = 4 * CACHE_LINE
_FEWEST_MULTIPLICATIONS = 2**21
_SAMPLE = 256
_PAIR = types.UniTuple(int64, 2)  # some rows: the address of the first, and the stride
_ROW_VECTORS = max(_WIDTHS[-1], _TERMS // LANES)  # enough for a row of either factor
_block_space, _sums_space = (scratch(rows * _WIDTHS[-1] * LANES) for rows in (_TERMS, _ROWS))
_row_space = scratch(_ROW_VECTORS * LANES)


class _Way(NamedTuple):
    """One way to make the result: c = s @ d, where s is the factor with a background."""

    c: Array
    s: Array
    d: Array

    @property
    def vectors(self) -> int:
        return max(_evenly(-(-len(self.d.T) // LANES), _WIDTHS[-1]), _WIDTHS[0])

    @property
    def panels(self) -> int:
        return -(-len(self.d.T) // (self.vectors * LANES))

    @property
    def rows(self) -> int:
        """Fewer will do if one block has all the terms, since it then stays in place."""
        most = _ROWS if len(self.d) > _TERMS else _ROWS // 2
        return LANES * _evenly(-(-len(self.s) // LANES), most // LANES)

    def costs(self, plain: float) -> tuple[float, float]:
        """In `plain` cycles: if all of s is background, and how many more if none is."""
        (count, terms), across = self.s.shape, self.panels * self.vectors
        blocks, copies = -(-terms // _TERMS), -(-count // self.rows) if terms > _TERMS else 1
        cycles = 30 * self.panels * count * blocks
        cycles += (2 if contiguous(self.d) else 4) * copies * terms * across
        cycles += 0 if contiguous(self.c) else 4 * count * across
        cycles += 0 if contiguous(self.s) else 4 * self.s.size // LANES
        return cycles / plain, 4.7 * self.panels * self.s.size / plain

    def multiply(self, bias: Array, level: Array) -> None:
        s, d = row_major(self.s), row_major(self.d, copy=False)
        blocks = range(self.panels * -(-len(s) // self.rows))
        _multiply(blocks, self.c, s, d, bias, level, self.rows, self.vectors)


def sparse_matmul(c: Array, a: Array, b: Array, *bias: Array) -> None:
    """Like `matmul`, with at most a column of biases, and quicker if a factor has a background.

    How a column of c is rounded can depend on the other columns of b.
    """
    plain, columns = partial(matmul, c, a, b, *bias), b.shape[-1]
    ways = []
    # A core does two vectors of multiply-adds in a cycle, and `contract` wastes few lanes.
    cycles = a.size * min(columns + -columns % LANES, 1.15 * columns) / LANES / 2
    whole = all(x.ndim == 2 and x.flags.forc for x in (a, b))
    if whole and a.size * columns >= _FEWEST_MULTIPLICATIONS:
        ways = [_Way(c.T, b.T, a.T), *([_Way(c, a, b)] if contiguous(a) and not bias else [])]
        ways = [way for way in ways if (cost := way.costs(cycles))[0] + cost[1] / 4 < 1]
    if not ways:
        plain()
        return
    chosen, levels, least = zeros(len(ways) + 1, "int64"), zeros(len(ways) + 1), zeros(1)
    for n, way in enumerate(ways, 1):
        numbers = way.s if contiguous(way.s) else way.s.T
        _consider(chosen, levels, least, n, numbers, *way.costs(cycles))
    only_if(chosen, plain)
    for n, way in enumerate(ways, 1):
        only_if(chosen[n:], partial(way.multiply, bias[0][:, 0] if bias else zeros(0), levels[n:]))


def _evenly(count: int, most: int) -> int:
    """The size of the fewest equal parts that are no larger than `most`."""
    return -(-count // -(-count // most))


@kernel
def _consider(
    chosen: Indices, levels: Flat, least: Flat, way: int, s: Flat, fixed: float, slope: float
) -> None:
    """Choose this way if it beats those before it. Way 0 is the plain product."""
    if way == 1:
        chosen[0], least[0] = 1, 0.95
    first, nonzero, unlike = s[0], 0, 0  # the background is zero, or that of an image's corner
    for i in range(_SAMPLE):  # steps of the golden ratio keep in time with no row or column
        number = s[(i * 0x9E3779B9 & 0xFFFFFFFF) * s.size >> 32]
        nonzero += number != 0.0
        unlike += number != first
    levels[way], chosen[way] = first if 2 * unlike < nonzero else 0.0, 0
    cost = fixed + slope * (unlike if 2 * unlike < nonzero else nonzero) / _SAMPLE
    if cost < least[0]:
        for other in range(way):
            chosen[other] = 0
        chosen[way], least[0] = 1, cost


@kernel
def _multiply(
    part: Part, c: Strided, s: Strided, d: Strided, bias: Flat, levels: Flat, rows: int, width: int
) -> None:
    """c = s @ d + bias, which is a row or empty. Both c and d may be transposed views."""
    block, sums = (_block_space(), _STRIDE), (_sums_space(), _STRIDE)
    start, blank, nothing = (_row_space(), 0), (_row_space(), 0), (_row_space(), 0)
    _, _, count, terms = s.shape
    (_, _, c_row, c_column), (_, _, d_row, d_column) = c.strides, d.strides
    chunks, level, held = (count + rows - 1) // rows, levels[0], 0
    _copy(nothing, nothing, 1, 0, _ROW_VECTORS)
    for index in part:
        left, top = index // chunks * width * LANES, index % chunks * rows
        wide, tall = min(width * LANES, d.shape[3] - left), min(rows, count - top)
        home = int64(c.ctypes.data) + top * c_row + left * c_column
        panel = int64(d.ctypes.data) + left * d_column
        direct = c_column == FLOAT_BYTES and wide == width * LANES
        biases = int64(bias.ctypes.data) + left * FLOAT_BYTES, 0
        _copy(start, biases, 1, min(wide, bias.size), width)
        for j in range(0, terms, _TERMS):
            deep, corner, last = min(_TERMS, terms - j), panel + j * d_row, j + _TERMS >= terms
            coming = panel + wide * d_column if last else corner + _TERMS * d_row
            ahead = _stretches(coming, d_row, d_column)
            if terms <= _TERMS:  # the block stays, so it is the result's place that is far away
                ahead = _stretches(home + (4 * c_row if direct else 0), c_row, c_column)
            if held != corner:
                held, size = corner, (1, deep, width)
                if d_column == FLOAT_BYTES:
                    _copy(block, (corner, d_row), deep, wide, width)
                else:
                    _copy(block, nothing, deep if wide < width * LANES else 0, 0, width)
                    transpose_matrix(block[0], _STRIDE, corner, d_column, wide, deep)
                if level != 0.0:  # level · Σⱼ dⱼ, as zeros lie that far above minus the level
                    _add_terms(
                        blank, blank if j else nothing, 0, nothing, -level, block, size, ahead
                    )
            own = int64(s.ctypes.data) + top * s.strides[2] + j * FLOAT_BYTES, s.strides[2]
            before, after = sums if j else start, (home, c_row) if last and direct else sums
            extra = blank[0] if last and level != 0.0 else 0
            _add_terms(after, before, extra, own, level, block, (tall, deep, width), ahead)
        if c_column != FLOAT_BYTES:
            transpose_matrix(home, c_column, sums[0], _STRIDE, tall, wide)
        elif not direct:
            _copy((home, c_row), sums, tall, wide, 0)


@inline
def _stretches(corner: int, row: int, column: int) -> tuple[int, int, int]:
    """A block as pairs of stretches: the first's address, the stride, and the gap within a pair."""
    return (corner, row, _FETCHED) if column == FLOAT_BYTES else (corner, 2 * column, column)


def _vector(vectors: Vectors, rows: Any, row: Any, index: Any) -> Any:
    """The address of a row's first, second or later vector."""
    address, stride = cgutils.unpack_tuple(vectors.builder, rows)[:2]
    return vectors.at(address, (row, stride), (index, VECTOR_BYTES))


@routine(void(_PAIR, _PAIR, int64, int64, int64))
def _copy(builder: Any, target: Any, source: Any, rows: Any, columns: Any, width: Any) -> None:
    """Copy rows, and fill each up with zeros to a `width` in vectors."""
    vectors = Vectors(builder)
    whole, rest = builder.udiv(columns, WORD(LANES)), builder.urem(columns, WORD(LANES))
    with cgutils.for_range(builder, rows) as row:
        to, of = (partial(_vector, vectors, matrix, row.index) for matrix in (target, source))
        with cgutils.for_range(builder, width, start=whole) as n:
            vectors.store(VECTOR(None), to(n.index))
        with cgutils.for_range(builder, whole) as n:
            vectors.store(vectors.load(of(n.index)), to(n.index))
        with builder.if_then(builder.icmp_signed("!=", rest, WORD(0))):
            mask = vectors.first_lanes(rest)
            vectors.store(vectors.load(of(whole), mask), to(whole), mask)


@routine(void(_PAIR, _PAIR, int64, _PAIR, float32, _PAIR, *[types.UniTuple(int64, 3)] * 2))
def _add_terms(
    builder: Any,
    after: Any,
    before: Any,
    extra: Any,
    s: Any,
    level: Any,
    d: Any,
    size: Any,
    ahead: Any,
) -> None:
    """after[i] = before[i] + extra + Σⱼ (s[i, j] − level) · d[j], without the terms that are zero.

    `extra` is a row's address, or 0. Each row also fetches two of the stretches `ahead`.
    """
    vectors, (rows, terms, width) = Vectors(builder), cgutils.unpack_tuple(builder, size)
    levels, at = vectors.splat(level), partial(_vector, vectors)
    stretches = [vectors.first_lanes(builder.sub(terms, WORD(j))) for j in range(0, _TERMS, LANES)]

    def counting(row: Any) -> Any:
        """A bit for each term that counts."""
        bits = WORD(0)
        for n, inside in enumerate(stretches):
            differs = builder.fcmp_unordered("!=", vectors.load(at(s, row, n), inside), levels)
            own = builder.bitcast(builder.and_(differs, inside), ir.IntType(LANES))
            bits = builder.or_(bits, builder.shl(builder.zext(own, WORD), WORD(n * LANES)))
        return bits

    coming = cgutils.alloca_once_value(builder, counting(WORD(0)))  # a row early, to be ready
    for count in _WIDTHS:
        with (
            builder.if_then(builder.icmp_signed("==", width, WORD(count))),
            cgutils.for_range(builder, rows) as row,
        ):
            i, following, bits = row.index, builder.add(row.index, WORD(1)), builder.load(coming)
            following = builder.select(builder.icmp_signed("<", following, rows), following, i)
            builder.store(counting(following), coming)
            for gap in WORD(0), builder.extract_value(ahead, 2):
                for offset in range(0, _FETCHED, CACHE_LINE):
                    vectors.prefetch(vectors.at(at(ahead, i, 0), (gap, 1), (offset, 1)))
            sums = [vectors.variable() for _ in range(count)]
            for n, total in enumerate(sums):
                builder.store(vectors.load(at(before, i, n)), total)
            with _each_bit(builder, bits) as j:
                number = vectors.broadcast(vectors.at(at(s, i, 0), (j, FLOAT_BYTES)))
                weight = builder.fsub(number, levels)
                term = vectors.at(builder.extract_value(d, 0), (j, _STRIDE))
                for n, total in enumerate(sums):
                    factor = vectors.load(vectors.at(term, (n, VECTOR_BYTES)))
                    vectors.accumulate(total, weight, factor)
            with builder.if_then(builder.icmp_signed("!=", extra, WORD(0))):
                for n, total in enumerate(sums):
                    more = vectors.load(vectors.at(extra, (n, VECTOR_BYTES)))
                    builder.store(builder.fadd(builder.load(total), more), total)
            for n, total in enumerate(sums):
                vectors.store(builder.load(total), at(after, i, n))


@contextmanager
def _each_bit(builder: Any, word: Any) -> Iterator[Any]:
    """A loop over the places of a word's ones, from the lowest."""
    left = cgutils.alloca_once_value(builder, word)
    test, body, done = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    bits = builder.load(left)
    builder.cbranch(builder.icmp_signed("!=", bits, WORD(0)), body, done)
    builder.position_at_end(body)
    builder.store(builder.and_(bits, builder.sub(bits, WORD(1))), left)
    yield builder.cttz(bits, cgutils.true_bit)
    builder.branch(test)
    builder.position_at_end(done)
