"""A shorter way to write the few instructions that Numba has no Python for."""

import inspect
from collections.abc import Callable
from typing import Any

from numba.core import cgutils
from numba.extending import intrinsic


def instruction(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `write(builder, *values)`, which emits LLVM code, into a function for compiled code."""

    def decorate(write: Callable[..., Any]) -> Any:
        def typed(*_: Any) -> Any:
            return signature, lambda context, builder, _, args: write(builder, *args)

        typed.__signature__ = inspect.signature(write)  # type: ignore[attr-defined]
        return intrinsic(typed)

    return decorate


def call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    """Call a function that is defined elsewhere, by its name."""
    kind = cgutils.ir.FunctionType(result, [value.type for value in values])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), values, **options
    )
