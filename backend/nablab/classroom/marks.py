"""Each student's best run on each assignment, and the sheet of them. A mark outlives its run."""

import csv
import io
import logging
import math
import threading
from contextlib import suppress
from dataclasses import dataclass, field

from nablab.classroom.assignments import Assignments, broken_lock
from nablab.classroom.quotas import Inventory, StoredRun
from nablab.classroom.records import Assignment, ClassResults, ClassStore, Mark, StoredAssignment
from nablab.data import DataUnavailable
from nablab.export.csv_files import inert
from nablab.lessons import Trained
from nablab.runs import Run, Runs, UnknownRun, WrongState
from nablab.runs.failures import STORAGE_ERRORS
from nablab.spec import SpecError
from nablab.training import Model, check

_log = logging.getLogger(__name__)


@dataclass
class _Pile:
    """One student's work. Judging takes time, so each has a lock of its own."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    key: str = ""  # of the mark that these runs were looked at for
    seen: set[StoredRun] = field(default_factory=set)


class Marks:
    """Until the first assignment, all work is marked under None."""

    def __init__(
        self, store: ClassStore, runs: Runs, inventory: Inventory, assignments: Assignments
    ) -> None:
        self._store, self._runs, self._inventory = store, runs, inventory
        self._assignments = assignments
        self._best = store.read("mark", Mark)
        self._piles: dict[str, _Pile] = {}

    def best(self, work: Assignment | None, student_id: str) -> Mark | None:
        return self._best.get(_key(work, student_id))

    def catch_up(self, student_id: str, only: str | None = None) -> None:
        """Mark what has paused or ended since last time: all of it, or `only` a run or a sweep."""
        pile = self._piles.setdefault(student_id, _Pile())
        with pile.lock:
            if (work := self._assignments.find(None)) and work.ended:
                return
            key, held = _key(work, student_id), set(self._inventory.runs(student_id, trained=True))
            pile.key, pile.seen = key, pile.seen & held if pile.key == key else set()
            fresh = [one for one in held - pile.seen if not only or only in (one.id, one.sweep)]
            if not fresh:
                return
            lessons = self._inventory.lessons(student_id)
            for one in fresh:
                if not one.step or one.sweep in lessons or self._look_at(work, key, one.id):
                    pile.seen.add(one)

    def erase(self, student_id: str) -> None:
        with self._piles.pop(student_id, _Pile()).lock:
            for key in [key for key in tuple(self._best) if key.endswith(f"/{student_id}")]:
                self._store.erase("mark", key)
                del self._best[key]

    def _look_at(self, work: StoredAssignment | None, key: str, run_id: str) -> bool:
        """False if it needs another look. A run that can't be marked holds up no other."""
        try:
            if (run := self._runs.get(run_id)).active:
                return False
            self._mark(work, key, run)
        except (UnknownRun, SpecError, DataUnavailable):  # it, or its data, has been deleted
            pass
        except (MemoryError, *STORAGE_ERRORS):
            return False
        except Exception:
            if not self._runs.closed:
                _log.exception("Run %s can't be marked", run_id)
        return True

    def _mark(self, work: StoredAssignment | None, key: str, run: Run) -> None:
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
            net = Trained.of(run, self._model(run))
            mark.passed = all(goal.judge(net).holds for goal in work.criteria)
        if _beats(mark, best):
            self._store.write("mark", key, mark)
            self._best[key] = mark

    def _model(self, run: Run) -> Model:
        """At the run's step, even if it has gone on since, or other runs have all the memory."""
        with suppress(WrongState):
            if (model := self._runs.model(run.id)).step == run.step:
                return model
        with self._runs.rewound(run.id, run.step) as trainer:
            return trainer.model()

    def _is_for(self, work: StoredAssignment, run: Run) -> bool:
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


_OF_STUDENT = ("name", "student_id", "removed", "assignment")
_OF_RUN = ("passed", "run_name", "run_id", "data", "steps", "parameters")
_SCORES = [(split, score) for split in ("validation", "test") for score in ("accuracy", "cost")]


def results_csv(results: ClassResults) -> bytes:
    """A row for each student, whether or not they have trained anything."""
    work = results.assignment
    text = io.StringIO()
    writer = csv.DictWriter(text, [*_OF_STUDENT, *_OF_RUN, *map("_".join, _SCORES)])
    writer.writeheader()
    for result in results.results:
        student = result.student
        about = student.name, student.id, student.removed, work.title if work else None
        cells: dict[str, object] = dict(zip(_OF_STUDENT, about, strict=True))
        cells["passed"] = False if work and work.goals else None
        cells |= _of_run(result.best) if result.best else {}
        writer.writerow({column: _cell(value) for column, value in cells.items()})
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark


def _of_run(best: Mark) -> dict[str, object]:
    about = best.passed, best.name, best.run, best.data, best.step, best.parameters
    scores = {
        f"{split}_{score}": getattr(getattr(best, split), score, None) for split, score in _SCORES
    }
    return dict(zip(_OF_RUN, about, strict=True)) | scores


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else inert(str(value))
