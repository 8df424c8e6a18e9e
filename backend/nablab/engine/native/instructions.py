"""The processor's instructions that Numba has no Python for: vectors, shuffles and prefetching."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, int64, void
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from nablab.engine.native.arguments import CACHE_LINE, WORD, Array
from nablab.engine.native.compiler import inline

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
_IS_ARM = binding.get_process_triple().startswith(("aarch64", "arm64"))  # Apple's list no features
REGISTERS = 32 if "+avx512f" in _FEATURES or _IS_ARM else 16
FREE_MASKS = LANES == 16  # elsewhere a partial load or store is slow
FLOAT_BYTES = 4
VECTOR_BYTES = LANES * FLOAT_BYTES

_I32, _F32 = ir.IntType(32), ir.FloatType()
VECTOR = ir.VectorType(_F32, LANES)
_INDICES = ir.VectorType(_I32, LANES)
_HALF = LANES // 2
_WEAVES = [[half + i + side for i in range(_HALF) for side in (0, LANES)] for half in (0, _HALF)]


def instruction(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `write(builder, *values)`, which emits LLVM code, into a function for compiled code."""

    def decorate(write: Callable[..., Any]) -> Any:
        def typed(*_: Any) -> Any:
            return signature, lambda context, builder, _, args: write(builder, *args)

        typed.__signature__ = inspect.signature(write)  # type: ignore[attr-defined]
        return intrinsic(typed)

    return decorate


def routine(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """An `instruction` with no result that is too long to compile anew for each use."""

    def decorate(write: Callable[..., Any]) -> Any:
        @functools.wraps(write)
        def enter(builder: Any, *values: Any) -> None:
            kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
            function = cgutils.get_or_insert_function(builder.module, kind, write.__name__)
            if function.is_declaration:
                function.linkage = "internal"
                function.attributes.add("noinline")
                function.attributes.add("optsize")
                write(inside := ir.IRBuilder(function.append_basic_block()), *function.args)
                inside.ret_void()
            builder.call(function, values)

        return instruction(signature)(enter)

    return decorate


def call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    """Call a function that is defined elsewhere, by its name."""
    kind = cgutils.ir.FunctionType(result, [value.type for value in values])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), values, **options
    )


def scratch(numbers: int) -> Any:
    """An instruction that gives the address of so many numbers on the calling thread's stack."""

    def write(builder: Any) -> Any:
        block = cgutils.alloca_once(builder, _F32, numbers)
        block.align = CACHE_LINE
        return builder.ptrtoint(block, WORD)

    return instruction(int64())(write)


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

    def prefetch(self, address: Any) -> None:
        reading, keep_near, data = _I32(0), _I32(2), _I32(1)
        pointer = self.builder.inttoptr(address, cgutils.voidptr_t)
        call(self.builder, "llvm.prefetch.p0", ir.VoidType(), pointer, reading, keep_near, data)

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


def _transposed(vectors: Vectors, rows: list[Any]) -> list[Any]:
    """Weaving the top half of the rows with the bottom half, log₂(lanes) times, transposes."""
    for _ in range(LANES.bit_length() - 1):
        rows = [vectors.shuffle(rows[i], rows[i + _HALF], w) for i in range(_HALF) for w in _WEAVES]
    return rows


def _block(
    vectors: Vectors,
    target: Any,
    target_row: Any,
    source: Any,
    source_row: Any,
    rows: Any,
    columns: Any,
) -> None:
    builder = vectors.builder
    whole = builder.and_(*(builder.icmp_signed(">=", n, WORD(LANES)) for n in (rows, columns)))
    with builder.if_else(whole) as (square, edge):
        with square:
            loaded = [vectors.load(vectors.at(source, (i, source_row))) for i in range(LANES)]
            for i, row in enumerate(_transposed(vectors, loaded)):
                vectors.store(row, vectors.at(target, (i, target_row)))
        with edge:
            across, down = vectors.first_lanes(columns), vectors.first_lanes(rows)
            slots = [vectors.variable() for _ in range(LANES)]
            for i, slot in enumerate(slots):
                with builder.if_then(builder.icmp_signed(">", rows, WORD(i))):
                    builder.store(vectors.load(vectors.at(source, (i, source_row)), across), slot)
            for i, row in enumerate(_transposed(vectors, [builder.load(slot) for slot in slots])):
                with builder.if_then(builder.icmp_signed(">", columns, WORD(i))):
                    vectors.store(row, vectors.at(target, (i, target_row)), down)


@instruction(void(*[int64] * 6))
def transpose_blocks(
    builder: Any,
    target: Any,
    target_row: Any,
    source: Any,
    source_row: Any,
    rows: Any,
    columns: Any,
) -> None:
    """So many rows and columns of the source, by addresses and row strides."""
    vectors = Vectors(builder)
    # The matrix with the longer rows is walked along them, as the cache likes.
    down = builder.icmp_signed(">", target_row, source_row)
    outer, inner = builder.select(down, columns, rows), builder.select(down, rows, columns)
    with (
        cgutils.for_range_slice(builder, WORD(0), outer, WORD(LANES)) as (i, _),
        cgutils.for_range_slice(builder, WORD(0), inner, WORD(LANES)) as (j, _),
    ):
        top, left = builder.select(down, j, i), builder.select(down, i, j)
        to = vectors.at(target, (left, target_row), (top, FLOAT_BYTES))
        of = vectors.at(source, (top, source_row), (left, FLOAT_BYTES))
        remaining = builder.sub(rows, top), builder.sub(columns, left)
        _block(vectors, to, target_row, of, source_row, *remaining)


@instruction(void(int64))
def _prefetch_line(builder: Any, address: Any) -> None:
    Vectors(builder).prefetch(address)


@inline
def prefetch(row: Array) -> None:
    """Start fetching a contiguous array, without waiting for it."""
    for offset in range(0, row.size * row.itemsize + CACHE_LINE - 1, CACHE_LINE):
        _prefetch_line(int64(row.ctypes.data) + offset)
