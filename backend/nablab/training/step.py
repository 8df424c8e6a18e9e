"""A training step, and the loop that records it on a tape and replays it."""

import functools
import time

import numpy as np

from nablab.data import Split
from nablab.engine import measures, optimizers
from nablab.engine.graph import Pass, Shape
from nablab.engine.measures import ACCURACY, COST, RATE, SERIES
from nablab.engine.native import Array, Tape, replay, zeros
from nablab.engine.weights import Weights
from nablab.spec.optimizers import Descent, Optimizer
from nablab.spec.run import Regularization
from nablab.tasks.sampling import Sampler
from nablab.training.data_loader import DataLoader
from nablab.training.threads import ThreadChoice

MAX_STEPS_AT_ONCE = 2**14


class Update:
    """From the gradient to new weights. Each objective has its own group of parameters."""

    def __init__(self, optimizer: Optimizer, weights: Weights, since: int = 0) -> None:
        """`since` is how many steps another optimizer took before this one, as in a fork."""
        self._optimizer, self._weights, self._since = optimizer, weights, since
        self.gradient = zeros(weights.trained)
        self.rate, self.penalty, self._strengths = zeros(1), zeros(len(weights.groups)), zeros(2)
        self.memory: dict[str, Array] = {}  # V and S, as far as the optimizer has them

    def regularize(self, settings: Regularization, examples: int) -> None:
        with np.errstate(over="ignore"):
            self._strengths[:] = settings.l1 / examples, settings.l2 / examples

    def penalize(self, group: int = 0) -> None:
        """Work out the penalty, and add its gradient."""
        penalized = self._weights.groups[group].penalized
        g, w = self.gradient[penalized], self._weights.values[penalized]
        optimizers.penalize(self.penalty[group : group + 1], g, w, self._strengths)

    def descend(self, steps_done: Array, group: int = 0) -> None:
        penalized, trained = self._weights.groups[group]
        w, g = self._weights.values[trained], self.gradient[trained]
        self.penalize(group)
        if self._optimizer.clip_norm is not None:
            optimizers.clip(g, self._optimizer.clip_norm)
        memory, weights = functools.partial(self._kept, trained), penalized.stop - penalized.start
        places = functools.partial(self._places, trained)
        descent = Descent(w, g, memory, weights, self.rate, steps_done, self._since, places)
        self._optimizer.update(descent)

    def _places(self, part: slice) -> list[tuple[slice, Shape]]:
        indices = self._weights.split(np.arange(part.stop) - part.start).values()
        return [(slice(i.flat[0], i.flat[-1] + 1), i.shape) for i in indices if i.flat[0] >= 0]

    def _kept(self, part: slice, name: str) -> Array:
        return self.memory.setdefault(name, zeros(len(self.gradient)))[part]


class Step:
    """One batch's way through the net. Inside a tape its parts are recorded; outside, they run."""

    def __init__(
        self,
        loader: DataLoader,
        split: Split,
        sampler: Sampler,
        size: int,
        weights: Weights,
        update: Update | None,
        steps_done: Array,
    ) -> None:
        """It starts with the batch in place. Without an `update`, the net is only evaluated."""
        self.network, self._update = loader.network, update
        gradients = weights.split(update.gradient) if update else None
        self.run = Pass(
            size, weights.arrays, gradients, training=bool(update), noisy=True, step=steps_done
        )
        rows = np.zeros(size, np.int64)
        sampler.record(rows, steps_done)
        self.shares = loader.batch(self.run, split, rows)  # of each loss in the cost
        self.emphasis = loader.emphasized(self.shares, rows) if update else self.shares

    def backward(self, group: int = 0) -> None:
        """The gradient of one objective, for the parameters that it trains."""
        objective = self.network.objectives[group]
        self.run.forward(objective.loss)
        self.run.backward(objective.loss, self.emphasis, only=objective.trains)

    def descend(self, group: int = 0) -> None:
        """A later objective sees the net as this update leaves it."""
        assert self._update
        self._update.descend(self.run.step, group)
        if group + 1 < len(self.network.objectives):
            self.run.forget(self.network.objectives[group].trains or self.network.graph.parameters)


class Loop:
    """Over a split's batches. With an `update` it trains; without, it only measures."""

    def __init__(
        self,
        loader: DataLoader,
        split: Split,
        weights: Weights,
        batch: int,
        update: Update | None = None,
    ) -> None:
        self._loader, self._split, self._weights, self._update = loader, split, weights, update
        task, head = loader.network.task, loader.network.head
        self.names = (*SERIES, *head.series)  # of the log's rows
        self.sampler = task.sampler(split, batch, training=bool(update))
        sizes = self.sampler.sizes
        self._log = zeros((len(self.names), MAX_STEPS_AT_ONCE if update else len(sizes)))
        self._step, self._column = np.zeros(1, np.int64), np.zeros(1, np.int64)
        # A short last batch has a tape of its own, over the same weights.
        self._tapes = [self._record(size) for size in dict.fromkeys(sizes[[0, -1]].tolist())]
        self._tape_of_batch = (sizes != sizes[0]).astype(np.intp)
        self._threads = ThreadChoice()
        self._accuracy_from_cost = task.accuracy_from_cost(split)

    def _record(self, size: int) -> Tape:
        update, head = self._update, self._loader.network.head
        measured = [head.loss, head.hits or head.loss, *head.series.values()]
        with Tape(share_memory=True) as tape:
            step = Step(
                self._loader, self._split, self.sampler, size, self._weights, update, self._step
            )
            step.run.forward(*measured)
            losses, hits, *series = (step.run[node] for node in measured)
            for row, values in enumerate(series, len(SERIES)):
                measures.note_mean(self._log[row], self._column, values, step.shares)
            if update:
                measures.begin_step(update.rate, self._log, self._column)
                for group in range(len(step.network.objectives)):
                    step.backward(group)
                    step.descend(group)
            penalty = update.penalty if update else zeros(1)
            measures.end_step(
                self._log, self._column, self._step, losses, hits, step.shares, penalty
            )
        return tape

    def run(self, steps_done: int, rates: Array, threads: int = 1) -> Array:
        """Take a step for each rate. The log has a column for each, and a row for each name."""
        count = len(rates)
        self._step[0], self._column[0], self._log[RATE, :count] = steps_done, 0, rates
        places = np.arange(steps_done, steps_done + count) % len(self._tape_of_batch)
        self._replay(self._tape_of_batch[places], threads)
        log = self._log[:, :count].copy()
        if self._accuracy_from_cost:
            with np.errstate(over="ignore"):
                apart = self._loader.network.head.hits is not None
                log[ACCURACY] = self._accuracy_from_cost(-log[ACCURACY] if apart else log[COST])
        return log

    def _replay(self, order: Array, threads: int) -> None:
        if threads == 1 or not self._tapes[0].divisible:
            replay(self._tapes, order)
            return
        while len(order):
            (shared, steps), began = self._threads.choose(len(order)), time.perf_counter()
            replay(self._tapes, order[:steps], threads if shared else 1)
            self._threads.took(shared, steps, time.perf_counter() - began)
            order = order[steps:]
