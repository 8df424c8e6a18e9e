"""The types of kernels' arguments, and how each is written on a tape and read back.

A kernel's annotations are its one signature, so no shape ever causes another compilation.
Kernels check no bounds, so each array's type and layout are checked here, when it is recorded.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, get_args

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model
from numba.np.arrayobj import populate_array
from numpy.typing import DTypeLike, NDArray

WORD = ir.IntType(64)
CACHE_LINE = 64


@dataclass(frozen=True)
class Layout:
    dtype: str
    dimensions: int
    order: str = "C"


Array = NDArray[Any]
# An array with more axes is taken as the same memory: leading axes are merged, or added.
Flat = Annotated[Array, Layout("float32", 1)]
Matrix = Annotated[Array, Layout("float32", 2)]
Cube = Annotated[Array, Layout("float32", 3)]
Images = Annotated[Array, Layout("float32", 4)]
Doubles = Annotated[Array, Layout("float64", 1)]
Indices = Annotated[Array, Layout("int64", 1)]
Labels = Annotated[Array, Layout("int32", 2)]
Bytes = Annotated[Array, Layout("uint8", 2)]
Strided = Annotated[Array, Layout("float32", 4, "A")]  # any view, such as a transposed one
Part = range  # as a kernel's first argument: work that may be cut up among threads


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    return aligned(np.zeros, shape, dtype)


def aligned(
    allocate: Callable[..., Array], shape: int | tuple[int, ...], dtype: DTypeLike
) -> Array:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = np.dtype(dtype).itemsize * (shape if isinstance(shape, int) else math.prod(shape))
    raw = allocate(size + CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def native_type(annotation: Any) -> Any:
    scalars = {int: types.int64, float: types.float32, bool: types.boolean, range: _PART}
    if annotation in scalars:
        return scalars[annotation]
    layout = get_args(annotation)[1]
    return types.Array(numba.from_dtype(np.dtype(layout.dtype)), layout.dimensions, layout.order)


def pack(value: Any, annotation: Any) -> list[int]:
    """The machine words that stand for an argument."""
    if annotation is range:
        return []
    if annotation is float:
        return [int(np.float32(value).view(np.int32))]
    if annotation in (int, bool):
        return [value.__index__()]
    layout = annotation.__metadata__[0]
    if value.dtype != layout.dtype or (layout.order == "C" and not value.flags.c_contiguous):
        raise TypeError(f"expected {layout}, not {value.dtype} with strides {value.strides}")
    if value.ndim != layout.dimensions:
        shape = (1,) * layout.dimensions + value.shape
        cut = len(shape) - layout.dimensions + 1
        value = value.reshape(math.prod(shape[:cut]), *shape[cut:], copy=False)
    return [value.ctypes.data, *value.shape, *value.strides]


def unpack(context: Any, builder: Any, kind: Any, words: Iterator[Any], part: list[Any]) -> Any:
    """Emit the code that reads back what `pack` wrote."""
    if kind is _PART:
        return cgutils.pack_array(builder, part)
    if kind is types.float32:
        return builder.bitcast(builder.trunc(next(words), ir.IntType(32)), ir.FloatType())
    if not isinstance(kind, types.Array):
        return context.cast(builder, next(words), types.int64, kind)
    element = context.get_data_type(kind.dtype)
    data = builder.inttoptr(next(words), element.as_pointer())
    shape, strides = ([next(words) for _ in range(kind.ndim)] for _ in range(2))
    array, item_size = context.make_array(kind)(context, builder), context.get_abi_sizeof(element)
    return populate_array(array, data, shape, strides, WORD(item_size), None)._getvalue()


# Numba's own range may be negative or have any step, and loops over it wouldn't vectorize.
class _PartIterator(types.SimpleIteratorType):  # type: ignore[misc]
    pass


class _PartType(types.SimpleIterableType):  # type: ignore[misc]
    pass


_ITERATOR = _PartIterator("part_iterator", types.int64)
_PART = _PartType("part", _ITERATOR)
register_model(_PartType)(lambda manager, _: manager[types.UniTuple(types.int64, 2)])
register_model(_PartIterator)(
    lambda manager, kind: models.StructModel(
        manager, kind, [("next", types.EphemeralPointer(types.int64)), ("stop", types.int64)]
    )
)


def _iterate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    start, stop = (
        builder.and_(end, WORD(2**48 - 1)) for end in cgutils.unpack_tuple(builder, *args)
    )
    iterator = context.make_helper(builder, _ITERATOR)
    iterator.next, iterator.stop = cgutils.alloca_once_value(builder, start), stop
    return iterator._getvalue()


def _advance(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    iterator = context.make_helper(builder, _ITERATOR, args[0])
    index = builder.load(iterator.next)
    result.set_valid(builder.icmp_signed("<", index, iterator.stop))
    result.yield_(index)
    builder.store(builder.add(index, WORD(1), flags=["nsw", "nuw"]), iterator.next)


lower_builtin("getiter", _PartType)(_iterate)
lower_builtin("iternext", _PartIterator)(iternext_impl(RefType.UNTRACKED)(_advance))
