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

from nablab.data import DataUnavailable
from nablab.runs.state import Run
from nablab.training.start import StartingWeights
from nablab.training.trainer import Checkpoint

# For each run. Its newest checkpoint stays, however large.
MOST_CHECKPOINTS = 500
MOST_BYTES = 128 << 20
_START = "start.safetensors"


class Position(NamedTuple):
    """A point in a run: after so many steps, and so many changes of its spec."""

    step: int
    changes: int

    def within(self, end: "Position") -> bool:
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
        self.put(run, trainer.checkpoint())

    def put(self, run: Run, checkpoint: Checkpoint) -> None:
        path, draft = (
            self._path(run.id, Position(run.step, len(run.changes))),
            self._unfinished / run.id,
        )
        try:
            save_file(checkpoint, draft)
        except SafetensorError as error:
            draft.unlink(missing_ok=True)
            raise OSError(str(error)) from error
        path.parent.mkdir(exist_ok=True)
        draft.replace(path)
        self._thin(run, min(MOST_CHECKPOINTS, MOST_BYTES // path.stat().st_size))

    def nearest(
        self, run_id: str, end: Position, after: Position | None
    ) -> tuple[Position, Checkpoint] | None:
        """The last one up to `end` that can be read, if it comes later than `after`."""
        for position in reversed(self._positions(run_id)):
            if position.within(end) and (after is None or position > after):
                # It may have just been thinned away, or damaged by a power cut.
                with suppress(FileNotFoundError, SafetensorError):
                    return position, load_file(self._path(run_id, position))
        return None

    def save_start(self, run_id: str, start: StartingWeights) -> None:
        """Unlike a checkpoint, it can't be made again, so it is on the disk before its run is."""
        (self._folder / run_id).mkdir()
        with (self._folder / run_id / _START).open("wb") as file:
            file.write(start.to_bytes())
            file.flush()
            os.fsync(file.fileno())

    def start(self, run: Run) -> StartingWeights | None:
        if not run.spec.start:
            return None
        try:
            return StartingWeights.from_bytes((self._folder / run.id / _START).read_bytes())
        except (FileNotFoundError, SafetensorError):
            raise DataUnavailable("The weights that this run started from are lost.") from None

    def copy(self, run_id: str, fork_id: str, end: Position) -> None:
        (self._folder / fork_id).mkdir()
        with suppress(FileNotFoundError):  # most runs start from nothing
            shutil.copyfile(self._folder / run_id / _START, self._folder / fork_id / _START)
        for position in self._positions(run_id):
            if position.within(end):
                with suppress(FileNotFoundError):
                    shutil.copyfile(self._path(run_id, position), self._path(fork_id, position))

    def delete_beyond(self, run_id: str, end: Position) -> None:
        """A power cut can leave files ahead of the store, from a future that may not come again."""
        for position in self._positions(run_id):
            if not position.within(end):
                self._path(run_id, position).unlink()

    def folder_of(self, run_id: str) -> Path:
        return self._folder / run_id

    def delete(self, run_id: str) -> None:
        shutil.rmtree(self._folder / run_id, ignore_errors=True)

    def _thin(self, run: Run, most: int) -> None:
        """Replaying couldn't bring back one that came from a file."""
        replayable = [one for one in self._positions(run.id) if one.step != run.opened_at]
        for position in surplus(replayable, most):
            with suppress(PermissionError):  # Windows, while it is being read: next time, then
                self._path(run.id, position).unlink()

    def _positions(self, run_id: str) -> list[Position]:
        names: list[str] = []
        with suppress(FileNotFoundError):
            # With a Path for each file, listing would cost more than saving a small net does.
            names = fnmatch.filter(os.listdir(self._folder / run_id), "*-*.safetensors")  # noqa: PTH208
        return sorted(Position(*map(int, name.partition(".")[0].split("-"))) for name in names)

    def _path(self, run_id: str, position: Position) -> Path:
        return self._folder / run_id / f"{position.step}-{position.changes}.safetensors"


def surplus(positions: list[Position], most: int) -> Iterator[Position]:
    """Those to do without: each time, the one that leaves the smallest gap. Never the last."""
    left = list(positions)
    while len(left) > max(most, 1):
        steps = np.array([0, *(position.step for position in left)])
        yield left.pop(int(np.argmin(steps[2:] - steps[:-2])))
