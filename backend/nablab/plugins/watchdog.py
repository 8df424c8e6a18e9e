"""Calling a user's code so that a server can give up on it.

Python can't end a thread, so the code runs on one that nothing else needs, and the caller waits.
"""

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import numpy as np

from nablab.plugins.errors import PluginError, PluginInterrupted, failure, own_line

Result = TypeVar("Result")

LONGEST_CALL = 20.0  # seconds
_LOOK_EVERY = 0.1
enabled = threading.Event()  # in a script or a notebook, the user's own interrupt does the job
_idle: SimpleQueue["_Runner"] = SimpleQueue()


class _Delegated(threading.local):
    seconds = 0.0


_delegated = _Delegated()


def thread_time() -> float:
    """This thread's processor time, with that of the work that it has waited for here."""
    return time.thread_time() + _delegated.seconds


class _Runner(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="nablab-plugin", daemon=True)
        self.work: SimpleQueue[Callable[[], Any] | None] = SimpleQueue()
        self.done: SimpleQueue[tuple[Any, Exception | None, float]] = SimpleQueue()
        self.latest = "A plug-in", ""  # what was last called, and its module
        self.since: float | None = None  # while that call lasts
        self.abandoned = False
        self.start()

    def run(self) -> None:
        for work in iter(self.work.get, None):
            began, result, error = time.thread_time(), None, None
            try:
                result = work()
            except Exception as raised:
                error = raised
            self.done.put((result, error, time.thread_time() - began))
            del work, result, error  # or an idle thread would keep a whole trainer alive

    def abandon(self) -> str:
        """Returns where it was. A loop ends at once, and a sleep or a wait is left to itself."""
        assert self.ident
        self.abandoned = True
        self.work.put(None)
        frames = [*traceback.walk_stack(sys._current_frames().get(self.ident))]
        if self.since is not None:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(self.ident), ctypes.py_object(SystemExit)
            )
        return own_line(reversed(frames), self.latest[1])


def supervised(work: Callable[[], Result], unwanted: Callable[[], bool] = bool) -> Result:
    """Do work that calls a user's code. Many calls in one piece of work share its handover."""
    if not enabled.is_set() or isinstance(threading.current_thread(), _Runner):
        return work()
    try:
        runner = _idle.get_nowait()
    except Empty:
        runner = _Runner()
    runner.work.put(work)
    result: Result
    result, error, seconds = _wait(runner, unwanted)
    _delegated.seconds += seconds
    _idle.put(runner)
    if error:
        raise error
    return result


def _wait(runner: _Runner, unwanted: Callable[[], bool]) -> tuple[Any, Exception | None, float]:
    while True:
        try:
            return runner.done.get(timeout=_LOOK_EVERY)
        except Empty:
            what, since = runner.latest[0], runner.since
        if since is not None and time.perf_counter() - since > LONGEST_CALL:
            advice = "End its loop, or let NumPy do the looping."
            raise PluginError(f"{what} took over {LONGEST_CALL:g} s. {advice}{runner.abandon()}")
        if unwanted():
            raise PluginInterrupted(f"{what} was cut short while at work.{runner.abandon()}")


def call(what: str, module: str, function: Callable[[], Result]) -> Result:
    """Call a user's code, which is in `module`. Whatever goes wrong becomes a PluginError."""

    def guarded() -> Result:
        runner = thread if isinstance(thread := threading.current_thread(), _Runner) else None
        try:
            if runner:
                if runner.abandoned:
                    raise SystemExit
                runner.latest, runner.since = (what, module), time.perf_counter()
            with np.errstate(all="ignore"):  # an overflow shows as a run that diverges
                return function()
        except BaseException as error:  # even an exit or an interrupt, which a tape would lose
            raise failure(what, error, module) from error
        finally:
            if runner:
                runner.since = None

    return supervised(guarded)
