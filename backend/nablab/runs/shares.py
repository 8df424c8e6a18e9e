"""Whose turn it is: processor time is shared between people, however many runs each has."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import count
from typing import NamedTuple

from nablab.runs.job import Job
from nablab.runs.pacing import is_crowd
from nablab.runs.places import Place

_HALF_LIFE = 2.0  # seconds, after which the time that someone took counts half


class _Claim(NamedTuple):
    """What a running job asks for. It changes only while the job is held."""

    place: Place
    person: str | None
    swept: bool
    brief: bool


class _Tally:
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


class Shares:
    """The policy alone: it has no threads, and is told the time."""

    def __init__(self) -> None:
        self._running, self._under_way = _Tally(), _Tally()
        self._line: list[tuple[float, int, Job]] = []  # those that wait, by when they are due
        self._tickets: dict[Job, tuple[float, int]] = {}
        self._numbers = count()
        self._used: dict[str | None, tuple[float, float]] = {}  # seconds, and as of when

    def enter(self, job: Job) -> None:
        """Have a job wait for its next turn, or forget it if it is no longer running."""
        self._running.discard(job)
        if (run := job.run).status == "running":
            self._running.add(job, _Claim(job.place, run.owner, bool(run.sweep), job.brief))
            ticket = self._tickets[job] = job.due, next(self._numbers)
            self._line.insert(bisect_left(self._line, ticket), (*ticket, job))

    def withdraw(self, job: Job) -> None:
        """It gets no turn until it enters again."""
        if ticket := self._tickets.pop(job, None):
            del self._line[bisect_left(self._line, ticket)]

    def begin(self, now: float) -> Job | None:
        """Start a turn, if one is due and has room. Of one person's jobs, the most overdue."""
        claims = self._running.claims
        ready = [job for job in self._due(now) if self._has_room(claims[job])]
        if job := min(ready, key=lambda job: self._rank(claims[job], now), default=None):
            self.withdraw(job)
            self._under_way.add(job, claims[job])
        return job

    def end(self, job: Job, began: float, now: float) -> None:
        person = self._under_way.claims[job].person
        self._used[person] = self._used_lately(person, now) + now - began, now
        self._under_way.discard(job)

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
        return self._line[index][0] if index < len(self._line) else math.inf

    def _due(self, now: float) -> list[Job]:
        return [job for _, _, job in self._line[: bisect_right(self._line, (now, math.inf))]]

    def _has_room(self, claim: _Claim) -> bool:
        place, person, swept, brief = claim
        long = self._under_way.long[place]
        if long + self._under_way.brief[place] >= place.all_turns:
            return False
        if brief or not swept:
            return brief or long < place.turns
        # Someone's sweeps leave a turn for each of their other runs, but always keep one.
        most = max(1, place.turns - self._running.long_by_kind[place, person, False])
        return long < place.turns and self._under_way.long_by_kind[place, person, True] < most

    def _rank(self, claim: _Claim, now: float) -> tuple[int, float]:
        """A step can't be cut short, so nobody gets a second turn while another waits for one."""
        place, person, *_ = claim
        turns = self._under_way.long_by_kind
        under_way = turns[place, person, False] + turns[place, person, True]
        return under_way, self._used_lately(person, now)

    def _used_lately(self, person: str | None, now: float) -> float:
        seconds, then = self._used.get(person, (0.0, now))
        return seconds * math.exp2((then - now) / _HALF_LIFE)
