"""Matrix products of any views, on `contract`, and the transposes that lay their factors out."""

import weakref

import numpy as np
from numba import int64

from nablab.engine.native.arguments import Array, Part, Strided
from nablab.engine.native.contraction import DOT_COST, contract
from nablab.engine.native.instructions import FLOAT_BYTES, LANES, transpose_matrix
from nablab.engine.native.kernel import kernel
from nablab.engine.native.tape import temporary
from nablab.engine.native.tile import PANEL

_ROWS = 24  # a whole number of tiles of any height
_ZERO = np.zeros((), np.float32)
_originals: dict[int, Array] = {}  # of the arrays from `as_columns`, by the id of their memory


@kernel
def _multiply(
    part: Part, c: Strided, a: Strided, b: Strided, start: Strided, rows: int, columns: int
) -> None:
    across = (c.shape[3] + columns - 1) // columns
    blocks = (c.shape[2] + rows - 1) // rows * across
    for index in part:
        i, block = index // blocks, index % blocks
        top, left = block // across * rows, block % across * columns
        m, n = slice(top, top + rows), slice(left, left + columns)
        contract(c[i, 0, m, n], a[i, :, :, m], b[i, :, :, n], start[i, 0, m, n])


@kernel
def _multiply_whole(c: Strided, a: Strided, b: Strided, start: Strided) -> None:
    """In a tiny net, working out where a block lies would take as long as the product."""
    contract(c[0, 0], a[0], b[0], start[0, 0])


def matmul(c: Array, a: Array, b: Array, start: Array = _ZERO) -> None:
    """c = a @ b + start, broadcast as in NumPy. A leading axis that c lacks is summed over."""
    *steps, m, n = c.shape
    k, b = a.shape[-1], _quickest(a, b)
    if steps and a.ndim == 2 and _better_turned(a, n):
        a = laid_out(a.T).T
    summed = () if steps else np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    leading = (*(steps or [1]), *(summed or [1]))
    a, b = (
        np.broadcast_to(factor, (*steps, *summed, k, own)).reshape(*leading, k, own, copy=False)
        for factor, own in ((a.mT, m), (b, n))
    )
    start = np.broadcast_to(start, c.shape)
    if not contiguous(c) or not (contiguous(start) or start.strides[-1] == 0):
        raise ValueError("the result and its start must be contiguous along their rows")
    # Threads share the longer side. A small product stays whole, since each block costs a call.
    small = m * n * k * leading[1] < 2**19
    rows = (
        _ROWS * max(m // _ROWS // 8, 1)
        if n % PANEL == 0 or m < 2 * PANEL
        else PANEL * max(m // PANEL // 8, 1)
    )
    rows, columns = (m, n) if small or steps else (rows, n) if m >= n else (m, PANEL)
    blocks = leading[0] * -(-m // rows) * -(-n // columns)
    c, start = (array.reshape(-1, 1, m, n, copy=False) for array in (c, start))
    if blocks == 1:
        _multiply_whole(c, a, b, start)
    else:
        _multiply(range(blocks), c, a, b, start, rows, columns)


def as_columns(rows: Array, shape: tuple[int, ...]) -> Array:
    """A matrix's transpose, in this shape. It isn't even made if products can read the original."""
    columns = temporary(shape, optional=True)
    transpose(columns.reshape(-1, len(rows)), rows)
    _originals[id(columns.base)] = rows
    weakref.finalize(columns.base, _originals.pop, id(columns.base))
    return columns


def row_major(view: Array, copy: bool = True) -> Array:
    """With contiguous rows: the matrix that it was turned from, itself, or else a `copy`."""
    rows = _originals.get(id(view.base))
    if rows is not None and view.shape == rows.shape and contiguous(view, -2):
        return rows
    return laid_out(view) if copy and not contiguous(view) else view


def _quickest(a: Array, b: Array) -> Array:
    """b's numbers, laid out by rows or by columns, whichever is quicker to multiply."""
    if b.ndim == 2 and _better_as_dots(a, b.shape[1]):
        return row_major(b.T).T
    if contiguous(b) and (b.shape[-1] == 1 or _takes_columns(a)):
        return row_major(b.mT, copy=False).mT
    return row_major(b, copy=not (contiguous(b, -2) and _takes_columns(a)))


def _takes_columns(a: Array) -> bool:
    """Whether a's rows are so few and long that dot products beat turning the other factor."""
    return contiguous(a) and 16 * a.shape[-2] <= a.shape[-1]


def _better_as_dots(a: Array, columns: int) -> bool:
    """Whether so few columns waste enough lanes that vectors should lie along a's long rows."""
    *_, rows, k = a.shape
    lanes = max(columns + -columns % LANES, 1.25 * LANES)  # one vector alone waits for its loads
    as_dots = (rows * (k + -k % LANES + DOT_COST) + 8 * k + 4000) * columns  # with turning b
    return contiguous(a) and columns > 1 and as_dots < rows * k * lanes


def _better_turned(a: Array, columns: int) -> bool:
    """Whether so few columns waste enough lanes that vectors should lie across a's rows instead."""
    lanes = columns + -columns % LANES
    return contiguous(a) and 1 < columns <= 0.8 * lanes and len(a) > 2 * lanes


def laid_out(view: Array) -> Array:
    """A contiguous copy of a view whose last two axes are swapped."""
    copy = temporary(view.shape)
    transpose(copy, view.mT)
    return copy


@kernel
def _transpose(part: Part, target: Strided, source: Strided, tall: int, wide: int) -> None:
    _, _, rows, columns = source.shape
    across = (columns + wide - 1) // wide
    bands = (rows + tall - 1) // tall * across
    _, target_matrix, target_row, _ = target.strides
    _, source_matrix, source_row, _ = source.strides
    for index in part:
        matrix, band = index // bands, index % bands
        top, left = band // across * tall, band % across * wide
        to = int64(target.ctypes.data) + matrix * target_matrix + left * target_row
        of = int64(source.ctypes.data) + matrix * source_matrix + top * source_row
        to, of = to + top * FLOAT_BYTES, of + left * FLOAT_BYTES
        size = min(tall, rows - top), min(wide, columns - left)
        transpose_matrix(to, target_row, of, source_row, size[0], size[1])


def transpose(target: Strided, source: Strided) -> None:
    """target[…, j, i] = source[…, i, j], where both are contiguous along their last axis."""
    *_, rows, columns = source.shape
    target = target.reshape(-1, columns, rows, copy=False)
    source = source.reshape(-1, rows, columns, copy=False)
    if len(target) != len(source) or not (contiguous(target) and contiguous(source)):
        raise ValueError(f"can't transpose {source.shape} with strides {source.strides}")
    tall, wide = (rows, LANES) if rows > columns > LANES else (LANES, columns)
    if rows * columns <= 2**14:  # too few to share among threads
        tall, wide = rows, columns
    _transpose(
        range(len(source) * -(-rows // tall) * -(-columns // wide)), target, source, tall, wide
    )


def contiguous(array: Strided, axis: int = -1) -> bool:
    return bool(array.strides[axis] == FLOAT_BYTES or array.shape[axis] == 1)
