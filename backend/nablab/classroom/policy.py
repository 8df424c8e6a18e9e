"""What a student may do to runs and sweeps. Methods may block."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any

from nablab.access import AccessPolicy
from nablab.classroom.assignments import broken_lock, require_kept
from nablab.classroom.records import Assignment
from nablab.classroom.service import Classroom
from nablab.runs import Run, UnknownRun, WrongState
from nablab.runs.annotations import Annotation
from nablab.runs.changes import changed_settings, edited, forked, steers
from nablab.runs.manager import no_source
from nablab.runs.rewind import require_reached
from nablab.runs.store import Revision
from nablab.spec import RunSpec, SpecError
from nablab.sweeps import Arm, BadArm, Sweep, UnknownSweep
from nablab.sweeps.records import require_within_limits
from nablab.training import Blueprint, check

_FREE_CHANGES = 100  # to one run, before they need room on the disk


class StudentPolicy(AccessPolicy):
    """Within the student's limits, and the locks of the assignments in force."""

    owner: str

    def __init__(self, room: Classroom, student_id: str) -> None:
        super().__init__(room.runs, room.sweeps)
        self.owner = student_id
        self._room, self._inventory = room, room.inventory
        self._disk_quota, self._run_quota = room.disk_quota, room.run_quota

    @cached_property
    def _binding(self) -> Sequence[Assignment]:
        """Those that allow no free play. A run must keep the locks of any one of them."""
        return [work for work in self._room.assignments.in_force() if not work.free_play]

    def require_run(self, run_id: str) -> None:
        if self._inventory.owner("runs", run_id) != self.owner:
            raise UnknownRun

    def require_sweep(self, sweep_id: str) -> None:
        if self._inventory.owner("sweeps", sweep_id) != self.owner:
            raise UnknownSweep

    def is_locked(self, path: str) -> bool:
        return bool(self._binding) and all(
            any(f"{path}.".startswith(f"{lock}.") for lock in work.locked) for work in self._binding
        )

    def in_challenge(self, spec: RunSpec) -> bool:
        """Any net on its data, since another seed has the same repair, unless it is other work."""
        works = [
            one for one in self._room.assignments.in_force() if one.spec.data.id == spec.data.id
        ]
        if not any(work.challenge for work in works):
            return False
        spec = self.check(spec).spec
        kept = [work for work in works if not broken_lock(work, spec)]
        return not kept or any(work.challenge for work in kept)

    def require_unpaused(self) -> None:
        self._room.require_unpaused()

    def check(self, spec: RunSpec) -> Blueprint:
        self._run_quota.require_small_enough(spec)
        return check(spec)

    def create(self, spec: RunSpec, paused: bool, provisional: bool = False) -> Run:
        self._require_kept(self.check(spec).spec)
        copied = self._copied(spec)
        self._disk_quota.require_room_for_runs(self.owner, 1, copied, draft=paused and not copied)
        with self._reserve(spec, paused):
            run = super().create(spec, paused, provisional)
        if not paused:
            self._room.marks.count(run)
        return run

    def fork(self, run_id: str, step: int, part: dict[str, Any], paused: bool) -> Run:
        parent, revisions = self._runs.get(run_id), self._revisions(run_id)
        require_reached(parent, step)
        run, shared, upcoming = forked(parent, revisions, step, part)
        self._require_kept(run.spec, *(one.spec for one in revisions[: shared + 1] + upcoming))
        self._run_quota.require_small_enough(run.spec)
        whole = sum(n for held, n in self._inventory.sizes(self.owner).items() if held.id == run_id)
        self._disk_quota.require_room_for_runs(self.owner, 1, whole * step // max(parent.step, 1))
        with self._reserve(run.spec, paused):
            run = super().fork(run_id, step, part, paused)
        if step or not paused:  # even paused, it has steps that can be marked
            self._room.marks.count(run)
        return run

    def resume(self, run_id: str) -> Run:
        self.mark_now(run_id)
        with self._going_on(self._runs.get(run_id)):
            return super().resume(run_id)

    def step(self, run_id: str, steps: int) -> None:
        with self._going_on(self._runs.get(run_id)):
            super().step(run_id, steps)

    def stop(self, run_id: str) -> Run:
        run = self._runs.get(run_id)
        if run.status == "paused" and not run.step:  # stopping would save its first checkpoint
            self._disk_quota.require_room(self.owner)
        return super().stop(run_id)

    def edit(self, run_id: str, part: dict[str, Any]) -> Run:
        run = self._runs.get(run_id)
        new = edited(run, part)
        if steers(changed_settings(run.spec, new.spec)):
            self._require_kept(new.spec)
        if len(new.changes) > max(len(run.changes), _FREE_CHANGES):
            self._disk_quota.require_room(self.owner)
        if run.ended:
            self.mark_now(run_id)
        with self._going_on(new) if run.ended else nullcontext():
            return super().edit(run_id, part)

    def annotate(self, run_id: str, annotation: Annotation) -> Run:
        if len(annotation.note or "") > len(self._runs.get(run_id).note):
            self._disk_quota.require_room(self.owner)
        return super().annotate(run_id, annotation)

    def mark_now(self, run_or_sweep_id: str) -> None:
        self._room.marks.catch_up(self.owner, only=run_or_sweep_id)

    def sweep(
        self, name: str, arms: Sequence[Arm], seeds: Sequence[int], lesson: str | None = None
    ) -> Sweep:
        """A lesson is an experiment of its own, which no assignment locks."""
        require_within_limits(len(arms), len(seeds))
        self.require_unpaused()
        copied, specs = 0, []
        for arm in arms:
            try:
                spec = self.check(arm.spec).spec
                copied += self._copied(spec) * len(seeds)
                if not lesson:
                    self._require_kept(spec)
                    specs.append(spec)
            except SpecError as error:
                raise BadArm(arm.label, arm.settings, error) from None
        unseeded = [work for work in self._binding if "seed" not in work.locked]
        seed_is_free = all(any(not broken_lock(work, one) for work in unseeded) for one in specs)
        if self._binding and len(set(seeds)) > 1 and not seed_is_free:
            raise SpecError(("seeds",), "The assignment locks the seed. Use 1 seed.")
        self._disk_quota.require_room_for_sweep(self.owner, [arm.spec for arm in arms], len(seeds))
        if copied:
            self._disk_quota.require_room_for_runs(self.owner, 0, copied)
        self._run_quota.require_free(self.owner)
        return super().sweep(name, arms, seeds, lesson)

    def _copied(self, spec: RunSpec) -> int:
        """The bytes of weights that a run takes from its source, which must be the student's."""
        if not spec.start:
            return 0
        try:
            self.require_source(spec.start.run)
            return 4 * check(self._runs.source_spec(spec.start.run)).parameters
        except UnknownRun:
            raise no_source() from None

    def _going_on(self, run: Run) -> AbstractContextManager[None]:
        if run.ended:  # there is nothing to start
            return nullcontext()
        if run.sweep:
            raise WrongState("The run is part of a sweep, which starts it when its turn comes.")
        if self._binding and not run.active:
            self._require_kept(*(revision.spec for revision in self._revisions(run.id)))
        return self._room.reserve(self.owner, run.spec, run)

    def _reserve(self, spec: RunSpec, paused: bool) -> AbstractContextManager[None]:
        return nullcontext() if paused else self._room.reserve(self.owner, spec)

    def _revisions(self, run_id: str) -> list[Revision]:
        return self._runs.store.revisions(run_id) + self._runs.store.upcoming(run_id)

    def _require_kept(self, *specs: RunSpec) -> None:
        require_kept(self._binding, specs)
