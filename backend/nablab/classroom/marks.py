"""Each student's attempts at each assignment, and the best of them.

A run becomes an attempt as it starts, and is marked whenever it halts. Both outlive the run.
"""

import logging
import math
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel

from nablab.classroom.assignments import Assignments, broken_lock, data_name, has_its_examples
from nablab.classroom.quotas import Inventory
from nablab.classroom.records import (
    Assignment,
    ClassStore,
    Mark,
    Standing,
    StoredAssignment,
    has_come,
)
from nablab.data import DataUnavailable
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


class Cutoff(BaseModel):
    """One moment for the whole class, since marking it takes a while, and may be interrupted."""

    runs: dict[str, Run]  # the attempts that were left to mark, as they stood then, by id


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
        self._cutting = threading.Lock()
        stored, pending = store.read("cutoff", Cutoff), map(_cutoff_key, assignments.unsettled)
        self._cutoffs = {key: stored.pop(key) for key in pending if key in stored}
        store.erase("cutoff", *stored)
        self.revisions = Counter[str]()  # by student: it rises when their standing changes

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

    def shown(self, work: StoredAssignment | None, student_id: str) -> Standing:
        """What was marked before the first assignment isn't shown once there has been one."""
        between = self._assignments.opened and not work
        return Standing() if between else self.standing(work, student_id)

    def count(self, run: Run) -> None:
        """As a student's run starts or is forked: it attempts each assignment that it is for."""
        if not run.owner or run.sweep in self._inventory.lessons(run.owner):
            return
        if not self._assignments.opened and run.id not in self.attempts(None, run.owner):
            self._keep(_key(None, run.owner), run.id, Attempt(comparable=True, seed=run.spec.seed))
        works = self._assignments.in_force()
        counted = [work for work in works if run.id in self.attempts(work, run.owner)]
        new = [work for work in works if work not in counted and self._is_for(work, run)]
        fitting = [work for work in (*counted, *new) if new and has_its_examples(work, run.spec)]
        for work in new:
            if work in fitting or not fitting:  # work on one isn't a stray attempt at another
                attempt = Attempt(comparable=work in fitting, seed=run.spec.seed)
                self._keep(_key(work, run.owner), run.id, attempt)

    def is_markable(self, work: Assignment, run: Run) -> bool:
        attempt = self.attempts(work, run.owner or "").get(run.id)
        return bool(attempt and self._can_earn(work, attempt, run))

    def catch_up(self, student_id: str, only: str | None = None) -> None:
        """Mark what has paused or ended since last time: all of it, or `only` a run or a sweep."""
        with self._lock(student_id):
            for work, run_id in self._unmarked(self._being_marked(), student_id, only):
                # Without memory or disk just now, it gets another look.
                with suppress(UnknownRun, MemoryError, *STORAGE_ERRORS):
                    self._look_at(work, student_id, run_id)

    def cut_off(self, work: Assignment) -> None:
        """No step after the first call counts. It waits for no marking."""
        with self._cutting:
            if (key := _cutoff_key(work)) not in self._cutoffs:
                cutoff = Cutoff(runs=self._left_to_mark(work))
                if has_come(work.due):  # one that is ended early stays open until it is settled
                    self._store.write("cutoff", key, cutoff)
                self._cutoffs[key] = cutoff

    def lift_cutoff(self, work: Assignment) -> None:
        self._cutoffs.pop(_cutoff_key(work), None)

    def discard_cutoff(self, work: Assignment) -> None:
        """Once it is settled or deleted. It stays in memory, for any marking that is under way."""
        self._store.erase("cutoff", _cutoff_key(work))

    def finalize(self, work: StoredAssignment, student_ids: list[str]) -> None:
        """Mark every attempt as it stood at the cutoff. Raises if one must wait."""
        self.cut_off(work)
        for student_id in student_ids:
            with self._lock(student_id):
                for run_id in self.attempts(work, student_id):
                    with suppress(UnknownRun):
                        self._look_at(work, student_id, run_id)

    def erase(self, works: Sequence[Assignment | None], student_id: str) -> None:
        with self._lock(student_id):
            for key in [_key(work, student_id) for work in works]:
                marks = [one for one in list(self._best) if f"{one}/".startswith(f"{key}/")]
                self._store.erase("attempt", *(f"{key}/{id}" for id in self._attempts[key]))
                self._store.erase("mark", *marks)
                self._attempts.pop(key)
                for one in marks:
                    del self._best[one]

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
        return [*self._assignments.unsettled] if self._assignments.opened else [None]

    def _lock(self, student_id: str) -> threading.Lock:
        return self._locks.setdefault(student_id, threading.Lock())

    def _keep(self, key: str, run_id: str, attempt: Attempt) -> None:
        self._store.write("attempt", f"{key}/{run_id}", attempt)
        self._attempts[key][run_id] = attempt
        self.revisions[key.partition("/")[2]] += 1

    def _is_for(self, work: StoredAssignment, run: Run) -> bool:
        """All its steps, even those it inherited, come after the assignment and keep its locks."""
        assert run.owner
        assert work.opened
        if run.created < work.opened and (run.step or run.sweep):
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

    def _can_earn(self, work: Assignment | None, attempt: Attempt, run: Run) -> bool:
        trained = attempt.comparable and run.step > 0 and run.status != "failed"
        return trained and (not work or self._keeps_locks(work, run.id))

    def _unmarked(
        self, works: Sequence[StoredAssignment | None], student_id: str, only: str | None = None
    ) -> list[tuple[StoredAssignment | None, str]]:
        """The student's runs are read once, however many assignments there are."""
        tried = [(work, found) for work in works if (found := self.attempts(work, student_id))]
        return [
            (work, run.id)
            for run in reversed(self._inventory.runs(student_id, trained=True) if tried else [])
            if only in (None, run.id, run.sweep)
            for work, attempts in tried
            if run.id in attempts and attempts[run.id].marked != (run.step, run.status)
        ]

    def _left_to_mark(self, work: Assignment) -> dict[str, Run]:
        training = {run.id: run for run in self._runs.active()}  # first, since they move on
        marked = {
            run_id: attempt.marked
            for key, attempts in list(self._attempts.items())
            if key.startswith(_key(work, ""))
            for run_id, attempt in list(attempts.items())
        }
        positions = self._inventory.positions([id for id in marked if id not in training])
        halted = self._runs.get_many([id for id in positions if positions[id] != marked[id]])
        return {run.id: run for run in (*training.values(), *halted) if run.id in marked}

    def _in_time(self, work: Assignment | None, run_id: str) -> Run | None:
        """The run as it can be marked: at rest, or as it stood at the cutoff."""
        if work and (cutoff := self._cutoffs.get(_cutoff_key(work))):
            return cutoff.runs.get(run_id)
        run = self._runs.get(run_id)
        return None if run.active else run

    def _look_at(self, work: StoredAssignment | None, student_id: str, run_id: str) -> None:
        """A run that can't be marked holds up no other."""
        key = _key(work, student_id)
        attempt, run = self._attempts[key][run_id], self._in_time(work, run_id)
        if run is None or attempt.marked == (run.step, run.status):
            return
        try:
            if self._can_earn(work, attempt, run):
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
        model = self.model(run)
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
        best = self._best.get(key)
        if best and not work and best.metric.title != mark.metric.title:
            # An accuracy can't be ranked against an R². Each has its best, and the latest shows.
            self._keep_mark(f"{key}/{best.metric.title}", best)
            best = self._best.get(f"{key}/{mark.metric.title}")
        best = mark if best is None or _beats(mark, best) else best
        if best is not self._best.get(key):
            self._keep_mark(key, best)

    def _keep_mark(self, key: str, mark: Mark) -> None:
        self._store.write("mark", key, mark)
        self._best[key] = mark

    def model(self, run: Run) -> Model:
        """At the run's step, even if it has gone on since, or other runs have all the memory."""
        with suppress(WrongState):
            if (model := self._runs.model(run.id)).step == run.step:
                return model
        with self._runs.rewound(run.id, run.step) as trainer:
            return trainer.model()


def _key(work: Assignment | None, student_id: str) -> str:
    return f"{work.id if work else ''}/{student_id}"


def _cutoff_key(work: Assignment) -> str:
    return f"{work.id}/{work.due}"


def _beats(mark: Mark, best: Mark) -> bool:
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
