"""Emitting instructions on the host's vectors."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from nablab.engine.native.arguments import WORD
from nablab.engine.native.emit import call
from nablab.engine.native.host import LANES

_I32, _F32 = ir.IntType(32), ir.FloatType()
VECTOR = ir.VectorType(_F32, LANES)
_INDICES = ir.VectorType(_I32, LANES)


class Vectors:
    """An LLVM builder's vector instructions. Addresses are plain integers."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def at(self, address: Any, *steps: tuple[Any, Any]) -> Any:
        """address + Σ index · stride."""
        for step in steps:
            index, stride = (WORD(n) if isinstance(n, int) else n for n in step)
            address = self.builder.add(address, self.builder.mul(index, stride))
        return address

    def pointer(self, address: Any, kind: Any = _F32) -> Any:
        return self.builder.inttoptr(address, kind.as_pointer())

    def splat(self, value: Any) -> Any:
        first = self.builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _I32(0))
        return self.builder.shuffle_vector(first, first, _INDICES(None))

    def first_lanes(self, count: Any) -> Any:
        limit = self.splat(self.builder.trunc(count, _I32))
        return self.builder.icmp_signed("<", _INDICES(list(range(LANES))), limit)

    def broadcast(self, address: Any) -> Any:
        return self.splat(self.builder.load(self.pointer(address)))

    def load(self, address: Any, mask: Any = None) -> Any:
        pointer = self.pointer(address, VECTOR)
        if mask is None:
            return self.builder.load(pointer, align=4)
        name = f"llvm.masked.load.v{LANES}f32.p0"
        return call(self.builder, name, VECTOR, pointer, _I32(4), mask, VECTOR(None))

    def store(self, value: Any, address: Any, mask: Any = None) -> None:
        pointer = self.pointer(address, VECTOR)
        if mask is None:
            self.builder.store(value, pointer, align=4)
        else:
            name = f"llvm.masked.store.v{LANES}f32.p0"
            call(self.builder, name, ir.VoidType(), value, pointer, _I32(4), mask)

    def variable(self) -> Any:
        """A vector of zeros that can change. LLVM keeps it in a register."""
        return cgutils.alloca_once_value(self.builder, VECTOR(None))

    def accumulate(self, total: Any, a: Any, b: Any) -> None:
        name = f"llvm.fmuladd.v{LANES}f32"
        self.builder.store(call(self.builder, name, VECTOR, a, b, self.builder.load(total)), total)

    def shuffle(self, a: Any, b: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(a, b, _INDICES(lanes))

    def sum(self, value: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return call(self.builder, name, _F32, _F32(-0.0), value, fastmath=["reassoc"])
