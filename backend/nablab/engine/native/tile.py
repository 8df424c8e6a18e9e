"""The multiply-add tile: a block of c[m, n] = start[m, n] + Σ a[…, m] · b[…, n] in registers.

Its vectors lie either along n (`outer`) or along the summed axis (`dots`). One function is
emitted for each shape of tile, and each fills as many whole tiles of a column as are left.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

from llvmlite import ir
from numba import int64, types
from numba.core import cgutils

from nablab.engine.native.arguments import WORD
from nablab.engine.native.instructions import (
    FREE_MASKS,
    LANES,
    REGISTERS,
    VECTOR_BYTES,
    Vectors,
    instruction,
)


class Block(NamedTuple):
    """A matrix: its address, and its strides in bytes. `each` leads to the next product's."""

    address: int
    each: int
    m: int
    n: int


class Factor(NamedTuple):
    """A factor. Its strides are to the next product, along the summed s, t, k, and its own."""

    address: int
    each: int
    s: int
    t: int
    k: int
    own: int


class Sizes(NamedTuple):
    products: int
    s: int
    t: int
    k: int
    m: int
    n: int


# A problem is these five in a row in memory. Handing on its address is quicker than copying it.
_GROUPS: dict[str, Any] = {"c": Block, "start": Block, "a": Factor, "b": Factor, "size": Sizes}
_PROBLEM = types.Tuple([types.NamedUniTuple(int64, len(x._fields), x) for x in _GROUPS.values()])
PANEL = LANES * (4 if REGISTERS == 32 else 2)  # the columns of the widest outer tile
DOT_COLUMNS = 4
_SUMS = REGISTERS * 3 // 4


def write_problem(builder: Any, groups: Sequence[Sequence[Any]]) -> Any:
    words = [word for group in groups for word in group]
    place = cgutils.alloca_once(builder, WORD, len(words))
    for index, word in enumerate(words):
        builder.store(word, builder.gep(place, [WORD(index)]))
    return builder.ptrtoint(place, WORD)


def _read_problem(builder: Any, address: Any) -> list[Any]:
    place = builder.inttoptr(address, WORD.as_pointer())
    words = (builder.load(builder.gep(place, [WORD(index)])) for index in itertools.count())
    return [kind(*(next(words) for _ in kind._fields)) for kind in _GROUPS.values()]


@instruction(int64(*_PROBLEM))
def problem(builder: Any, c: Any, start: Any, a: Any, b: Any, size: Any) -> Any:
    return write_problem(
        builder, [cgutils.unpack_tuple(builder, x) for x in (c, start, a, b, size)]
    )


@instruction(_PROBLEM(int64))
def problem_at(builder: Any, address: Any) -> Any:
    groups = [cgutils.pack_array(builder, group) for group in _read_problem(builder, address)]
    return cgutils.make_anonymous_struct(builder, groups)


class _Tile(Vectors):
    """The function for one shape. It takes the problem, then the first row and column to fill."""

    def __init__(self, function: Any, rows: int, columns: int) -> None:
        super().__init__(ir.IRBuilder(function.append_basic_block()))
        self.rows, self.columns = range(rows), range(columns)
        address, self.first, self.left = function.args
        self.c, self.start, self.a, self.b, self.size = _read_problem(self.builder, address)

    @contextmanager
    def each_tile(self) -> Iterator[tuple[Any, list[list[Any]]]]:
        """Yield each tile's top row and sums. The function returns the first row left over."""
        builder, height = self.builder, len(self.rows)
        count = builder.udiv(builder.sub(self.size.m, self.first), WORD(height))
        with cgutils.for_range(builder, self.size.products) as product:
            self.c, self.start, self.a, self.b = (
                x._replace(address=self.at(x.address, (product.index, x.each)))
                for x in (self.c, self.start, self.a, self.b)
            )
            with cgutils.for_range(builder, count) as tile:
                top = self.at(self.first, (tile.index, height))
                yield top, [[self.variable() for _ in self.columns] for _ in self.rows]
        builder.ret(self.at(self.first, (count, height)))

    @contextmanager
    def each_term(self, top: Any, *axes: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
        """Yield the places in a and b, along s and more axes: a length and two strides each."""
        a, b = (
            self.at(self.a.address, (top, self.a.own)),
            self.at(self.b.address, (self.left, self.b.own)),
        )
        with ExitStack() as loops:
            for length, in_a, in_b in (self.size.s, self.a.s, self.b.s), *axes:
                index = loops.enter_context(cgutils.for_range(self.builder, length)).index
                a, b = self.at(a, (index, in_a)), self.at(b, (index, in_b))
            yield a, b

    def cell(self, block: Any, top: Any, row: int, column: int) -> Any:
        steps = (top, block.m), (row, block.m), (self.left, block.n), (column, block.n)
        return self.at(block.address, *steps)


def _outer(tile: _Tile, ragged: bool) -> None:
    builder, masks = tile.builder, [None] * len(tile.columns)
    if ragged:
        whole = tile.at(tile.left, (len(masks) - 1, LANES))
        masks[-1] = tile.first_lanes(builder.sub(tile.size.n, whole))
    with tile.each_tile() as (top, sums):
        cells = [(r, v) for r in tile.rows for v in tile.columns]
        with builder.if_else(builder.icmp_signed("==", tile.start.n, WORD(0))) as (bias, matrix):
            with bias:
                for r, v in cells:
                    builder.store(tile.broadcast(tile.cell(tile.start, top, r, 0)), sums[r][v])
            with matrix:
                for r, v in cells:
                    address = tile.at(tile.cell(tile.start, top, r, 0), (v, VECTOR_BYTES))
                    builder.store(tile.load(address, masks[v]), sums[r][v])
        axes = (tile.size.t, tile.a.t, tile.b.t), (tile.size.k, tile.a.k, tile.b.k)
        with tile.each_term(top, *axes) as (a, b):
            row = [tile.load(tile.at(b, (v, VECTOR_BYTES)), masks[v]) for v in tile.columns]
            for r in tile.rows:
                weight = tile.broadcast(tile.at(a, (r, tile.a.own)))
                for v in tile.columns:
                    tile.accumulate(sums[r][v], weight, row[v])
        for r, v in cells:
            address = tile.at(tile.cell(tile.c, top, r, 0), (v, VECTOR_BYTES))
            tile.store(builder.load(sums[r][v]), address, masks[v])


def _dots(tile: _Tile) -> None:
    builder = tile.builder
    whole, rest = builder.udiv(tile.size.k, WORD(LANES)), builder.urem(tile.size.k, WORD(LANES))

    def multiply(sums: Any, a: Any, b: Any, mask: Any) -> None:
        row = [tile.load(tile.at(b, (q, tile.b.own)), mask) for q in tile.columns]
        for r in tile.rows:
            factor = tile.load(tile.at(a, (r, tile.a.own)), mask)
            for q in tile.columns:
                tile.accumulate(sums[r][q], factor, row[q])

    along_t, along_k = (tile.size.t, tile.a.t, tile.b.t), (whole, *[WORD(VECTOR_BYTES)] * 2)
    with tile.each_tile() as (top, sums):
        with (
            builder.if_then(builder.icmp_signed("!=", whole, WORD(0))),
            tile.each_term(top, along_t, along_k) as (a, b),
        ):
            multiply(sums, a, b, None)
        with builder.if_then(builder.icmp_signed("!=", rest, WORD(0))):
            mask, last = tile.first_lanes(rest), (whole, VECTOR_BYTES)
            with tile.each_term(top, along_t) as (a, b):
                multiply(sums, tile.at(a, last), tile.at(b, last), mask)
        for r in tile.rows:
            for q in tile.columns:
                start = builder.load(tile.pointer(tile.cell(tile.start, top, r, q)))
                total = builder.fadd(start, tile.sum(builder.load(sums[r][q])))
                builder.store(total, tile.pointer(tile.cell(tile.c, top, r, q)))


def _column(
    builder: Any, args: Any, write: Callable[[_Tile], None], columns: int, heights: Sequence[int]
) -> None:
    """Fill all rows of some columns, with the tallest tiles first."""
    address, left = args
    height = _read_problem(builder, address)[-1].m
    top = cgutils.alloca_once_value(builder, WORD(0))
    for rows in heights:
        kind = ir.FunctionType(WORD, [WORD] * 3)
        name = builder.module.get_unique_name(f"nablab_tile_{rows}x{columns}")
        function = ir.Function(builder.module, kind, name)
        function.linkage = "internal"
        function.attributes.add("noinline")
        function.attributes.add("optsize")  # unrolling it would only slow compiling
        write(_Tile(function, rows, columns))
        with builder.if_then(
            builder.icmp_signed("<=", builder.add(builder.load(top), WORD(rows)), height)
        ):
            builder.store(builder.call(function, [address, builder.load(top), left]), top)


def _widest(builder: Any, args: Any, choices: list[tuple[int, int, Callable[[], None]]]) -> Any:
    """Use the first (columns needed, columns filled, code) that fits. Give the next column."""
    address, left = args
    remaining = builder.sub(_read_problem(builder, address)[-1].n, left)
    filled, done = cgutils.alloca_once(builder, WORD), builder.append_basic_block()
    for needed, count, fill in choices:
        with builder.if_then(builder.icmp_signed(">=", remaining, WORD(needed))):
            fill()
            builder.store(WORD(count), filled)
            builder.branch(done)
    builder.unreachable()
    builder.position_at_end(done)
    return builder.add(left, builder.load(filled))


@instruction(int64(int64, int64))
def outer(builder: Any, address: Any, left: Any) -> Any:
    """Fill some columns from `left` on. Along n, c and b are contiguous; start too, or flat."""
    args = address, left

    def choice(vectors: int, ragged: bool) -> tuple[int, int, Callable[[], None]]:
        heights = (min(_SUMS // vectors, 8), 4, 2, 1) if vectors > 1 else (10, 8, 6, 4, 2, 1)
        return (
            (vectors - 1) * LANES + 1 if ragged else vectors * LANES,
            vectors * LANES,
            lambda: _column(builder, args, partial(_outer, ragged=ragged), vectors, heights),
        )

    widths = range(PANEL // LANES, 0, -1)
    whole = [choice(vectors, FREE_MASKS) for vectors in widths]
    return _widest(builder, args, whole if FREE_MASKS else [*whole, choice(1, True)])


@instruction(int64(int64, int64))
def dots(builder: Any, address: Any, left: Any) -> Any:
    """Fill some columns from `left` on. a and b are contiguous along k."""
    args = address, left

    def choice(columns: int, *heights: int) -> tuple[int, int, Callable[[], None]]:
        return columns, columns, lambda: _column(builder, args, _dots, columns, heights)

    tall = (5, 4, 3, 1) if REGISTERS == 32 else (2, 1)
    return _widest(builder, args, [choice(DOT_COLUMNS, *tall), choice(1, 8, 1)])
