"""Assignments from setting to settling, and each student's results. Methods may block."""

import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from nablab.classroom.assignments import Assignments, Sharing, Terms, data_name
from nablab.classroom.gradebook import grade_of
from nablab.classroom.hand_ins import HandIns, require_open
from nablab.classroom.marks import Marks
from nablab.classroom.quotas import Inventory
from nablab.classroom.records import (
    ClassResults,
    ClassStore,
    Gradebook,
    GradebookRow,
    NotFound,
    Result,
    StoredAssignment,
    StudentResult,
    Submission,
    has_come,
)
from nablab.classroom.roster import Roster
from nablab.classroom.secret_tests import SecretTests
from nablab.data.builtin import SOURCES
from nablab.lessons import read_library
from nablab.lessons.progress import ProgressStore
from nablab.runs import Run, Runs, UnknownRun, WrongState
from nablab.runs.failures import STORAGE_ERRORS
from nablab.spec import SpecError
from nablab.sweeps import UnknownSweep
from nablab.sweeps.records import Plan
from nablab.sweeps.store import Plans

_BYTES_PER_BYTE = 8  # of memory, to score a secret test's file


class Term:
    def __init__(
        self,
        folder: Path,
        store: ClassStore,
        runs: Runs,
        roster: Roster,
        inventory: Inventory,
        assignments: Assignments,
        sharing: Sharing,
    ) -> None:
        self._runs, self._roster, self._inventory = runs, roster, inventory
        self._assignments, self._sharing = assignments, sharing
        self._lock = threading.RLock()  # round each change to the assignments
        self._secret_tests = SecretTests(folder / "secret-tests", sharing, assignments)
        self.hand_ins = HandIns(store)
        self.marks = Marks(store, runs, inventory, assignments)
        self.marks.upgrade(self._student_ids())
        self.cut_off_due()  # before any sweep goes on

    def assign(self, work: StoredAssignment) -> StoredAssignment:
        with self._lock:
            try:
                if work.secret_test:
                    self._require_unpromised(work.spec.data.id)
                    work.spec = self._secret_tests.set_aside(work)
                self._require_data(work)
                for other in self._assignments.unsettled:
                    if work.replaceable and other.replaceable:
                        self.end(other.id)
                return self._save(work)
            except Exception:
                self._secret_tests.delete(work)
                raise

    def change(self, assignment_id: str, terms: Terms) -> StoredAssignment:
        with self._lock:
            work = terms.applied_to(self._assignments.get(assignment_id))
            if work.status != "closed":
                self._require_data(work)
            return self._save(work)

    def end(self, assignment_id: str) -> StoredAssignment:
        """Every attempt is marked as it stands, even if it is training."""
        with self._lock:
            if not (work := self._assignments.get(assignment_id)).opened:
                raise WrongState("It hasn't opened yet. You can delete it instead.")
            if not work.ended:
                try:
                    self.marks.finalize(work, self._student_ids())
                    work = work.model_copy(update={"ended": datetime.now(UTC), "status": "closed"})
                    self._assignments.save(work)
                    self.marks.discard_cutoff(work)
                finally:
                    if not has_come(work.due):  # it may be open again
                        self.marks.lift_cutoff(work)
            return work

    def delete(self, assignment_id: str) -> None:
        """With its marks and all that was handed in. Students keep their runs."""
        with self._lock:
            self._assignments.delete(work := self._assignments.get(assignment_id))
            self._secret_tests.delete(work)
            self.marks.discard_cutoff(work)
            for student_id in self._student_ids():
                self.marks.erase([work], student_id)
                self.hand_ins.erase([work], student_id)

    def erase(self, student_id: str) -> None:
        works = self._assignments.newest()
        self.marks.erase([None, *works], student_id)
        self.hand_ins.erase(works, student_id)

    def share(self, data_id: str) -> None:
        with self._lock:  # or it could be shared just as a secret test is taken from it
            self._sharing.share(data_id)

    def unshare(self, data_id: str) -> None:
        with self._lock:
            self.require_unassigned(data_id, even_scheduled=False)
            self._sharing.withdraw(data_id)

    def require_unassigned(self, data_id: str, even_scheduled: bool = True) -> None:
        scheduled = self._assignments.scheduled if even_scheduled else []
        for work in (*self._assignments.unsettled, *scheduled):
            if work.spec.data.id == data_id:
                how = "End" if work.opened else "Delete"
                raise WrongState(f"The assignment “{work.title}” uses this data. {how} it first.")

    def cut_off_due(self) -> None:
        for work in self._assignments.unsettled:
            if has_come(work.due):
                with suppress(*STORAGE_ERRORS):  # nor can a step be stored: the next call will do
                    self.marks.cut_off(work)

    def catch_up(self) -> None:
        """Open and settle what has come to its time, and mark what has halted."""
        with self._lock:
            for work in self._assignments.scheduled:
                if has_come(work.opens):
                    self._save(work)
            for work in self._assignments.unsettled:
                if has_come(work.due):
                    self.end(work.id)
        self._mark_all()

    def note_finished(self, plan: Plan) -> None:
        """Of a sweep. A lesson is done once its experiment has run to its end."""
        for work in self._assignments.unsettled:
            if work.lesson and work.lesson == plan.lesson and work.is_open:
                self._credit(work, plan)

    def submit(self, work: StoredAssignment, student_id: str, run: Run) -> Submission:
        """The same net again is the same submission. A score is told only once it is stored."""
        if not work.secret_test:
            raise WrongState("This assignment has no secret test, so there is nothing to submit.")
        if run.active:
            raise WrongState("The run is still going. Pause it, or let it finish.")
        if same := self.hand_ins.submitted(work, student_id, run):
            return same
        require_open(work)
        if not self.marks.is_markable(work, run):
            raise WrongState(
                f"This run isn't an attempt at “{work.title}”. Open the assignment, and train a net"
                " that keeps its locks."
            )
        time = datetime.now(UTC)
        self._runs.reserve_look(run.id, _BYTES_PER_BYTE * self._secret_tests.size(work))
        score = self._secret_tests.score(work, self.marks.model(run))
        name = run.spec.name or data_name(run.spec.data.id)
        new = Submission(run=run.id, name=name, step=run.step, time=time, score=score)
        return self.hand_ins.submit(work, student_id, run, new)

    def revision(self, student_id: str) -> str:
        """It changes whenever any of the student's assignments or results does."""
        changes = self.marks.revisions[student_id] + self.hand_ins.revisions[student_id]
        return f"{self._assignments.revision}-{changes}"

    def result(self, work: StoredAssignment | None, student_id: str) -> Result:
        standing = self.marks.standing(work, student_id)
        hand_in = self.hand_ins.of(work, student_id)
        return Result(**dict(standing), hand_in=hand_in, grade=grade_of(work, standing, hand_in))

    def results(self, assignment_id: str | None) -> ClassResults:
        """With no id, of the one that opened last."""
        self._mark_all()
        latest = next(reversed(self._assignments.opened), None)
        work = latest if assignment_id is None else self._assignments.get(assignment_id)
        results = [
            StudentResult(student=student, **dict(self.result(work, student.id)))
            for student in self._roster.students()
        ]
        return ClassResults(assignment=work, results=results)

    def gradebook(self) -> Gradebook:
        self._mark_all()
        works, lessons = self._assignments.opened, read_library().lessons
        progress = ProgressStore(self._runs.store)
        rows = [
            GradebookRow(
                student=student,
                lessons_done=sum(
                    bool(one.done) for id, one in progress.of(student.id).items() if id in lessons
                ),
                grades=[self.result(work, student.id).grade for work in works],
            )
            for student in self._roster.students()
        ]
        return Gradebook(assignments=[*works], lessons=len(lessons), rows=rows)

    def _require_data(self, work: StoredAssignment) -> None:
        if work.spec.data.id not in SOURCES:
            try:
                self._sharing.require_shareable(work.spec.data.id)
            except (NotFound, WrongState) as error:
                raise SpecError(("spec", "data", "id"), str(error)) from None

    def _require_unpromised(self, data_id: str) -> None:
        """An upload with a secret test is never shared, so that assignment could never open."""
        for work in self._assignments.scheduled:
            if work.spec.data.id == data_id and data_id not in SOURCES:
                raise SpecError(
                    ("secret_test",),
                    f"“{work.title}” will share all of this upload when it opens."
                    " Delete that assignment first, or use other data.",
                )

    def _save(self, work: StoredAssignment) -> StoredAssignment:
        """It opens or ends if its time has come. Its data is shared no sooner than it opens."""
        if not work.opened and (not work.opens or has_come(work.opens)):
            if not self._assignments.opened:
                self._mark_all()  # until the first assignment, all work is marked
            work = work.model_copy(update={"opened": datetime.now(UTC), "status": "open"})
        if work.is_open and work.spec.data.id not in SOURCES:
            with suppress(NotFound):  # the folder was removed by hand: a run will say so
                self._sharing.share(work.spec.data.id)
        self._assignments.save(work)
        if work.is_open and work.lesson:  # having done it earlier counts
            for sweep_id in self._inventory.lesson_sweeps(work.lesson):
                with suppress(UnknownSweep):
                    self._credit(work, Plans(self._runs.store).get(sweep_id))
        return self.end(work.id) if work.opened and has_come(work.due) else work

    def _credit(self, work: StoredAssignment, plan: Plan) -> None:
        with suppress(UnknownRun):
            statuses = {self._runs.get(run_id).status for run_id in plan.run_ids()}
            if plan.owner and statuses <= {"finished", "diverged"}:
                self.hand_ins.note_lesson_done(work, plan.owner)

    def _mark_all(self) -> None:
        for student_id in self._student_ids():
            self.marks.catch_up(student_id)

    def _student_ids(self) -> list[str]:
        return [student.id for student in self._roster.students()]
