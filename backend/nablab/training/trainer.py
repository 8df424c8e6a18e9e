"""The trainer: a plain object that advances a run some steps and says what happened."""

import time
import zlib
from collections.abc import Hashable
from dataclasses import asdict
from functools import cached_property
from typing import Any, Literal

import numpy as np

from nablab.data import Dataset, DataUnavailable
from nablab.engine.measures import COST, PENALTY
from nablab.engine.native import Array
from nablab.spec import RunSpec, SpecError
from nablab.training.early_stopping import EarlyStopping
from nablab.training.events import Ending, Histograms, Progress, Scores, Validation
from nablab.training.histograms import Histogrammer
from nablab.training.model import Evaluation, Model
from nablab.training.network import build_network
from nablab.training.schedule import StepSchedule, next_multiple
from nablab.training.start import StartingWeights
from nablab.training.step import MAX_STEPS_AT_ONCE, Loop, Update

Checkpoint = dict[str, Array]
_LEFT_OUT = "left_out"  # in a checkpoint: the digest of the initial frozen weights
_MANY_FROZEN = 2**20
_ANCHOR_SECONDS, _ANCHOR_SECONDS_PER_NUMBER = 0.5, 1e-6  # copying then takes under 1% of the time


class Trainer:
    """However its steps are sliced, and on however many threads, a spec gives the same bits."""

    def __init__(
        self,
        spec: RunSpec,
        dataset: Dataset,
        optimizer_since: int = 0,
        start: StartingWeights | None = None,
    ) -> None:
        """`start` holds the weights of the run that `spec.start` names."""
        if spec.start and not start:
            raise SpecError(("start",), "Only a server's run can start from another.")
        self.spec, self.dataset, self.step, self.start = spec, dataset, 0, start
        self._schedule = StepSchedule.of(spec, dataset.outline)
        self._network = network = build_network(spec, dataset.outline)
        self._weights = weights = network.weights()
        self._initialize()
        # Large frozen parameters stay out of checkpoints while they have their initial values.
        frozen = weights.values[weights.frozen]
        self._given = {p.name for p in weights.arrays if p.frozen and frozen.size > _MANY_FROZEN}
        self._unchanged, self._digest = set(self._given), zlib.crc32(frozen.data)
        self.optimizer_since = optimizer_since  # the step at which a fork changed the optimizer
        self._update = Update(spec.optimizer, weights, optimizer_since)
        live, held_out = Model(spec, dataset, network, weights, 0), dataset.validation
        self._loader, batch = live.loader, self._schedule.batch_size
        self._training = Loop(self._loader, dataset.train, weights, batch, self._update)
        self._validation = Evaluation(live, held_out) if len(held_out.rows) else None
        self._stopping = EarlyStopping()
        self._best = weights.values.copy() if spec.training.early_stopping else None
        self._diverged: Ending | None = None
        self._latest: tuple[int, Scores | None] = -1, None  # validation, with its step
        self._threads = 1  # that the latest steps were given, which their scores may use too
        self._recordings: dict[Hashable, Any] = {}
        self.change(spec)

    def _initialize(self) -> None:
        self._weights.initialize(self.spec.seed)
        if self.start:
            self.start.copy_into(self._weights, self._network, self.dataset)
        for parameter, fact in self._network.head.facts.items():
            self._weights.arrays[parameter][...] = fact(self.dataset)

    @property
    def steps_per_epoch(self) -> int:
        return self._schedule.steps_per_epoch

    @property
    def total_steps(self) -> int:
        return self._schedule.total_steps

    @property
    def ending(self) -> Ending | None:
        if self._diverged:
            return self._diverged
        stopped_early = self._stopping.exhausted(self.spec)
        if not stopped_early and self.step < self.total_steps:
            return None
        if self._best is None:
            return Ending("finished")
        metric = self._network.task.metric
        watched = metric.title.lower() if metric.replaces_cost else "validation cost"
        why = f"Stopped early, as the {watched} no longer fell. " if stopped_early else ""
        kept = self._stopping.best_step
        return Ending("finished", f"{why}Kept the best weights, of step {kept:,}.", kept)

    def advance(self, steps: int, threads: int = 1) -> Progress:
        first, names, self._threads = self.step + 1, self._training.names, threads
        logs = [np.empty((len(names), 0), np.float32)]
        validations, histograms = [], []
        until, every = self.step + steps, self.spec.training.histogram_every
        while self.step < until and not self.ending:
            validation_due = self._schedule.next_validation(self.step)
            histograms_due = (
                min(next_multiple(self.step, every), self.total_steps) if every else until + 1
            )
            stop = min(until, validation_due, histograms_due, self.step + MAX_STEPS_AT_ONCE)
            logs.append(self._train_safely(stop - self.step, threads))
            if self.step == validation_due and self._validation:
                validations.append(self._validate(self._validation, threads))
            if self.step == histograms_due:
                histograms.append(self.histograms())
        series = dict(zip(names, np.concatenate(logs, axis=1), strict=True))
        return Progress(first, series, validations, histograms)

    def change(self, spec: RunSpec) -> None:
        """Take up the live settings, from the next step on."""
        schedule = StepSchedule.of(spec, self.dataset.outline)
        if schedule.total_steps > self.total_steps:
            self._stopping.since_best = 0  # asking for more overrules early stopping
        self.spec, self._schedule = spec, schedule
        self._update.regularize(spec.regularization, self.dataset.outline.train_examples)
        self._anchor: tuple[float, Checkpoint] | None = None

    def histograms(self) -> Histograms:
        """They depend on the step's state alone, so a replay gives the same ones."""
        rate = self._rates(np.array([min(self.step, self.total_steps - 1)]))[0]
        return self._histogrammer.take(
            self.step, self._weights, self._update.memory, rate, self.spec.regularization
        )

    @cached_property
    def _histogrammer(self) -> Histogrammer:
        return Histogrammer(self._loader, optimizer_since=self.optimizer_since)

    def model(self) -> Model:
        """A copy of the weights. With early stopping, a finished run gives its best."""
        finished = self.ending is not None and self.ending.status == "finished"
        values = self._best if finished and self._best is not None else self._weights.values
        weights, cache = self._network.weights(values), self._loader.cache
        tables = cache.tables if cache else None
        model = Model(self.spec, self.dataset, self._network, weights, self.step, tables)
        model.start, model.recordings = self.start, self._recordings
        return model

    def scores(self, split: Literal["validation", "test"]) -> Scores | None:
        if split == "validation" and self._best is None and self._latest[0] == self.step:
            return self._latest[1]
        return self.model().scores(getattr(self.dataset, split), self._threads)

    def checkpoint(self, whole: bool = False) -> Checkpoint:
        """Unless it is `whole`, it leaves out what any trainer of this spec has from the start."""
        counters = {"step": self.step} | asdict(self._stopping)
        if left_out := set() if whole else self._unchanged:
            counters[_LEFT_OUT] = self._digest
        arrays = {name: array.copy() for name, array in self._state(left_out).items()}
        return arrays | {name: np.array([number]) for name, number in counters.items()}

    def restore(self, checkpoint: Checkpoint) -> None:
        left_out = {name for name in self._given if f"weights/{name}" not in checkpoint}
        if left_out and checkpoint[_LEFT_OUT].item() != self._digest:
            raise DataUnavailable(
                "The frozen weights are no longer those that this run was trained with. Put back"
                " the file that it used, or start a new run."
            )
        self._restore_frozen(checkpoint, left_out)
        for name, array in self._state(left_out).items():
            array[...] = checkpoint[name]
        self.step, self._diverged, self._anchor = checkpoint["step"].item(), None, None
        self._latest = -1, None
        self._stopping = EarlyStopping(
            **{name: checkpoint[name].item() for name in asdict(EarlyStopping())}
        )

    def _restore_frozen(self, checkpoint: Checkpoint, left_out: set[str]) -> None:
        """They can differ only where a fork has frozen a layer that had trained."""
        if stale := left_out - self._unchanged:
            self._initialize()
            self._unchanged = set(self._given)
            if self._best is not None:
                self._best[:] = self._weights.values
        differing = {
            p.name
            for p, array in self._weights.arrays.items()
            if p.frozen and p.name not in left_out
            if not np.array_equal(array, checkpoint[f"weights/{p.name}"])
        }
        self._unchanged -= differing
        if (stale or differing) and self._loader.cache:
            self._loader.cache.tables = {}

    def _state(self, left_out: set[str]) -> dict[str, Array]:
        """Named by parameter, so that a checkpoint doesn't depend on how memory is laid out."""
        groups = {"weights": self._weights.values, "best": self._best, **self._update.memory}
        return {
            f"{group}/{parameter.name}": array
            for group, flat in groups.items()
            if flat is not None
            for parameter, array in self._weights.split(flat).items()
            if parameter.name not in left_out
        }

    def _rates(self, steps_done: Array) -> Array:
        return self._schedule.learning_rates(self.spec.optimizer, steps_done, self._stopping.drops)

    def _train(self, steps: int, threads: int) -> Array:
        rates = self._rates(np.arange(self.step, self.step + steps))
        log = self._training.run(self.step, rates, threads)
        self.step += steps
        return log

    def _train_safely(self, steps: int, threads: int) -> Array:
        """Train, but stop short of a step that overflows.

        Looking after every step would be slow. So on finding trouble it goes back to an anchor, a
        recent checkpoint, and takes the same steps again one at a time.
        """
        if self._anchor is None or time.perf_counter() > self._anchor[0]:
            lifetime = max(_ANCHOR_SECONDS, self._weights.values.size * _ANCHOR_SECONDS_PER_NUMBER)
            self._anchor = time.perf_counter() + lifetime, self.checkpoint()
        start, anchor, log = self.step, self._anchor[1], self._train(steps, threads)
        if self._is_finite(log):
            return log
        self._rewind(anchor, start, threads)
        while self._is_finite(self._train(1, threads)):
            if self.step == start + steps:
                raise RuntimeError(f"an overflow before step {self.step} didn't recur on replay")
        fatal = self.step
        self._rewind(anchor, fatal - 1, threads)
        what = "weights" if np.isfinite(log[COST, fatal - start - 1]) else "cost"
        message = f"At step {fatal:,} the {what} overflowed. The last finite weights are kept."
        self._diverged = Ending("diverged", message)
        return log[:, : self.step - start]

    def _is_finite(self, log: Array) -> bool:
        moving = self._weights.values[: self._weights.frozen.start]
        return all(np.isfinite(x).all() for x in (log[COST], log[PENALTY], moving))

    def _rewind(self, anchor: Checkpoint, step: int, threads: int) -> None:
        self.restore(anchor)
        self.advance(step - self.step, threads)

    def _validate(self, evaluation: Evaluation, threads: int) -> Validation:
        scores = evaluation.scores(threads)
        self._latest = self.step, scores
        metric = self._network.task.metric
        watched = -metric.merit(scores.accuracy) if metric.replaces_cost else scores.cost
        if self._stopping.note(self.spec, self.step, watched) and self._best is not None:
            self._best[:] = self._weights.values
        return Validation(step=self.step, **dict(scores))
