"""A vector register's worth of numbers, as one value in a kernel.

The compiler vectorizes long loops by itself, but leaves one over a batch of 12 to single numbers.
A kernel can instead `load` a stretch of a row, use + − * / > == and `max` on it, and `store` it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import float32, int64, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from nablab.engine.native.instructions import (
    FLOAT_BYTES,
    FREE_MASKS,
    LANES,
    VECTOR,
    Vectors,
    instruction,
)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def _define(function: Callable[..., Any], write: Callable[[Any, Any, Any], Any]) -> None:
    """Teach a function of two numbers to take lanes. A plain number then stands in every lane."""

    def typed(a: Any, b: Any) -> Any:
        return _LANES if _LANES in (a, b) else None

    def lowered(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (
            x if kind is _LANES else Vectors(builder).splat(context.cast(builder, x, kind, float32))
            for kind, x in zip(signature.args, args, strict=True)
        )
        return write(builder, a, b)

    type_callable(function)(lambda context: typed)
    for kinds in (_LanesType, _LanesType), (_LanesType, types.Float), (types.Float, _LanesType):
        lower_builtin(function, *kinds)(lowered)


for _name, _write in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), getattr(ir.IRBuilder, _write))
    _define(getattr(operator, f"i{_name}"), getattr(ir.IRBuilder, _write))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))
for _test, _sign in (operator.gt, ">"), (operator.eq, "=="):  # they give lanes of 1 and 0
    _define(
        _test, lambda builder, *ab, s=_sign: builder.uitofp(builder.fcmp_ordered(s, *ab), VECTOR)
    )


@instruction(_LANES(_LANES, _LANES, _LANES))
def where(builder: Any, holds: Any, these: Any, those: Any) -> Any:
    """Like NumPy's."""
    return builder.select(builder.fcmp_ordered("!=", holds, VECTOR(None)), these, those)


@instruction(_LANES(float32))
def splat(builder: Any, number: Any) -> Any:
    """The same number in every lane."""
    return Vectors(builder).splat(number)


@instruction(_LANES(_LANES, int64, float32))
def fill_first(builder: Any, x: Any, count: Any, number: Any) -> Any:
    """With the number in its first `count` lanes."""
    vectors = Vectors(builder)
    return builder.select(vectors.first_lanes(count), vectors.splat(number), x)


@instruction(_LANES(_LANES, int64))
def keep_first(builder: Any, x: Any, count: Any) -> Any:
    """With zeros after its first `count` lanes."""
    return builder.select(Vectors(builder).first_lanes(count), x, VECTOR(None))


@instruction(float32(_LANES))
def across(builder: Any, x: Any) -> Any:
    """The sum of the lanes."""
    return Vectors(builder).sum(x)


def _stretch(context: Any, builder: Any, signature: Any, args: Any, use: Any) -> None:
    """Call `use` with the address of row[start], and a mask of the lanes that lie in the row."""
    row, vectors = (
        context.make_array(signature.args[0])(context, builder, args[0]),
        Vectors(builder),
    )
    start, [length] = args[1], cgutils.unpack_tuple(builder, row.shape)
    address = vectors.at(builder.ptrtoint(row.data, start.type), (start, FLOAT_BYTES))
    left = builder.sub(length, start)
    if FREE_MASKS:
        use(address, vectors.first_lanes(left))
        return
    with builder.if_else(builder.icmp_signed(">=", left, left.type(LANES))) as (whole, ragged):
        with whole:
            use(address, None)
        with ragged:
            use(address, vectors.first_lanes(left))


def _typed_load(_: Any, row: Any, start: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = Vectors(builder)
        slot = vectors.variable()

        def read(address: Any, mask: Any) -> None:
            builder.store(vectors.load(address, mask), slot)

        _stretch(context, builder, signature, args, read)
        return builder.load(slot)

    return _LANES(row, int64), codegen


def _typed_store(_: Any, row: Any, start: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def write(address: Any, mask: Any) -> None:
            Vectors(builder).store(args[2], address, mask)

        _stretch(context, builder, signature, args, write)

    return types.void(row, int64, _LANES), codegen


load = intrinsic(_typed_load)
"""load(row, start): a contiguous row's numbers from there on, with zeros past its end."""

store = intrinsic(_typed_store)
"""store(row, start, lanes): as many of them as the row has room for."""
