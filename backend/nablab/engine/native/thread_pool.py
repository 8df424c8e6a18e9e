"""The loop that plays a tape, and how other threads lend a hand.

A row of a tape is [length, entry point, extent, pieces, arguments…]. The leader offers a row's
pieces on a board. It takes them from the front and helpers from the back, so each tends to find
its own data still in its cache. It waits only for pieces that were taken, so a helper that has no
core to run on holds nothing up.
"""

import ctypes
import sys
from typing import Any

from llvmlite import binding, ir
from numba import boolean, int64, void

from nablab.engine.native.arguments import WORD
from nablab.engine.native.compiler import entry_point, inline
from nablab.engine.native.instructions import call, instruction

EXTENT, PIECES, HEADER = 2, 3, 4
CONDITION = -1  # in place of the pieces: unless its argument holds, skip `extent` words
# Byte offsets on the board. OFFER holds the front and the back piece, in 16 bits each.
_OFFER, _ROW, _CLOSED, _DONE = 0, 8, 16, 64
BOARD_SIZE = 16
_SPINS = 2000


def _pointer(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, WORD.as_pointer())


@instruction(int64(int64))
def _read(builder: Any, address: Any) -> Any:
    return builder.load_atomic(_pointer(builder, address), "acquire", 8, typ=WORD)


@instruction(void(int64, int64))
def _write(builder: Any, address: Any, value: Any) -> None:
    builder.store_atomic(value, _pointer(builder, address), "release", 8)


@instruction(void(int64))
def _increment(builder: Any, address: Any) -> None:
    builder.atomic_rmw("add", _pointer(builder, address), WORD(1), "acq_rel")


@instruction(boolean(int64, int64, int64))
def _swap(builder: Any, address: Any, old: Any, new: Any) -> Any:
    outcome = builder.cmpxchg(_pointer(builder, address), old, new, "acq_rel", "acquire")
    return builder.extract_value(outcome, 1)


@instruction(void(int64, int64, int64, int64))
def _enter(builder: Any, entry: Any, words: Any, start: Any, stop: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [WORD.as_pointer(), WORD, WORD])
    builder.call(
        builder.inttoptr(entry, kind.as_pointer()), [_pointer(builder, words), start, stop]
    )


@instruction(void())
def _yield_core(builder: Any) -> None:
    call(builder, "nablab_yield", ir.IntType(32))


@inline
def _run_piece(row: int, piece: int) -> None:
    extent, pieces = _read(row + 16), _read(row + 24)
    grain = 64 if extent > 4096 else 1  # long loops are cut between whole cache lines
    start = extent * piece // pieces // grain * grain
    stop = extent if piece + 1 == pieces else extent * (piece + 1) // pieces // grain * grain
    _enter(_read(row + 8), row + 8 * HEADER, start, stop)


@inline
def _take_piece(board: int, from_front: bool) -> bool:
    """Do one of the pieces on offer. False if there are none."""
    offer = _read(board + _OFFER)
    front, back = offer >> 16 & 0xFFFF, offer & 0xFFFF
    if front < back and _swap(board + _OFFER, offer, offer + 0x10000 if from_front else offer - 1):
        _run_piece(_read(board + _ROW), front if from_front else back - 1)
        _increment(board + _DONE)
    return bool(front < back)


@inline
def _idle(spins: int) -> int:
    if spins > _SPINS:
        _yield_core()
    return spins + 1


def _lead(tapes: int, count: int, board: int) -> None:
    offered = 0
    for index in range(count):
        row = _read(tapes + 8 * index)
        while _read(row):
            pieces = _read(row + 24)
            if pieces == 1:
                _enter(_read(row + 8), row + 8 * HEADER, 0, _read(row + 16))
            elif pieces == CONDITION:
                if not _read(_read(row + 8 * HEADER)):
                    row += 8 * _read(row + 16)
                    continue
            elif not board:
                for piece in range(pieces):
                    _run_piece(row, piece)
            else:
                offered += pieces
                _write(board + _ROW, row)
                _write(board + _OFFER, pieces)
                while _take_piece(board, True):
                    pass
                spins = 0
                while _read(board + _DONE) < offered:
                    spins = _idle(spins)
            row += 8 * _read(row)
    if board:
        _write(board + _CLOSED, 1)


def _assist(board: int) -> None:
    spins = 0
    while not _read(board + _CLOSED):
        spins = 0 if _take_piece(board, False) else _idle(spins)


def compile_interpreter() -> tuple[Any, Any]:
    if sys.platform == "win32":
        give_way = ctypes.windll.kernel32.SwitchToThread
    else:
        give_way = ctypes.CDLL(None).sched_yield
    binding.add_symbol("nablab_yield", ctypes.cast(give_way, ctypes.c_void_p).value)
    lead, assist = entry_point(_lead, void(int64, int64, int64)), entry_point(_assist, void(int64))
    return lead.ctypes, assist.ctypes
