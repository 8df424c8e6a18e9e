"""`contract`, the sum of products behind dense, convolutional and recurrent layers.

It is compiled once, and kernels call it by name. It picks whichever way of laying vectors over
the problem wastes the fewest lanes, which is how a batch of one stays fast.
"""

import functools
from typing import Any

from llvmlite import binding, ir
from numba import int64, types, void
from numba.core import cgutils
from numba.extending import intrinsic

from nablab.engine.native.arguments import WORD
from nablab.engine.native.compiler import entry_point, inline
from nablab.engine.native.instructions import (
    FLOAT_BYTES,
    LANES,
    call,
    instruction,
    scratch,
    transpose_blocks,
)
from nablab.engine.native.tile import (
    Block,
    Factor,
    Sizes,
    dots,
    outer,
    problem,
    problem_at,
    write_problem,
)

_SIDE = 64  # of the block in which a swapped product is made
_TERMS = 128  # so many rows of a panel of b stay in the first-level cache
_NEVER = 2**60
_TRANSPOSE = void(*[int64] * 6)
DOT_COST = 10 * LANES  # of adding up a vector's lanes, in multiplications
_scratch = scratch(_SIDE * _SIDE)


def _address_of_zero(builder: Any) -> Any:
    return builder.ptrtoint(cgutils.alloca_once_value(builder, ir.FloatType()(0)), WORD)


@inline
def _moved(x: Factor, by: int) -> Factor:
    return Factor(x.address + by, x.each, x.s, x.t, x.k, x.own)


def _tiles_along_n(address: int) -> None:
    left, columns = 0, problem_at(address)[4].n
    while left < columns:
        left = outer(address, left)


def _tiles_along_k(address: int) -> None:
    left, columns = 0, problem_at(address)[4].n
    while left < columns:
        left = dots(address, left)


def _by_name(name: str) -> Any:
    """A call to a function that `link` compiles. A direct call would compile it over again."""

    def write(builder: Any, address: Any) -> None:
        call(builder, f"nablab{name}", ir.VoidType(), address)

    return instruction(void(int64))(write)


_along_n, _along_k = _by_name("_tiles_along_n"), _by_name("_tiles_along_k")


def _transpose(to: int, to_row: int, of: int, of_row: int, rows: int, columns: int) -> None:
    transpose_blocks(to, to_row, of, of_row, rows, columns)


@instruction(_TRANSPOSE)
def transpose_matrix(
    builder: Any, to: Any, to_row: Any, of: Any, of_row: Any, rows: Any, columns: Any
) -> None:
    """`transpose_blocks`, which `link` compiles once for all kernels."""
    call(builder, "nablab_transpose", ir.VoidType(), to, to_row, of, of_row, rows, columns)


@inline
def _in_stretches(c: Block, start: Block, a: Factor, b: Factor, size: Sizes) -> None:
    """Take a long sum a stretch at a time, so that all rows of c find b's stretch in the cache."""
    ks = min(size.k, _TERMS)
    ts = min(size.t, _TERMS // ks)
    ss = max(_TERMS // (size.t * size.k), 1)
    for s in range(0, size.s, ss):
        for t in range(0, size.t, ts):
            for k in range(0, size.k, ks):
                terms = min(ss, size.s - s), min(ts, size.t - t), min(ks, size.k - k)
                these = _moved(a, s * a.s + t * a.t + k * a.k)
                those = _moved(b, s * b.s + t * b.t + k * b.k)
                some = Sizes(size.products, terms[0], terms[1], terms[2], size.m, size.n)
                _along_n(problem(c, start, these, those, some))
                start = c


@inline
def _along_m(c: Block, start: Block, a: Factor, b: Factor, size: Sizes) -> None:
    """Make cᵀ, block by block, and turn each block over. `start` is the same along n."""
    if size.n == 1 and c.m == FLOAT_BYTES and a.each == 0:  # lone columns are rows already
        rows = Block(c.address, 0, c.each, c.m), Block(start.address, 0, start.each, start.m)
        columns = Factor(b.address, 0, b.s, b.t, b.k, b.each)
        some = Sizes(1, size.s, size.t, size.k, size.products, size.m)
        _along_n(problem(rows[0], rows[1], columns, a, some))
        return
    swapped = Block(_scratch(), 0, _SIDE * FLOAT_BYTES, FLOAT_BYTES)
    for i in range(size.products):
        for top in range(0, size.m, _SIDE):
            bias = Block(start.address + i * start.each + top * start.m, 0, 0, start.m)
            for left in range(0, size.n, _SIDE):
                tall, wide = min(_SIDE, size.n - left), min(_SIDE, size.m - top)
                these = _moved(b, i * b.each + left * b.own)
                those = _moved(a, i * a.each + top * a.own)
                some = Sizes(1, size.s, size.t, size.k, tall, wide)
                _along_n(problem(swapped, bias, these, those, some))
                corner = c.address + i * c.each + top * c.m + left * FLOAT_BYTES
                transpose_matrix(corner, c.m, swapped.address, swapped.m, tall, wide)


@inline
def _padded(count: int) -> int:
    return (count + LANES - 1) & -LANES


@inline
def _contiguous(stride: int, count: int) -> bool:
    return (stride == FLOAT_BYTES) | (count == 1)


def _contract(address: int) -> None:
    c, start, a, b, size = problem_at(address)
    if size.t > 1 and (size.k == 1 or (a.t == size.k * a.k and b.t == size.k * b.k)):
        if size.k == 1:  # t and k make one axis
            a = Factor(a.address, a.each, a.s, 0, a.t, a.own)
            b = Factor(b.address, b.each, b.s, 0, b.t, b.own)
        size = Sizes(size.products, size.s, 1, size.t * size.k, size.m, size.n)
        address = problem(c, start, a, b, size)
    # The costs, in multiplications. Moving one result across lanes is worth a few vectors of them.
    segments, cells = size.s * size.t, size.m * size.n
    by_n = by_m = by_k = _NEVER
    if _contiguous(b.own, size.n):
        by_n = segments * size.k * size.m * _padded(size.n)
    if _contiguous(a.own, size.m) & (start.m <= FLOAT_BYTES) & ((start.n == 0) | (size.n == 1)):
        turning = 0 if c.m == FLOAT_BYTES else LANES * size.m * _padded(size.n)
        by_m = segments * size.k * _padded(size.m) * size.n + turning
    if _contiguous(a.k, size.k) & _contiguous(b.k, size.k):
        by_k = (segments * _padded(size.k) + DOT_COST) * cells
    if by_k < min(by_n, by_m):
        _along_k(address)
    elif by_m < by_n:
        _along_m(c, start, a, b, size)
    elif segments * size.k > 2 * _TERMS and size.m > LANES:
        _in_stretches(c, start, a, b, size)
    else:
        _along_n(address)


@functools.cache
def link() -> Any:
    """Make `contract` ready. Kernels that call it can be loaded only after this."""
    compiled = []
    for function in (_transpose, _tiles_along_n, _tiles_along_k, _contract):
        signature = _TRANSPOSE if function is _transpose else void(int64)
        compiled.append(entry_point(function, signature))
        binding.add_symbol(f"nablab{function.__name__}", compiled[-1].address)
    return compiled


def _typed_contract(_: Any, c: Any, a: Any, b: Any, start: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def describe(kind: Any, value: Any, axes: int) -> tuple[list[Any], list[Any]]:
            """Its shape, and its address and strides, with as many leading axes as are missing."""
            if isinstance(kind, types.BaseTuple):
                view, each = cgutils.unpack_tuple(builder, value)
                shape, (address, _, *strides) = describe(kind[0], view, axes)
                return shape, [address, each, *strides]
            array = context.make_array(kind)(context, builder, value)
            shape, strides = (
                cgutils.unpack_tuple(builder, t) for t in (array.shape, array.strides)
            )
            missing = axes - len(shape)
            address = builder.ptrtoint(array.data, WORD)
            return [WORD(1)] * missing + shape, [address, *[WORD(0)] * missing, *strides]

        (products, *shape), result = describe(c, args[0], 3)
        (summed, first), (_, second) = describe(a, args[1], 5), describe(b, args[2], 5)
        if not isinstance(start, types.Array):
            begin = [_address_of_zero(builder), *[WORD(0)] * 3]
        elif start.ndim == 1:
            begin = [*describe(start, args[3], 2)[1], WORD(0)]
        else:
            begin = describe(start, args[3], 3)[1]
        groups = result, begin, first, second, [products, *summed[1:4], *shape]
        call(builder, "nablab_contract", ir.VoidType(), write_problem(builder, groups))

    return types.void(c, a, b, start), codegen


contract = intrinsic(_typed_contract)
"""contract(c, a, b, start), in a kernel: c[m, n] = start + Σ a[…, m] · b[…, n].

Up to three leading axes are summed. `start` is None, a bias for each row, or like c (c will do).
c is contiguous along n. So is b, or else both a and b are along their last summed axis.
A c with three axes is a stack of products. They share a factor, unless it is given as a pair:
that of the first product, and how many bytes further on the next one's lies.
"""
