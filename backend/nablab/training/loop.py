"""The loop over a split's batches, recorded on tapes. Training and evaluation both use it."""

import numpy as np

from nablab.data import Dataset, Split
from nablab.engine import batches, measures
from nablab.engine.graph import Pass
from nablab.engine.measures import ACCURACY, COST, RATE
from nablab.engine.native import Array, Tape, replay, zeros
from nablab.engine.randomness import stream_key
from nablab.engine.weights import Weights
from nablab.spec import RunSpec
from nablab.training.events import Scores
from nablab.training.feed import feed_inputs, feed_targets
from nablab.training.network import Network
from nablab.training.update import Update

MAX_STEPS_AT_ONCE = 2**14


class Loop:
    """With an `update` it shuffles and trains; without, it only measures."""

    def __init__(
        self,
        spec: RunSpec,
        dataset: Dataset,
        split: Split,
        network: Network,
        weights: Weights,
        batch_size: int,
        update: Update | None = None,
    ) -> None:
        self._spec, self._dataset, self._split = spec, dataset, split
        self._network, self._weights, self._update = network, weights, update
        full, rest = divmod(len(split.rows), batch_size)
        self.sizes = np.array([batch_size] * full + [rest] * (rest > 0))
        self._log = zeros((4, MAX_STEPS_AT_ONCE if update else len(self.sizes)))
        self._step, self._column = np.zeros(1, np.int64), np.zeros(1, np.int64)
        self._order, self._shuffled_for = split.rows.copy(), np.array([-1])
        # A short last batch has a tape of its own, over the same weights.
        self._tapes = [self._record(int(size)) for size in dict.fromkeys(self.sizes[[0, -1]])]
        self._tape_of_batch = (self.sizes != self.sizes[0]).astype(np.intp)
        regression = network.head.hits is None
        self._variance = float(split.targets[split.rows].var(dtype=float)) if regression else None

    def _record(self, size: int) -> Tape:
        update, head, steps = self._update, self._network.head, len(self.sizes)
        gradients = self._weights.split(update.gradient) if update else None
        run = Pass(size, self._weights.arrays, gradients, training=bool(update), step=self._step)
        rows, shares = np.zeros(size, np.int64), np.full(size, 1 / size, np.float32)
        with Tape() as tape:
            if update:
                key, pool = stream_key(self._spec.seed, "batch order"), self._split.rows
                batches.shuffle(self._order, pool, self._shuffled_for, self._step, steps, key)
            batches.pick(rows, self._order, self._step, steps, self.sizes[0])
            feed_inputs(run, self._network, self._spec, self._dataset, self._split.inputs, rows)
            feed_targets(run, self._network, self._split, rows)
            hits = head.hits or head.loss
            run.forward(head.loss, hits)
            if update:
                run.backward(head.loss, shares)
                measures.begin_step(update.rate, self._log, self._column)
                update.record(self._step)
            penalty = update.penalty if update else zeros(1)
            measures.end_step(
                self._log, self._column, self._step, run[head.loss], run[hits], shares, penalty
            )
        return tape

    def run(self, steps_done: int, rates: Array, threads: int = 1) -> Array:
        """Take a step for each rate. The log has a column for each; `measures` names its rows."""
        count = len(rates)
        self._step[0], self._column[0], self._log[RATE, :count] = steps_done, 0, rates
        order = self._tape_of_batch[np.arange(steps_done, steps_done + count) % len(self.sizes)]
        replay(self._tapes, order, threads)
        log = self._log[:, :count].copy()
        if self._variance is not None:  # R², against the spread of the whole split
            with np.errstate(over="ignore"):
                log[ACCURACY] = 1 - log[COST] / self._variance if self._variance else np.nan
        return log

    def scores(self, threads: int = 1) -> Scores:
        """The means over one epoch, in which a short batch counts for less."""
        log = self.run(0, np.zeros(len(self.sizes)), threads)
        cost, accuracy = (log[[COST, ACCURACY]] * self.sizes).sum(1) / self.sizes.sum()
        return Scores(cost=_finite(cost), accuracy=_finite(accuracy))


def _finite(number: float) -> float | None:
    """With no more digits than float32 has, so that 97 right of 100 reads as 0.97."""
    return float(f"{number:.7g}") if np.isfinite(number) else None
