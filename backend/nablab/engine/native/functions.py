"""exp, log and their kin without calls into the C library, so that loops over them vectorize."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import float32, types
from numba.extending import intrinsic

from nablab.engine.native.compiler import inline
from nablab.engine.native.instructions import LANES, VECTOR, instruction

_I32 = ir.IntType(32)


def _of_each(write: Callable[[Any, Any], Any]) -> Any:
    """An instruction that takes one number, or lanes of them."""

    def typed(_: Any, x: Any) -> Any:
        kind = float32 if isinstance(x, types.Number) else x
        return kind(kind), lambda context, builder, signature, args: write(builder, *args)

    return intrinsic(typed)


@_of_each
def _power_of_two(builder: Any, biased: Any) -> Any:
    whole = ir.VectorType(_I32, LANES) if biased.type == VECTOR else _I32
    return builder.bitcast(builder.shl(builder.bitcast(biased, whole), whole(23)), biased.type)


@_of_each
def _within_range(builder: Any, x: Any) -> Any:
    """A NaN stays one."""
    for beyond, limit in ("<", x.type(-88.0)), (">", x.type(87.0)):
        x = builder.select(builder.fcmp_ordered(beyond, x, limit), limit, x)
    return x


@inline
def _split_exp(x: float) -> tuple[float, float]:
    """(2ⁿ, eʳ − 1) for x = n·ln 2 + r. Below −88, 2ⁿ is exactly zero."""
    x = _within_range(x)
    rounder = 1.5 * 2**23 + 127  # adding it leaves n + 127 in the low bits
    biased = x * 1.442695041 + rounder
    n = biased - rounder
    r = x - n * 0.693359375 + n * 2.12194440e-4
    tail = 1 / 120 + r * (1 / 720 + r * (1 / 5040))
    tail = 1 / 2 + r * (1 / 6 + r * (1 / 24 + r * tail))
    return _power_of_two(biased), r + r * r * tail


@inline
def exp(x: float) -> float:
    scale, fraction = _split_exp(x)
    return scale * fraction + scale


@inline
def sigmoid(x: float) -> float:
    return 0.0 if x < -80.0 else 1.0 / (1.0 + exp(-x))


@inline
def tanh(x: float) -> float:
    scale, fraction = _split_exp(x + x)
    grown = scale * fraction + (scale - 1.0)  # e²ˣ − 1, exact near zero
    return grown / (grown + 2.0)


@instruction(float32(float32))
def _exponent(builder: Any, x: Any) -> Any:
    biased = builder.lshr(builder.bitcast(x, _I32), _I32(23))
    return builder.sitofp(builder.sub(biased, _I32(127)), ir.FloatType())


@inline
def log1p(x: float) -> float:
    """log(1 + x) for x ≥ 0. With 1 + x = 2ⁿ·m, it is n·ln 2 + 2 artanh((m − 1)/(m + 1))."""
    n = _exponent((1.0 + x) * 1.41421356)
    scale = _power_of_two(1.5 * 2**23 + 127 - n)
    fraction = x * scale + (scale - 1.0)  # m − 1, exact near zero
    s = fraction / (2.0 + fraction)
    odd = 1.0 + s * s * (1 / 3 + s * s * (1 / 5 + s * s * (1 / 7 + s * s * (1 / 9))))
    logarithm: float = n * 0.69314718056 + 2.0 * s * odd
    return logarithm
