"""Which rows of a split make up each batch."""

import math
from abc import ABC, abstractmethod

import numpy as np

from nablab.data import Split
from nablab.engine import batches
from nablab.engine.native import Array
from nablab.engine.randomness import stream_key
from nablab.spec import RunSpec
from nablab.spec.losses import OneShot

_ONE_SHOT_EXAMPLES = 1024  # enough for a steady validation cost


class Sampler(ABC):
    sizes: Array  # of the batches of one epoch
    counts: Array  # how many losses each has: examples, or real steps

    @abstractmethod
    def record(self, rows: Array, step: Array) -> None:
        """Fill `rows` for the batch after so many steps."""


class EachOnce(Sampler):
    """Every example once an epoch, with a short last batch. Training shuffles them."""

    def __init__(self, split: Split, size: int, key: int | None) -> None:
        starts = np.arange(0, len(split.rows), size)
        self.sizes = self.counts = np.diff(starts, append=len(split.rows))
        if split.targets.ndim == 2 and key is None:
            self.counts = np.add.reduceat((split.targets[split.rows] >= 0).sum(1), starts)
        self._rows, self._key = split.rows, key
        self._order, self._shuffled_for = split.rows.copy(), np.array([-1])

    def record(self, rows: Array, step: Array) -> None:
        steps = len(self.sizes)
        if self._key is not None:
            batches.shuffle(self._order, self._rows, self._shuffled_for, step, steps, self._key)
        batches.pick(rows, self._order, step, steps, self.sizes[0])


class ByIdentity(Sampler):
    """Several examples each of several identities, drawn afresh at every step."""

    def __init__(self, split: Split, size: int, examples: int, per_identity: int, key: int) -> None:
        self.sizes = self.counts = np.full(math.ceil(examples / size), size)
        identities = split.targets[split.rows]
        self._rows, self._key = split.rows[np.argsort(identities, kind="stable")], key
        self._starts = np.cumsum([0, *np.unique(identities, return_counts=True)[1]])
        self._identities = min(max(size // per_identity, 2), len(self._starts) - 1)

    def record(self, rows: Array, step: Array) -> None:
        batches.pick_identities(rows, self._rows, self._starts, step, self._identities, self._key)


def sampler(spec: RunSpec, split: Split, size: int, training: bool) -> Sampler:
    key = stream_key(spec.seed, "batch order")
    if isinstance(spec.loss, OneShot):
        examples = len(split.rows) if training else _ONE_SHOT_EXAMPLES
        return ByIdentity(split, size, examples, spec.loss.per_identity, key)
    return EachOnce(split, size, key if training else None)
