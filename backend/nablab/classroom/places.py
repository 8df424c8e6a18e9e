"""Keeping each student within their memory and number of active runs."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from nablab.classroom.errors import OverLimit
from nablab.classroom.limits import Limits, megabytes
from nablab.data.reading.table import quoted, some
from nablab.runs import Run, Runs
from nablab.runs.memory import bytes_needed
from nablab.spec import RunSpec, SpecError
from nablab.sweeps.errors import MustWait


@dataclass(eq=False)
class Claim:
    """The place of a run that is active, or about to be."""

    run: str | None  # None until it is made
    name: str
    memory: int
    swept: bool


@dataclass
class _Account:
    """One student's. Sizing a run may read their table, so each has a lock of its own."""

    lock: threading.RLock = field(default_factory=threading.RLock)
    starting: set[Claim] = field(default_factory=set)
    active: dict[str, Claim] = field(default_factory=dict)  # by the run's id


class Places:
    def __init__(self, runs: Runs, limits: Limits) -> None:
        self._runs, self._limits = runs, limits
        self._accounts: dict[str, _Account] = defaultdict(_Account)
        self._lock = threading.Lock()

    def claims(self, student_id: str) -> list[Claim]:
        account = self._account(student_id)
        with account.lock:
            own = [run for run in self._runs.active() if run.owner == student_id]
            account.active = {run.id: account.active.get(run.id) or _claim_of(run) for run in own}
            starting = [claim for claim in account.starting if claim.run not in account.active]
            return [*account.active.values(), *starting]

    def require_small_enough(self, spec: RunSpec) -> int:
        """Gives the bytes that it needs."""
        if (need := bytes_needed(spec)) > self._limits.memory:
            raise SpecError(
                ("layers",),
                f"This needs {megabytes(need)} of memory, and each student has"
                f" {megabytes(self._limits.memory)}. Use a smaller net, smaller batches or less"
                " data.",
            )
        return need

    def require_free(self, student_id: str) -> None:
        self._require_room_beside(self.claims(student_id), 0)

    @contextmanager
    def keep(self, student_id: str, spec: RunSpec, run: Run | None = None) -> Iterator[None]:
        """Keep a place while a run is started, so that two requests can't both take the last."""
        need, swept = self.require_small_enough(spec), bool(run and run.sweep)
        claim = Claim(run.id if run else None, spec.name or spec.data.id, need, swept)
        account = self._account(student_id)
        with account.lock:
            others = [one for one in self.claims(student_id) if not run or one.run != run.id]
            if swept and not self._sweep_may_start(others, need):
                raise MustWait
            self._require_room_beside(others, need)
            account.starting.add(claim)
        try:
            yield
        finally:
            with account.lock:
                account.starting.remove(claim)
            self._runs.halts.set()  # a sweep may have waited for this place

    def _account(self, student_id: str) -> _Account:
        with self._lock:
            return self._accounts[student_id]

    def _sweep_may_start(self, claims: list[Claim], need: int) -> bool:
        """Sweeps leave a place and half the memory for the playground, once one run is going."""
        limits, swept = self._limits, [claim.memory for claim in claims if claim.swept]
        modest = len(swept) + 1 < limits.runs and sum(swept) + need <= limits.memory // 2
        return (modest or not swept) and len(claims) < limits.runs and need <= self._free(claims)

    def _require_room_beside(self, claims: list[Claim], need: int) -> None:
        if len(claims) >= self._limits.runs:
            most = "1 run" if self._limits.runs == 1 else f"{self._limits.runs} runs"
            raise OverLimit(f"Each student can train {most} at once. {_free_one(claims)}")
        if need > (free := self._free(claims)):
            raise OverLimit(
                f"This needs {megabytes(need)} of memory, and your other runs leave"
                f" {megabytes(free)} of {megabytes(self._limits.memory)}. {_free_one(claims)}"
            )

    def _free(self, claims: list[Claim]) -> int:
        return max(0, self._limits.memory - sum(claim.memory for claim in claims))


def _claim_of(run: Run) -> Claim:
    memory = 0
    with suppress(SpecError):  # its data has just been deleted
        memory = bytes_needed(run.spec)
    return Claim(run.id, run.name, memory, bool(run.sweep))


def _free_one(claims: list[Claim]) -> str:
    names = dict.fromkeys("a sweep" if claim.swept else quoted(claim.name) for claim in claims)
    return f"Pause or stop one of yours first: {some(list(names), 4)}."
