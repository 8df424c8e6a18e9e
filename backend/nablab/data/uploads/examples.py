"""Which of an upload's examples belong together: copies, dates, groups and series."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import Rows
from nablab.data.scaling import Floats
from nablab.data.splitting import TEST, TRAIN, VALIDATION, Numbers, worth_keeping_together
from nablab.data.uploads.plan import Field
from nablab.data.uploads.storage import Part

_FEW_VALUES = 10  # a column of no more numbers than this is as discrete as a category
_NEARLY_ALL = 0.9


def part_numbers(counts: dict[Part, int]) -> Numbers | None:
    """Each example's part, if the upload brought one to train on and one to hold out."""
    train, validation, test = (counts.get(part, 0) for part in ("train", "validation", "test"))
    if not train or not validation + test:
        return None
    return np.repeat([TRAIN, VALIDATION, TEST], [train, validation, test])


def numbered(field: Field, rows: Rows) -> Numbers:
    """The same number for the same value, from 0 up."""
    measured = field.type in ("number", "date")
    values = field.values() if measured else field.categories().codes
    return np.unique(values[rows], return_inverse=True)[1]


def _combined(first: Numbers, second: Numbers) -> Numbers:
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def _different(numbers: Numbers) -> int:
    return int(numbers.max()) + 1


def row_copies(inputs: Sequence[Field], rows: Rows, labels: NDArray[np.int32]) -> Numbers | None:
    """Rows with the same inputs, whatever their dates.

    A table that holds nearly every combination of a few categories has none: it repeats by
    nature, and so will any row that the net meets later.
    """
    fields = [field for field in inputs if field.type != "date"] or inputs
    copies, combinations = np.zeros(len(rows), np.int64), 1.0
    for field in fields:
        values = numbered(field, rows)
        copies = _combined(copies, values)
        if _different(copies) == len(rows):
            return None
        discrete = field.type == "category" or _different(values) <= _FEW_VALUES
        combinations *= _different(values) if discrete else math.inf
    natural = _different(copies) >= _NEARLY_ALL * combinations
    return None if natural else worth_keeping_together(copies, labels)


def array_copies(inputs: NDArray[Any], labels: NDArray[np.int32]) -> Numbers | None:
    """Like `row_copies`, for examples of any shape that are all numbers."""
    seen: dict[int, int] = {}
    copies = np.array([seen.setdefault(hash(one.tobytes()), len(seen)) for one in inputs])
    if len(seen) == len(inputs):
        return None
    combinations = 1.0
    for column in inputs.reshape(len(inputs), -1).T:
        values = len(np.unique(column))
        combinations *= values if values <= _FEW_VALUES else math.inf
        if len(seen) < _NEARLY_ALL * combinations:
            return worth_keeping_together(copies, labels)
    return None


def date_columns(fields: Sequence[Field]) -> list[Field]:
    """Dates, then times of day. Those alone go round and round, so they can only refine a date."""
    dated = [one for one in fields if one.type == "date" and not np.isnan(one.values()).all()]
    if not any("days" in field.column.parts for field in dated):
        return []
    return sorted(dated, key=lambda field: _is_clock(field.values()))


def _is_clock(days: Floats) -> bool:
    return bool(np.nanmax(np.abs(days)) <= 1)


def _days(days: Floats) -> Floats:
    """A row with no date lies between its neighbours."""
    known = np.flatnonzero(~np.isnan(days))
    return np.interp(np.arange(len(days)), known, days[known])


def in_time_order(dates: Sequence[Floats], count: int) -> Rows:
    """By the first date column, then by the next. With none, the file's own order."""
    return np.lexsort([np.arange(count), *map(_days, reversed(dates))]).astype(np.int64)


def instants(dates: Sequence[Floats]) -> Floats:
    """Each row's first date, with any time of day."""
    return sum((_days(days) for days in dates[1:] if _is_clock(days)), _days(dates[0]))


def moments(dates: Sequence[Field]) -> Numbers:
    """Each row's place in time."""
    return np.unique(instants([field.values() for field in dates]), return_inverse=True)[1]


def first_seen(times: Numbers, copies: Numbers | None, targets: NDArray[np.generic]) -> Numbers:
    """Rows that were copied, target and all, count as of the earliest one's date.

    Where equal inputs often have different targets, they are equal by chance.
    """
    if copies is None:
        return times
    whole = _combined(copies, np.unique(targets, return_inverse=True, axis=0)[1].ravel())
    if len(whole) - _different(whole) < _NEARLY_ALL * (len(copies) - _different(copies)):
        return times
    earliest = np.full(_different(whole), times.max())
    np.minimum.at(earliest, whole, times)
    return earliest[whole]


def series_keys(others: Sequence[Field], dates: Sequence[Field], count: int) -> tuple[str, ...]:
    """The columns that tell apart the series in one table, as a shop and a product do.

    They are those that leave one row for each date. Where no date repeats, it is a category
    whose values follow one another in a block each.
    """
    rows = np.arange(count)
    names = {
        field.name: numbered(field, rows)
        for field in others
        if field.type != "date" and 1 < field.column.distinct <= count / 4
    }
    keys, told = [], moments(dates) if dates else rows
    while names and _different(told) < _NEARLY_ALL * count:
        # Of columns that do equally well, the coarsest: a shop, and not its number of visitors.
        gains = {
            name: min(_different(_combined(told, values)), _NEARLY_ALL * count)
            / _different(told)
            / _different(values)
            for name, values in names.items()
        }
        keys.append(best := max(gains, key=gains.__getitem__))
        if gains[best] < 0.5:  # most of its values don't occur on most dates
            return ()
        told = _combined(told, names.pop(best))
    if keys:
        return tuple(keys) if _different(told) >= _NEARLY_ALL * count else ()
    order = in_time_order([field.values() for field in dates], count)
    for field in others:
        if field.type == "category" and (values := names.get(field.name)) is not None:
            blocks = np.count_nonzero(np.diff(values[order])) + 1
            if blocks == _different(values):
                return (field.name,)
    return ()


def series_rows(keys: Sequence[Numbers], order: Rows) -> list[Rows]:
    """The rows of each series, in that order."""
    series = np.zeros(len(order), np.int64)
    for numbers in keys:
        series = _combined(series, numbers[order])
    return np.split(order[np.argsort(series, kind="stable")], np.bincount(series).cumsum()[:-1])
