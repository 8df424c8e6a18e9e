"""Looking at earlier steps. It has trainers of its own, and never holds a run's job."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from nablab.runs.checkpoints import Checkpoints
from nablab.runs.errors import UnknownRun
from nablab.runs.memory import bytes_needed
from nablab.runs.records import Run
from nablab.runs.replay import Replay
from nablab.runs.store import Revision, Store
from nablab.spec import SpecError
from nablab.training import Trainer, load_data

_BUDGET = 512 << 20  # bytes, for the trainers kept besides the one used last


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

    @contextmanager
    def at(self, run: Run, step: int) -> Iterator[Trainer]:
        """A trainer at that step, to read from until the block ends."""
        require_reached(run, step)
        cursor = self._cursor(run)
        with cursor.lock:
            cursor.revisions += self._store.revisions(run.id, skip=len(cursor.revisions))
            if not cursor.revisions:
                raise UnknownRun
            cursor.replay = cursor.replay or Replay(run.id, load_data(run.spec), self._checkpoints)
            yield cursor.replay.seek(step, cursor.revisions)

    def forget(self, run_id: str) -> None:
        with self._lock:
            self._cursors.pop(run_id, None)

    def forget_unused(self, seconds: float) -> None:
        with self._lock:
            since = time.monotonic() - seconds
            self._cursors = {
                run_id: cursor
                for run_id, cursor in self._cursors.items()
                if cursor.last_used > since
            }

    def _cursor(self, run: Run) -> _Cursor:
        with self._lock:
            cursor = self._cursors.pop(run.id, None) or _Cursor(bytes_needed(run.spec))
            while sum(other.size for other in self._cursors.values()) > _BUDGET:
                del self._cursors[next(iter(self._cursors))]
            self._cursors[run.id] = cursor
            cursor.last_used = time.monotonic()
            return cursor


def require_reached(run: Run, step: int) -> None:
    if step > run.step:
        raise SpecError(("step",), f"The run is only at step {run.step:,}. Choose that or less.")
