"""Keeping what each student stores within their share of the disk."""

from collections.abc import Sequence

from nablab.classroom.errors import OverLimit
from nablab.classroom.holdings import Holdings
from nablab.classroom.limits import Limits, megabytes
from nablab.data.uploads import storage
from nablab.spec import RunSpec

MOST_RUNS_KEPT = 5_000
MOST_UPLOADS = 200
_DRAFTS = 10  # unstarted runs that even a full disk has room for, since the page needs one


class Quotas:
    def __init__(self, holdings: Holdings, limits: Limits) -> None:
        self._holdings, self.limits = holdings, limits

    def room(self, student_id: str) -> int:
        """Bytes of disk that are left."""
        return self.limits.disk - self._holdings.disk(student_id)

    @property
    def disk_advice(self) -> str:
        return (
            f"You have used all your {megabytes(self.limits.disk)} of disk."
            " Delete old runs, sweeps or uploads to go on."
        )

    def require_room(self, student_id: str, more: int = 0) -> None:
        if (room := self.room(student_id)) <= 0:
            raise OverLimit(self.disk_advice)
        if more > room:
            raise OverLimit(
                f"This needs {megabytes(more)} of disk, and you have {megabytes(room)} left of"
                f" {megabytes(self.limits.disk)}. Delete old runs, sweeps or uploads first."
            )

    def require_room_for_upload(self, student_id: str, size: int) -> None:
        if len(storage.folders_of(student_id)) >= MOST_UPLOADS:
            raise OverLimit(f"Each student can keep {MOST_UPLOADS:,} uploads. Delete some first.")
        self.require_room(student_id, size)

    def require_room_for_runs(
        self, student_id: str, count: int, size: int = 0, draft: bool = False
    ) -> None:
        held = self._holdings.runs(student_id)
        if len(held) + count > MOST_RUNS_KEPT:
            raise OverLimit(f"Each student can keep {MOST_RUNS_KEPT:,} runs. Delete some first.")
        if not draft or sum(not (run.step or run.sweep) for run in held) >= _DRAFTS:
            self.require_room(student_id, size)

    def require_room_for_sweep(self, student_id: str, specs: Sequence[RunSpec], seeds: int) -> None:
        records = 2 * sum(len(spec.model_dump_json()) for spec in specs)  # a run and its revision
        self.require_room_for_runs(student_id, len(specs) * seeds, records * seeds)
        if len(self._holdings.sweeps(student_id, "running")) >= self.limits.runs:
            raise OverLimit(
                f"You have as many sweeps and lessons under way as you may: {self.limits.runs}."
                " Stop one, or wait for it to end."
            )
