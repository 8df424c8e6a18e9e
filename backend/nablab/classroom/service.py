"""A classroom's parts, and what takes several of them. Methods may block."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from nablab.classroom.assignments import AssignmentRequest, Assignments, Sharing
from nablab.classroom.limits import Limits
from nablab.classroom.marks import Marks
from nablab.classroom.quotas import REMOVED, DiskQuota, Inventory, QuotaEnforcer, RunQuota
from nablab.classroom.records import (
    Assignment,
    ClassResults,
    ClassStore,
    NotAdmitted,
    NotFound,
    StudentResult,
    Usage,
)
from nablab.classroom.roster import Roster
from nablab.classroom.wall import Coach, WallMonitor
from nablab.data.builtin import SOURCES
from nablab.data.uploads import library, storage
from nablab.data.uploads.ownership import Principal, acting_for
from nablab.lessons.progress import ProgressStore
from nablab.runs import Run, Runs, UnknownRun, WrongState
from nablab.spec import RunSpec, SpecError
from nablab.sweeps import Sweeps, UnknownSweep


class Classroom:
    def __init__(self, folder: Path, runs: Runs, limits: Limits) -> None:
        self.runs, self.limits = runs, limits
        self.addresses: list[str] = []  # at which students can reach the server, the best first
        self._store = store = ClassStore(folder / "classroom.sqlite")
        self._assigning = threading.RLock()
        self._closed = False
        self.roster = Roster(store, limits.students)
        self.sharing = Sharing(store)
        self.assignments = Assignments(store)
        self.inventory = Inventory(runs.store, folder / "checkpoints")
        self.disk_quota = DiskQuota(self.inventory, limits)
        self.run_quota = RunQuota(runs, limits)
        self.marks = Marks(store, runs, self.inventory, self.assignments)
        self.marks.upgrade(self._student_ids())
        self.wall = WallMonitor(runs, self.roster, self.inventory, self.marks, self.assignments)
        self.sweeps = Sweeps(runs, self._turn_in_sweep)
        self._enforcer = QuotaEnforcer(self.sweeps, self.roster, self.disk_quota)

    def start(self, coach: Coach) -> None:
        def over() -> bool:
            return self._closed or self.runs.closed

        _repeat("quotas", self._enforcer.enforce, 0.2, over)
        _repeat("marking", self._mark_all, 0.5, over)
        _repeat("coach", partial(self.wall.examine_next, coach), 0.25, over)

    def close(self) -> None:
        self._closed = True
        self._store.close()

    @property
    def links(self) -> list[str]:
        return [f"{one.rstrip('/')}/?join={self.roster.enrolment.code}" for one in self.addresses]

    def principal(self, student_id: str) -> Principal:
        return Principal(
            student_id,
            self.sharing,
            partial(self._admit_upload, student_id),
            self.sharing.withdrawn,
        )

    def usage(self, student_id: str) -> Usage:
        reservations = self.run_quota.reservations(student_id)
        memory = sum(reservation.memory for reservation in reservations)
        return Usage(memory=memory, runs=len(reservations), disk=self.inventory.disk(student_id))

    @contextmanager
    def reserve(self, student_id: str, spec: RunSpec, run: Run | None = None) -> Iterator[None]:
        """Round the start of a student's run."""
        self.disk_quota.require_room(student_id)
        with self.run_quota.reserve(student_id, spec, run):
            yield
            if run:
                self.marks.count(run)

    def delete_lessons(self, student_id: str) -> None:
        """The runs of those that have ended."""
        running = self.inventory.sweeps(student_id, "running")
        for sweep_id in self.inventory.lessons(student_id).difference(running):
            with suppress(UnknownSweep):
                self.sweeps.delete(sweep_id)

    def remove(self, student_id: str) -> None:
        self.roster.remove(student_id)
        for sweep_id in self.inventory.sweeps(student_id, "running"):
            self._enforcer.end_sweep(sweep_id, REMOVED)
        self._enforcer.halt((run for run in self.runs.active() if run.owner == student_id), REMOVED)

    def erase(self, student_id: str) -> None:
        """A removed student's name goes last, so that what a crash leaves can be erased again."""
        for sweep_id in self.inventory.sweeps(student_id):
            with suppress(UnknownSweep):
                self.sweeps.delete(sweep_id)
        for run in self.inventory.runs(student_id):
            with suppress(UnknownRun):
                self.runs.delete(run.id)
        for folder in storage.folders_of(student_id):
            with suppress(storage.Gone):
                library.delete(folder.name)
        ProgressStore(self.runs.store).erase(student_id)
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
        self._enforcer.halt(using, "Your instructor has stopped sharing this data.")

    def assign(self, request: AssignmentRequest) -> Assignment:
        work = request.resolved()
        try:
            self.run_quota.require_small_enough(work.spec)
        except SpecError as error:
            raise SpecError(("spec", *error.loc), error.msg) from None
        with self._assigning:
            if work.spec.data.id not in SOURCES:
                try:
                    self.sharing.share(work.spec.data.id)
                except NotFound as error:
                    raise SpecError(("spec", "data", "id"), str(error)) from None
            self.end_assignment()
            self._mark_all()  # before the first assignment, all work is marked
            work.created = datetime.now(UTC)  # ending the one before took time
            self.assignments.save(work)
        return work

    def end_assignment(self) -> None:
        with self._assigning:
            for work in self.assignments.in_force():
                self.marks.finalize(work, self._student_ids())
                self.assignments.end(work)

    def results(self, assignment_id: str | None) -> ClassResults:
        self._mark_all()
        work = self.assignments.find(assignment_id)
        results = [
            StudentResult(student=student, **dict(self.marks.standing(work, student.id)))
            for student in self.roster.students()
        ]
        return ClassResults(assignment=work, results=results)

    def _mark_all(self) -> None:
        for student_id in self._student_ids():
            self.marks.catch_up(student_id)

    def _student_ids(self) -> list[str]:
        return [student.id for student in self.roster.students()]

    def _admit_upload(self, student_id: str, size: int) -> None:
        if not self.roster.is_present(student_id):
            raise NotAdmitted("You were removed from the class while this was read.")
        self.disk_quota.require_room_for_upload(student_id, size)

    @contextmanager
    def _turn_in_sweep(self, run: Run) -> Iterator[None]:
        """A student's run starts as if they had asked just now: data may no longer be shared."""
        if run.owner is None:
            yield
            return
        with acting_for(self.principal(run.owner)), self.reserve(run.owner, run.spec, run):
            yield


_log = logging.getLogger(__name__)
_SHARE = 0.05
_LONGEST_REST = 5  # seconds: a first look may compile kernels, and shouldn't be charged for that


def _repeat(
    name: str, task: Callable[[], bool | None], rest: float, over: Callable[[], bool]
) -> None:
    """On a small share of one core, until it is `over`. A task that returns True has more to do."""

    def work() -> None:
        while not over():
            began, more = time.thread_time(), None
            try:
                more = task()
            except Exception:  # such as a full disk: the next round tries again
                if not over():
                    _log.exception("The classroom's %s failed", name)
                time.sleep(_LONGEST_REST)
            earned = (time.thread_time() - began) * (1 / _SHARE - 1)
            time.sleep(min(max(earned, 0 if more else rest), _LONGEST_REST))

    threading.Thread(target=work, name=f"nablab-{name}", daemon=True).start()


def welcome(classroom: Classroom) -> str:
    enrolment, links = classroom.roster.enrolment, classroom.links
    lines = ["That link is the instructor's: keep it off the projector.", ""]
    if links:
        lines += ["Students join at", "", *(f"  {link}" for link in links), ""]
    else:
        lines += [
            "Students can't reach this server: it has no address on a network. Connect to one and",
            "use --host 0.0.0.0, or put it behind a proxy and give that address as --public-url.",
            "",
        ]
    lines.append(f"Join code: {enrolment.code}{'' if enrolment.open else ' (joining is closed)'}")
    if links and links[0].startswith("http:"):
        lines += [
            "If the link doesn't open on another computer, let its port through the firewall.",
            "It isn't encrypted. Beyond a network that you trust, use HTTPS: see docs/install.md.",
        ]
    return "\n".join(lines) + "\n"
