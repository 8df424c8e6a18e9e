"""Everyone's work on an assignment, at a glance. Nothing is worked out while nobody looks."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from cachetools import LRUCache

from nablab.classroom.marks import Marks
from nablab.classroom.quotas import Inventory, StoredRun
from nablab.classroom.records import (
    StoredAssignment,
    Student,
    Wall,
    WallCurve,
    WallFinding,
    WallRun,
    WallTile,
)
from nablab.classroom.roster import Roster
from nablab.coach import Finding
from nablab.data import DataUnavailable
from nablab.runs import Run, Runs, UnknownRun, WrongState
from nablab.runs.history import MetricsCursor, Series, bucket_width, joined, thinned
from nablab.spec import SpecError

Coach = Callable[[str], Sequence[Finding]]  # given a run's id

POINTS = 120
_BUDGET = 0.05  # seconds that one look may spend; tiles that it doesn't reach come first next time
_STEPS_AT_ONCE = 1 << 19
_WATCHED_SECONDS = 10
_MOST_VIEWS = 4
_COACH_SECONDS = 3  # between two examinations of one run


@dataclass
class _RunSummary:
    """One run, whose history is read once."""

    run: Run
    series: Series | None = None
    curve: WallCurve = field(default_factory=lambda: WallCurve(step=[], cost=[], accuracy=[]))
    findings: list[WallFinding] | None = None
    examined: tuple[int, str] | None = None  # the step and status that the findings are of
    examined_at: float = -math.inf

    def extend(self, runs: Runs) -> None:
        after = self.curve.step[-1] if self.curve.step else 0
        if (until := min(self.run.step, after + _STEPS_AT_ONCE)) <= after:
            return
        # A power of two, so that each bucket is made of whole earlier ones.
        width = 1 << (bucket_width(until, POINTS) - 1).bit_length()
        pieces = list(MetricsCursor(runs.store, self.run.id, after, None).pieces(until))
        self.series = thinned(joined([self.series, *pieces] if self.series else pieces), width)
        cost, accuracy = (
            [float(f"{x:.4g}") if math.isfinite(x) else None for x in self.series[name].tolist()]
            for name in ("cost", "accuracy")
        )
        self.curve = WallCurve(step=self.series["step"].tolist(), cost=cost, accuracy=accuracy)

    @property
    def stuck(self) -> bool:
        """A sweep tries settings that fail on purpose."""
        faulty = self.run.status in ("diverged", "failed") or bool(self.findings)
        return faulty and not self.run.sweep

    def shown(self, comparable: bool) -> WallRun:
        run = self.run
        return WallRun(
            id=run.id,
            name=run.name,
            data=run.spec.data.id,
            status=run.status,
            message=run.message,
            step=run.step,
            total_steps=run.total_steps,
            metric=run.metric,
            comparable=comparable,
            validation=run.validation,
            curve=self.curve,
            findings=self.findings,
        )


@dataclass
class _View:
    """The wall of one assignment, or of all work."""

    work: StoredAssignment | None
    summaries: dict[str, _RunSummary | None]  # by student, the stalest first
    looked_at: float


class WallMonitor:
    def __init__(self, runs: Runs, roster: Roster, inventory: Inventory, marks: Marks) -> None:
        self._runs, self._roster, self._inventory, self._marks = runs, roster, inventory, marks
        self._lock = threading.Lock()
        self._views: LRUCache[str, _View] = LRUCache(_MOST_VIEWS)

    def look(self, work: StoredAssignment | None) -> Wall:
        students = [student for student in self._roster.students() if not student.removed]
        with self._lock:
            before = self._views.get(key := work.id if work else "")
            view = _View(work, before.summaries if before else {}, time.perf_counter())
            self._views[key] = view
            self._refresh(view, {student.id for student in students})
            return Wall(students=[self._tile(view, student) for student in students])

    def examine_next(self, coach: Coach) -> bool:
        """Have the coach look at the run that has waited longest. Says whether there was one."""
        now = time.perf_counter()
        with self._lock:
            due = [
                summary
                for view in list(self._views.values())
                if view.looked_at > now - _WATCHED_SECONDS
                for summary in view.summaries.values()
                if summary
                and summary.run.status != "queued"
                and summary.examined != (summary.run.step, summary.run.status)
                and summary.examined_at < now - _COACH_SECONDS
            ]
        if not due:
            return False
        summary = min(due, key=lambda summary: summary.examined_at)
        run, summary.examined_at = summary.run, now
        with suppress(WrongState):  # no memory to load it in: later, then
            found: Sequence[Finding] = ()
            with suppress(UnknownRun, SpecError, DataUnavailable):
                found = coach(run.id)
            summary.findings = [WallFinding(code=one.code, title=one.title) for one in found]
            summary.examined = run.step, run.status
        return True

    def _refresh(self, view: _View, present: set[str]) -> None:
        kept = {id: summary for id, summary in view.summaries.items() if id in present}
        view.summaries = summaries = dict.fromkeys(present - kept.keys()) | kept
        active = sorted(self._runs.active(), key=lambda run: run.created, reverse=True)
        for student_id in list(summaries):
            old = summaries.pop(student_id)
            summaries[student_id] = None
            with suppress(UnknownRun):
                if run := self._current_run(view.work, student_id, active):
                    summaries[student_id] = self._summarize(run, old)
            if time.perf_counter() > view.looked_at + _BUDGET:
                break

    def _current_run(
        self, work: StoredAssignment | None, student_id: str, active: list[Run]
    ) -> Run | None:
        """Among their attempts, or with no assignment among all their runs but those of lessons."""
        lessons = self._inventory.lessons(student_id)
        attempts = self._marks.attempts(work, student_id)

        def counts(run: Run | StoredRun) -> bool:
            return run.id in attempts if work else run.sweep not in lessons

        own = (run for run in active if run.owner == student_id)
        if run := next(filter(counts, own), None):
            return run
        last = next(filter(counts, self._inventory.runs(student_id, trained=True)), None)
        return self._runs.get(last.id) if last else None

    def _summarize(self, run: Run, summary: _RunSummary | None) -> _RunSummary:
        if summary is None or summary.run.id != run.id:
            summary = _RunSummary(run)
        summary.run = run
        summary.extend(self._runs)
        return summary

    def _tile(self, view: _View, student: Student) -> WallTile:
        work, summary = view.work, view.summaries[student.id]
        attempt = summary and self._marks.attempts(work, student.id).get(summary.run.id)
        return WallTile(
            id=student.id,
            name=student.name,
            online=self._roster.is_online(student),
            run=summary.shown(not attempt or attempt.comparable) if summary else None,
            stuck=summary is not None and summary.stuck,
            **dict(self._marks.shown(work, student.id)),
        )
