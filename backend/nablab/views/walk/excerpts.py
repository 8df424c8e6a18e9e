"""An array as a stop shows it: its shape, a few of its numbers, and the range of them all."""

import math

import numpy as np
from pydantic import BaseModel, Field

from nablab.engine.native import Array
from nablab.views.walk.notation import Symbol

ROWS, COLUMNS = 6, 4


class Excerpt(BaseModel):
    """A number that isn't finite is null."""

    name: str
    shape: list[int] = Field(description="With the batch last, where there is one.")
    part: str = Field(description="Which numbers `values` holds, as a NumPy index.")
    values: list[list[float | None]]
    min: float | None
    max: float | None


def excerpt(symbol: Symbol, array: Array, column: bool = False, when: str = "") -> Excerpt:
    """A vector is a row, unless it is a `column`. `when` tells old values from new ones."""
    sizes = (ROWS, COLUMNS) if array.ndim > 1 or column else (COLUMNS,)
    spans = []
    for length, size in zip(array.shape, sizes, strict=False):
        # An image's corner is mostly background.
        start = max(length - size, 0) // 2 if array.ndim == 4 else 0
        spans.append(slice(start, min(start + size, length)))
    firsts = [0] * (array.ndim - len(spans))
    index: tuple[slice | int, ...] = (*spans, *firsts)
    shown = np.atleast_2d(array[index])
    return Excerpt(
        name=f"{symbol.text} {when}".strip(),
        shape=list(array.shape),
        part=", ".join([*(f"{span.start}:{span.stop}" for span in spans), *map(str, firsts)]),
        values=[
            list(map(number, row)) for row in (shown.T if column and array.ndim == 1 else shown)
        ],
        min=number(array.min()),
        max=number(array.max()),
    )


def number(value: float | np.float32) -> float | None:
    """With as few digits as give the same float32 back."""
    return float(str(value)) if math.isfinite(value) else None
