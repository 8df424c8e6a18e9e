"""Each student's share of disk, memory and active runs: measuring it, and keeping them to it."""

import json
import math
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from nablab.classroom.assignments import data_name
from nablab.classroom.limits import MB, Limits, megabytes
from nablab.classroom.records import OverLimit
from nablab.classroom.roster import Roster
from nablab.data import DataUnavailable
from nablab.data.reading.table import quoted, some
from nablab.data.uploads import storage
from nablab.runs import Run, Runs, UnknownRun, WrongState
from nablab.runs.drivers import bytes_needed
from nablab.runs.failures import STORAGE_ERRORS
from nablab.runs.store import Store
from nablab.spec import RunSpec, SpecError
from nablab.sweeps import Sweeps, UnknownSweep
from nablab.sweeps.records import MustWait
from nablab.training import check

_PAGE = 4096  # bytes: SQLite and file systems both hand out space in these
_ROW = 50  # bytes that SQLite adds to a row, and as many again for its entry in an index
_SAMPLE = 8  # of a run's newest sets of histograms: the largest stands for all


class StoredRun(NamedTuple):
    """A run as it is stored. While this stays the same, so does its size."""

    id: str
    step: int
    status: str
    records: int  # bytes: its note, its record, and about as much again for each revision
    sweep: str | None


class Inventory:
    def __init__(self, store: Store, checkpoints: Path) -> None:
        self._store, self._checkpoints = store, checkpoints
        self._sizes: dict[str, dict[StoredRun, int]] = {}
        self._upload_size = lru_cache(10_000)(_folder_size)

    def runs(self, student_id: str, trained: bool = False) -> list[StoredRun]:
        """With those in sweeps. The one that halted last comes first."""
        rows = self._store.query(
            """SELECT id, json_extract(record, '$.step') AS step, json_extract(record, '$.status'),
                   length(record) * (SELECT count(*) + 1 FROM revisions WHERE run = runs.id)
                   + ifnull(length(CAST(note AS BLOB)), 0), sweep
               FROM runs LEFT JOIN annotations ON annotations.run = id
               WHERE owner = ? AND NOT hidden
                   AND (NOT ? OR step OR json_extract(record, '$.status') != 'paused')
               ORDER BY json_extract(record, '$.halted') DESC, number DESC""",
            *(student_id, trained),
        )
        return [StoredRun(*row) for row in rows]

    def positions(self, run_ids: list[str]) -> dict[str, tuple[int, str]]:
        """The step and status of each. In one row, since each row waits for Python's lock."""
        [(found,)] = self._store.query(
            """SELECT json_group_object(id, json_extract(record, '$.step', '$.status')) FROM runs
               WHERE id IN (SELECT value FROM json_each(?))""",
            json.dumps(run_ids),
        )
        return {id: (step, status) for id, (step, status) in json.loads(found).items()}

    def sweeps(self, student_id: str, status: str | None = None) -> list[str]:
        rows = self._store.query(
            """SELECT id FROM sweeps
               WHERE owner = ?1 AND (?2 IS NULL OR json_extract(record, '$.status') = ?2)""",
            *(student_id, status),
        )
        return [sweep_id for (sweep_id,) in rows]

    def lessons(self, student_id: str) -> set[str]:
        """Ids of the sweeps that lessons made."""
        rows = self._store.query(
            "SELECT id FROM sweeps WHERE owner = ? AND json_extract(record, '$.lesson') NOT NULL",
            student_id,
        )
        return {sweep_id for (sweep_id,) in rows}

    def lesson_sweeps(self, lesson: str) -> list[str]:
        """Ids of all students' finished sweeps of a lesson."""
        rows = self._store.query(
            """SELECT id FROM sweeps WHERE owner NOT NULL AND json_extract(record, '$.lesson') = ?
                   AND json_extract(record, '$.status') = 'finished'""",
            lesson,
        )
        return [sweep_id for (sweep_id,) in rows]

    def saying(self, message: str) -> list[str]:
        """Ids of all students' runs that have this message, but for those of sweeps."""
        rows = self._store.query(
            """SELECT id FROM runs WHERE owner NOT NULL AND sweep IS NULL AND NOT hidden
                   AND json_extract(record, '$.message') = ?""",
            message,
        )
        return [run_id for (run_id,) in rows]

    def owner(self, table: str, row_id: str) -> str | None:
        """Of one of `runs` or `sweeps`. None if it is no student's, or doesn't exist."""
        rows = self._store.query(f"SELECT owner FROM {table} WHERE id = ?", row_id)
        return rows[0][0] if rows else None

    def sizes(self, student_id: str) -> dict[StoredRun, int]:
        known = self._sizes.get(student_id, {})
        sizes = {run: known.get(run) or self._measure(run) for run in self.runs(student_id)}
        self._sizes[student_id] = sizes
        return sizes

    def disk(self, student_id: str) -> int:
        uploads = sum(map(self._upload_size, storage.folders_of(student_id)))
        return uploads + sum(self.sizes(student_id).values())

    def lessons_disk(self, student_id: str) -> int:
        lessons = self.lessons(student_id)
        return sum(size for run, size in self.sizes(student_id).items() if run.sweep in lessons)

    def _measure(self, run: StoredRun) -> int:
        """From counts, which only read indexes. It errs on the high side."""
        [(blocks, width, validations, sets, largest_set)] = self._store.query(
            """SELECT (SELECT count(*) FROM metrics WHERE run = ?1),
                   (SELECT width FROM metrics WHERE run = ?1 ORDER BY step DESC LIMIT 1),
                   (SELECT count(*) FROM validations WHERE run = ?1),
                   (SELECT count(*) FROM histograms WHERE run = ?1),
                   (SELECT max(size) FROM (SELECT length(tensors) AS size FROM histograms
                                           WHERE run = ?1 ORDER BY step DESC LIMIT ?2))""",
            *(run.id, _SAMPLE),
        )
        metrics = blocks * _row_size(4 * (width or 0) * run.step // max(blocks, 1))
        history = metrics + sets * _row_size(largest_set or 0) + validations * _row_size(0)
        return _row_size(run.records) + int(history) + _folder_size(self._checkpoints / run.id)


def _row_size(content: int) -> int:
    """With its share of the space that is left over in its page."""
    size = content + _ROW
    return _ROW + (_PAGE // (_PAGE // size) if size <= _PAGE else _whole_pages(size))


def _whole_pages(size: int) -> int:
    return _PAGE * math.ceil(size / _PAGE)


def _folder_size(folder: Path) -> int:
    size = 0
    with suppress(FileNotFoundError), os.scandir(folder) as files:
        size += _PAGE
        for file in files:
            with suppress(FileNotFoundError):
                size += _whole_pages(file.stat().st_size)
    return size


MOST_RUNS_KEPT = 5_000
MOST_UPLOADS = 200
_DRAFTS = 10  # unstarted runs that even a full disk has room for, since the page needs one


class DiskQuota:
    def __init__(self, inventory: Inventory, limits: Limits) -> None:
        self._inventory, self.limits = inventory, limits

    def room(self, student_id: str) -> int:
        """Bytes of disk that are left."""
        return self.limits.disk - self._inventory.disk(student_id)

    @property
    def disk_advice(self) -> str:
        return (
            f"You have used all your {megabytes(self.limits.disk)} of disk."
            " Delete old runs, sweeps or uploads to go on. Your name, at the top of the page,"
            " offers to delete the runs of lessons."
        )

    def require_room(self, student_id: str, more: int = 0) -> None:
        if (room := self.room(student_id)) <= 0:
            raise OverLimit(self.disk_advice)
        if more > room:
            raise OverLimit(
                f"This needs {megabytes(more)} of disk, and you have {megabytes(room)} left of"
                f" {megabytes(self.limits.disk)}. Delete old runs, sweeps or uploads first."
            )

    def require_room_for_upload(self, student_id: str, size: int) -> None:
        if len(storage.folders_of(student_id)) >= MOST_UPLOADS:
            raise OverLimit(f"Each student can keep {MOST_UPLOADS:,} uploads. Delete some first.")
        self.require_room(student_id, size)

    def require_room_for_runs(
        self, student_id: str, count: int, size: int = 0, draft: bool = False
    ) -> None:
        held = self._inventory.runs(student_id)
        if len(held) + count > MOST_RUNS_KEPT:
            raise OverLimit(f"Each student can keep {MOST_RUNS_KEPT:,} runs. Delete some first.")
        if not draft or sum(not (run.step or run.sweep) for run in held) >= _DRAFTS:
            self.require_room(student_id, size)

    def require_room_for_sweep(self, student_id: str, specs: Sequence[RunSpec], seeds: int) -> None:
        records = 2 * sum(len(spec.model_dump_json()) for spec in specs)  # a run and its revision
        self.require_room_for_runs(student_id, len(specs) * seeds, records * seeds)
        if len(self._inventory.sweeps(student_id, "running")) >= self.limits.runs:
            raise OverLimit(
                f"You have as many sweeps and lessons under way as you may: {self.limits.runs}."
                " Stop one, or wait for it to end."
            )


@dataclass(eq=False)
class Reservation:
    """The place of a run that is active, or about to be."""

    run: str | None  # None until it is made
    name: str
    memory: int
    swept: bool


@dataclass
class _Account:
    """One student's. Sizing a run may read their table, so each has a lock of its own."""

    lock: threading.RLock = field(default_factory=threading.RLock)
    starting: set[Reservation] = field(default_factory=set)
    active: dict[str, Reservation] = field(default_factory=dict)  # by the run's id


class RunQuota:
    def __init__(self, runs: Runs, limits: Limits) -> None:
        self._runs, self._limits = runs, limits
        self._accounts: dict[str, _Account] = defaultdict(_Account)
        self._lock = threading.Lock()

    def reservations(self, student_id: str) -> list[Reservation]:
        account = self._account(student_id)
        with account.lock:
            own = [run for run in self._runs.active() if run.owner == student_id]
            account.active = {
                run.id: account.active.get(run.id) or _reservation_of(run) for run in own
            }
            starting = [one for one in account.starting if one.run not in account.active]
            return [*account.active.values(), *starting]

    def require_small_enough(self, spec: RunSpec) -> int:
        """Gives the bytes that it needs."""
        if (need := bytes_needed(check(spec))) > self._limits.memory:
            raise SpecError(
                ("layers",),
                f"This needs {megabytes(need)} of memory, and each student has"
                f" {megabytes(self._limits.memory)}. Use a smaller net, smaller batches or less"
                " data.",
            )
        return need

    def require_free(self, student_id: str) -> None:
        self._require_room_beside(self.reservations(student_id), 0)

    @contextmanager
    def reserve(self, student_id: str, spec: RunSpec, run: Run | None = None) -> Iterator[None]:
        """Keep a place while a run is started, so that two requests can't both take the last."""
        need, swept = self.require_small_enough(spec), bool(run and run.sweep)
        reservation = Reservation(
            run.id if run else None, spec.name or data_name(spec.data.id), need, swept
        )
        account = self._account(student_id)
        with account.lock:
            others = [one for one in self.reservations(student_id) if not run or one.run != run.id]
            if swept and not self._sweep_may_start(others, need):
                raise MustWait
            self._require_room_beside(others, need)
            account.starting.add(reservation)
        try:
            yield
        finally:
            with account.lock:
                account.starting.remove(reservation)
            self._runs.halts.set()  # a sweep may have waited for this place

    def _account(self, student_id: str) -> _Account:
        with self._lock:
            return self._accounts[student_id]

    def _sweep_may_start(self, reservations: list[Reservation], need: int) -> bool:
        """Sweeps leave a place and half the memory for the playground, once one run is going."""
        limits, swept = (
            self._limits,
            [one.memory for one in reservations if one.swept],
        )
        modest = len(swept) + 1 < limits.runs and sum(swept) + need <= limits.memory // 2
        return (
            (modest or not swept)
            and len(reservations) < limits.runs
            and need <= self._free(reservations)
        )

    def _require_room_beside(self, reservations: list[Reservation], need: int) -> None:
        if len(reservations) >= self._limits.runs:
            most = "1 run" if self._limits.runs == 1 else f"{self._limits.runs} runs"
            raise OverLimit(f"Each student can train {most} at once. {_free_one(reservations)}")
        if need > (free := self._free(reservations)):
            raise OverLimit(
                f"This needs {megabytes(need)} of memory, and your other runs leave"
                f" {megabytes(free)} of {megabytes(self._limits.memory)}. {_free_one(reservations)}"
            )

    def _free(self, reservations: list[Reservation]) -> int:
        return max(0, self._limits.memory - sum(one.memory for one in reservations))


def _reservation_of(run: Run) -> Reservation:
    memory = 0
    with suppress(SpecError, DataUnavailable):  # its data has just been deleted or damaged
        memory = bytes_needed(check(run.spec))
    return Reservation(run.id, run.name, memory, bool(run.sweep))


def _free_one(reservations: list[Reservation]) -> str:
    names = dict.fromkeys("a sweep" if one.swept else quoted(one.name) for one in reservations)
    return f"Pause or stop one of yours first: {some(list(names), 4)}."


REMOVED = "Halted when you were removed from the class."
_FASTEST_GROWTH = 50 * MB  # a second, of one student's runs
_LONGEST_TRUST = 10  # seconds


class QuotaEnforcer:
    def __init__(self, sweeps: Sweeps, roster: Roster, disk_quota: DiskQuota) -> None:
        self._sweeps, self._runs = sweeps, sweeps.runs
        self._roster, self._disk_quota = roster, disk_quota
        self._safe_until: dict[str, float] = {}  # by student: the soonest their disk can be full

    def enforce(self) -> None:
        self._runs.trim_students(self._disk_quota.limits.memory)
        active = self._runs.active()
        for student_id in {run.owner for run in active if run.owner}:
            if reason := self._objection(student_id):
                self.halt((run for run in active if run.owner == student_id), reason)

    def halt(self, runs: Iterable[Run], reason: str) -> None:
        """A run is paused, and loses nothing. A sweep can't pause, so it ends as it stands."""
        for run in runs:
            if run.sweep:
                self.end_sweep(run.sweep, reason)
            else:
                # It may just have ended. On a full disk, it pauses by itself.
                with suppress(WrongState, UnknownRun, *STORAGE_ERRORS):
                    self._runs.pause(run.id, reason)

    def end_sweep(self, sweep_id: str, reason: str) -> None:
        with suppress(WrongState, UnknownSweep):
            self._sweeps.break_off(sweep_id, reason)

    def _objection(self, student_id: str) -> str | None:
        if not self._roster.is_present(student_id):  # a request was under way as they were removed
            return REMOVED
        if time.perf_counter() < self._safe_until.get(student_id, 0):
            return None
        room = self._disk_quota.room(student_id)
        self._safe_until[student_id] = time.perf_counter() + min(
            room / _FASTEST_GROWTH, _LONGEST_TRUST
        )
        return None if room > 0 else self._disk_quota.disk_advice
