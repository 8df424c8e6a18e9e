"""Read the raw inputs of a prediction, or say exactly which one is wrong and why."""

import math
import reprlib
import sys
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nablab.data.errors import InputError
from nablab.data.reading.cells import all_numbers
from nablab.data.reading.table import Table
from nablab.data.scaling import Floats

Location = tuple[str | int, ...]
Transform = Callable[[Floats], NDArray[np.float32]]


def encode_rows(raw: object, columns: tuple[str, ...], transform: Transform) -> NDArray[np.float32]:
    """Points or table rows, each an object by column name or a list in the columns' order."""
    if isinstance(raw, Table):
        values = all_numbers(raw, columns)
    elif _is_batch_of(raw, (len(columns),)):
        values = np.asarray(raw, np.float64)
    else:
        values = np.array([_row(row, columns, (index,)) for index, row in enumerate(items(raw))])
    return _transformed(values, transform)


def encode_steps(
    raw: object, length: int, columns: tuple[str, ...], transform: Transform
) -> NDArray[np.float32]:
    """Sequences of rows. Where a row is one number, it needs no list around it."""
    if _is_batch_of(raw, (length, len(columns))):
        return _transformed(np.asarray(raw, np.float64), transform)
    sequences = [_steps(item, length, columns, (index,)) for index, item in enumerate(items(raw))]
    return _transformed(np.array(sequences), transform)


def _transformed(values: Floats, transform: Transform) -> NDArray[np.float32]:
    _require(np.isfinite(values), values, "is not a finite number")
    with np.errstate(over="ignore", invalid="ignore"):
        encoded = transform(values)
    fits = np.isfinite(encoded).all(axis=-1)
    _require(fits, np.abs(values).max(axis=-1), "is too large for the net's 32-bit numbers")
    return encoded


def encode_images(raw: object, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Pixels from 0 to 255, H×W×C. A grey image may leave out its channel axis."""
    if _is_batch_of(raw, shape):
        pixels = np.asarray(raw)
    else:
        pixels = np.array([_image(item, shape, (index,)) for index, item in enumerate(items(raw))])
    _require((pixels >= 0) & (pixels <= 255), pixels, "is not a pixel value from 0 to 255")
    return pixels.astype(np.float32, order="C")


def _is_batch_of(raw: object, shape: tuple[int, ...]) -> bool:
    """Whether this is a numeric array already, as for a whole grid of points."""
    return isinstance(raw, np.ndarray) and raw.dtype.kind in "fiu" and raw.shape[1:] == shape


def items(raw: object) -> list[Any]:
    if isinstance(raw, Table):
        raise InputError((), "This net takes images or sequences, which a table's rows aren't.")
    listed = _plain(raw)
    if not isinstance(listed, list) or not listed:
        raise InputError((), "Give a list of one or more inputs.")
    return listed


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.tolist()
    return list(value) if isinstance(value, tuple) else value


def _row(row: object, columns: tuple[str, ...], loc: Location) -> list[float]:
    row = _plain(row)
    if isinstance(row, Mapping):
        if missing := [name for name in columns if name not in row]:
            raise input_error((*loc, missing[0]), f"it has no value for {', '.join(missing)}")
        return [_number(row[name], (*loc, name)) for name in columns]
    if isinstance(row, list) and len(row) == len(columns):
        return [_number(value, (*loc, index)) for index, value in enumerate(row)]
    expected = f"{len(columns)} numbers ({', '.join(columns)}), as a list or an object"
    raise input_error(loc, f"expected {expected}, but got {describe(row)}")


def _steps(
    sequence: object, length: int, columns: tuple[str, ...], loc: Location
) -> list[list[float]]:
    steps = _plain(sequence)
    if not isinstance(steps, list) or len(steps) != length:
        raise input_error(loc, f"expected a list of {length} steps, but got {describe(steps)}")
    if len(columns) == 1 and not isinstance(_plain(steps[0]), list | Mapping):
        return [[_number(step, (*loc, index))] for index, step in enumerate(steps)]
    return [_row(step, columns, (*loc, index)) for index, step in enumerate(steps)]


def _image(image: object, shape: tuple[int, ...], loc: Location) -> Floats:
    cells = np.array(_plain(image), dtype=object)  # as objects, "1" and true aren't made numbers
    if cells.shape != shape and (*cells.shape, 1) != shape:
        got = _times(cells.shape) if cells.ndim > 1 else describe(_plain(image))
        expected = f"{_times(shape)} pixels (height × width × channels)"
        raise input_error(loc, f"expected {expected}, but got {got}")
    return np.reshape([_number(cell, loc) for cell in cells.ravel()], shape)


def _number(value: Any, loc: Location) -> float:
    if type(value) not in (float, int) and (isinstance(value, bool) or not isinstance(value, Real)):
        raise input_error(loc, f"expected a number, but got {describe(value)}")
    return math.inf if abs(value) > sys.float_info.max else float(value)


def _require(good: np.bool_ | NDArray[np.bool_], values: NDArray[Any], complaint: str) -> None:
    if not good.all():
        first = np.unravel_index(good.argmin(), good.shape)
        raise input_error(tuple(map(int, first)), f"{values[first]:g} {complaint}")


def input_error(loc: Location, cause: str) -> InputError:
    path = "".join(f"[{step!r}]" for step in loc)
    return InputError(loc, f"In inputs{path}, {cause}.")


def describe(value: object) -> str:
    if isinstance(value, list):
        return f"a list of {len(value)}"
    return "null" if value is None else reprlib.repr(value)


def _times(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))
