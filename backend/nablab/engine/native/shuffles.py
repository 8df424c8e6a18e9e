"""Transposing a matrix in registers, one square block of vectors at a time."""

from typing import Any

from numba import int64, void

from nablab.engine.native.arguments import WORD
from nablab.engine.native.compiler import inline
from nablab.engine.native.emit import instruction
from nablab.engine.native.host import FLOAT_BYTES, LANES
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


@inline
def transpose_band(
    target: int, target_row: int, source: int, source_row: int, rows: int, columns: int
) -> None:
    """A matrix's first rows, as many as a vector has lanes, by addresses and row strides."""
    for left in range(0, columns, LANES):
        to, of = target + left * target_row, source + left * FLOAT_BYTES
        _block(to, target_row, of, source_row, rows, columns - left)
