"""NumPy's broadcasting, sums and indexing, as kernels. Every array here is contiguous."""

import math
from collections.abc import Callable
from itertools import groupby

import numpy as np

from nablab.engine.native.arguments import Array, Cube, Flat, Images, Indices, Matrix, Part
from nablab.engine.native.compiler import inline
from nablab.engine.native.kernel import kernel, pointwise
from nablab.engine.native.layouts import examples_first, has_examples_first, number_by_number
from nablab.engine.native.matmul import matmul
from nablab.engine.native.tape import temporary

_AXES = 4  # that a kernel loops over


class Broadcast:
    """`Broadcast(f)(y, a, b)` is y[...] = f(a, b), where a and b are stretched to y's shape."""

    def __init__(self, function: Callable[[float, float], float]) -> None:
        f = inline(function)

        def alike(part: Part, y: Flat, a: Flat, b: Flat) -> None:
            for i in part:
                y[i] = f(a[i], b[i])

        def stretched(part: Part, y: Images, a: Images, b: Images) -> None:
            _, middle, rows, width = y.shape
            for index in part:
                i, j = index // middle, index % middle
                these = a[min(i, a.shape[0] - 1), min(j, a.shape[1] - 1)]
                those = b[min(i, b.shape[0] - 1), min(j, b.shape[1] - 1)]
                for k in range(rows):
                    out = y[i, j, k]
                    left, right = these[min(k, len(these) - 1)], those[min(k, len(those) - 1)]
                    first, second = left[0], right[0]
                    if left.size == width and right.size == width:
                        for n in range(width):
                            out[n] = f(left[n], right[n])
                    elif left.size == width:
                        for n in range(width):
                            out[n] = f(left[n], second)
                    elif right.size == width:
                        for n in range(width):
                            out[n] = f(first, right[n])
                    else:
                        out[:] = f(first, second)

        self._alike, self._stretched = pointwise(alike), pointwise(stretched)

    def __call__(self, y: Array, a: Array, b: Array) -> None:
        if a.size == b.size == y.size:
            number_by_number(self._alike, y, a, b)
            return
        y, a, b = _merged(y, a, b)
        for index in np.ndindex(y.shape[:-_AXES]):
            blocks = (
                x[tuple(np.minimum(index, np.array(x.shape[: len(index)]) - 1))] for x in (a, b)
            )
            self._stretched(range(math.prod(y.shape[-_AXES:-2])), y[index], *blocks)


def _merged(whole: Array, *others: Array) -> list[Array]:
    """The same arrays, with neighbouring axes made one wherever they are stretched alike."""
    arrays = whole, *others
    shapes = [(1,) * (whole.ndim - x.ndim) + x.shape for x in arrays]
    axes = [lengths for lengths in zip(*shapes, strict=True) if lengths[0] > 1]
    groups = [np.prod(list(same), 0) for _, same in groupby(axes, lambda ns: [n > 1 for n in ns])]
    return [x.reshape([group[i] for group in groups], copy=False) for i, x in enumerate(arrays)]


add = Broadcast(lambda a, b: a + b)
subtract = Broadcast(lambda a, b: a - b)
multiply = Broadcast(lambda a, b: a * b)
divide = Broadcast(lambda a, b: a / b)


def stretch(y: Array, x: Array | float, factor: float = 1) -> Array:
    """y[...] = factor · x."""
    multiply(y, np.asarray(x, np.float32), np.array(factor, np.float32))
    return y


def sum_into(y: Array, x: Array, factor: float = 1) -> Array:
    """y[...] = factor · Σ x, over the axes along which y would be stretched to x's shape."""
    x, kept = _merged(x, y)
    summed = [axis for axis in range(x.ndim) if kept.shape[axis] == 1]
    if not summed:
        stretch(kept, x, factor)
    for axis in summed:
        last, before = axis == summed[-1], math.prod(x.shape[:axis])
        sums = kept if last else temporary((*x.shape[:axis], 1, *x.shape[axis + 1 :]))
        terms = x.reshape(before, x.shape[axis], -1)
        _sum(range(before), sums.reshape(before, -1), terms, factor if last else 1)
        x = sums
    return y


@kernel
def _sum(part: Part, sums: Matrix, x: Cube, factor: float) -> None:
    _, terms, width = x.shape
    for i in part:
        if width == 1:
            total = 0.0
            for k in range(terms):
                total += x[i, k, 0]
            sums[i, 0] = factor * total
            continue
        sums[i] = 0.0
        for k in range(terms):
            for n in range(width):
                sums[i, n] += x[i, k, n]
        for n in range(width):
            sums[i, n] *= factor


def feature_sums(sums: Array, x: Array) -> None:
    """sums[f] = Σ x[…, f, n], over the examples and over any pixels or steps."""
    if x.shape[-1] == 1 or has_examples_first(x):
        rows = examples_first(x).reshape(-1, sums.size)
        matmul(sums[None], np.ones((1, len(rows)), np.float32), rows)
        return
    while x.ndim > 2:
        x = column_sums(temporary(x.shape[1:]), x)
    _sum_rows(range(sums.size), sums, x)


def column_sums(sums: Array, rows: Array) -> Array:
    """Add up all the arrays like `sums` that lie end to end in `rows`."""
    _sum_columns(range(sums.size), sums, rows.reshape(-1, sums.size))
    return sums


@kernel
def _sum_rows(part: Part, sums: Flat, x: Matrix) -> None:
    for i in part:
        total = 0.0
        for n in range(x.shape[1]):
            total += x[i, n]
        sums[i] = total


@kernel
def _sum_columns(part: Part, sums: Flat, x: Matrix) -> None:
    for f in part:
        sums[f] = 0.0
    for i in range(len(x)):
        for f in part:
            sums[f] += x[i, f]


def take(y: Array, x: Array, places: Array) -> None:
    """y.flat[i] = x.flat[places[i]] for each example, or zero where the place is −1."""
    _take(range(places.size), y, x, places)


@kernel
def _take(part: Part, y: Matrix, x: Matrix, places: Indices) -> None:
    for i in part:
        if places[i] < 0:
            y[i] = 0.0
        else:
            into, taken = y[i], x[places[i]]
            for n in range(into.size):
                into[n] = taken[n]
