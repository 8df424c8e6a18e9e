"""The access policy: whatever starts or steers training passes through it. Methods may block."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from nablab.data import DataUnavailable
from nablab.runs import Run, Runs, UnknownRun
from nablab.runs.annotations import Annotation
from nablab.spec import RunSpec, SpecError
from nablab.sweeps import Arm, Sweep, Sweeps
from nablab.training import Blueprint, check


class AccessPolicy:
    """That of the server's owner, whom nothing holds back. A classroom has one for each student."""

    owner: str | None = None

    def __init__(self, runs: Runs, sweeps: Sweeps) -> None:
        self._runs, self._sweeps = runs, sweeps

    def require_run(self, run_id: str) -> None:
        """Raises UnknownRun if it is kept from this person."""

    def require_source(self, run_id: str) -> None:
        """Likewise for a run to start from, which may also be a lesson's pretrained net."""
        if not self._runs.public_source(run_id):
            self.require_run(run_id)

    def require_sweep(self, sweep_id: str) -> None:
        """Raises UnknownSweep if it is kept from this person."""

    def is_locked(self, path: str) -> bool:
        return False

    def in_challenge(self, spec: RunSpec) -> bool:
        """Whether its repair could give away that of an assigned challenge."""
        return False

    def require_unpaused(self) -> None:
        """For training that is no run, such as the coach's trials. Raises WrongState."""

    def check(self, spec: RunSpec) -> Blueprint:
        return check(spec)

    def inherited(self, spec: RunSpec) -> list[str] | None:
        """The layers that would take weights from `spec.start`. None if that run can't be had."""
        if not spec.start:
            return []
        try:
            self.require_source(spec.start.run)
            return self._runs.inherited(spec, spec.start.run)
        except (UnknownRun, SpecError, DataUnavailable):
            return None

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

    def annotate(self, run_id: str, annotation: Annotation) -> Run:
        return self._runs.annotate(run_id, annotation)

    def delete_unstarred(self, run_ids: Sequence[str]) -> list[str]:
        """Gives those that it deleted. Another's run is passed over, as an unknown one is."""
        allowed = []
        for run_id in dict.fromkeys(run_ids):
            with suppress(UnknownRun):
                self.require_run(run_id)
                self.mark_now(run_id)
                allowed.append(run_id)
        return self._runs.delete_unstarred(allowed)

    def mark_now(self, run_or_sweep_id: str) -> None:
        """Call it before work moves on or is deleted: marking in the background may be behind."""

    def sweep(
        self, name: str, arms: Sequence[Arm], seeds: Sequence[int], lesson: str | None = None
    ) -> Sweep:
        return self._sweeps.create(name, arms, seeds, lesson, self.owner)
