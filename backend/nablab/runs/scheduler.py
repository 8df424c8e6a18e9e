"""Worker threads take turns on the running jobs. A paused or waiting job holds no thread."""

import math
import threading
import time
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import NamedTuple

from nablab.runs.drivers import HERE, Place
from nablab.runs.job import Job
from nablab.runs.pacing import Grant, Strain, is_crowd

_HALF_LIFE = 2.0  # seconds, after which the time that someone took counts half
_HELD_UP = 0.02  # seconds after which a light turn no longer keeps the next one waiting
_LONG_STEP = 0.25  # seconds: an ordinary turn is over by then
_LONGEST_SLEEP = 60.0  # a very slow pace would overflow a timeout


class _Claim(NamedTuple):
    """What a running job asks for. It changes only while the job is held."""

    place: Place
    person: str | None
    swept: bool
    brief: bool


class _Counts:
    """Some jobs, counted by their claims."""

    def __init__(self) -> None:
        self.claims: dict[Job, _Claim] = {}
        self.brief: Counter[Place] = Counter()
        self.long: Counter[Place] = Counter()
        self.long_by_kind: Counter[tuple[Place, str | None, bool]] = Counter()

    def add(self, job: Job, claim: _Claim) -> None:
        self.claims[job] = claim
        self._count(claim, 1)

    def discard(self, job: Job) -> None:
        if claim := self.claims.pop(job, None):
            self._count(claim, -1)

    def _count(self, claim: _Claim, change: int) -> None:
        place, person, swept, brief = claim
        (self.brief if brief else self.long)[place] += change
        if not brief:
            self.long_by_kind[place, person, swept] += change


_Line = list[tuple[float, int, Job]]  # jobs that wait, by when they are due


class FairShare:
    """The policy alone: it has no threads, and is told the time.

    Light turns are taken in order, one at a time: two would only fight for Python's lock.
    """

    def __init__(self) -> None:
        self._running, self._under_way = _Counts(), _Counts()
        self._line: _Line = []
        self._light_line: _Line = []
        self._light_turn: tuple[Job, float] | None = None  # under way, and when it is held up
        self._tickets: dict[Job, tuple[_Line, tuple[float, int]]] = {}
        self._began: dict[Job, float] = {}  # the turns under way
        self._numbers = count()
        self.strain = Strain()
        self._used: dict[str | None, tuple[float, float]] = {}  # seconds, and as of when

    def enter(self, job: Job) -> None:
        """Have a job wait for its next turn, or forget it if it is no longer running."""
        self._running.discard(job)
        if (run := job.run).status == "running":
            self._running.add(job, _Claim(job.place, run.owner, bool(run.sweep), job.brief))
            line = self._light_line if job.light else self._line
            ticket = job.due, next(self._numbers)
            self._tickets[job] = line, ticket
            line.insert(bisect_left(line, ticket), (*ticket, job))

    def withdraw(self, job: Job) -> None:
        """It gets no turn until it enters again."""
        if job in self._tickets:
            line, ticket = self._tickets.pop(job)
            del line[bisect_left(line, ticket)]

    def begin(self, now: float) -> Job | None:
        """Start a turn, if one is due and has room. Of one person's jobs, the most overdue."""
        claims = self._running.claims
        light = self._light_line[0][2] if self._next_light() <= now else None
        due = [job for job in (light, *self._due(now)) if job]
        ready = [job for job in due if self._has_room(claims[job], now)]
        if job := min(ready, key=lambda job: self._rank(claims[job], now), default=None):
            if job is light:
                self._light_turn = job, now + _HELD_UP
            if claims[job].brief and is_crowd(self.crowd):
                self.strain.note(now - job.due, now)
            self.withdraw(job)
            self._under_way.add(job, claims[job])
            self._began[job] = now
        return job

    def end(self, job: Job, now: float) -> None:
        person, began = self._under_way.claims[job].person, self._began.pop(job)
        self._used[person] = self._used_lately(person, now) + now - began, now
        self._under_way.discard(job)
        if self._light_turn and self._light_turn[0] is job:
            self._light_turn = None

    def threads(self, job: Job) -> int:
        """For its turn: its part of the cores, less one that a crowd keeps busy."""
        place, _, swept, brief = self._running.claims[job]
        if swept or brief:  # a sweep's runs all get one, so that their times can be compared
            return 1
        cores = place.cores - is_crowd(self._running.brief[place])
        return max(1, cores // self._running.long[place])

    @property
    def crowd(self) -> int:
        """How many jobs take brief turns. Wherever they train, the server does their books."""
        return self._running.brief.total()

    def is_awaited(self, place: Place, now: float) -> bool:
        return any(self._running.claims[job].place is place for job in self._due(now))

    def next_due(self, after: float = -math.inf) -> float:
        index = bisect_right(self._line, (after, math.inf))
        due = self._line[index][0] if index < len(self._line) else math.inf
        return light if after < (light := self._next_light()) < due else due

    def _next_light(self) -> float:
        due = self._light_line[0][0] if self._light_line else math.inf
        return max(due, self._light_turn[1]) if self._light_turn else due

    def _due(self, now: float) -> list[Job]:
        return [job for _, _, job in self._line[: bisect_right(self._line, (now, math.inf))]]

    def _has_room(self, claim: _Claim, now: float) -> bool:
        place, person, swept, brief = claim
        long = self._under_way.long[place]
        if long + self._under_way.brief[place] >= place.all_turns:
            return False
        if not brief and self._would_fill_cores(place, now):
            return False
        if brief or not swept:
            return brief or long < place.turns
        # Someone's sweeps leave a turn for each of their other runs, but always keep one.
        most = max(1, place.turns - self._running.long_by_kind[place, person, False])
        return long < place.turns and self._under_way.long_by_kind[place, person, True] < most

    def _would_fill_cores(self, place: Place, now: float) -> bool:
        """A crowd needs one of them. But nobody waits long for a step that can't be cut short."""
        if not is_crowd(self._running.brief[place]):
            return False
        long = [job for job, claim in self._under_way.claims.items() if not claim.brief]
        recent = sum(job.place is place and self._began[job] > now - _LONG_STEP for job in long)
        return recent >= max(1, place.cores - 1)

    def _rank(self, claim: _Claim, now: float) -> tuple[int, float]:
        """A step can't be cut short, so nobody gets a second turn while another waits for one."""
        place, person, *_ = claim
        turns = self._under_way.long_by_kind
        under_way = turns[place, person, False] + turns[place, person, True]
        return under_way, self._used_lately(person, now)

    def _used_lately(self, person: str | None, now: float) -> float:
        seconds, then = self._used.get(person, (0.0, now))
        return seconds * math.exp2((then - now) / _HALF_LIFE)


class Scheduler:
    def __init__(self, take_turn: Callable[[Job, Grant], None]) -> None:
        """`take_turn` gets a job that is held for it."""
        self._take_turn = take_turn
        self._lock = threading.RLock()
        self._freed = threading.Condition(self._lock)  # those who want a job wait for this
        self._work_came = threading.Condition(self._lock)  # and idle workers for this
        self._alarm = math.inf  # when one of the idle workers wakes by itself
        self._shares = FairShare()
        self._held: set[Job] = set()
        self._wanted: Counter[Job] = Counter()
        self._closed = False
        self._threads = self._most_threads = 0
        self.resize(HERE.all_turns)

    def resize(self, threads: int) -> None:
        """Have so many threads: one for each turn that all places together can take at once."""
        with self._lock:
            self._most_threads = threads
            while self._threads < threads:
                self._threads += 1
                threading.Thread(target=self._work, name="nablab-worker", daemon=True).start()
            self._work_came.notify_all()

    @contextmanager
    def hold(self, job: Job, timeout: float | None = None) -> Iterator[None]:
        """Have a job to yourself, ahead of its next turn. If you leave it running, it is run."""
        with self._lock:
            self._wanted[job] += 1
            free = self._freed.wait_for(lambda: job not in self._held, timeout)
            self._wanted -= Counter([job])
            if not free:
                raise TimeoutError
            self._shares.withdraw(job)
            self._held.add(job)
        try:
            yield
        finally:
            with self._lock:
                self._release(job)
                self._wake_if_needed()

    def crowd(self) -> int:
        with self._lock:
            return self._shares.crowd

    def strain(self) -> float:
        return self._shares.strain.at(time.perf_counter())

    def close(self) -> None:
        """Start no more turns."""
        with self._lock:
            self._closed = True
            self._work_came.notify_all()

    def _release(self, job: Job) -> None:
        self._held.remove(job)
        if job in self._wanted:
            self._freed.notify_all()
        else:
            self._shares.enter(job)

    def _work(self) -> None:
        with self._lock:
            while not self._closed and self._threads <= self._most_threads:
                if not self._take_next_turn(now := time.perf_counter()):
                    self._sleep(now)
            self._threads -= 1
            self._work_came.notify()

    def _sleep(self, now: float) -> None:
        """Only one idle worker watches the clock, so that a turn doesn't wake them all."""
        if (due := self._shares.next_due(now)) >= self._alarm:
            self._work_came.wait()
            return
        self._alarm = due
        self._work_came.wait(min(due - now, _LONGEST_SLEEP))
        if self._alarm == due:
            self._alarm = math.inf

    def _wake_if_needed(self) -> None:
        if self._shares.next_due() < self._alarm:
            self._work_came.notify()

    def _take_next_turn(self, now: float) -> bool:
        if (job := self._shares.begin(now)) is None:
            return False
        self._wake_if_needed()
        threads, must_yield = self._shares.threads(job), partial(self._must_yield, job)
        grant = Grant(threads, self._shares.crowd, must_yield, self.strain())
        self._held.add(job)
        self._lock.release()
        try:
            self._take_turn(job, grant)
        except Exception as error:
            job.break_off(error)
        finally:
            self._lock.acquire()
            self._shares.end(job, time.perf_counter())
            self._release(job)
        return True

    def _must_yield(self, job: Job) -> bool:
        with self._lock:
            return job in self._wanted or self._shares.is_awaited(job.place, time.perf_counter())
