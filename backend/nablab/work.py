"""How slow or large work keeps to its limits, without knowing whom it is for.

The server runs each request inside `supervised_by`. Anywhere else, they set no limits.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

SLICE = 0.02  # seconds of work between two calls of `proceed`, where it can be divided
_GROWTH = 8


class Abandoned(Exception):
    """Nobody is waiting for the result any more."""


class NoRoom(Exception):
    """The work needs more memory than it can have. The message says why."""


class Supervisor:
    """This one sets no limits."""

    def proceed(self, rest: float) -> None:
        if rest:
            time.sleep(rest)

    def reserve(self, size: int, what: str, bounded: bool) -> None:
        pass

    def allowance(self) -> int:
        return sys.maxsize


class Until(Supervisor):
    def __init__(self, unwanted: Callable[[], bool]) -> None:
        self._unwanted = unwanted

    def proceed(self, rest: float) -> None:
        if self._unwanted():
            raise Abandoned


_UNLIMITED = Supervisor()
_supervisor = ContextVar("supervisor", default=_UNLIMITED)


@contextmanager
def supervised_by(supervisor: Supervisor) -> Iterator[None]:
    before = _supervisor.set(supervisor)
    try:
        yield
    finally:
        _supervisor.reset(before)


def proceed(rest: float = 0) -> None:
    """Call it between pieces of work. It may wait for a turn, or raise if the work is unwanted.

    Others have the turn for the `rest`, in seconds.
    """
    _supervisor.get().proceed(rest)


def reserve(size: int, what: str, bounded: bool = False) -> None:
    """State the bytes that the whole request will take, before taking them or any lock.

    It may wait for them, or raise NoRoom with a message that begins with `what`. Work that is
    `bounded` by limits of its own may take more than its owner's quota.
    """
    _supervisor.get().reserve(size, what, bounded)


def allowance() -> int:
    """The most that `reserve` would grant, for work that can be done more coarsely."""
    return _supervisor.get().allowance()


def slices(count: int, most: int = sys.maxsize) -> Iterator[range]:
    """Divides `range(count)` into pieces that take about `SLICE` each, and proceeds before each."""
    start, size = 0, 1
    while start < count:
        proceed()
        began, piece = time.perf_counter(), range(start, min(start + size, count))
        yield piece
        fitting = int(size * SLICE / max(time.perf_counter() - began, 1e-9))
        start, size = piece.stop, max(1, min(fitting, size * _GROWTH, most))
