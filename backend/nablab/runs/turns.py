"""What a run does in a turn: steps, and now and then histograms or a checkpoint."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nablab.runs.drivers import Driver
from nablab.runs.pacing import Allowance, Pacer
from nablab.runs.records import Run
from nablab.runs.saved import SERIES
from nablab.training.events import Histograms, Progress

# Storing and streaming cost least in large pieces. Charts are redrawn ten times a second.
_LONGEST_TURN = 0.1
_ENOUGH_STEPS = 10_000  # past this, a larger piece is no cheaper for each step

# Shares of a run's time that automatic histograms and checkpoints may take.
_HISTOGRAM_SHARE = 0.04
_CHECKPOINT_SHARE = 0.01
_CHECKPOINT_INTERVAL = 0.03  # seconds of training
_PACED_FREEDOM = 4  # paced runs mostly sleep, so together they get so many times the share


class Terms(NamedTuple):
    """What the scheduler grants for one turn."""

    threads: int
    crowd: int  # how many paced runs share the server
    must_yield: Callable[[], bool]  # whether someone is waiting for the run, or for its core


class Turns:
    """Of one run."""

    def __init__(self) -> None:
        self.pacer = Pacer()
        self._histogram_time = Allowance(_HISTOGRAM_SHARE, interval=0.1)
        self._checkpoint_time = Allowance(_CHECKPOINT_SHARE, _CHECKPOINT_INTERVAL)

    def train(
        self, run: Run, trainer: Driver, until: int, pace: float | None, terms: Terms
    ) -> tuple[Progress, float]:
        """Take steps, a slice at a time. Also returns the seconds that they add to the run's."""
        pacer = self.pacer
        pacer.delay, pacer.crowd = trainer.delay, terms.crowd
        one_slice = pace is not None or not pacer.due  # after a click, show a point at once
        slices, seconds, deadline = [], 0.0, time.monotonic() + _LONGEST_TURN
        while True:
            steps = min(pacer.steps(pace), until - trainer.step)
            began, before = time.monotonic(), trainer.worked()
            slices.append(trainer.advance(steps, terms.threads))
            busy, worked = time.monotonic() - began, trainer.worked() - before
            elapsed = pacer.took(steps, busy, worked, pace)
            # A sweep's arms are compared by time, so waiting for a core mustn't count.
            seconds += worked if run.sweep else elapsed
            self._checkpoint_time.earn(worked)
            self._histogram_time.earn(max(worked, _PACED_FREEDOM * steps / pace if pace else 0))
            done = trainer.ending is not None or trainer.step == until
            full = began + 1.5 * busy > deadline or trainer.step - run.step >= _ENOUGH_STEPS
            if one_slice or done or full or terms.must_yield():
                return _joined(slices), seconds

    def histograms_if_due(self, run: Run, trainer: Driver) -> list[Histograms]:
        if not self._histogram_time.is_due():
            return []
        among = max(1, self.pacer.crowd) if run.spec.training.steps_per_second else 1
        with self._histogram_time.spent(trainer.occupied, among):
            return automatic_histograms(run, trainer)

    def checkpoint_if_due(self, trainer: Driver, save: Callable[[], None]) -> None:
        if self._checkpoint_time.is_due():
            with self._checkpoint_time.spent(trainer.occupied):
                save()


def automatic_histograms(run: Run, trainer: Driver) -> list[Histograms]:
    return [trainer.histograms()] if run.spec.training.histogram_every is None else []


def _joined(slices: list[Progress]) -> Progress:
    if len(slices) == 1:
        return slices[0]
    return Progress(
        slices[0].first_step,
        **{name: np.concatenate([getattr(one, name) for one in slices]) for name in SERIES},
        validations=[validation for one in slices for validation in one.validations],
        histograms=[histograms for one in slices for histograms in one.histograms],
    )
