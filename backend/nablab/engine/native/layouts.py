"""The same numbers with the batch last, or with the examples first, and the transposes between.

Operations see the batch last. But a batch arrives with its examples first, and a transformer is
quicker that way, since its features fill the vectors whatever the batch. So a tape notes which
arrays hold the same numbers, and a transpose that no kernel reads is never carried out.
"""

from numba import int64

from nablab.engine.native.arguments import Array, Flat, Part, Strided
from nablab.engine.native.contraction import transpose_matrix
from nablab.engine.native.instructions import FLOAT_BYTES, LANES
from nablab.engine.native.kernel import Kernel, kernel
from nablab.engine.native.memory_planner import span
from nablab.engine.native.tape import optional, temporary, transposes


def examples_first(x: Array) -> Array:
    """(…, N) as (N, …). From here on, a step mustn't change either."""
    *shape, batch = x.shape
    if (rows := _transpose_of(x)) is None:
        rows = x if batch == 1 else laid_out(x.reshape(-1, batch).T)
        transposes()[span(x), batch] = x, rows
    return rows.reshape(batch, *shape)


def examples_last(x: Array, rows: Array) -> Array:
    """Fill x (…, N) from `rows` (N, …), which a step mustn't change from here on."""
    batch = x.shape[-1]
    transpose(optional(x).reshape(-1, batch), rows.reshape(batch, -1))
    transposes()[span(x), batch] = x, rows
    return x


def has_examples_first(x: Array) -> bool:
    """Whether it is a sequence for which `examples_first` costs nothing."""
    return x.ndim == 3 and _transpose_of(x) is not None


def _transpose_of(x: Array) -> Array | None:
    both = transposes().get((span(x), x.shape[-1])) if x.flags.c_contiguous else None
    return both[1] if both else None


def number_by_number(function: Kernel[...], y: Array, *inputs: Array) -> None:
    """Call a pointwise kernel on arrays of one size, in the layout in which they were made."""
    if any(x.shape == y.shape and has_examples_first(x) for x in inputs):
        rows = temporary(y.shape)
        function(range(y.size), rows, *(examples_first(x.reshape(y.shape)) for x in inputs))
        examples_last(y, rows)
    else:
        function(range(y.size), y, *inputs)


def row_major(view: Array, copy: bool = True) -> Array:
    """With contiguous rows: the matrix that it was turned from, itself, or else a `copy`."""
    if view.ndim == 2 and (rows := _transpose_of(view.T)) is not None:
        return rows.reshape(view.shape)
    return laid_out(view) if copy and not contiguous(view) else view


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


@kernel
def _copy(part: Part, target: Flat, source: Flat) -> None:
    for i in part:
        target[i] = source[i]


def transpose(target: Strided, source: Strided) -> None:
    """target[…, j, i] = source[…, i, j], where both are contiguous along their last axis."""
    *_, rows, columns = source.shape
    target = target.reshape(-1, columns, rows, copy=False)
    source = source.reshape(-1, rows, columns, copy=False)
    if len(target) != len(source) or not (contiguous(target) and contiguous(source)):
        raise ValueError(f"can't transpose {source.shape} with strides {source.strides}")
    if 1 in (rows, columns) and target.flags.c_contiguous and source.flags.c_contiguous:
        _copy(range(target.size), target, source)
        return
    tall, wide = (rows, LANES) if rows > columns > LANES else (LANES, columns)
    if rows * columns <= 2**14:  # too few to share among threads
        tall, wide = rows, columns
    _transpose(
        range(len(source) * -(-rows // tall) * -(-columns // wide)), target, source, tall, wide
    )


def contiguous(array: Strided, axis: int = -1) -> bool:
    return bool(array.strides[axis] == FLOAT_BYTES or array.shape[axis] == 1)
