"""Which rows of a split make up each batch."""

from abc import ABC, abstractmethod

import numpy as np

from nablab.data import Split
from nablab.engine import batches
from nablab.engine.native import Array


class Sampler(ABC):
    sizes: Array  # of the batches of one epoch
    counts: Array  # how many losses each has: examples, or real steps

    @abstractmethod
    def record(self, rows: Array, step: Array) -> None:
        """Fill `rows` for the batch after so many steps."""


class EachOnce(Sampler):
    """Every example once an epoch, with a short last batch. Training shuffles them."""

    def __init__(self, split: Split, size: int, key: int | None, per_step: bool) -> None:
        starts = np.arange(0, len(split.rows), size)
        self.sizes = self.counts = np.diff(starts, append=len(split.rows))
        if per_step and key is None:
            self.counts = np.add.reduceat((split.targets[split.rows] >= 0).sum(1), starts)
        self._rows, self._key = split.rows, key
        self._order, self._shuffled_for = split.rows.copy(), np.array([-1])

    def record(self, rows: Array, step: Array) -> None:
        steps = len(self.sizes)
        if self._key is not None:
            batches.shuffle(self._order, self._rows, self._shuffled_for, step, steps, self._key)
        batches.pick(rows, self._order, step, steps, self.sizes[0])
