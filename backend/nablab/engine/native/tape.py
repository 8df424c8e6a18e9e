"""Record a training step once, then replay it in native code without the GIL.

A step calls the same kernels on the same arrays every time. Recording stores each call as a row
of machine words, so a new architecture costs milliseconds and no compilation.
"""

import ctypes
import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, Self

import numpy as np

from nablab.engine.native import team
from nablab.engine.native.arguments import Array, zeros

interpreter = functools.cache(team.compile_interpreter)
_recording: ContextVar["Tape | None"] = ContextVar("recording", default=None)
_helpers = ThreadPoolExecutor(thread_name_prefix="nablab-team")


class Tape:
    """The kernel calls made inside `with Tape() as tape:`, ready to be replayed."""

    def __init__(self) -> None:
        self.divisible = False
        self.errors: list[Exception] = []
        self._words: list[int] = []
        self._alive: list[object] = []  # the words hold raw addresses into these

    def __enter__(self) -> Self:
        self._token = _recording.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _recording.reset(self._token)
        self._program = np.array([*self._words, 0], np.int64)
        self.address = self._program.ctypes.data

    def add(self, entry: int, extent: int, pieces: int, words: list[int], alive: object) -> None:
        self._words += [team.HEADER + len(words), entry, extent, pieces, *words]
        self._alive.append(alive)
        self.divisible |= pieces > 1

    def replay(self, times: int = 1, threads: int = 1) -> None:
        replay([self], np.zeros(times, np.intp), threads)


def emit(entry: int, extent: int, pieces: int, words: list[int], alive: object) -> None:
    if tape := _recording.get():
        tape.add(entry, extent, pieces, words, alive)
    else:
        with Tape() as tape:
            tape.add(entry, extent, pieces, words, alive)
        tape.replay()


def python_call(function: Callable[[], None]) -> None:
    """Record plain NumPy code. The replay takes the GIL for this one call."""
    tape = _recording.get()
    if tape is None:
        return function()
    errors = tape.errors

    def guarded(*_: Any) -> None:
        try:
            if not errors:
                function()
        except Exception as error:  # it can't cross native code, so `replay` raises it
            errors.append(error)

    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)(guarded)
    return tape.add(ctypes.cast(callback, ctypes.c_void_p).value or 0, 0, 1, [], callback)


def replay(tapes: Sequence[Tape], order: Array, threads: int = 1) -> None:
    """Replay `tapes[i]` for each i in `order`. More threads give the same bits sooner."""
    lead, assist = interpreter()
    addresses = np.array([tape.address for tape in tapes], np.int64)[order]
    if threads > 1 and any(tape.divisible for tape in tapes):
        board = zeros(team.BOARD_SIZE, np.int64)
        for _ in range(threads - 1):
            # Nobody waits for a helper: one that comes late finds the board closed.
            _helpers.submit(lambda: assist(board.ctypes.data))
        lead(addresses.ctypes.data, len(addresses), board.ctypes.data)
    else:
        lead(addresses.ctypes.data, len(addresses), 0)
    for tape in tapes:
        if tape.errors:
            raise tape.errors.pop()
