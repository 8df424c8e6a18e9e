"""Running a net over some inputs, batch by batch, to read off values."""

from collections.abc import Callable, Sequence

import numpy as np

from nablab.engine.graph import Node, Pass
from nablab.engine.native import Array, Tape
from nablab.engine.weights import Weights
from nablab.training.feed import Feed

Reader = Callable[[Pass], list[Array]]
_MAX_NUMBERS = 2**27


def values_of(nodes: Sequence[Node]) -> Reader:
    def read(run: Pass) -> list[Array]:
        run.forward(*nodes)
        return [run[node] for node in nodes]

    return read


class Probe:
    """It keeps reading the same `inputs`, which may be changed in place between calls."""

    def __init__(self, feed: Feed, weights: Weights, read: Reader, inputs: Array, count: int):
        fitting = _MAX_NUMBERS // feed.network.numbers_per_example
        run = Pass(max(min(count, feed.network.evaluation_batch, fitting), 1), weights.arrays)
        self._batch, self._available = np.zeros(run.batch, np.int64), np.arange(len(inputs))
        with Tape() as self._tape:
            feed.inputs(run, inputs, self._batch)
            self._views = [np.moveaxis(array, -1, 0) for array in read(run)]

    def __call__(self, rows: Array | None = None) -> list[Array]:
        """What the reader names, for `inputs[rows]`, with the examples first."""
        # Indexing first raises on a bad row, which kernels wouldn't.
        rows, size = self._available if rows is None else self._available[rows], len(self._batch)
        results = [np.empty((len(rows), *view.shape[1:]), view.dtype) for view in self._views]
        for start in range(0, len(rows), size):
            some = rows[start : start + size]
            self._batch[: len(some)] = some  # a short last batch is filled up with earlier rows
            self._tape.replay()
            for result, view in zip(results, self._views, strict=True):
                result[start : start + len(some)] = view[: len(some)]
        return results
