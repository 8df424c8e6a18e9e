"""Halting training that may not go on, and unloading what a student only looked at."""

import time
from collections.abc import Iterable
from contextlib import suppress

from nablab.classroom.limits import MB
from nablab.classroom.quotas import Quotas
from nablab.classroom.roster import Roster
from nablab.runs import Run, UnknownRun, WrongState
from nablab.runs.errors import STORAGE_ERRORS
from nablab.sweeps import Sweeps, UnknownSweep

REMOVED = "Halted when you were removed from the class."
_FASTEST_GROWTH = 50 * MB  # a second, of one student's runs
_LONGEST_TRUST = 10  # seconds


class Warden:
    def __init__(self, sweeps: Sweeps, roster: Roster, quotas: Quotas) -> None:
        self._sweeps, self._runs = sweeps, sweeps.runs
        self._roster, self._quotas = roster, quotas
        self._safe_until: dict[str, float] = {}  # by student: the soonest their disk can be full

    def patrol(self) -> None:
        self._runs.trim_students(self._quotas.limits.memory)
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
        if time.monotonic() < self._safe_until.get(student_id, 0):
            return None
        room = self._quotas.room(student_id)
        self._safe_until[student_id] = time.monotonic() + min(
            room / _FASTEST_GROWTH, _LONGEST_TRUST
        )
        return None if room > 0 else self._quotas.disk_advice
