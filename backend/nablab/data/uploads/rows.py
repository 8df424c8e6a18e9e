"""Whole rows into a net's inputs: the stored ones, and new ones to predict on."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from nablab.data.encoding import all_plain_numbers, as_json, describe, input_error, items
from nablab.data.errors import InputError
from nablab.data.limits import MAX_INPUT_NUMBERS
from nablab.data.reading.categories import of_numbers, of_text
from nablab.data.reading.numbers import LARGEST, spell
from nablab.data.reading.table import NO_NUMBER, Table, cell_error, pick, quoted
from nablab.data.scaling import Floats
from nablab.data.splitting import Rows
from nablab.data.uploads.inputs import Inputs, Measure, OneHot
from nablab.data.uploads.type_inference import MOST_STRAYS
from nablab.data.uploads.values import Field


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
