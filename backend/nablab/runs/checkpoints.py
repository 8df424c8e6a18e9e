"""The checkpoints of each run: a bounded number, spread evenly over its steps."""

import math
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from nablab.data import DataUnavailable
from nablab.engine.native import Array
from nablab.runs.state import Run
from nablab.training.start import StartingWeights
from nablab.training.trainer import Checkpoint

# For each run. Its newest checkpoint stays, however large.
MOST_CHECKPOINTS = 500
MOST_BYTES = 128 << 20
_PIECE = 1 << 16  # numbers
_START = "start.safetensors"
_NAME = re.compile(r"(0|[1-9][0-9]*)-(0|[1-9][0-9]*)\.safetensors")  # any other file is foreign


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
        _write(checkpoint, draft)
        path.parent.mkdir(exist_ok=True)
        draft.replace(path)
        self._thin(run, min(MOST_CHECKPOINTS, MOST_BYTES // path.stat().st_size))

    def nearest(
        self, run: Run, end: Position, after: Position | None
    ) -> tuple[Position, Checkpoint] | None:
        """The last one up to `end` that is whole, if it comes later than `after`."""
        for position in reversed(self._positions(run.id)):
            if position.within(end) and (after is None or position > after):
                checkpoint = _read(self._path(run.id, position))
                # Those of 0.1.0 have no checksum, but once zeroed they are at the wrong step.
                if checkpoint and np.array_equal(checkpoint.get("step", ()), [position.step]):
                    return position, checkpoint
        if run.opened_at is not None and after is None:  # a replay would make other weights
            raise DataUnavailable("The run's weights have been lost. Open its file again.")
        return None

    def save_start(self, run_id: str, start: StartingWeights) -> None:
        """Unlike a checkpoint, it can't be made again, so it is on the disk before its run is."""
        (self._folder / run_id).mkdir()
        _write(start.to_arrays(), path := self._folder / run_id / _START)
        with path.open("r+b") as file:
            os.fsync(file.fileno())

    def start(self, run: Run) -> StartingWeights | None:
        if not run.spec.start:
            return None
        if not (arrays := _read(self._folder / run.id / _START)):
            raise DataUnavailable("The weights that this run started from are lost.")
        return StartingWeights.from_arrays(arrays)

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
            names = os.listdir(self._folder / run_id)  # noqa: PTH208
        ours = filter(None, map(_NAME.fullmatch, names))
        return sorted(Position(int(name[1]), int(name[2])) for name in ours)

    def _path(self, run_id: str, position: Position) -> Path:
        return self._folder / run_id / f"{position.step}-{position.changes}.safetensors"


def _write(arrays: Checkpoint, path: Path) -> None:
    try:
        save_file(arrays, path, {"crc32": _checksum(arrays)})
    except SafetensorError as error:
        path.unlink(missing_ok=True)
        raise OSError(str(error)) from error


def _read(path: Path) -> Checkpoint | None:
    """None if it has just been thinned away, or is damaged, as by a power cut."""
    with suppress(OSError, SafetensorError), safe_open(path, "numpy") as file:
        arrays, metadata = {name: _array(file, name) for name in file.keys()}, file.metadata()  # noqa: SIM118
        return arrays if not metadata or metadata.get("crc32") == _checksum(arrays) else None
    return None


def _array(file: Any, name: str) -> Array:
    """A large one is read in pieces, since the library holds Python's lock while it copies."""
    stored = file.get_slice(name)
    if (size := math.prod(shape := stored.get_shape())) <= _PIECE:
        return np.asarray(file.get_tensor(name))
    array, rows = np.empty(shape, stored[:1].dtype), max(1, _PIECE * shape[0] // size)
    for start in range(0, len(array), rows):
        array[start : start + rows] = stored[start : min(start + rows, len(array))]
    return array


def _checksum(arrays: Checkpoint) -> str:
    total = 0
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), total)
        total = zlib.crc32(array.ravel().data, total)
    return f"{total:08x}"


def surplus(positions: list[Position], most: int) -> Iterator[Position]:
    """Those to do without: each time, the one that leaves the smallest gap. Never the last."""
    left = list(positions)
    while len(left) > max(most, 1):
        steps = np.array([0, *(position.step for position in left)])
        yield left.pop(int(np.argmin(steps[2:] - steps[:-2])))
