"""Matrix products of any views, on `contract`, and the transposes that lay their factors out."""

import weakref

import numpy as np
from numba import int64

from nablab.engine.native.arguments import Array, Cube, Part, Strided
from nablab.engine.native.contraction import DOT_COST, contract, transpose_matrix
from nablab.engine.native.instructions import FLOAT_BYTES, LANES
from nablab.engine.native.kernel import kernel
from nablab.engine.native.lanes import load, store
from nablab.engine.native.tape import temporary
from nablab.engine.native.tile import PANEL

_ROWS = 24  # a whole number of tiles of any height
_JOBS = 4  # each has scratch of its own, and more of that would crowd the cache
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
    over_steps = (c.ndim, a.ndim, b.ndim) == (3, 2, 3) and len(b) == len(c)
    if over_steps and start.shape in ((), (len(a), 1)):
        _for_each_step(c, a, b, np.broadcast_to(start, (len(a), 1)))
    else:
        _in_blocks(c, a, b, start)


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


def _for_each_step(c: Array, a: Array, b: Array, bias: Array) -> None:
    """Where a step's few columns would leave lanes empty, several steps share the vectors."""
    (steps, m, n), k = c.shape, len(a.T)

    def cost(count: int) -> float:  # of a step, in multiplications, with so many side by side
        lanes = max(count * n + -count * n % LANES, 1.25 * LANES)  # one vector waits for its loads
        return float(m * k * lanes / count + (count > 1) * 4 * (m + k) * (n + -n % LANES))

    together = min(range(1, max(min(steps, 2 * PANEL // n), 1) + 1), key=cost)
    if n == 1 and steps >= LANES // 2:  # a lone example's steps are the rows of a matrix
        _in_blocks(c[..., 0], b[..., 0], a.T, bias.T)
    elif n > 1 and together > 1 and contiguous(b) and contiguous(c):
        jobs, width = min(-(-steps // together), _JOBS), together * n
        wide_c, wide_b = (temporary((jobs, rows, width + -width % LANES)) for rows in a.shape)
        _side_by_side(range(jobs), c, wide_c, wide_b, a.T, b, bias, together)
    else:
        _in_blocks(c, a, b, bias)


@kernel
def _side_by_side(
    part: Part,
    c: Strided,
    wide_c: Cube,
    wide_b: Cube,
    a_t: Strided,
    b: Strided,
    bias: Strided,
    together: int,
) -> None:
    _, steps, m, n = c.shape
    blocks, jobs = -(-steps // together), len(wide_c)
    for job in part:
        for block in range(job * blocks // jobs, (job + 1) * blocks // jobs):
            first = block * together
            count = min(together, steps - first)
            for t in range(count):
                for j in range(0, n, LANES):
                    for row in range(b.shape[2]):
                        store(wide_b[job, row], t * n + j, load(b[0, first + t, row], j))
            contract(wide_c[job, :, : count * n], a_t[0, 0], wide_b[job], bias[0, 0, :, 0])
            for t in range(count):
                for j in range(0, n, LANES):
                    for row in range(m):
                        store(c[0, first + t, row], j, load(wide_c[job, row], t * n + j))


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
