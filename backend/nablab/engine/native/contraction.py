"""`contract`, the sum of products behind dense, convolutional and recurrent layers.

It is compiled once, and kernels call it by name. It picks whichever way of laying vectors over
the problem wastes the fewest lanes, which is how a batch of one stays fast.
"""

import functools
from collections.abc import Callable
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
from nablab.engine.native.tile import PROBLEM, Block, Factor, Sizes, dots, outer

_SIDE = 64  # of the block in which a swapped product is made
_NEVER = 2**60
_TRANSPOSE = void(*[int64] * 6)
DOT_COST = 10 * LANES  # of adding up a vector's lanes, in multiplications
_scratch = scratch(_SIDE * _SIDE)


def _address_of_zero(builder: Any) -> Any:
    return builder.ptrtoint(cgutils.alloca_once_value(builder, ir.FloatType()(0)), WORD)


@inline
def _moved(factor: Factor, own: int) -> Factor:
    address = factor.address + own * factor.own
    return Factor(address, factor.s, factor.t, factor.k, factor.own)


def _tiles_along_n(c: Block, start: Block, a: Factor, b: Factor, size: Sizes) -> None:
    left = 0
    while left < size.n:
        left = outer(c, start, a, b, size, left)


def _tiles_along_k(c: Block, start: Block, a: Factor, b: Factor, size: Sizes) -> None:
    left = 0
    while left < size.n:
        left = dots(c, start, a, b, size, left)


def _by_name(function: Callable[..., None]) -> Any:
    """A call to a function that `link` compiles. A direct call would compile it over again."""

    def write(builder: Any, c: Any, start: Any, a: Any, b: Any, size: Any) -> None:
        call(builder, f"nablab{function.__name__}", ir.VoidType(), c, start, a, b, size)

    return instruction(void(*PROBLEM))(write)


_along_n, _along_k = _by_name(_tiles_along_n), _by_name(_tiles_along_k)


def _transpose(to: int, to_row: int, of: int, of_row: int, rows: int, columns: int) -> None:
    transpose_blocks(to, to_row, of, of_row, rows, columns)


@instruction(_TRANSPOSE)
def transpose_matrix(
    builder: Any, to: Any, to_row: Any, of: Any, of_row: Any, rows: Any, columns: Any
) -> None:
    """`transpose_blocks`, which `link` compiles once for all kernels."""
    call(builder, "nablab_transpose", ir.VoidType(), to, to_row, of, of_row, rows, columns)


@inline
def _along_m(c: Block, start: Block, a: Factor, b: Factor, size: Sizes) -> None:
    """Make cᵀ, block by block, and turn each block over. `start` is the same along n."""
    if size.n == 1 and c.m == FLOAT_BYTES:  # a lone column is a row already
        row = Sizes(size.s, size.t, size.k, 1, size.m)
        _along_n(Block(c.address, 0, c.m), Block(start.address, 0, start.m), b, a, row)
        return
    swapped = Block(_scratch(), _SIDE * FLOAT_BYTES, FLOAT_BYTES)
    for top in range(0, size.m, _SIDE):
        bias = Block(start.address + top * start.m, 0, start.m)
        for left in range(0, size.n, _SIDE):
            rows, columns = min(_SIDE, size.n - left), min(_SIDE, size.m - top)
            some = Sizes(size.s, size.t, size.k, rows, columns)
            _along_n(swapped, bias, _moved(b, left), _moved(a, top), some)
            corner = c.address + top * c.m + left * FLOAT_BYTES
            transpose_matrix(corner, c.m, swapped.address, swapped.m, rows, columns)


@inline
def _padded(count: int) -> int:
    return (count + LANES - 1) & -LANES


@inline
def _contiguous(stride: int, count: int) -> bool:
    return (stride == FLOAT_BYTES) | (count == 1)


def _contract(c: Block, start: Block, a: Factor, b: Factor, size: Sizes) -> None:
    if size.k == 1 or (a.t == size.k * a.k and b.t == size.k * b.k):  # t and k make one axis
        if size.k == 1:
            a, b = Factor(a.address, a.s, 0, a.t, a.own), Factor(b.address, b.s, 0, b.t, b.own)
        size = Sizes(size.s, 1, size.t * size.k, size.m, size.n)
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
    if by_n <= min(by_m, by_k):
        _along_n(c, start, a, b, size)
    elif by_m <= by_k:
        _along_m(c, start, a, b, size)
    else:
        _along_k(c, start, a, b, size)


@functools.cache
def link() -> Any:
    """Make `contract` ready. Kernels that call it can be loaded only after this."""
    compiled = []
    for function in (_transpose, _tiles_along_n, _tiles_along_k, _contract):
        signature = _TRANSPOSE if function is _transpose else void(*PROBLEM)
        compiled.append(entry_point(function, signature))
        binding.add_symbol(f"nablab{function.__name__}", compiled[-1].address)
    return compiled


def _typed_contract(_: Any, c: Any, a: Any, b: Any, start: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def describe(index: int, dimensions: int) -> tuple[list[Any], list[Any]]:
            array = context.make_array(signature.args[index])(context, builder, args[index])
            shape, strides = (
                cgutils.unpack_tuple(builder, t) for t in (array.shape, array.strides)
            )
            missing = dimensions - len(shape)
            address = builder.ptrtoint(array.data, WORD)
            return [WORD(1)] * missing + shape, [address, *[WORD(0)] * missing, *strides]

        (shape, result), (summed, first), (_, second) = (
            describe(0, 2),
            describe(1, 4),
            describe(2, 4),
        )
        if isinstance(start, types.Array):
            begin = describe(3, start.ndim)[1] + [WORD(0)] * (2 - start.ndim)
        else:
            begin = [_address_of_zero(builder), WORD(0), WORD(0)]
        groups = result, begin, first, second, summed[:3] + shape
        call(
            builder,
            "nablab_contract",
            ir.VoidType(),
            *(cgutils.pack_array(builder, g) for g in groups),
        )

    return types.void(c, a, b, start), codegen


contract = intrinsic(_typed_contract)
"""contract(c, a, b, start), in a kernel: c[m, n] = start + Σ a[…, m] · b[…, n].

Up to three leading axes are summed. `start` is None, a bias for each row, or a matrix (c will do).
c is contiguous along n. So is b, or else both a and b are along their last summed axis.
"""


def _typed_rows_last(_: Any, view: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(view)(context, builder, args[0])
        for field in ("shape", "strides"):
            first, *others = cgutils.unpack_tuple(builder, getattr(array, field))
            setattr(array, field, cgutils.pack_array(builder, [*others, first]))
        return array._getvalue()

    return view.copy(layout="A")(view), codegen


rows_last = intrinsic(_typed_rows_last)
"""np.moveaxis(view, 0, -1), in a kernel. Numba's own needs memory management, which they lack."""
