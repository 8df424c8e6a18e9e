"""Bringing a trainer to any step of a run: restore the nearest checkpoint, and replay from it."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from cachetools import TTLCache

from nablab import work
from nablab.data import Dataset
from nablab.plugins.versions import require_code, same_code
from nablab.plugins.watchdog import supervised
from nablab.runs.checkpoints import Checkpoints, Position
from nablab.runs.drivers import bytes_needed
from nablab.runs.state import Run, UnknownRun
from nablab.runs.store import Revision, Store
from nablab.spec import SpecError
from nablab.training import Trainer, check, load_data
from nablab.training.start import StartingWeights
from nablab.training.state import differ_only_live, revised, share_memory
from nablab.training.trainer import Checkpoint

# A run's last checkpoint up to the first position, if it comes later than the second.
Nearest = Callable[[Position, Position | None], tuple[Position, Checkpoint] | None]


IDLE_SECONDS = 300  # after which a trainer that nobody uses is freed
_MOST_KEPT = 512 << 20  # bytes, for the trainers kept besides the one used last


class Replay:
    """It keeps its trainer, so that seeking again builds nothing, and going forward goes on."""

    def __init__(
        self, dataset: Dataset, nearest: Nearest, start: StartingWeights | None = None
    ) -> None:
        self._dataset, self._nearest, self._weights = dataset, nearest, start
        self._last: tuple[Trainer, Position] | None = None

    def seek(
        self,
        step: int,
        revisions: list[Revision],
        on_replay: Callable[[int], None] = lambda _: None,
    ) -> Trainer:
        """A trainer with the very bits that the run had, set as it was for its next step."""
        revisions = [revision for revision in revisions if revision.step <= step]
        end = Position(step, len(revisions) - 1)
        trainer, changes = self._start(end, revisions)
        for revision in revisions[changes + 1 :]:
            _replay(trainer, revision.step, on_replay)
            trainer = revised(trainer, revision.spec)
        _replay(trainer, step, on_replay)
        self._last = trainer, end
        return trainer

    def _start(self, end: Position, revisions: list[Revision]) -> tuple[Trainer, int]:
        """A trainer as near before `end` as there is, and how many changes it has had."""
        trainer, here = self._last or (None, None)
        self._last = None  # if seeking fails, nothing says where the trainer is
        if here and not here.within(end):
            here = None
        if not (found := self._nearest(end, here)):
            if trainer and here:
                return trainer, here.changes
            return Trainer(revisions[0].spec, self._dataset, 0, self._weights), 0

        (_, changes), checkpoint = found
        spec, since = revisions[changes].spec, optimizer_since(revisions[: changes + 1])
        if trainer and trainer.optimizer_since == since and differ_only_live(trainer.spec, spec):
            trainer.change(spec)
        else:
            trainer = Trainer(spec, self._dataset, since, self._weights)
        trainer.restore(checkpoint)
        return trainer, changes


def optimizer_since(revisions: list[Revision]) -> int:
    swaps = (new.step for old, new in pairwise(revisions) if not share_memory(old.spec, new.spec))
    return max(swaps, default=0)


def _replay(trainer: Trainer, until: int, on_replay: Callable[[int], None]) -> None:
    for steps in work.slices(until - trainer.step, most=1_000):
        on_replay(trainer.step)
        supervised(partial(trainer.advance, len(steps)))
        if trainer.ending is not None and trainer.step < until:
            raise RuntimeError(f"the replay ended at step {trainer.step}, short of step {until}")


@dataclass
class _Cursor:
    size: int
    lock: threading.Lock = field(default_factory=threading.Lock)
    replay: Replay | None = None
    revisions: list[Revision] = field(default_factory=list)


class Rewinder:
    """Looks at earlier steps. It has trainers of its own, and never holds a run's job."""

    def __init__(self, store: Store, checkpoints: Checkpoints) -> None:
        self._store, self._checkpoints = store, checkpoints
        self._lock = threading.Lock()
        # Its limit moves with the runs that are loaded, so `_shrink` applies it.
        self._cursors: TTLCache[str, _Cursor] = TTLCache(
            math.inf, IDLE_SECONDS, getsizeof=lambda cursor: cursor.size
        )
        self._room = _MOST_KEPT  # bytes of the memory budget that runs leave free

    @contextmanager
    def at(self, run: Run, step: int) -> Iterator[Trainer]:
        """A trainer at that step, to read from until the block ends."""
        require_reached(run, step)
        require_code(run.plugins)
        cursor = self._cursor(run)
        with cursor.lock:
            cursor.revisions += self._store.revisions(run.id, skip=len(cursor.revisions))
            if not cursor.revisions:
                raise UnknownRun
            nearest = partial(self._checkpoints.nearest, run)
            replay, cursor.replay = cursor.replay, None
            replay = replay or Replay(load_data(run.spec), nearest, self._checkpoints.start(run))
            with same_code(run.plugins):
                trainer = replay.seek(step, cursor.revisions)
            cursor.replay = replay
            yield trainer

    def forget(self, run_id: str) -> None:
        with self._lock:
            self._cursors.pop(run_id, None)

    def tidy(self, room: int) -> None:
        """Free what has lain idle, and keep within `room` bytes from now on."""
        with self._lock:
            self._cursors.expire()
            self._room = room
            self._shrink(room)

    def _cursor(self, run: Run) -> _Cursor:
        with self._lock:
            cursor = self._cursors.pop(run.id, None) or _Cursor(bytes_needed(check(run.spec)))
            self._shrink(min(_MOST_KEPT, self._room - cursor.size))
            self._cursors[run.id] = cursor
            return cursor

    def _shrink(self, size: int) -> None:
        while self._cursors and self._cursors.currsize > size:
            self._cursors.popitem()


def require_reached(run: Run, step: int) -> None:
    if step > run.step:
        raise SpecError(("step",), f"The run is only at step {run.step:,}. Choose that or less.")
    if step < (run.opened_at or 0):
        message = f"The run came from a file, which holds no weights before step {run.opened_at:,}."
        raise SpecError(("step",), message)
