"""All work on request, such as pictures, rewinds and uploads: its turns and its memory.

A request works on its own thread, and comes here through the functions of `nablab.work`.
"""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol, Self

from nablab.work import SLICE, Abandoned, NoRoom, Supervisor, supervised_by

SMALL = 16 << 20  # bytes that never wait: every loaded run is charged that much to spare
_LEASE = 0.5  # seconds after which a turn lapses, so that one who is blocked holds up nobody
_HALF_LIFE = 10.0  # seconds, after which the time that someone took counts half
_MOST_UNSEEN = 2.0  # seconds charged for a slice whose processor time can't be read
_CROWD = 25  # paced runs, beside which long work rests for as long as it has worked
_LONGEST_REST = 5.0  # seconds
_PATIENCE = 120.0  # seconds of waiting for memory


class Budget(Protocol):
    """The memory that requests share with runs."""

    def spare(self) -> int:
        """Bytes that the active runs leave."""

    def withheld(self, person: str | None, size: int) -> int:
        """Bytes of those that work of this size has to leave for smaller work."""

    def make_room(self) -> None:
        """Unload idle runs, as far as the requests need their memory."""

    def review(self) -> None:
        """Memory has been given back."""


class _Slice(NamedTuple):
    """When it began: on the clock, and on the processor of its thread."""

    thread: int
    clock: float
    processor: float

    @classmethod
    def now(cls) -> Self:
        return cls(threading.get_ident(), time.perf_counter(), time.thread_time())

    def seconds(self) -> float:
        """Of work, so that waiting for a core or a lock isn't held against anyone."""
        if self.thread == threading.get_ident():
            return time.thread_time() - self.processor
        return min(time.perf_counter() - self.clock, _MOST_UNSEEN)


class Work(Supervisor):
    """One request. The queue's lock guards its fields."""

    def __init__(
        self, queue: "WorkQueue", person: str | None, quota: int | None, run_id: str | None
    ) -> None:
        self._queue, self.person, self.quota, self.run_id = queue, person, quota, run_id
        self.memory = 0  # bytes that it has reserved
        self.wanted = 0  # bytes that it is waiting for
        self.slice: _Slice | None = None
        self.seconds = 0.0  # in earlier slices
        # A picture needs one slice and little memory, and so never waits behind long work.
        self.brief = True
        self.awaits_turn = False
        self.end: Exception | None = None  # why it has to stop

    def proceed(self, rest: float) -> None:
        if self.brief and (self.slice is None or self.slice.thread != threading.get_ident()):
            self.slice = _Slice.now()
        if self.end or rest or self.slice is None or self.slice.seconds() > SLICE:
            self._queue.next_turn(self, rest)

    def reserve(self, size: int, what: str, bounded: bool) -> None:
        if size > self.memory:
            self._queue.grant(self, size, what, bounded)
        self.proceed(0)

    def allowance(self) -> int:
        budget = self._queue.budget
        spare = budget.spare() - budget.withheld(self.person, sys.maxsize)
        return max(SMALL, min(spare, self.quota or spare))

    def abandon(self) -> None:
        self._queue.stop(lambda work: work is self, Abandoned())


class WorkQueue:
    """Of those who wait, the person who has had the least time lately goes first."""

    budget: Budget

    def __init__(self, turns: int, crowd: Callable[[], float]) -> None:
        """`turns` is how many requests may work at once, where several people have some.

        `crowd` counts the paced runs, and more if they are late. They need Python's one core too,
        so turns leave gaps.
        """
        self._turns, self._crowd = turns, crowd
        self._rested = 0.0  # when the next turn may begin
        self._changed = threading.Condition()
        self._open: list[Work] = []
        self._used: dict[str | None, tuple[float, float]] = {}  # seconds, and as of when

    @property
    def reserved(self) -> int:
        """Bytes. It takes no lock, so it can be asked under any."""
        return sum(work.memory for work in tuple(self._open) if work.memory > SMALL)

    @contextmanager
    def open(
        self, person: str | None, quota: int | None = None, run_id: str | None = None
    ) -> Iterator[Work]:
        """Round a request. `quota` is the bytes for all this person's requests together."""
        work = Work(self, person, quota, run_id)
        with self._changed:
            self._open.append(work)
        try:
            with supervised_by(work):
                yield work
        finally:
            with self._changed:
                self._end_slice(work)
                self._open.remove(work)
                if work.memory > SMALL:
                    self._changed.notify_all()
            if work.memory > SMALL:
                self.budget.review()

    def stop(self, chosen: Callable[[Work], bool], reason: Exception) -> None:
        """Those requests raise it as soon as they proceed, or at once if they are waiting."""
        with self._changed:
            for work in filter(chosen, self._open):
                work.end = reason
            self._changed.notify_all()

    def next_turn(self, work: Work, rest: float) -> None:
        with self._changed:
            self._end_slice(work)
            work.brief = False
            self._wait(work, lambda: False, rest)
            work.awaits_turn = True
            try:
                self._wait(work, lambda: self._is_next(work), math.inf)
                work.slice = _Slice.now()
            finally:
                work.awaits_turn = False
                self._changed.notify_all()

    def grant(self, work: Work, size: int, what: str, bounded: bool) -> None:
        if size <= SMALL:
            work.memory = size
            return
        needs = f"{what} needs {_megabytes(size)} of memory"
        if work.quota and size > work.quota and not bounded:
            raise NoRoom(f"{needs}, and each student has {_megabytes(work.quota)}. Try less.")

        withheld = self.budget.withheld(work.person, size)

        def granted() -> bool:
            if size > (spare := self.budget.spare() - withheld):
                raise NoRoom(
                    f"{needs}, and the server has {_megabytes(spare)} to spare. Pause the runs"
                    " that are training, try less, or start the server with more --memory."
                )
            return self._first_for_memory(withheld) is work and self.reserved + size <= spare

        with self._changed:
            self._end_slice(work)
            work.brief = False
            work.memory, work.wanted = 0, size  # two that each kept some might wait for ever
            self._changed.notify_all()
            try:
                if not self._wait(work, granted, _PATIENCE):
                    raise NoRoom(f"{needs}, which other requests are using. Try again in a while.")
                work.memory = size
            finally:
                work.wanted = 0
                self._changed.notify_all()
        self.budget.make_room()

    def _wait(self, work: Work, ready: Callable[[], bool], seconds: float) -> bool:
        deadline = time.perf_counter() + seconds
        while not work.end:
            resting = self._rested - time.perf_counter()
            if ready():
                return True
            if (left := deadline - time.perf_counter()) <= 0:
                return False
            self._changed.wait(min(left, _LEASE, resting if resting > 0 else left))
        raise work.end

    def _end_slice(self, work: Work) -> None:
        if work.slice and not work.brief:
            seconds = work.slice.seconds()
            self._used[work.person] = self._used_lately(work.person) + seconds, time.perf_counter()
            work.seconds += seconds
            now, rest = time.perf_counter(), seconds * self._crowd() / _CROWD / self._turns
            self._rested = min(max(self._rested, now) + rest, now + _LONGEST_REST)
            self._changed.notify_all()
        work.slice = None

    def _is_next(self, work: Work) -> bool:
        if time.perf_counter() < self._rested:
            return False
        lapsed = time.perf_counter() - _LEASE
        slices = ((one, one.slice) for one in self._open if not one.brief)
        working = [one for one, its in slices if its and its.clock > lapsed]
        waiting = [one for one in self._open if one.awaits_turn]
        if all(one.person == work.person for one in (*working, *waiting)):
            return True
        return len(working) < self._turns and min(waiting, key=self._rank) is work

    def _first_for_memory(self, withheld: int) -> Work | None:
        """Nobody waits behind a request that has less room, or that its owner's quota holds."""

        def within_quota(work: Work) -> bool:
            own = (one.memory for one in self._open if one.person == work.person)
            taken = sum(size for size in own if size > SMALL)
            return not (work.quota and taken) or taken + work.wanted <= work.quota

        waiting = [work for work in self._open if work.wanted and within_quota(work)]
        rivals = (w for w in waiting if self.budget.withheld(w.person, w.wanted) <= withheld)
        return min(rivals, key=self._rank, default=None)

    def _rank(self, work: Work) -> tuple[float, float]:
        """It doesn't change as time passes, so all threads agree on it."""
        seconds, then = self._used.get(work.person, (0.0, 0.0))
        return math.log2(seconds) + then / _HALF_LIFE if seconds else -math.inf, work.seconds

    def _used_lately(self, person: str | None) -> float:
        seconds, then = self._used.get(person, (0.0, 0.0))
        return seconds * math.exp2((then - time.perf_counter()) / _HALF_LIFE)


def _megabytes(size: int) -> str:
    return f"{max(size, 0) / 2**20:,.0f} MB"
