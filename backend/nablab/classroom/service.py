"""A classroom's parts, and what takes several of them. Methods may block."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from nablab.classroom.assignments import Assignments, Brief
from nablab.classroom.chores import repeat
from nablab.classroom.errors import NotAdmitted, NotFound
from nablab.classroom.holdings import Holdings
from nablab.classroom.ledger import Ledger
from nablab.classroom.limits import Limits
from nablab.classroom.marks import Marks
from nablab.classroom.places import Places
from nablab.classroom.quotas import Quotas
from nablab.classroom.records import Assignment, ClassResults, StudentResult, Usage
from nablab.classroom.roster import Roster
from nablab.classroom.sharing import Sharing
from nablab.classroom.wall import Coach, Monitor
from nablab.classroom.warden import REMOVED, Warden
from nablab.data.builtin import SOURCES
from nablab.data.uploads import library, storage
from nablab.data.uploads.ownership import Principal, acting_for
from nablab.runs import Run, Runs, UnknownRun, WrongState
from nablab.spec import RunSpec, SpecError
from nablab.sweeps import Sweeps, UnknownSweep


class Classroom:
    def __init__(self, folder: Path, runs: Runs, limits: Limits) -> None:
        self.runs, self.limits = runs, limits
        self.addresses: list[str] = []  # at which students can reach the server, the best first
        self._ledger = ledger = Ledger(folder / "classroom.sqlite", runs.store.even_if_full)
        self._assigning = threading.RLock()
        self._closed = False
        self.roster = Roster(ledger, limits.students)
        self.sharing = Sharing(ledger)
        self.assignments = Assignments(ledger)
        self.holdings = Holdings(runs.store, folder / "checkpoints")
        self.quotas = Quotas(self.holdings, limits)
        self.places = Places(runs, limits)
        self.marks = Marks(ledger, runs, self.holdings, self.assignments)
        self.wall = Monitor(runs, self.roster, self.holdings, self.marks, self.assignments)
        self.sweeps = Sweeps(runs, self._turn_in_sweep)
        self._warden = Warden(self.sweeps, self.roster, self.quotas)

    def start(self, coach: Coach) -> None:
        def over() -> bool:
            return self._closed or self.runs.closed

        repeat("warden", self._warden.patrol, 0.2, over)
        repeat("marking", self._mark_all, 0.5, over)
        repeat("coach", partial(self.wall.examine_next, coach), 0.25, over)

    def close(self) -> None:
        self._closed = True
        self._ledger.close()

    @property
    def links(self) -> list[str]:
        return [f"{one.rstrip('/')}/?join={self.roster.door.code}" for one in self.addresses]

    def principal(self, student_id: str) -> Principal:
        return Principal(student_id, self.sharing, partial(self._admit_upload, student_id))

    def usage(self, student_id: str) -> Usage:
        claims = self.places.claims(student_id)
        memory = sum(claim.memory for claim in claims)
        return Usage(memory=memory, runs=len(claims), disk=self.holdings.disk(student_id))

    @contextmanager
    def place(self, student_id: str, spec: RunSpec, run: Run | None = None) -> Iterator[None]:
        """Round the start of a student's run."""
        self.quotas.require_room(student_id)
        with self.places.keep(student_id, spec, run):
            yield

    def remove(self, student_id: str) -> None:
        self.roster.remove(student_id)
        for sweep_id in self.holdings.sweeps(student_id, "running"):
            self._warden.end_sweep(sweep_id, REMOVED)
        self._warden.halt((run for run in self.runs.active() if run.owner == student_id), REMOVED)

    def erase(self, student_id: str) -> None:
        """A removed student's name goes last, so that what a crash leaves can be erased again."""
        for sweep_id in self.holdings.sweeps(student_id):
            with suppress(UnknownSweep):
                self.sweeps.delete(sweep_id)
        for run in self.holdings.runs(student_id):
            with suppress(UnknownRun):
                self.runs.delete(run.id)
        for folder in storage.folders_of(student_id):
            with suppress(storage.Gone):
                library.delete(folder.name)
        self.marks.erase(student_id)
        self.roster.erase(student_id)

    def require_unassigned(self, data_id: str) -> None:
        if (work := self.assignments.current) and work.spec.data.id == data_id:
            raise WrongState(f"The assignment “{work.title}” uses this data. End it first.")

    def unshare(self, data_id: str) -> None:
        with self._assigning:
            self.require_unassigned(data_id)
            self.sharing.withdraw(data_id)
        using = (run for run in self.runs.on_data(data_id) if run.owner and run.active)
        self._warden.halt(using, "Your instructor has stopped sharing this data.")

    def assign(self, brief: Brief) -> Assignment:
        work = brief.drawn_up()
        try:
            self.places.require_small_enough(work.spec)
        except SpecError as error:
            raise SpecError(("spec", *error.loc), error.msg) from None
        with self._assigning:
            if work.spec.data.id not in SOURCES:
                try:
                    self.sharing.share(work.spec.data.id)
                except NotFound as error:
                    raise SpecError(("spec", "data", "id"), str(error)) from None
            self.end_assignment()
            self.assignments.save(work)
        return work

    def end_assignment(self) -> None:
        with self._assigning:
            self._mark_all()
            self.assignments.end()

    def results(self, assignment_id: str | None) -> ClassResults:
        self._mark_all()
        work = self.assignments.find(assignment_id)
        results = [
            StudentResult(student=student, best=self.marks.best(work, student.id))
            for student in self.roster.students()
        ]
        return ClassResults(assignment=work, results=results)

    def _mark_all(self) -> None:
        for student in self.roster.students():
            self.marks.catch_up(student.id)

    def _admit_upload(self, student_id: str, size: int) -> None:
        if not self.roster.is_present(student_id):
            raise NotAdmitted("You were removed from the class while this was read.")
        self.quotas.require_room_for_upload(student_id, size)

    @contextmanager
    def _turn_in_sweep(self, run: Run) -> Iterator[None]:
        """A student's run starts as if they had asked just now: data may no longer be shared."""
        if run.owner is None:
            yield
            return
        with acting_for(self.principal(run.owner)), self.place(run.owner, run.spec, run):
            yield
