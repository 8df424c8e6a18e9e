"""Asking for memory before it is needed."""

from typing import Any

from llvmlite import ir
from numba import int64, void
from numba.core import cgutils

from nablab.engine.native.arguments import CACHE_LINE, Array
from nablab.engine.native.compiler import inline
from nablab.engine.native.emit import call, instruction

_I32 = ir.IntType(32)


@instruction(void(int64))
def _prefetch_line(builder: Any, address: Any) -> None:
    reading, keep_near, data = _I32(0), _I32(2), _I32(1)
    pointer = builder.inttoptr(address, cgutils.voidptr_t)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, reading, keep_near, data)


@inline
def prefetch(row: Array) -> None:
    """Start fetching a contiguous array, without waiting for it."""
    for offset in range(0, row.size * row.itemsize + CACHE_LINE - 1, CACHE_LINE):
        _prefetch_line(int64(row.ctypes.data) + offset)
