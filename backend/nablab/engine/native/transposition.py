"""Transposing a matrix in square blocks of vectors."""

from typing import Any

from numba import int64, void

from nablab.engine.native.arguments import WORD, Part, Strided
from nablab.engine.native.emit import instruction
from nablab.engine.native.host import FLOAT_BYTES, LANES
from nablab.engine.native.kernel import kernel
from nablab.engine.native.vectors import Vectors

_HALF = LANES // 2
_WEAVES = [[half + i + side for i in range(_HALF) for side in (0, LANES)] for half in (0, _HALF)]


def _transposed(vectors: Vectors, rows: list[Any]) -> list[Any]:
    """Weaving the top half of the rows with the bottom half, log₂(lanes) times, transposes."""
    for _ in range(LANES.bit_length() - 1):
        rows = [vectors.shuffle(rows[i], rows[i + _HALF], w) for i in range(_HALF) for w in _WEAVES]
    return rows


@instruction(void(*[int64] * 6))
def _block(
    builder: Any,
    target: Any,
    target_row: Any,
    source: Any,
    source_row: Any,
    rows: Any,
    columns: Any,
) -> None:
    vectors = Vectors(builder)
    whole = builder.and_(*(builder.icmp_signed(">=", n, WORD(LANES)) for n in (rows, columns)))
    with builder.if_else(whole) as (square, edge):
        with square:
            loaded = [vectors.load(vectors.at(source, (i, source_row))) for i in range(LANES)]
            for i, row in enumerate(_transposed(vectors, loaded)):
                vectors.store(row, vectors.at(target, (i, target_row)))
        with edge:
            across, down = vectors.first_lanes(columns), vectors.first_lanes(rows)
            slots = [vectors.variable() for _ in range(LANES)]
            for i, slot in enumerate(slots):
                with builder.if_then(builder.icmp_signed(">", rows, WORD(i))):
                    builder.store(vectors.load(vectors.at(source, (i, source_row)), across), slot)
            for i, row in enumerate(_transposed(vectors, [builder.load(slot) for slot in slots])):
                with builder.if_then(builder.icmp_signed(">", columns, WORD(i))):
                    vectors.store(row, vectors.at(target, (i, target_row)), down)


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
        for left in range(0, columns, LANES):
            to_block, of_block = to + left * target_row, of + left * FLOAT_BYTES
            _block(to_block, target_row, of_block, source_row, rows - top, columns - left)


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
