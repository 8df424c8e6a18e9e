"""Read the raw inputs of a prediction, or say exactly which one is wrong and why."""

import math
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count, repeat
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nablab.data.errors import InputError
from nablab.data.reading.cells import all_numbers
from nablab.data.reading.table import Table
from nablab.data.recipe import BadCell, Recipe, less_last, offset_and_scale, row_inputs
from nablab.data.scaling import Floats
from nablab.spec.errors import Location

Transform = Callable[[Floats], NDArray[np.float32]]
_ALONE = ". Even a single input goes in a list"


def encode_rows(raw: object, columns: tuple[str, ...], transform: Transform) -> NDArray[np.float32]:
    """Points or table rows, each an object by column name or a list in the columns' order."""
    if isinstance(raw, Table):
        values = all_numbers(raw, columns)
    elif _is_batch_of(raw, (len(columns),)):
        values = np.asarray(raw, np.float64).reshape(-1, len(columns))
    else:
        values = np.array([_row(row, columns, (index,)) for index, row in enumerate(items(raw))])
    return _transformed(values, transform)


def encode_steps(
    raw: object, length: int, columns: tuple[str, ...], transform: Transform
) -> NDArray[np.float32]:
    return _transformed(read_steps(raw, length, columns), transform)


def read_steps(raw: object, length: int, columns: tuple[str, ...]) -> Floats:
    """Sequences of rows. Where a row is one number, it needs no list around it."""
    if _is_batch_of(raw, (length, len(columns))):
        return np.asarray(raw, np.float64).reshape(-1, length, len(columns))
    return np.array([_steps(one, length, columns, (at,)) for at, one in enumerate(items(raw))])


def encode_windows(raw: object, length: int, forecast: int, recipe: Recipe) -> NDArray[np.float32]:
    """Of a series whose first `forecast` columns are predicted."""
    offset, scale = offset_and_scale(recipe["inputs"])

    def transform(windows: Floats) -> NDArray[np.float32]:
        windows = less_last(windows, forecast) if recipe["relative"] else windows
        return ((windows - offset) * scale).astype(np.float32, order="C")

    return _transformed(read_windows(raw, length, recipe), transform)


def read_windows(raw: object, length: int, recipe: Recipe) -> Floats:
    """Not yet scaled. Where a series has further columns, each step is a table's row."""
    names = recipe["columns"]
    if "spellings" not in recipe:
        return read_steps(raw, length, tuple(names))
    rows = [
        dict(zip(names, row_cells(step, names, (at, index)), strict=True))
        for at, window in enumerate(items(raw))
        for index, step in enumerate(_listed(window, length, (at,)))
    ]
    try:
        values = row_inputs(rows, recipe["spellings"], recipe["inputs"])
    except BadCell as bad:
        raise input_error((*divmod(bad.row, length), bad.column), bad.cause) from None
    return values.reshape(-1, length, values.shape[1])


def row_cells(row: object, names: Sequence[str], loc: Location) -> list[Any]:
    """A row of a user's table, whose cells needn't be numbers."""
    row = as_json(row)
    if isinstance(row, Mapping):
        if absent := [name for name in names if name not in row]:
            cause = f"it has no {', '.join(absent)}. Give null for a value that is missing"
            raise input_error((*loc, absent[0]), cause)
        return [row[name] for name in names]
    if not isinstance(row, list) or len(row) != len(names):
        expected = f"{len(names)} values ({', '.join(names)}), as a list or an object"
        raise input_error(loc, f"expected {expected}, but got {describe(row)}")
    return row


def _transformed(values: Floats, transform: Transform) -> NDArray[np.float32]:
    _require(np.isfinite(values), values, "is not a finite number")
    with np.errstate(over="ignore", invalid="ignore"):
        encoded = transform(values)
    if not (fits := np.isfinite(encoded)).all():  # going row by row is slow
        largest = np.abs(values).max(axis=-1)
        _require(fits.all(axis=-1), largest, "is too large for the net's 32-bit numbers")
    return encoded


def encode_images(raw: object, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Pixels from 0 to 255, H×W×C. A grey image may leave out its channel axis."""
    pixels = _images(raw, shape)
    _require((pixels >= 0) & (pixels <= 255), pixels, "is not a pixel value from 0 to 255")
    return pixels.astype(np.float32, order="C")


def encode_measured_images(
    raw: object, shape: tuple[int, ...], span: list[float]
) -> NDArray[np.float32]:
    """Pixels in their own units, which may lie outside the span that was trained on."""
    pixels = _images(raw, shape).astype(np.float64)
    return _transformed(pixels, lambda x: onto_bytes_scale(x, span).astype(np.float32, order="C"))


def onto_bytes_scale(pixels: Floats, span: list[float]) -> Floats:
    """The span becomes 0 to 255. Nothing is rounded or clipped."""
    return (pixels - span[0]) * (255 / (span[1] - span[0]))


def from_bytes_scale(pixels: NDArray[Any], span: list[float] | None) -> NDArray[Any]:
    """A picture's pixels in the units that a net reads, which with no span are the same."""
    return pixels if span is None else span[0] + pixels * ((span[1] - span[0]) / 255)


def _images(raw: object, shape: tuple[int, ...]) -> NDArray[Any]:
    if _is_batch_of(raw, shape):
        return np.asarray(raw).reshape(-1, *shape)
    return np.array([_image(item, shape, (index,)) for index, item in enumerate(items(raw))])


def _is_batch_of(raw: object, shape: tuple[int, ...]) -> bool:
    """Whether this is a numeric array already, as for a whole grid of points."""
    if not isinstance(raw, np.ndarray) or raw.dtype.kind not in "fiu" or not raw.size:
        return False
    return raw.ndim > 1 and shape in (raw.shape[1:], (*raw.shape[1:], 1))


def items(raw: object) -> list[Any] | NDArray[Any]:
    if isinstance(raw, Table):
        raise InputError((), "This net takes images or sequences, which a table's rows aren't.")
    if not isinstance(raw, list | np.ndarray) or not len(raw):
        raise InputError((), "Give a list of one or more inputs.")
    return raw


def as_json(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _row(row: object, columns: tuple[str, ...], loc: Location) -> Floats:
    row = as_json(row)
    if isinstance(row, Mapping):
        if missing := [name for name in columns if name not in row]:
            raise input_error((*loc, missing[0]), f"it has no value for {', '.join(missing)}")
        return _numbers([row[name] for name in columns], ((*loc, name) for name in columns))
    if isinstance(row, Real) and len(columns) == 1:
        return _numbers([row], [loc])
    if isinstance(row, list) and len(row) == len(columns):
        return _numbers(row, _places(loc))
    expected = f"{len(columns)} numbers ({', '.join(columns)}), as a list or an object"
    hint = _ALONE if isinstance(row, Real) and loc == (0,) else ""
    raise input_error(loc, f"expected {expected}, but got {describe(row)}{hint}")


def _listed(sequence: object, length: int, loc: Location) -> list[Any]:
    steps = as_json(sequence)
    if not isinstance(steps, list) or len(steps) != length:
        raise input_error(loc, f"expected a list of {length} steps, but got {describe(steps)}")
    return steps


def _steps(sequence: object, length: int, columns: tuple[str, ...], loc: Location) -> Floats:
    steps = _listed(sequence, length, loc)
    if len(columns) == 1 and not isinstance(as_json(steps[0]), list | Mapping):
        return _numbers(steps, _places(loc))[:, None]
    return np.array([_row(step, columns, (*loc, index)) for index, step in enumerate(steps)])


def _image(image: object, shape: tuple[int, ...], loc: Location) -> Floats:
    cells = np.array(image, dtype=object)  # as objects, "1" and true aren't made numbers
    if shape not in (cells.shape, (*cells.shape, 1)):
        got = _times(cells.shape) if cells.ndim > 1 else describe(image)
        expected = f"{_times(shape)} pixels (height × width × channels)"
        hint = _ALONE if shape[1:] in (cells.shape, (*cells.shape, 1)) else ""
        raise input_error(loc, f"expected {expected}, but got {got}{hint}")
    return _numbers(cells.ravel().tolist(), repeat(loc)).reshape(shape)


def as_image_array(inputs: list[Any]) -> list[Any] | Floats:
    """An array, if these are H×W×C lists of numbers. NumPy alone is slow on many lists of one."""
    with suppress(LookupError, TypeError, ValueError, OverflowError):
        shape = len(inputs[0]), len(inputs[0][0]), len(inputs[0][0][0])
        images = []
        for image in inputs:
            level = [image]
            for size in shape:
                if size == 1:
                    level = [cell for (cell,) in level]
                elif set(map(list.__len__, level)) == {size}:
                    level = list(chain.from_iterable(level))
                else:
                    return inputs
            if not all_plain_numbers(level):
                return inputs
            images.append(np.fromiter(level, np.float64, len(level)))
        return np.reshape(images, (len(inputs), *shape))
    return inputs


def _places(loc: Location) -> Iterable[Location]:
    return ((*loc, index) for index in count())


def all_plain_numbers(cells: list[Any]) -> bool:
    """With no Python run for each cell."""
    return {int, float}.issuperset(map(type, cells))


def _numbers(cells: list[Any], locs: Iterable[Location]) -> Floats:
    if all_plain_numbers(cells):
        with suppress(OverflowError):
            return np.array(cells, np.float64)
    return np.array(list(map(_number, cells, locs)))


def _number(value: Any, loc: Location) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise input_error(loc, f"expected a number, but got {describe(value)}")
    try:
        return float(value)
    except OverflowError:
        return math.inf


def _require(good: np.bool_ | NDArray[np.bool_], values: NDArray[Any], complaint: str) -> None:
    if not good.all():
        first = np.unravel_index(good.argmin(), good.shape)
        raise input_error(tuple(map(int, first)), f"{values[first]:g} {complaint}")


def input_error(loc: Location, cause: str) -> InputError:
    path = "".join(f"[{step!r}]" for step in loc)
    return InputError(loc, f"In inputs{path}, {cause}.")


def describe(value: object) -> str:
    if isinstance(value, list | np.ndarray):
        return f"a list of {len(value)}"
    return "null" if value is None else reprlib.repr(value)


def _times(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))
