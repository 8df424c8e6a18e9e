"""Each student's attempts at each assignment, the best of them, and the sheet of results.

A run becomes an attempt as it starts, and is marked whenever it halts. Both outlive the run.
"""

import csv
import io
import logging
import math
import threading
import unicodedata
from collections import defaultdict
from contextlib import suppress

from pydantic import BaseModel

from nablab.classroom.assignments import Assignments, broken_lock, data_name, has_its_examples
from nablab.classroom.quotas import Inventory
from nablab.classroom.records import (
    Assignment,
    ClassResults,
    ClassStore,
    Mark,
    Standing,
    StoredAssignment,
)
from nablab.data import DataUnavailable
from nablab.export.csv_files import inert
from nablab.lessons import Trained
from nablab.runs import Run, Runs, UnknownRun, WrongState
from nablab.runs.failures import STORAGE_ERRORS
from nablab.runs.state import Status
from nablab.spec import RunSpec, SpecError
from nablab.training import Model, check
from nablab.training.data_loader import metric_of

_log = logging.getLogger(__name__)


class Attempt(BaseModel):
    comparable: bool  # whether it is on the assignment's examples, and so can be marked
    seed: int | None = None  # with the data, it decides which examples are held out
    marked: tuple[int, Status] | None = None  # where the run stood when it was last looked at


class Marks:
    """Until the first assignment, all work but lessons is marked under None."""

    def __init__(
        self, store: ClassStore, runs: Runs, inventory: Inventory, assignments: Assignments
    ) -> None:
        self._store, self._runs, self._inventory = store, runs, inventory
        self._assignments = assignments
        self._best = store.read("mark", Mark)
        self._attempts: dict[str, dict[str, Attempt]] = defaultdict(dict)  # by key, then by run
        for id, attempt in store.read("attempt", Attempt).items():
            key, _, run_id = id.rpartition("/")
            self._attempts[key][run_id] = attempt
        self._locks: dict[str, threading.Lock] = {}  # by student, since judging takes time

    def attempts(self, work: Assignment | None, student_id: str) -> dict[str, Attempt]:
        """By the run's id."""
        return dict(self._attempts.get(_key(work, student_id), {}))

    def standing(self, work: StoredAssignment | None, student_id: str) -> Standing:
        attempts = self.attempts(work, student_id).values()
        comparable = sum(attempt.comparable for attempt in attempts)
        return Standing(
            best=self._best.get(_key(work, student_id)),
            attempts=comparable if work and work.counts_attempts else None,
            not_comparable=len(attempts) - comparable,
        )

    def current(self, student_id: str) -> Standing:
        """On the assignment in force. Between two assignments there is nothing to show."""
        works = self._being_marked()
        return self.standing(works[-1], student_id) if works else Standing()

    def count(self, run: Run) -> None:
        """As a student's run starts or is forked: it attempts each assignment that it is for."""
        if not run.owner or run.sweep in self._inventory.lessons(run.owner):
            return
        for work in self._being_marked():
            key = _key(work, run.owner)
            if run.id not in self._attempts[key] and (not work or self._is_for(work, run)):
                comparable = not work or has_its_examples(work, run.spec)
                self._keep(key, run.id, Attempt(comparable=comparable, seed=run.spec.seed))

    def catch_up(self, student_id: str, only: str | None = None) -> None:
        """Mark what has paused or ended since last time: all of it, or `only` a run or a sweep."""
        with self._lock(student_id):
            for work in self._being_marked():
                for run_id in self._unmarked(work, student_id, only):
                    # Without memory or disk just now, it gets another look.
                    with suppress(UnknownRun, MemoryError, *STORAGE_ERRORS):
                        if not (run := self._runs.get(run_id)).active:
                            self._look_at(work, student_id, run)

    def finalize(self, work: StoredAssignment, student_ids: list[str]) -> None:
        """Mark every attempt as it stands now, even if it is training. Raises if one must wait."""
        training = {run.id: run for run in self._runs.active()}  # one moment for the whole class
        for student_id in student_ids:
            with self._lock(student_id):
                going = [id for id in self.attempts(work, student_id) if id in training]
                for run_id in dict.fromkeys([*going, *self._unmarked(work, student_id)]):
                    with suppress(UnknownRun):
                        run = training.get(run_id) or self._runs.get(run_id)
                        self._look_at(work, student_id, run)

    def erase(self, student_id: str) -> None:
        with self._lock(student_id):
            for key in [_key(work, student_id) for work in (None, *self._assignments.newest())]:
                self._store.erase("attempt", *(f"{key}/{id}" for id in self._attempts[key]))
                self._store.erase("mark", key)
                self._attempts.pop(key)
                self._best.pop(key, None)

    def upgrade(self, student_ids: list[str]) -> None:
        """Version 0.1.0 recorded no attempts, nor what a mark's accuracy measures."""
        for key, mark in self._best.items():
            if "metric" not in mark.model_fields_set:
                spec = RunSpec.model_validate({"data": {"id": mark.data}})
                with suppress(UnknownRun):
                    spec = self._runs.get(mark.run).spec
                mark.metric = metric_of(spec)
                self._store.write("mark", key, mark)
        if (work := self._assignments.current) and not work.counts_attempts:
            for student_id in student_ids:
                for stored in reversed(self._inventory.runs(student_id, trained=True)):
                    self.count(self._runs.get(stored.id))

    def _being_marked(self) -> list[StoredAssignment | None]:
        return [*self._assignments.in_force()] if self._assignments.newest() else [None]

    def _lock(self, student_id: str) -> threading.Lock:
        return self._locks.setdefault(student_id, threading.Lock())

    def _keep(self, key: str, run_id: str, attempt: Attempt) -> None:
        self._store.write("attempt", f"{key}/{run_id}", attempt)
        self._attempts[key][run_id] = attempt

    def _is_for(self, work: StoredAssignment, run: Run) -> bool:
        """All its steps, even those it inherited, come after the assignment and keep its locks."""
        assert run.owner
        if run.created < work.created and (run.step or run.sweep):
            return False
        if run.parent and run.parent.step and run.parent.id not in self.attempts(work, run.owner):
            return False
        if run.spec.start:
            # Nor may its source have trained on other examples: they could be those held out.
            source = self.attempts(work, run.owner).get(run.spec.start.run)
            if not (source and source.comparable and source.seed == run.spec.seed):
                return False
            if not self._keeps_locks(work, run.spec.start.run):
                return False
        return self._keeps_locks(work, run.id)

    def _keeps_locks(self, work: Assignment, run_id: str) -> bool:
        revisions = self._runs.store.revisions(run_id)
        return not any(broken_lock(work, revision.spec) for revision in revisions)

    def _unmarked(
        self, work: Assignment | None, student_id: str, only: str | None = None
    ) -> list[str]:
        attempts = self.attempts(work, student_id)
        return [
            run.id
            for run in reversed(self._inventory.runs(student_id, trained=True) if attempts else [])
            if run.id in attempts and attempts[run.id].marked != (run.step, run.status)
            if only in (None, run.id, run.sweep)
        ]

    def _look_at(self, work: StoredAssignment | None, student_id: str, run: Run) -> None:
        """A run that can't be marked holds up no other."""
        key = _key(work, student_id)
        attempt = self._attempts[key][run.id]
        try:
            markable = attempt.comparable and run.step and run.status != "failed"
            if markable and (not work or self._keeps_locks(work, run.id)):
                self._mark(work, key, run)
        except (SpecError, DataUnavailable):  # its data has been deleted
            pass
        except (UnknownRun, MemoryError, *STORAGE_ERRORS):
            raise
        except Exception:
            if self._runs.closed:
                raise
            _log.exception("Run %s can't be marked", run.id)
        self._keep(key, run.id, attempt.model_copy(update={"marked": (run.step, run.status)}))

    def _mark(self, work: StoredAssignment | None, key: str, run: Run) -> None:
        """Scores and goals come from one copy of the net: a run's last validation may be older."""
        model = self._model(run)
        mark = Mark(
            run=run.id,
            name=run.spec.name or data_name(run.spec.data.id),
            data=run.spec.data.id,
            seed=run.spec.seed,
            step=run.model_step,
            parameters=check(run.spec).parameters,
            metric=run.metric,
            validation=model.scores(model.dataset.validation),
            test=run.test,
            passed=None,
        )
        if work and work.criteria:
            net = Trained.of(run, model)
            mark.goals = [goal.judge(net) for goal in work.criteria]
            mark.passed = all(goal.holds for goal in mark.goals)
        if _beats(mark, self._best.get(key)):
            self._store.write("mark", key, mark)
            self._best[key] = mark

    def _model(self, run: Run) -> Model:
        """At the run's step, even if it has gone on since, or other runs have all the memory."""
        with suppress(WrongState):
            if (model := self._runs.model(run.id)).step == run.step:
                return model
        with self._runs.rewound(run.id, run.step) as trainer:
            return trainer.model()


def _key(work: Assignment | None, student_id: str) -> str:
    return f"{work.id if work else ''}/{student_id}"


def _beats(mark: Mark, best: Mark | None) -> bool:
    if best is None:
        return True
    further = mark.run == best.run  # such as with test scores, now that it has ended
    return _rank(mark) > _rank(best) or (further and _rank(mark) == _rank(best))


def _rank(mark: Mark) -> tuple[bool, float, float]:
    accuracy = mark.validation.accuracy if mark.validation else None
    cost = mark.validation.cost if mark.validation else None
    return (
        bool(mark.passed),
        mark.metric.merit(accuracy),
        -math.inf if cost is None else -cost,
    )


# Append only, since instructors' spreadsheets may refer to columns by place.
_COLUMNS = """
    name student_id removed assignment passed run_name run_id data steps parameters
    validation_accuracy validation_cost test_accuracy test_cost validation_r2 test_r2
    seed attempts not_comparable goals validation_mse test_mse validation_distance test_distance
"""


def results_csv(results: ClassResults) -> bytes:
    """A row for each student, whether or not they have trained anything."""
    work = results.assignment
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS.split())
    writer.writeheader()
    for result in results.results:
        cells = {
            "name": result.student.name,
            "student_id": result.student.id,
            "removed": result.student.removed,
            "assignment": work.title if work else None,
            "passed": False if work and work.goals else None,
            "attempts": result.attempts,
            "not_comparable": result.not_comparable,
            **(_of_mark(result.best) if result.best else {}),
        }
        writer.writerow({column: _cell(value) for column, value in cells.items()})
    return text.getvalue().encode("utf-8-sig")  # Excel needs the byte order mark


def _of_mark(best: Mark) -> dict[str, object]:
    cells: dict[str, object] = {
        "passed": best.passed,
        "run_name": best.name,
        "run_id": best.run,
        "data": data_name(best.data),
        "steps": best.step,
        "parameters": best.parameters,
        "seed": best.seed,
        "goals": " ".join(goal.text for goal in best.goals),
    }
    metric = unicodedata.normalize("NFKC", best.metric.short).lower()  # R² is r2
    for split, scores in (("validation", best.validation), ("test", best.test)):
        if scores:
            cells[f"{split}_{metric}"] = scores.accuracy
            cells[f"{split}_cost"] = scores.cost
    return cells


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else inert(str(value))
