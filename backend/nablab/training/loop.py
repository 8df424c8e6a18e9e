"""The loop over a split's batches, recorded on tapes. Training and evaluation both use it."""

import numpy as np

from nablab.data import Split
from nablab.engine import measures
from nablab.engine.graph import Pass
from nablab.engine.measures import ACCURACY, COST, RATE
from nablab.engine.native import Array, Tape, replay, zeros
from nablab.engine.weights import Weights
from nablab.training.feed import Feed
from nablab.training.samplers import sampler
from nablab.training.update import Update

MAX_STEPS_AT_ONCE = 2**14


class Loop:
    """With an `update` it trains; without, it only measures."""

    def __init__(
        self, feed: Feed, split: Split, weights: Weights, batch: int, update: Update | None = None
    ) -> None:
        self._feed, self._split, self._weights, self._update = feed, split, weights, update
        self.sampler = sampler(feed.spec, split, batch, training=bool(update))
        sizes = self.sampler.sizes
        self._log = zeros((4, MAX_STEPS_AT_ONCE if update else len(sizes)))
        self._step, self._column = np.zeros(1, np.int64), np.zeros(1, np.int64)
        # A short last batch has a tape of its own, over the same weights.
        self._tapes = [self._record(size) for size in dict.fromkeys(sizes[[0, -1]].tolist())]
        self._tape_of_batch = (sizes != sizes[0]).astype(np.intp)
        regression = feed.network.head.hits is None
        self._variance = float(split.targets[split.rows].var(dtype=float)) if regression else None

    def _record(self, size: int) -> Tape:
        update, head, rows = self._update, self._feed.network.head, np.zeros(size, np.int64)
        gradients = self._weights.split(update.gradient) if update else None
        run = Pass(size, self._weights.arrays, gradients, training=bool(update), step=self._step)
        hits = head.hits or head.loss
        with Tape(recycling=True) as tape:
            self.sampler.record(rows, self._step)
            shares = self._feed.batch(run, self._split, rows)
            run.forward(head.loss, hits)
            if update:
                run.backward(head.loss, self._feed.emphasized(shares, rows))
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
        places = np.arange(steps_done, steps_done + count) % len(self._tape_of_batch)
        replay(self._tapes, self._tape_of_batch[places], threads)
        log = self._log[:, :count].copy()
        if self._variance is not None:  # R², against the spread of the whole split
            with np.errstate(over="ignore"):
                log[ACCURACY] = 1 - log[COST] / self._variance if self._variance else np.nan
        return log
