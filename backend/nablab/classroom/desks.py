"""Whatever starts or steers training, done for one person. Methods may block."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from nablab.classroom.locks import require_kept
from nablab.classroom.service import Classroom
from nablab.runs import Run, Runs, UnknownRun, WrongState
from nablab.runs.edits import changed_settings, edited, steers
from nablab.runs.forks import forked
from nablab.runs.past import require_reached
from nablab.runs.store import Revision
from nablab.spec import RunSpec, SpecError
from nablab.sweeps import Arm, BadArm, Sweep, Sweeps, UnknownSweep
from nablab.sweeps.service import require_within_limits
from nablab.training import Blueprint, check

_FREE_CHANGES = 100  # to one run, before they need room on the disk


class Desk:
    """That of the server's owner, whom nothing holds back."""

    owner: str | None = None

    def __init__(self, runs: Runs, sweeps: Sweeps) -> None:
        self._runs, self._sweeps = runs, sweeps

    def require_run(self, run_id: str) -> None:
        """Raises UnknownRun if it is kept from this person."""

    def require_sweep(self, sweep_id: str) -> None:
        """Raises UnknownSweep if it is kept from this person."""

    def is_locked(self, path: str) -> bool:
        return False

    def check(self, spec: RunSpec) -> Blueprint:
        return check(spec)

    def create(self, spec: RunSpec, paused: bool, provisional: bool = False) -> Run:
        return self._runs.create(spec, paused, self.owner, provisional)

    def fork(self, run_id: str, step: int, part: dict[str, Any], paused: bool) -> Run:
        return self._runs.fork(run_id, step, part, paused, self.owner)

    def resume(self, run_id: str) -> Run:
        return self._runs.resume(run_id)

    def step(self, run_id: str, steps: int) -> None:
        self._runs.step(run_id, steps)

    def stop(self, run_id: str) -> Run:
        return self._runs.stop(run_id)

    def edit(self, run_id: str, part: dict[str, Any]) -> Run:
        return self._runs.edit(run_id, part)

    def hand_in(self, run_or_sweep_id: str) -> None:
        """Call it before work moves on or is deleted: marking in the background may be behind."""

    def sweep(
        self, name: str, arms: Sequence[Arm], seeds: Sequence[int], lesson: str | None = None
    ) -> Sweep:
        return self._sweeps.create(name, arms, seeds, lesson, self.owner)


class StudentDesk(Desk):
    """Within the student's limits, and the locks of the assignment in force."""

    owner: str

    def __init__(self, room: Classroom, student_id: str) -> None:
        super().__init__(room.runs, room.sweeps)
        self.owner = student_id
        self._room, self._holdings = room, room.holdings
        self._quotas, self._places = room.quotas, room.places
        work = room.assignments.current
        self._assignment = None if work and work.free_play else work

    def require_run(self, run_id: str) -> None:
        if self._holdings.owner("runs", run_id) != self.owner:
            raise UnknownRun

    def require_sweep(self, sweep_id: str) -> None:
        if self._holdings.owner("sweeps", sweep_id) != self.owner:
            raise UnknownSweep

    def is_locked(self, path: str) -> bool:
        locks = self._assignment.locked if self._assignment else []
        return any(f"{path}.".startswith(f"{lock}.") for lock in locks)

    def check(self, spec: RunSpec) -> Blueprint:
        self._places.require_small_enough(spec)
        return check(spec)

    def create(self, spec: RunSpec, paused: bool, provisional: bool = False) -> Run:
        self._require_kept(self.check(spec).spec)
        self._quotas.require_room_for_runs(self.owner, 1, draft=paused)
        with self._place(spec, paused):
            return super().create(spec, paused, provisional)

    def fork(self, run_id: str, step: int, part: dict[str, Any], paused: bool) -> Run:
        parent, revisions = self._runs.get(run_id), self._revisions(run_id)
        require_reached(parent, step)
        run, shared, upcoming = forked(parent, revisions, step, part)
        self._require_kept(run.spec, *(one.spec for one in revisions[: shared + 1] + upcoming))
        self._places.require_small_enough(run.spec)
        whole = sum(n for held, n in self._holdings.sizes(self.owner).items() if held.id == run_id)
        self._quotas.require_room_for_runs(self.owner, 1, whole * step // max(parent.step, 1))
        with self._place(run.spec, paused):
            return super().fork(run_id, step, part, paused)

    def resume(self, run_id: str) -> Run:
        self.hand_in(run_id)
        with self._going_on(self._runs.get(run_id)):
            return super().resume(run_id)

    def step(self, run_id: str, steps: int) -> None:
        with self._going_on(self._runs.get(run_id)):
            super().step(run_id, steps)

    def stop(self, run_id: str) -> Run:
        run = self._runs.get(run_id)
        if run.status == "paused" and not run.step:  # stopping would save its first checkpoint
            self._quotas.require_room(self.owner)
        return super().stop(run_id)

    def edit(self, run_id: str, part: dict[str, Any]) -> Run:
        run = self._runs.get(run_id)
        new = edited(run, part)
        if steers(changed_settings(run.spec, new.spec)):
            self._require_kept(new.spec)
        if len(new.changes) > max(len(run.changes), _FREE_CHANGES):
            self._quotas.require_room(self.owner)
        if run.ended:
            self.hand_in(run_id)
        with self._going_on(new) if run.ended else nullcontext():
            return super().edit(run_id, part)

    def hand_in(self, run_or_sweep_id: str) -> None:
        self._room.marks.catch_up(self.owner, only=run_or_sweep_id)

    def sweep(
        self, name: str, arms: Sequence[Arm], seeds: Sequence[int], lesson: str | None = None
    ) -> Sweep:
        """A lesson is an experiment of its own, which no assignment locks."""
        require_within_limits(len(arms), len(seeds))
        for arm in arms:
            try:
                spec = self.check(arm.spec).spec
                if not lesson:
                    self._require_kept(spec)
            except SpecError as error:
                raise BadArm(arm.label, arm.settings, error) from None
        if not lesson and len(seeds) > 1 and self.is_locked("seed"):
            raise SpecError(("seeds",), "The assignment locks the seed. Use 1 seed.")
        self._quotas.require_room_for_sweep(self.owner, [arm.spec for arm in arms], len(seeds))
        self._places.require_free(self.owner)
        return super().sweep(name, arms, seeds, lesson)

    def _going_on(self, run: Run) -> AbstractContextManager[None]:
        if run.ended:  # there is nothing to start
            return nullcontext()
        if run.sweep:
            raise WrongState("The run is part of a sweep, which starts it when its turn comes.")
        if self._assignment and not run.active:
            self._require_kept(*(revision.spec for revision in self._revisions(run.id)))
        return self._room.place(self.owner, run.spec, run)

    def _place(self, spec: RunSpec, paused: bool) -> AbstractContextManager[None]:
        return nullcontext() if paused else self._room.place(self.owner, spec)

    def _revisions(self, run_id: str) -> list[Revision]:
        return self._runs.store.revisions(run_id) + self._runs.store.upcoming(run_id)

    def _require_kept(self, *specs: RunSpec) -> None:
        if self._assignment:
            for spec in specs:
                require_kept(self._assignment, spec)
