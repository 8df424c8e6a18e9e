"""The frozen layers at a net's start give the same for an example every time, so that is kept."""

import math
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from nablab.engine.graph import Input, Operation, Pass
from nablab.engine.native import Array, Tape, python_call, transpose, zeros
from nablab.engine.ops.arithmetic import Arithmetic
from nablab.engine.ops.batch_norm import BatchNorm
from nablab.engine.ops.convolution import Convolution
from nablab.engine.ops.dense import Affine
from nablab.engine.ops.elementwise import Elementwise
from nablab.engine.ops.joins import Concatenate, Reshape
from nablab.engine.ops.pooling import Pool
from nablab.engine.ops.resize import Resize
from nablab.engine.weights import Weights

if TYPE_CHECKING:
    from nablab.training.data_loader import DataLoader

BATCH = 32  # always, since the order of a sum may depend on it, and with that the bits
_LEAST_WORK = 2**18  # multiplications for an example; fewer are quicker than looking it up
_MOST_NUMBERS = 2**26
# These draw nothing at random, and once frozen they treat each example by itself.
_REPEATABLE = (
    Affine, Arithmetic, BatchNorm, Concatenate, Convolution, Elementwise, Pool, Reshape, Resize
)  # fmt: skip


@dataclass(frozen=True)
class Front:
    """The operations that depend on nothing but the example and frozen parameters."""

    inner: frozenset[Operation] = frozenset()
    ends: tuple[Operation, ...] = ()  # those that the rest of the net reads

    @classmethod
    def of(cls, x: Input, examples: int) -> Self:
        """Empty unless keeping its ends for so many examples pays, and they fit in memory."""
        found: dict[Operation, None] = {}
        for node in x.graph.nodes:
            if isinstance(node, _REPEATABLE) and not node.needs_gradient:
                varying = [one for one in node.inputs if isinstance(one, Input | Operation)]
                if varying and all(one is x or one in found for one in varying):
                    found[node] = None
        ends = tuple(node for node in found if not found.keys() >= set(node.consumers))
        used = (p for p in x.graph.parameters if p.consumers and p.consumers[0] in found)
        work = sum(p.size * math.prod(p.consumers[0].shape[:-1]) for p in used)
        front = cls(frozenset(found.keys() - set(ends)), ends)
        return front if work >= _LEAST_WORK and examples * front.size <= _MOST_NUMBERS else cls()

    @property
    def size(self) -> int:
        return sum(end.size for end in self.ends)


class _Table:
    """The front's ends for each row of one array of inputs, as far as they are known."""

    def __init__(self, front: Front, rows: int) -> None:
        self.known = np.zeros(rows, bool)
        self.values = [zeros((rows, end.size)) for end in front.ends]


Tables = dict[int, _Table]  # by the id of an array that the data set keeps alive


class FrontCache:
    """Copies of a net share their `tables`, for as long as their frozen weights are the same."""

    def __init__(self, loader: "DataLoader", weights: Weights, tables: Tables | None) -> None:
        self.tables = {} if tables is None else tables
        self._loader, self._weights, self._front = loader, weights, loader.network.front
        self._rows, self._lock = np.zeros(BATCH, np.int64), threading.Lock()
        self._recorded: tuple[Array, Tape, list[Array]] | None = None

    def feed(self, run: Pass, inputs: Array, rows: Array) -> None:
        """Give the pass the front's ends, if the inputs are the data set's own."""
        data = self._loader.dataset
        if not any(split.holds(inputs) for split in (data.train, data.validation, data.test)):
            return
        batches = [zeros((run.batch, end.size)) for end in self._front.ends]

        def look_up() -> None:
            for batch, values in zip(batches, self._table(inputs, rows).values, strict=True):
                np.take(values, rows, axis=0, out=batch)

        python_call(look_up, uses_temporaries=False)
        for end, batch in zip(self._front.ends, batches, strict=True):
            run.feed(end, batch)

    def _table(self, inputs: Array, rows: Array) -> _Table:
        """With these rows known."""
        if (table := self.tables.get(id(inputs))) is None:
            table = self.tables.setdefault(id(inputs), _Table(self._front, len(inputs)))
        while not table.known[rows].all():
            # Room that is left in the batch goes to rows that may be wanted later.
            unknown = np.unique(rows[~table.known[rows]])
            later = np.setdiff1d(np.flatnonzero(~table.known), unknown, assume_unique=True)
            self._compute(table, inputs, np.concatenate([unknown, later])[:BATCH])
        return table

    def _compute(self, table: _Table, inputs: Array, rows: Array) -> None:
        with self._lock:
            if not self._recorded or self._recorded[0] is not inputs:
                self._recorded = inputs, *self._record(inputs)
            _, tape, results = self._recorded
            self._rows[:] = 0
            self._rows[: len(rows)] = rows
            tape.replay()
            for values, result in zip(table.values, results, strict=True):
                values[rows] = result[: len(rows)]
            table.known[rows] = True

    def _record(self, inputs: Array) -> tuple[Tape, list[Array]]:
        ends, run = self._front.ends, Pass(BATCH, self._weights.arrays)
        results = [zeros((BATCH, end.size)) for end in ends]
        with Tape(share_memory=True) as tape:
            self._loader.inputs(run, inputs, self._rows)
            run.forward(*ends)
            for end, result in zip(ends, results, strict=True):
                transpose(result, run[end].reshape(-1, BATCH))
        return tape, results
