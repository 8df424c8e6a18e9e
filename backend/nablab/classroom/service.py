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
from nablab.classroom.quotas import REMOVED, DiskQuota, Inventory, QuotaEnforcer, RunQuota
from nablab.classroom.records import (
    Assignment,
    ClassSettings,
    ClassStore,
    NotAdmitted,
    Pause,
    Usage,
)
from nablab.classroom.roster import Roster
from nablab.classroom.term import Term
from nablab.classroom.wall import Coach, WallMonitor
from nablab.data import DataUnavailable
from nablab.data.uploads import library, storage
from nablab.data.uploads.ownership import Principal, acting_for
from nablab.lessons.progress import ProgressStore
from nablab.runs import Run, Runs, UnknownRun, WrongState
from nablab.runs.failures import STORAGE_ERRORS, SUSPENDED, logged
from nablab.spec import RunSpec, SpecError
from nablab.sweeps import Sweeps, UnknownSweep
from nablab.sweeps.records import MustWait


class Classroom:
    def __init__(self, folder: Path, runs: Runs, limits: Limits) -> None:
        self.runs, self.limits = runs, limits
        self.addresses: list[str] = []  # at which students can reach the server, the best first
        self._store = store = ClassStore(folder / "classroom.sqlite")
        self._settings_lock = threading.RLock()
        self.settings = store.read("settings", ClassSettings).get("", ClassSettings())
        self._closed = False
        self.roster = Roster(store, limits.students)
        self.sharing = Sharing(store)
        self.assignments = Assignments(store)
        self.inventory = Inventory(runs.store, folder / "checkpoints")
        self.disk_quota = DiskQuota(self.inventory, limits)
        self.run_quota = RunQuota(runs, limits)
        self.term = Term(
            folder, store, runs, self.roster, self.inventory, self.assignments, self.sharing
        )
        self.marks = self.term.marks
        self.wall = WallMonitor(runs, self.roster, self.inventory, self.marks)
        self.sweeps = Sweeps(runs, self._turn_in_sweep, self.term.note_finished)
        self._enforcer = QuotaEnforcer(self.sweeps, self.roster, self.disk_quota)

    def start(self, coach: Coach) -> None:
        def over() -> bool:
            return self._closed or self.runs.closed

        _repeat("quotas", self._enforcer.enforce, 0.2, over)
        _repeat("clock", self._keep_time, 0.1, over)
        _repeat("marking", self.term.catch_up, 0.5, over)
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
        self.require_unpaused(sweep_waits=bool(run and run.sweep))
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
        self.term.erase(student_id)
        self.roster.erase(student_id)

    def assign(self, request: AssignmentRequest) -> Assignment:
        work = request.resolved()
        try:
            self.run_quota.require_small_enough(work.spec)
        except SpecError as error:
            raise SpecError(("spec", *error.loc), error.msg) from None
        return self.term.assign(work)

    def unshare(self, data_id: str) -> None:
        self.term.unshare(data_id)
        using = (run for run in self.runs.on_data(data_id) if run.owner and run.active)
        self._enforcer.halt(using, "Your instructor has stopped sharing this data.")

    def change_settings(self, **fields: object) -> None:
        with self._settings_lock:
            settings = self.settings.model_copy(update=fields)
            self._store.write("settings", "", settings)
            self.settings = settings

    def pause(self, message: str) -> None:
        """Pausing again changes only the message."""
        with self._settings_lock:
            since = self.settings.pause.since if self.settings.pause else datetime.now(UTC)
            self.change_settings(pause=Pause(message=message, since=since))
            self._suspend_all()

    def go_on(self) -> None:
        """Resume what this pause halted, and nothing else. Sweeps take up their own runs."""
        with self._settings_lock:
            if (pause := self.settings.pause) is None:
                return
            self.change_settings(pause=None)
            self.runs.halts.set()
            for run_id in self.inventory.saying(SUSPENDED):
                # If it can't go on, such as for lack of disk, Play tells the student why.
                refused = WrongState, UnknownRun, SpecError, DataUnavailable, *STORAGE_ERRORS
                with logged(f"Resuming run {run_id}"), suppress(*refused):
                    run = self.runs.get(run_id)
                    if run.message == SUSPENDED and run.halted and run.halted >= pause.since:
                        self._resume(run)

    def require_unpaused(self, sweep_waits: bool = False) -> None:
        if pause := self.settings.pause:
            if sweep_waits:
                raise MustWait
            raise WrongState(f"Your instructor has paused the class. {pause.message}".strip())

    def _resume(self, run: Run) -> None:
        if run.owner and self.roster.is_present(run.owner):
            with acting_for(self.principal(run.owner)), self.reserve(run.owner, run.spec, run):
                self.runs.resume(run.id)

    def _suspend_all(self) -> None:
        for run in self.runs.active():
            if run.owner:
                with suppress(UnknownRun, *STORAGE_ERRORS):  # on a full disk, it pauses by itself
                    self.runs.suspend(run.id)

    def _keep_time(self) -> None:
        """It waits for no slow work, so that a due time is kept to a fraction of a second."""
        self.term.cut_off_due()
        if self.settings.pause and self._settings_lock.acquire(blocking=False):
            try:
                if self.settings.pause:
                    self._suspend_all()  # any that was just starting as the class was paused
            finally:
                self._settings_lock.release()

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
