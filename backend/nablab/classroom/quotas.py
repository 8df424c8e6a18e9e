"""Keeping each student within their memory, disk and number of active runs."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from nablab.classroom.errors import OverLimit
from nablab.classroom.holdings import Holdings
from nablab.classroom.limits import MB, Limits
from nablab.classroom.records import Usage
from nablab.data.reading.table import quoted, some
from nablab.runs import Run, Runs
from nablab.runs.memory import bytes_needed
from nablab.spec import RunSpec, SpecError
from nablab.sweeps.errors import MustWait

MOST_RUNS_KEPT = 5_000
_DRAFTS = 10  # unstarted runs that even a full disk has room for, since the page needs one


@dataclass(eq=False)
class _Claim:
    """The place of a run that is active, or about to be."""

    student: str | None
    run: str | None  # None until it is made
    name: str
    memory: int
    swept: bool


class Quotas:
    def __init__(self, runs: Runs, holdings: Holdings, limits: Limits) -> None:
        self._runs, self._holdings, self.limits = runs, holdings, limits
        self._lock = threading.Lock()
        self._starting: set[_Claim] = set()
        self._known: dict[str, _Claim] = {}  # by the id of an active run

    def usage(self, student_id: str) -> Usage:
        with self._lock:
            claims = self._claims(student_id)
        memory = sum(claim.memory for claim in claims)
        return Usage(memory=memory, runs=len(claims), disk=self._holdings.disk(student_id))

    def require_small_enough(self, spec: RunSpec) -> int:
        """Gives the bytes that it needs."""
        if (need := bytes_needed(spec)) > self.limits.memory:
            raise SpecError(
                ("layers",),
                f"This needs {_shown(need)} of memory, and each student has"
                f" {_shown(self.limits.memory)}. Use a smaller net, smaller batches or less data.",
            )
        return need

    def room(self, student_id: str) -> int:
        """Bytes of disk that are left."""
        return self.limits.disk - self._holdings.disk(student_id)

    @property
    def disk_advice(self) -> str:
        return (
            f"You have used all your {_shown(self.limits.disk)} of disk."
            " Delete old runs, sweeps or uploads to go on."
        )

    def require_room(self, student_id: str, more: int = 0) -> None:
        if (room := self.room(student_id)) <= 0:
            raise OverLimit(self.disk_advice)
        if more > room:
            raise OverLimit(
                f"This needs {_shown(more)} of disk, and you have {_shown(room)} left of"
                f" {_shown(self.limits.disk)}. Delete old runs, sweeps or uploads first."
            )

    def require_room_for_runs(self, student_id: str, count: int, draft: bool = False) -> None:
        held = self._holdings.runs(student_id)
        if len(held) + count > MOST_RUNS_KEPT:
            raise OverLimit(f"Each student can keep {MOST_RUNS_KEPT:,} runs. Delete some first.")
        if not draft or sum(not (run.step or run.sweep) for run in held) >= _DRAFTS:
            self.require_room(student_id)

    def require_room_for_sweep(self, student_id: str, runs: int) -> None:
        self.require_room_for_runs(student_id, runs)
        if len(self._holdings.sweeps(student_id, "running")) >= self.limits.runs:
            raise OverLimit(
                f"You have as many sweeps and lessons under way as you may: {self.limits.runs}."
                " Stop one, or wait for it to end."
            )
        with self._lock:
            self._require_a_place(self._claims(student_id))

    @contextmanager
    def place(self, student_id: str, spec: RunSpec, run: Run | None = None) -> Iterator[None]:
        """Keep a place while a run is started, so that two requests can't both take the last."""
        self.require_room(student_id)
        need, swept = self.require_small_enough(spec), bool(run and run.sweep)
        claim = _Claim(student_id, run.id if run else None, spec.name or spec.data.id, need, swept)
        with self._lock:
            others = [one for one in self._claims(student_id) if not run or one.run != run.id]
            if swept and not self._sweep_may_start(others, need):
                raise MustWait
            self._require_a_place(others)
            self._require_memory(others, need)
            self._starting.add(claim)
        try:
            yield
        finally:
            with self._lock:
                self._starting.remove(claim)
            self._runs.halts.set()  # a sweep may have waited for this place

    @contextmanager
    def turn_in_sweep(self, run: Run) -> Iterator[None]:
        with ExitStack() as stack:
            if run.owner:
                stack.enter_context(self.place(run.owner, run.spec, run))
            yield

    def _sweep_may_start(self, claims: list[_Claim], need: int) -> bool:
        """Sweeps leave a place and half the memory for the playground, once one run is going."""
        swept = [claim.memory for claim in claims if claim.swept]
        modest = len(swept) + 1 < self.limits.runs and sum(swept) + need <= self.limits.memory // 2
        free = self.limits.memory - sum(claim.memory for claim in claims)
        return (modest or not swept) and len(claims) < self.limits.runs and need <= free

    def _require_a_place(self, claims: list[_Claim]) -> None:
        if len(claims) >= self.limits.runs:
            most = "1 run" if self.limits.runs == 1 else f"{self.limits.runs} runs"
            raise OverLimit(f"Each student can train {most} at once. {_free_one(claims)}")

    def _require_memory(self, claims: list[_Claim], need: int) -> None:
        if need > (free := self.limits.memory - sum(claim.memory for claim in claims)):
            raise OverLimit(
                f"This needs {_shown(need)} of memory, and your other runs leave {_shown(free)} of"
                f" {_shown(self.limits.memory)}. {_free_one(claims)}"
            )

    def _claims(self, student_id: str) -> list[_Claim]:
        active = self._runs.active()
        self._known = {run.id: self._known[run.id] for run in active if run.id in self._known}
        own = {run.id: run for run in active if run.owner == student_id}
        for run_id in own.keys() - self._known.keys():
            self._known[run_id] = _claim_of(own[run_id])
        starting = [c for c in self._starting if c.student == student_id and c.run not in own]
        return [*(self._known[run_id] for run_id in own), *starting]


def _claim_of(run: Run) -> _Claim:
    memory = 0
    with suppress(SpecError):  # its data has just been deleted
        memory = bytes_needed(run.spec)
    return _Claim(run.owner, run.id, run.name, memory, bool(run.sweep))


def _free_one(claims: list[_Claim]) -> str:
    names = dict.fromkeys("a sweep" if claim.swept else quoted(claim.name) for claim in claims)
    return f"Pause or stop one of yours first: {some(list(names), 4)}."


def _shown(size: int) -> str:
    return f"{max(size, 0) / MB:,.1f}".removesuffix(".0") + " MB"
