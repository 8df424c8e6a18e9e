"""Transposing matrices."""

from numba import int64

from nablab.engine.native.arguments import Part, Strided
from nablab.engine.native.host import FLOAT_BYTES, LANES
from nablab.engine.native.kernel import kernel
from nablab.engine.native.shuffles import transpose_band


@kernel
def _transpose(part: Part, target: Strided, source: Strided) -> None:
    _, _, rows, columns = source.shape
    bands = (rows + LANES - 1) // LANES
    _, target_matrix, target_row, _ = target.strides
    _, source_matrix, source_row, _ = source.strides
    for index in part:
        matrix, top = index // bands, index % bands * LANES
        to = int64(target.ctypes.data) + matrix * target_matrix + top * FLOAT_BYTES
        of = int64(source.ctypes.data) + matrix * source_matrix + top * source_row
        transpose_band(to, target_row, of, source_row, rows - top, columns)


def transpose(target: Strided, source: Strided) -> None:
    """target[…, j, i] = source[…, i, j], where both are contiguous along their last axis."""
    *_, rows, columns = source.shape
    target = target.reshape(-1, columns, rows, copy=False)
    source = source.reshape(-1, rows, columns, copy=False)
    if len(target) != len(source) or not (contiguous(target) and contiguous(source)):
        raise ValueError(f"can't transpose {source.shape} with strides {source.strides}")
    _transpose(range(len(source) * -(-rows // LANES)), target, source)


def contiguous(array: Strided, axis: int = -1) -> bool:
    return bool(array.strides[axis] == FLOAT_BYTES or array.shape[axis] == 1)
