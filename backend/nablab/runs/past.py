"""Looking at earlier steps. It has trainers of its own, and never holds a run's job."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from nablab.runs.checkpoints import Checkpoints
from nablab.runs.errors import UnknownRun
from nablab.runs.memory import bytes_needed
from nablab.runs.records import Run
from nablab.runs.replay import Replay
from nablab.runs.store import Revision, Store
from nablab.spec import SpecError
from nablab.training import Trainer, load_data

_MOST_KEPT = 512 << 20  # bytes, for the trainers kept besides the one used last


@dataclass
class _Cursor:
    size: int
    last_used: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)
    replay: Replay | None = None
    revisions: list[Revision] = field(default_factory=list)


class Past:
    def __init__(self, store: Store, checkpoints: Checkpoints) -> None:
        self._store, self._checkpoints = store, checkpoints
        self._lock = threading.Lock()
        self._cursors: dict[str, _Cursor] = {}  # the least recently used first
        self._room = _MOST_KEPT  # bytes of the memory budget that runs leave free

    @contextmanager
    def at(self, run: Run, step: int) -> Iterator[Trainer]:
        """A trainer at that step, to read from until the block ends."""
        require_reached(run, step)
        cursor = self._cursor(run)
        with cursor.lock:
            cursor.revisions += self._store.revisions(run.id, skip=len(cursor.revisions))
            if not cursor.revisions:
                raise UnknownRun
            nearest = partial(self._checkpoints.nearest, run.id)
            cursor.replay = cursor.replay or Replay(load_data(run.spec), nearest)
            yield cursor.replay.seek(step, cursor.revisions)

    def forget(self, run_id: str) -> None:
        with self._lock:
            self._cursors.pop(run_id, None)

    def tidy(self, seconds: float, room: int) -> None:
        """Free what has lain idle for so long, and keep within `room` bytes from now on."""
        with self._lock:
            since = time.monotonic() - seconds
            self._cursors = {
                run_id: cursor
                for run_id, cursor in self._cursors.items()
                if cursor.last_used > since
            }
            self._room = room
            self._shrink(room)

    def _cursor(self, run: Run) -> _Cursor:
        with self._lock:
            cursor = self._cursors.pop(run.id, None) or _Cursor(bytes_needed(run.spec))
            self._shrink(min(_MOST_KEPT, self._room - cursor.size))
            self._cursors[run.id] = cursor
            cursor.last_used = time.monotonic()
            return cursor

    def _shrink(self, size: int) -> None:
        while self._cursors and sum(cursor.size for cursor in self._cursors.values()) > size:
            del self._cursors[next(iter(self._cursors))]


def require_reached(run: Run, step: int) -> None:
    if step > run.step:
        raise SpecError(("step",), f"The run is only at step {run.step:,}. Choose that or less.")
