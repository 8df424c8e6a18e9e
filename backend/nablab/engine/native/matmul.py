"""Matrix products of any views, on `contract`."""

import numpy as np

from nablab.engine.native.arguments import Array, Part, Strided
from nablab.engine.native.contraction import DOT_COST, contract
from nablab.engine.native.instructions import LANES
from nablab.engine.native.kernel import kernel
from nablab.engine.native.layouts import (
    contiguous,
    examples_first,
    examples_last,
    has_examples_first,
    row_major,
)
from nablab.engine.native.tape import temporary
from nablab.engine.native.tile import PANEL

_ROWS = 24  # a whole number of tiles of any height
_ZERO = np.zeros((), np.float32)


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
    axes = c.ndim, a.ndim, b.ndim
    if axes == (3, 2, 3) and len(b) == len(c) and start.shape in ((), (len(a), 1)):
        if _by_rows(c, b) or (c.shape[-1] % LANES and _whole(c, b)):  # a layer at each step
            rows = temporary((len(c) * c.shape[-1], len(a)))
            _in_blocks(rows, _as_rows(b), a.T, start.T)
            examples_last(c, rows)
            return
    elif axes == (2, 3, 3) and len(a) == len(b) and _by_rows(a, b.mT):  # its weights' gradient
        a, b = _as_rows(a).T, _as_rows(b.mT)
    _in_blocks(c, a, b, start)


def _whole(*sequences: Array) -> bool:
    return all(x.flags.c_contiguous for x in sequences)


def _by_rows(*sequences: Array) -> bool:
    return _whole(*sequences) and any(map(has_examples_first, sequences))


def _as_rows(sequence: Array) -> Array:
    """A matrix with a row for each step of each example."""
    return examples_first(sequence).reshape(-1, sequence.shape[1])


def _in_blocks(c: Array, a: Array, b: Array, start: Array) -> None:
    *steps, m, n = c.shape
    k, b = a.shape[-1], _quickest(a, b)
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
