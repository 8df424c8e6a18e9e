"""What a run does in a turn: how many steps, and now and then histograms or a checkpoint."""

import itertools
import math
import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from nablab.runs.drivers import Driver
from nablab.runs.state import Run
from nablab.training.events import Histograms, Progress

_SLICE = 0.02  # seconds of steps taken at once: too short for anyone who waits to notice
_PROCESSOR_TICK = 1 / 64 if sys.platform == "win32" else 0.0  # of the clock of processor time
_SLICE_PER_DELAY = 20  # on a worker, it also has to hide a round trip
_PACED_TURN_PER_DELAY = 3
_MOST_STEPS = 50_000
_GROWTH = 16
_PACED_TURN = 1 / 30  # seconds from one to the next
# Turns a second, of all paced runs. Each is stored and streamed, which one core has to do.
_PACED_TURNS_IN_ALL, _MOST_PACED_TURNS = 200, 600
_SMOOTH_TURN = 1 / 6  # seconds: with more between turns, a curve is seen to jump
_LIGHT_TURN = 0.001  # seconds of steps, which are then the lesser part of a turn
_USUAL_DELAY = 0.015  # seconds that a crowd's turn may wait for those before it, on average
_WORST_DELAYS = 4  # a longer one counts as so many: it may be a hiccup
_STRAIN_SECONDS, _MOST_STRAIN = 4.0, 3.0
_CATCH_UP = 0.25  # seconds of delay that a paced run makes up for
_CATCH_UP_IN_A_CROWD = 2.0


# Storing and streaming cost least in large pieces. Charts are redrawn ten times a second.
_LONGEST_TURN = 0.1
_ENOUGH_STEPS = 10_000  # past this, a larger piece is no cheaper for each step

# Share of a run's time that automatic histograms and checkpoints may take.
_HISTOGRAM_SHARE = 0.04
_CHECKPOINT_SHARE = 0.01
_CHECKPOINT_INTERVAL = 0.03  # seconds of training
_PACED_FREEDOM = 4  # paced runs mostly sleep, so together they get so many times the share
_pacers = itertools.count()


def is_crowd(paced_runs: int) -> bool:
    """Whether they are so many that each must take fewer turns."""
    return paced_runs / _PACED_TURNS_IN_ALL > _PACED_TURN


def _between_turns(paced_runs: int) -> float:
    """Seconds, in a crowd."""
    return min(paced_runs / _PACED_TURNS_IN_ALL, max(_SMOOTH_TURN, paced_runs / _MOST_PACED_TURNS))


class Strain:
    """How many times less often than it would like a crowd gets its curves and pictures.

    It grows while their turns begin late, which says that Python's one core is full.
    """

    def __init__(self) -> None:
        self._factor, self._noted = 1.0, -math.inf

    def note(self, late: float, now: float) -> None:
        """A turn has begun, so many seconds after it was due."""
        excess = min(late / _USUAL_DELAY, _WORST_DELAYS) - 1
        change = math.exp(excess * min(now - self._noted, _SMOOTH_TURN) / _STRAIN_SECONDS)
        self._factor, self._noted = min(max(self.at(now) * change, 1), _MOST_STRAIN), now

    def at(self, now: float) -> float:
        return self._factor if now < self._noted + _STRAIN_SECONDS else 1.0


class Pacer:
    def __init__(self) -> None:
        self.due = 0.0
        self.delay = 0.0  # seconds that a call spends on the network
        self.crowd = 0  # paced runs on the server
        self.strain = 1.0
        self.brief = False  # whether it sleeps between turns, and those take little time
        self.light = False  # whether it is one of a crowd, and its turns are mostly Python
        self._fitting = 1  # steps in a slice; one at first, as nothing says how long it takes
        self._clock = 0.0
        self._jitter = random.Random(next(_pacers))

    def start(self) -> None:
        self._clock = time.perf_counter()
        self.hurry()

    def hurry(self) -> None:
        """Go to the front of the queue: someone has just asked, and is waiting to see."""
        self.due, self.brief, self.light = 0.0, False, False

    @property
    def next_turn(self) -> float:
        """Light turns wait for a common tick: in a row, each takes a third of the time."""
        if not self.light:
            return self.due
        tick = math.exp2(math.floor(math.log2(_between_turns(self.crowd) / 5)))
        return math.ceil(self.due / tick) * tick

    def steps(self, pace: float | None) -> int:
        if pace is None:
            return self._fitting
        seconds = max(_PACED_TURN, _PACED_TURN_PER_DELAY * self.delay)
        if is_crowd(self.crowd):
            # Making up for a delay with more turns would only add to it.
            now = time.perf_counter()
            late = now - self._counted_from(now, now)
            # Runs that one hiccup has held up would otherwise come all at once ever after.
            between = _between_turns(self.crowd) * self._jitter.uniform(0.7, 1.3)
            seconds = max(seconds, between * self.strain) + late
        return max(1, math.ceil(min(pace * seconds, self._fitting)))

    def took(self, steps: int, busy: float, worked: float, pace: float | None) -> float:
        """Note a slice, with its time on the clock and on the processor.

        Returns the seconds since the one before, or since the start.
        """
        now = time.perf_counter()
        worked = min(worked + _PROCESSOR_TICK, busy)  # a coarse clock may have missed all of it
        # Most of a paced run's short slice may be spent waiting, which fewer steps wouldn't cure.
        seconds = max(worked + self.delay if pace else busy, 1e-9)
        fitting = int(steps * (_SLICE + _SLICE_PER_DELAY * self.delay) / seconds)
        self._fitting = max(1, min(fitting, self._fitting * _GROWTH, _MOST_STEPS))
        if pace is None or seconds > steps / pace:
            self.due, self.brief = now, False  # if it can't keep its pace, it is flat out
        else:
            self.due = self._counted_from(now - busy, now) + steps / pace
            self.brief = worked < min(_SLICE, steps / pace) / 2
        self.light = self.brief and is_crowd(self.crowd) and seconds < _LIGHT_TURN
        elapsed, self._clock = now - self._clock, now
        return elapsed

    def _counted_from(self, began: float, now: float) -> float:
        catch_up = _CATCH_UP_IN_A_CROWD if is_crowd(self.crowd) else _CATCH_UP
        return max(self.due or began, now - catch_up)


class TimeBudget:
    """Keeps a chore within a share of a run's time, and on average `interval` of that apart."""

    def __init__(self, share: float, interval: float) -> None:
        self._share = share
        self._interval = interval
        self._to_earn = interval

    def earn(self, seconds: float) -> None:
        self._to_earn -= seconds

    def is_due(self) -> bool:
        return self._to_earn <= 0

    @contextmanager
    def spent(self, clock: Callable[[], float], among: int = 1) -> Iterator[None]:
        """The share may be one that has to do for several runs."""
        began = clock()
        yield
        saved = min(-self._to_earn, self._interval)
        self._to_earn = max(self._interval, (clock() - began) * among / self._share) - saved


class Grant(NamedTuple):
    """What the scheduler grants for one turn."""

    threads: int
    crowd: int  # how many paced runs share the server
    must_yield: Callable[[], bool]  # whether someone is waiting for the run, or for its core
    strain: float = 1.0


class TimeSlicer:
    """Of one run."""

    def __init__(self) -> None:
        self.pacer = Pacer()
        self._histogram_time = TimeBudget(_HISTOGRAM_SHARE, interval=0.1)
        self._checkpoint_time = TimeBudget(_CHECKPOINT_SHARE, _CHECKPOINT_INTERVAL)

    def train(
        self, run: Run, trainer: Driver, until: int, pace: float | None, grant: Grant
    ) -> tuple[Progress, float]:
        """Take steps, a slice at a time. Also returns the seconds that they add to the run's."""
        pacer = self.pacer
        pacer.delay, pacer.crowd, pacer.strain = trainer.delay, grant.crowd, grant.strain
        one_slice = pace is not None or not pacer.due  # after a click, show a point at once
        slices, seconds, deadline = [], 0.0, time.perf_counter() + _LONGEST_TURN
        while True:
            steps = min(pacer.steps(pace), until - trainer.step)
            began, before = time.perf_counter(), trainer.worked()
            slices.append(trainer.advance(steps, grant.threads))
            busy, worked = time.perf_counter() - began, trainer.worked() - before
            elapsed = pacer.took(steps, busy, worked, pace)
            # A sweep's arms are compared by time, so waiting for a core mustn't count.
            seconds += worked if run.sweep else elapsed
            self._checkpoint_time.earn(worked)
            self._histogram_time.earn(max(worked, _PACED_FREEDOM * steps / pace if pace else 0))
            done = trainer.ending is not None or trainer.step == until
            full = began + 1.5 * busy > deadline or trainer.step - run.step >= _ENOUGH_STEPS
            if one_slice or done or full or grant.must_yield():
                return _joined(slices), seconds

    def histograms_if_due(self, run: Run, trainer: Driver) -> list[Histograms]:
        if not self._histogram_time.is_due():
            return []
        among = max(1, self.pacer.crowd) if run.spec.training.steps_per_second else 1
        if is_crowd(among):  # together they have no time to spare
            among *= _PACED_FREEDOM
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
        {name: np.concatenate([one.series[name] for one in slices]) for name in slices[0].series},
        validations=[validation for one in slices for validation in one.validations],
        histograms=[histograms for one in slices for histograms in one.histograms],
    )
