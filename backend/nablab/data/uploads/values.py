"""A column's values under the type that a spec gives it, from the stored or from new cells."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson

from nablab.data.reading import categories
from nablab.data.reading.categories import Categories
from nablab.data.reading.dates import parse_dates
from nablab.data.reading.numbers import parse_numbers
from nablab.data.scaling import Floats
from nablab.data.uploads import storage
from nablab.data.uploads.storage import Column
from nablab.spec.data import ColumnType


def column_file(place: int) -> str:
    return f"column-{place + 1}.json"


class Field(NamedTuple):
    """A column as one spec uses it."""

    folder: Path
    place: int
    column: Column
    type: ColumnType
    marker: float | None

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def measured_as(self) -> ColumnType | None:
        """Numbers and dates are parsed even to be categories, so that 1 and 1.0 are one."""
        return next((one for one in (self.type, self.column.type) if one in _MEASURED), None)

    def cells(self) -> list[str]:
        cells: list[str] = orjson.loads(storage.read(self.folder, column_file(self.place)))
        return cells

    def parse(self, cells: list[str]) -> Floats:
        """With the cells' own spelling where they show one, and otherwise with the column's."""
        if self.measured_as == "date":
            return parse_dates(cells).read_own(self.column.order)
        return self.unmarked(parse_numbers(cells, self.column.unit).read_own(self.column.decimal))

    def unmarked(self, values: Floats) -> Floats:
        return values if self.marker is None else np.where(values == self.marker, np.nan, values)

    def values(self) -> Floats:
        """Shared between runs: never write to them."""
        return _values(self)

    def categories(self) -> Categories:
        return _categories(self)


_MEASURED = ("number", "date")


@lru_cache(maxsize=64)
def _values(field: Field) -> Floats:
    return field.parse(field.cells())


@lru_cache(maxsize=64)
def _categories(field: Field) -> Categories:
    if field.measured_as == "number":
        return categories.of_numbers(field.values())
    return categories.of_text(field.cells())
