"""Matrix products of any views, on `contract`."""

import numpy as np

from nablab.engine.native.arguments import Array, Part, Strided
from nablab.engine.native.contraction import contract
from nablab.engine.native.kernel import kernel
from nablab.engine.native.tape import temporary
from nablab.engine.native.tile import PANEL
from nablab.engine.native.transposition import contiguous, transpose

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
    *steps, m, n = c.shape
    k = a.shape[-1]
    if not (contiguous(b) or (contiguous(b, -2) and takes_columns(a))):
        b = laid_out(b)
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


def takes_columns(a: Array) -> bool:
    """Whether a's rows are so few and long that dot products beat turning the other factor."""
    return contiguous(a) and 16 * a.shape[-2] <= a.shape[-1]


def laid_out(view: Array) -> Array:
    """A contiguous copy of a view whose last two axes are swapped."""
    copy = temporary(view.shape)
    transpose(copy, view.mT)
    return copy
