"""The checkpoints of each run: a bounded number, spread evenly over its steps."""

import fnmatch
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from nablab.runs.records import Run
from nablab.training.trainer import Checkpoint

# For each run. Its newest checkpoint stays, however large.
MOST_CHECKPOINTS = 500
MOST_BYTES = 128 << 20


class Mark(NamedTuple):
    """A point in a run: after so many steps, and so many changes of its spec."""

    step: int
    changes: int

    def within(self, end: "Mark") -> bool:
        return self.step <= end.step and self.changes <= end.changes


class _Savable(Protocol):
    def checkpoint(self) -> Checkpoint: ...


class Checkpoints:
    """A folder for each run. Training is deterministic, so losing a file costs only time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unfinished = folder / "unfinished"
        folder.mkdir(mode=0o700, exist_ok=True)
        shutil.rmtree(self._unfinished, ignore_errors=True)
        self._unfinished.mkdir(exist_ok=True)

    def save(self, run: Run, trainer: _Savable) -> None:
        """Call it only once the store has the trainer's step and every change."""
        path, draft = (
            self._path(run.id, Mark(run.step, len(run.changes))),
            self._unfinished / run.id,
        )
        try:
            save_file(trainer.checkpoint(), draft)
        except SafetensorError as error:
            draft.unlink(missing_ok=True)
            raise OSError(str(error)) from error
        path.parent.mkdir(exist_ok=True)
        draft.replace(path)
        self._thin(run.id, min(MOST_CHECKPOINTS, MOST_BYTES // path.stat().st_size))

    def nearest(self, run_id: str, end: Mark, after: Mark | None) -> tuple[Mark, Checkpoint] | None:
        """The last one up to `end` that can be read, if it comes later than `after`."""
        for mark in reversed(self._marks(run_id)):
            if mark.within(end) and (after is None or mark > after):
                # It may have just been thinned away, or damaged by a power cut.
                with suppress(FileNotFoundError, SafetensorError):
                    return mark, load_file(self._path(run_id, mark))
        return None

    def copy(self, run_id: str, heir_id: str, end: Mark) -> None:
        (self._folder / heir_id).mkdir()
        for mark in self._marks(run_id):
            if mark.within(end):
                with suppress(FileNotFoundError):
                    shutil.copyfile(self._path(run_id, mark), self._path(heir_id, mark))

    def delete_beyond(self, run_id: str, end: Mark) -> None:
        """A power cut can leave files ahead of the store, from a future that may not come again."""
        for mark in self._marks(run_id):
            if not mark.within(end):
                self._path(run_id, mark).unlink()

    def delete(self, run_id: str) -> None:
        shutil.rmtree(self._folder / run_id, ignore_errors=True)

    def _thin(self, run_id: str, most: int) -> None:
        for mark in surplus(self._marks(run_id), most):
            with suppress(PermissionError):  # Windows, while it is being read: next time, then
                self._path(run_id, mark).unlink()

    def _marks(self, run_id: str) -> list[Mark]:
        names: list[str] = []
        with suppress(FileNotFoundError):
            # With a Path for each file, listing would cost more than saving a small net does.
            names = fnmatch.filter(os.listdir(self._folder / run_id), "*-*.safetensors")  # noqa: PTH208
        return sorted(Mark(*map(int, name.partition(".")[0].split("-"))) for name in names)

    def _path(self, run_id: str, mark: Mark) -> Path:
        return self._folder / run_id / f"{mark.step}-{mark.changes}.safetensors"


def surplus(marks: list[Mark], most: int) -> Iterator[Mark]:
    """Those to do without: each time, the one that leaves the smallest gap. Never the last."""
    left = list(marks)
    while len(left) > max(most, 1):
        steps = np.array([0, *(mark.step for mark in left)])
        yield left.pop(int(np.argmin(steps[2:] - steps[:-2])))
