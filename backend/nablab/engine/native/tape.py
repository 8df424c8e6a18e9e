"""Record a training step once, then replay it in native code without the GIL.

A step calls the same kernels on the same arrays every time. Recording stores each call as a row
of machine words, so a new architecture costs milliseconds and no compilation.
"""

import ctypes
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from itertools import compress
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from nablab.engine.native import thread_pool
from nablab.engine.native.arguments import Array, aligned, zeros
from nablab.engine.native.memory_planner import Span, Temporary, plan, span

Value = TypeVar("Value")
Packed = list[tuple[object, list[int]]]  # each argument, and the words that stand for it
Transposes = dict[tuple[Span, int], tuple[Array, Array]]  # by span and batch: x and its transpose
interpreter = functools.cache(thread_pool.compile_interpreter)
_recording: ContextVar["Tape | None"] = ContextVar("recording", default=None)
_noted: ContextVar[Transposes | None] = ContextVar("noted", default=None)
_threads = ContextVar("threads", default=1)
_helpers = ThreadPoolExecutor(thread_name_prefix="nablab-kernels")


class Tape:
    """The kernel calls made inside `with Tape() as tape:`, ready to be replayed.

    With `share_memory`, the arrays from `temporary` share memory, and can't be looked at.
    """

    def __init__(self, share_memory: bool = False) -> None:
        self._share_memory, self.divisible = share_memory, False
        self.errors: list[Exception] = []
        self.temporaries: list[Temporary] = []
        self.transposes: Transposes = {}
        self._words: list[int] = []
        self._addresses: list[tuple[int, int]] = []  # where each is in the words, and its row
        self._alive: list[object] = []  # what each of them points into
        self._pointwise: dict[int, list[Span]] = {}  # the arrays of such a kernel, by its row
        self._placeholders: list[Array] = []
        self._callbacks: list[object] = []

    def __enter__(self) -> Self:
        self._token = _recording.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _recording.reset(self._token)
        self._program = program = np.array([*self._words, 0], np.int64)
        self.address = program.ctypes.data
        if self._share_memory and self.temporaries and self._addresses:
            places, rows = np.array(self._addresses).T
            before = program[places]
            program[places], memory = plan(self.temporaries, before, rows, self._pointwise)
            self._alive = [*compress(self._alive, program[places] == before), memory]
            unread = [one.first for one in self.temporaries if one.unread]
            program[[row + thread_pool.PIECES for row in unread]] = 0
            self.transposes = {}
        else:
            for array in self._placeholders:
                array.fill(0)
        self._placeholders = []
        self._words, self._addresses, self.temporaries, self._pointwise = [], [], [], {}

    def add(self, entry: int, extent: int, pieces: int, args: Packed, pointwise: bool) -> None:
        row = len(self._words)
        if pointwise:
            self._pointwise[row] = [span(x) for x, _ in args if isinstance(x, np.ndarray)]
        self._words += [0, entry, extent, pieces]
        for value, words in args:
            if isinstance(value, np.ndarray):
                self._addresses.append((len(self._words), row))
                self._alive.append(value)
            self._words += words
        self._words[row] = len(self._words) - row
        self.divisible |= pieces > 1

    def add_conditional(self, flag: Array, calls: Callable[[], None]) -> None:
        row = len(self._words)
        self.add(0, 0, thread_pool.CONDITION, [(flag, [flag.ctypes.data])], False)
        calls()
        self._words[row + thread_pool.EXTENT] = len(self._words) - row

    def add_temporary(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        if self._share_memory:  # until the plan it only holds a place, and stays untouched
            self._placeholders.append(array := aligned(np.empty, shape, dtype))
        else:
            array = zeros(shape, dtype)
        self.temporaries.append(Temporary(array))
        return array

    def keep(self, array: Array) -> None:
        """Give a temporary memory of its own, so that it can be read after a replay."""
        self.temporaries = [one for one in self.temporaries if one.array.base is not array.base]

    def add_callback(self, function: Callable[..., None], uses_temporaries: bool) -> None:
        if uses_temporaries:  # the tape can't see which, so none may move
            self._share_memory = False
        callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)(function)
        self._callbacks.append(callback)
        self.add(ctypes.cast(callback, ctypes.c_void_p).value or 0, 0, 1, [], False)

    def replay(self, times: int = 1, threads: int | None = None) -> None:
        replay([self], np.zeros(times, np.intp), threads or _threads.get())


def emit(entry: int, extent: int, pieces: int, args: Packed, pointwise: bool) -> None:
    if tape := _recording.get():
        tape.add(entry, extent, pieces, args, pointwise)
    else:
        with Tape() as tape:
            tape.add(entry, extent, pieces, args, pointwise)
        tape.replay()


def temporary(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    """An array that each step writes before it reads it."""
    tape = _recording.get()
    return tape.add_temporary(shape, dtype) if tape else zeros(shape, dtype)


def optional(array: Array) -> Array:
    """If this is a temporary that nothing reads, the kernel that fills it is skipped."""
    if tape := _recording.get():
        for one in reversed(tape.temporaries):
            if one.array.base is array.base:
                one.optional = True
                break
    return array


def transposes() -> Transposes:
    """Those that the open tape has made. Off a tape, an array may change at any time."""
    known = tape.transposes if (tape := _recording.get()) else _noted.get()
    return {} if known is None else known


def noting(known: Transposes) -> AbstractContextManager[None]:
    """Kernels run at once in here, but with a tape's layouts, and so with its rounding."""
    return _setting(_noted, known)


def on_threads(count: int) -> AbstractContextManager[None]:
    """In here, a tape that isn't told otherwise replays on so many."""
    return _setting(_threads, count)


@contextmanager
def _setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def only_if(flag: Array, calls: Callable[[], None]) -> None:
    """Record kernel calls that a replay skips whenever `flag[0]`, an int64, is zero by then."""
    if tape := _recording.get():
        tape.add_conditional(flag, calls)
    elif flag[0]:
        calls()


def python_call(function: Callable[[], None], uses_temporaries: bool = True) -> None:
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

    return tape.add_callback(guarded, uses_temporaries)


def replay(tapes: Sequence[Tape], order: Array, threads: int = 1) -> None:
    """Replay `tapes[i]` for each i in `order`. More threads give the same bits sooner."""
    lead, assist = interpreter()
    addresses = np.array([tape.address for tape in tapes], np.int64)[order]
    if threads > 1 and any(tape.divisible for tape in tapes):
        board = zeros(thread_pool.BOARD_SIZE, np.int64)
        for _ in range(threads - 1):
            # Nobody waits for a helper: one that comes late finds the board closed.
            _helpers.submit(lambda: assist(board.ctypes.data))
        lead(addresses.ctypes.data, len(addresses), board.ctypes.data)
    else:
        lead(addresses.ctypes.data, len(addresses), 0)
    for tape in tapes:
        if tape.errors:
            raise tape.errors.pop()
