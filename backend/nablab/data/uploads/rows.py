"""A table's rows as a net's inputs. Whatever is fitted here is fitted on the training rows."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import Rows
from nablab.data.encoding import all_plain_numbers, as_json, describe, input_error, items
from nablab.data.errors import InputError
from nablab.data.limits import MAX_INPUT_NUMBERS
from nablab.data.reading.categories import Categories, likeness, of_numbers, of_text
from nablab.data.reading.dates import DATE_PARTS
from nablab.data.reading.numbers import LARGEST, spell
from nablab.data.reading.table import NO_NUMBER, Table, cell_error, pick, quoted
from nablab.data.recipe import Ingredient
from nablab.data.scaling import Floats, Scaling, Statistics
from nablab.data.uploads.plan import MOST_CATEGORIES, Field
from nablab.data.uploads.type_inference import MOST_STRAYS

Inputs = NDArray[np.float32]


@lru_cache(maxsize=4_096)
def input_names(field: Field) -> list[str]:
    """Known before the split is. So a category's slot stays unused if it isn't trained on."""
    if field.type == "category":
        if 0 < len(labels := field.categories().labels) <= MOST_CATEGORIES:
            return [f"{field.name} = {label}" for label in labels]
        return [f"{field.name} #{slot + 1}" for slot in range(MOST_CATEGORIES if labels else 1)]
    if field.type == "date":
        return [f"{field.name}: {part.replace('_', ' ')}" for part in field.column.parts]
    return [field.name]


class Measure:
    """A number or a date: missing values get the median, and then it is scaled."""

    def __init__(self, field: Field, train: Rows, normalize: str) -> None:
        self.field, self._stored = field, field.values()
        known = (values := self._stored[train])[~np.isnan(values)]
        self._fill = float(np.median(known)) if len(known) else 0.0
        self._scaling = Scaling.fit(normalize, Statistics.of(self._parts(values)))

    def _parts(self, values: Floats) -> Floats:
        values = np.where(np.isnan(values), self._fill, values)
        if self.field.type == "number":
            return values[:, None]
        return np.column_stack([DATE_PARTS[part](values) for part in self.field.column.parts])

    def stored(self) -> Inputs:
        return self.encode(self._stored)

    def encode(self, values: Floats) -> Inputs:
        scaled = (self._parts(values) - self._scaling.offset) * self._scaling.scale
        return scaled.clip(-LARGEST, LARGEST).astype(np.float32)

    def ingredients(self) -> list[Ingredient]:
        dated, scaling = self.field.type == "date", self._scaling
        return [
            Ingredient(
                name=name,
                column=self.field.name,
                kind="date" if dated else "number",
                category=None,
                part=self.field.column.parts[place] if dated else None,
                fill=self._fill,
                offset=float(scaling.offset[place]),
                scale=float(scaling.scale[place]),
            )
            for place, name in enumerate(input_names(self.field))
        ]


class OneHot:
    """A 1 for the row's category. Missing means the commonest; an unknown one is all zeros."""

    def __init__(self, field: Field, train: Rows) -> None:
        self.field, self._slots = field, len(input_names(field))
        labels, codes = self._stored = field.categories()
        counts = np.bincount(codes[train] + 1, minlength=len(labels) + 1)[1:]
        commonest = [code for code in np.argsort(-counts, kind="stable") if counts[code]]
        chosen = range(len(labels)) if len(labels) <= self._slots else commonest[: self._slots]
        self._labels = [labels[code] if counts[code] else None for code in chosen]
        self._slot_of = {likeness(label): slot for slot, label in enumerate(self._labels) if label}
        self._fill = labels[commonest[0]] if commonest else ""

    def stored(self) -> Inputs:
        return self.encode(self._stored)

    def encode(self, found: Categories) -> Inputs:
        # A missing value's code, −1, picks the fill.
        labels = (*found.labels, self._fill)
        slot = np.array([self._slot_of.get(likeness(label), -1) for label in labels])
        return np.asarray(slot[found.codes, None] == np.arange(self._slots), np.float32)

    def ingredients(self) -> list[Ingredient]:
        name, spare = self.field.name, [None] * (self._slots - len(self._labels))
        return [
            Ingredient(
                name=f"{name} (unused)" if label is None else f"{name} = {label}",
                column=name,
                kind="unused" if label is None else "category",
                category=label,
                part=None,
                fill=self._fill,
                offset=0.0,
                scale=1.0,
            )
            for label in (*self._labels, *spare)
        ]


class RowEncoder:
    def __init__(self, fields: list[Field], layout: list[str], train: Rows, normalize: str) -> None:
        """`train` counts rows of the whole table, and `layout` names all its columns."""
        self.names, self._layout = [field.name for field in fields], layout
        self._encoders = [
            OneHot(field, train) if field.type == "category" else Measure(field, train, normalize)
            for field in fields
        ]
        self.ingredients = [one for each in self._encoders for one in each.ingredients()]

    def stored(self, rows: Rows) -> Inputs:
        return np.hstack([encoder.stored()[rows] for encoder in self._encoders])

    def __call__(self, raw: object) -> Inputs:
        count = len(raw.lines if isinstance(raw, Table) else items(raw))
        if count > (most := MAX_INPUT_NUMBERS // len(self.ingredients)):
            raise InputError((), f"This net takes up to {most:,} rows at a time. Send fewer.")
        blocks = []
        for encoder, cells in zip(self._encoders, self._columns(raw), strict=True):
            field = encoder.field
            if isinstance(encoder, Measure):
                blocks.append(encoder.encode(_values(field, cells, raw)))
            elif field.measured_as == "number":
                blocks.append(encoder.encode(of_numbers(_values(field, cells, raw))))
            else:
                blocks.append(encoder.encode(of_text(_texts(field, cells))))
        return np.hstack(blocks)

    def _columns(self, raw: object) -> list[list[Any]]:
        if isinstance(raw, Table):
            return pick(raw, self.names, self._layout)
        rows = [self._row(as_json(row), index) for index, row in enumerate(items(raw))]
        return [list(cells) for cells in zip(*rows, strict=True)]

    def _row(self, row: object, index: int) -> list[Any]:
        if isinstance(row, Mapping):
            if absent := [name for name in self.names if name not in row]:
                cause = f"it has no {', '.join(absent)}. Give null for a value that is missing"
                raise input_error((index, absent[0]), cause)
            return [row[name] for name in self.names]
        if not isinstance(row, list) or len(row) != len(self.names):
            expected = f"{len(self.names)} values ({', '.join(self.names)}), as a list or an object"
            raise input_error((index,), f"expected {expected}, but got {describe(row)}")
        return row


def _is_number(cell: object) -> bool:
    return isinstance(cell, int | float) and not isinstance(cell, bool)


def _texts(field: Field, cells: list[Any]) -> list[str]:
    def text(row: int, cell: Any) -> str:
        if isinstance(cell, str):
            return cell.strip()
        if isinstance(cell, list | dict) or (_is_number(cell) and abs(cell) > LARGEST):
            raise input_error((row, field.name), f"{describe(cell)} can't be a cell's value")
        return "" if cell is None else spell(cell) if _is_number(cell) else str(cell)

    return [text(row, cell) for row, cell in enumerate(cells)]


def _values(field: Field, cells: list[Any], raw: object) -> Floats:
    if isinstance(raw, Table):
        return _parsed(field, cells, raw)
    if field.measured_as != "number":
        return _parsed(field, _texts(field, cells), raw)
    # JSON's own numbers have no decimal mark to settle, and so are never parsed.
    if all_plain_numbers(cells) and max(map(abs, cells)) <= LARGEST:
        return field.unmarked(np.array(cells, np.float64))
    exact = [_is_number(cell) and abs(cell) <= LARGEST for cell in cells]
    texts = _texts(field, ["" if own else cell for cell, own in zip(cells, exact, strict=True)])
    given = np.array([cell if own else math.nan for cell, own in zip(cells, exact, strict=True)])
    return np.where(exact, field.unmarked(given.astype(np.float64)), _parsed(field, texts, raw))


def _parsed(field: Field, texts: list[str], raw: object) -> Floats:
    """A cell that can't be read is refused, unless training counted its like as missing."""
    column, values = field.column, field.parse(texts)
    if field.measured_as != column.type or len(column.strays) == MOST_STRAYS:
        return values
    absent = np.flatnonzero(np.isnan(values)).tolist()
    odd = [row for row in absent if texts[row] not in NO_NUMBER and texts[row] not in column.strays]
    unmarked = field._replace(marker=None).parse([texts[row] for row in odd])
    for row, value in zip(odd, unmarked, strict=True):
        if math.isnan(value):
            cause = f"expected a {column.type}, but got {quoted(texts[row])}"
            if isinstance(raw, Table):
                raise cell_error(raw, row, field.name, cause)
            raise input_error((row, field.name), cause)
    return values
