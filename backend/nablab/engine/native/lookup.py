"""Rows of a table, as the columns of a batch. A token of −1 stands for a row of zeros.

A few features of each example's row are gathered, and then turned over together.
"""

from numba import int64

from nablab.engine.native.arguments import Array, Cube, Labels, Matrix, Part
from nablab.engine.native.compiler import inline
from nablab.engine.native.contraction import transpose_matrix
from nablab.engine.native.instructions import LANES
from nablab.engine.native.kernel import kernel
from nablab.engine.native.lanes import load, splat, store
from nablab.engine.native.tape import temporary

_FEATURES = 64


def look_up(x: Array, table: Array, tokens: Array) -> None:
    """x[t, :, n] = table[tokens[t, n]]."""
    rows = _scratch(x)
    _look_up(range(len(rows)), x, rows, table, tokens)


def add_to_rows(table: Array, x: Array, tokens: Array) -> None:
    """table[k] = Σ x[t, :, n], over the places where tokens[t, n] is k."""
    rows = _scratch(x)
    _add_to_rows(range(len(rows)), table, rows, x, tokens)


def _scratch(x: Array) -> Array:
    return temporary((-(-x.shape[-2] // _FEATURES), x.shape[-1], _FEATURES))


@kernel
def _look_up(part: Part, x: Cube, scratch: Cube, table: Matrix, tokens: Labels) -> None:
    for block in part:
        rows, first = scratch[block], block * _FEATURES
        count = min(_FEATURES, x.shape[1] - first)
        for t in range(len(x)):
            for n in range(len(rows)):
                token = tokens[t, n]
                for f in range(0, count, LANES):
                    store(rows[n], f, load(table[token], first + f) if token >= 0 else splat(0.0))
            _turn(x[t, first:], rows, len(rows), count)


@kernel
def _add_to_rows(part: Part, table: Matrix, scratch: Cube, x: Cube, tokens: Labels) -> None:
    for block in part:
        rows, first = scratch[block], block * _FEATURES
        count = min(_FEATURES, x.shape[1] - first)
        for k in range(len(table)):
            for f in range(0, count, LANES):
                store(table[k], first + f, splat(0.0))
        for t in range(len(x)):
            _turn(rows, x[t, first:], count, len(rows))
            for n in range(len(rows)):
                row = table[max(tokens[t, n], 0)]
                for f in range(0, count if tokens[t, n] >= 0 else 0, LANES):
                    store(row, first + f, load(row, first + f) + load(rows[n], f))


@inline
def _turn(target: Matrix, source: Matrix, rows: int, columns: int) -> None:
    to, of = int64(target.ctypes.data), int64(source.ctypes.data)
    transpose_matrix(to, target.strides[0], of, source.strides[0], rows, columns)
