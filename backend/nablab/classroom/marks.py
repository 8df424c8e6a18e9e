"""Each student's best run on each assignment. A mark outlives its run."""

import math
import threading
from contextlib import suppress

from nablab.classroom.holdings import Held, Holdings
from nablab.classroom.ledger import Ledger
from nablab.classroom.locks import broken_lock
from nablab.classroom.records import Assignment, Mark, SetWork
from nablab.data import DataUnavailable
from nablab.lessons import Trained
from nablab.runs import Run, Runs, UnknownRun, WrongState
from nablab.spec import SpecError
from nablab.training import check


class Marks:
    """Until the first assignment, all work is marked under None."""

    def __init__(self, ledger: Ledger, runs: Runs, holdings: Holdings) -> None:
        self._ledger, self._runs, self._holdings = ledger, runs, holdings
        self._lock = threading.Lock()
        self._best = ledger.read("mark", Mark)
        self._seen: dict[str, tuple[str, set[Held]]] = {}  # by student, with the mark's key

    def best(self, work: Assignment | None, student_id: str) -> Mark | None:
        return self._best.get(_key(work, student_id))

    def catch_up(self, work: SetWork | None, student_id: str) -> None:
        """Mark the student's runs that have paused or ended since last time."""
        key = _key(work, student_id)
        with self._lock:
            last_key, seen = self._seen.get(student_id, ("", set()))
            held = set(self._holdings.runs(student_id, trained=True))
            seen = seen & held if last_key == key else set()
            self._seen[student_id] = key, seen
            if not (fresh := held - seen):
                return
            active = {run.id for run in self._runs.active()}
            lessons = self._holdings.lessons(student_id)
            for one in fresh:
                if one.id in active:
                    continue
                with suppress(WrongState):  # no memory to judge it in: next time, then
                    if one.step and one.sweep not in lessons:
                        with suppress(UnknownRun, SpecError, DataUnavailable):
                            self._mark(work, key, self._runs.get(one.id))
                    seen.add(one)

    def erase(self, student_id: str) -> None:
        with self._lock:
            self._seen.pop(student_id, None)
            for key in [key for key in self._best if key.endswith(f"/{student_id}")]:
                self._ledger.erase("mark", key)
                del self._best[key]

    def _mark(self, work: SetWork | None, key: str, run: Run) -> None:
        if run.status == "failed" or (work and not self._is_for(work, run)):
            return
        mark = Mark(
            run=run.id,
            name=run.name,
            data=run.spec.data.id,
            step=run.step,
            parameters=check(run.spec).parameters,
            validation=run.validation,
            test=run.test,
            passed=True if work and work.criteria else None,
        )
        best = self._best.get(key)
        # Judging needs the net, so it is done only if passing would make this run the best.
        if work and mark.passed and _beats(mark, best):
            net = Trained(self._runs.model(run.id), run.seconds)
            mark.passed = all(goal.judge(net).holds for goal in work.criteria)
        if _beats(mark, best):
            self._ledger.write("mark", key, mark)
            self._best[key] = mark

    def _is_for(self, work: SetWork, run: Run) -> bool:
        """It has kept the locks from its first step, and isn't older work on other data."""
        related = run.created >= work.created or run.spec.data.id == work.spec.data.id
        specs = (revision.spec for revision in self._runs.store.revisions(run.id))
        return related and not any(broken_lock(work, spec) for spec in specs)


def _key(work: Assignment | None, student_id: str) -> str:
    return f"{work.id if work else ''}/{student_id}"


def _beats(mark: Mark, best: Mark | None) -> bool:
    if best is None:
        return True
    further = mark.run == best.run and mark != best  # such as with test scores, now it has ended
    return _rank(mark) > _rank(best) or (further and _rank(mark) == _rank(best))


def _rank(mark: Mark) -> tuple[bool, float, float]:
    accuracy = mark.validation.accuracy if mark.validation else None
    cost = mark.validation.cost if mark.validation else None
    return (
        bool(mark.passed),
        -math.inf if accuracy is None else accuracy,
        -math.inf if cost is None else -cost,
    )
