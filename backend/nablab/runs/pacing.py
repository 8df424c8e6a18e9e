"""How much a run does in a turn, when its next turn is, and how often it may do extras."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_TURN = 0.02  # seconds: long enough to hide the bookkeeping, too short for anyone to notice
_TURN_PER_DELAY = 20  # on a worker, it also has to hide a round trip
_PACED_TURN_PER_DELAY = 3
_MOST_STEPS = 50_000
_GROWTH = 16
_PACED_TURNS_PER_SECOND = 30
_CATCH_UP = 0.25  # seconds of delay that a paced run makes up for


class Pacer:
    def __init__(self) -> None:
        self.due = 0.0
        self.delay = 0.0  # seconds that a turn spends on the network
        self._fitting = 1  # steps in a turn; one at first, as nothing says how long it takes
        self._clock = 0.0

    def start(self) -> None:
        self._clock = time.monotonic()
        self.hurry()

    def hurry(self) -> None:
        """Go to the front of the queue: someone has just asked, and is waiting to see."""
        self.due = 0.0

    def steps(self, pace: float | None) -> int:
        if pace is None:
            return self._fitting
        fewest = max(pace / _PACED_TURNS_PER_SECOND, pace * _PACED_TURN_PER_DELAY * self.delay)
        return max(1, math.ceil(min(fewest, self._fitting)))

    def took(self, steps: int, busy: float, pace: float | None) -> float:
        """Note a turn. Returns the seconds since the one before, or since the start."""
        now = time.monotonic()
        fitting = int(steps * (_TURN + _TURN_PER_DELAY * self.delay) / max(busy, 1e-9))
        self._fitting = max(1, min(fitting, self._fitting * _GROWTH, _MOST_STEPS))
        if pace is None or busy > steps / pace:
            self.due = now  # a run that can't keep its pace gets no more than its share
        else:
            self.due = max(self.due or now - busy, now - _CATCH_UP) + steps / pace
        elapsed, self._clock = now - self._clock, now
        return elapsed


class Allowance:
    """Keeps a chore within a share of a run's time, and at least `interval` of that time apart."""

    def __init__(self, share: float, interval: float) -> None:
        self._share = share
        self._interval = interval
        self._to_earn = interval

    def earn(self, seconds: float) -> None:
        self._to_earn -= seconds

    def is_due(self) -> bool:
        return self._to_earn <= 0

    @contextmanager
    def spent(self, clock: Callable[[], float]) -> Iterator[None]:
        began = clock()
        yield
        self._to_earn = max(self._interval, (clock() - began) / self._share)
