"""What can go wrong with a run: what becomes of it, and what its user is told."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from nablab.data import DataUnavailable
from nablab.plugins.errors import PluginChanged, PluginError, PluginInterrupted
from nablab.runs.state import Event, Run
from nablab.work import Abandoned

SUSPENDED = "Paused by your instructor."  # a run with this message goes on when the class does
STORAGE_ERRORS = (sqlite3.OperationalError, OSError)  # what a full or failing disk raises
_UNWRITABLE = "The disk can't be written to"


_log = logging.getLogger(__name__)
_NO_MEMORY = "The computer is out of memory. Free some and resume, or try a smaller net."

_MOST_IN_A_ROW = 3
_FRESH_START = 1.0  # seconds of training between two losses, after which they aren't in a row


class WorkerLost(Exception):
    """The worker has gone, or no longer answers, and with it the trainer."""


class WorkerUnreachable(WorkerLost):
    """It had gone before the run came to it, so the run can't be the cause."""


@contextmanager
def logged(work: str) -> Iterator[None]:
    """Round work that nobody waits for, so that its thread outlives a fault."""
    try:
        yield
    except Exception:
        _log.exception("%s failed", work)


def storage_advice(error: Exception) -> str:
    return f"{_UNWRITABLE} ({error}). Free some space, or delete old runs."


def blames_disk(message: str | None) -> bool:
    return message is not None and message.startswith(_UNWRITABLE)


def broken_off(run: Run, error: Exception) -> Run:
    return run.after(*_outcome(run, error))


def _outcome(run: Run, error: Exception) -> tuple[Event, str | None]:
    if isinstance(error, Abandoned):  # by someone who is waiting to halt it
        return "paused", None
    if isinstance(error, DataUnavailable | PluginChanged):
        return "paused" if run.step else "failed", str(error)  # what is trained can go on later
    if isinstance(error, STORAGE_ERRORS):
        return "paused", f"{storage_advice(error)} Then resume the run."
    if isinstance(error, WorkerLost | PluginInterrupted):
        return "paused", str(error)
    if isinstance(error, PluginError):
        return "failed", str(error)
    if isinstance(error, MemoryError):
        return "paused", _NO_MEMORY
    _log.error("Run %s failed", run.id, exc_info=error)
    return "failed", f"This is a fault in nablab, not in your net: {error!r}"


class WorkerLosses:
    """Tells a run that is unlucky with its workers from one that brings them down."""

    def __init__(self) -> None:
        self._in_a_row = 0
        self._latest = 0.0

    def clear(self) -> None:
        self._in_a_row = 0

    def note(self, error: WorkerLost, seconds: float) -> None:
        """Of a run that has trained for so long. Raises WorkerLost if it should try no more."""
        if isinstance(error, WorkerUnreachable):
            return
        if seconds - self._latest > _FRESH_START:
            self.clear()
        self._in_a_row, self._latest = self._in_a_row + 1, seconds
        if self._in_a_row >= _MOST_IN_A_ROW:
            raise WorkerLost(
                f"{_MOST_IN_A_ROW} workers in a row were lost while they had this run. It may take"
                " more memory than they have. Resume it to try again, or use a smaller net."
            )
