"""Finding the columns that a net needs in a new table, and reading their cells."""

from collections.abc import Sequence

import numpy as np

from nablab.data.errors import InputError
from nablab.data.reading.numbers import parse_numbers
from nablab.data.reading.table import Decimal, Table, quoted, some
from nablab.data.scaling import Floats


def pick(table: Table, needed: Sequence[str], layout: Sequence[str] = ()) -> list[list[str]]:
    """By name or, with no header, by place: among those needed, or the training table's."""
    by_name = {name.casefold(): name for name in table.columns}
    by_name |= {name: name for name in table.columns}
    if not table.has_header:
        for order in (layout, needed):
            if len(order) == len(table.columns):
                by_name = dict(zip(order, table.columns, strict=True))
    found = [by_name.get(name) or by_name.get(name.casefold()) for name in needed]
    if absent := [quoted(name) for name, own in zip(needed, found, strict=True) if not own]:
        has = some([quoted(name) for name in table.columns], 12)
        raise InputError((), f"The table has no column {some(absent, 12)}. It has {has}.")
    return [table.column(name) for name in found if name]


def cell_error(table: Table, row: int, column: str, cause: str) -> InputError:
    return InputError((row, column), f"On line {table.lines[row]}, in {quoted(column)}, {cause}.")


def all_numbers(table: Table, needed: Sequence[str]) -> Floats:
    """For a net that can't do with a missing value."""
    columns = pick(table, needed)
    decimal: Decimal = "comma" if table.separator == ";" else "point"
    parsed = [parse_numbers(cells, "") for cells in columns]
    decimal = next((mark for numbers in parsed for mark in numbers.votes()), decimal)
    values = np.column_stack([numbers.read_own(decimal) for numbers in parsed])
    for row, place in np.argwhere(np.isnan(values))[:1].tolist():
        cause = f"expected a number, but got {quoted(columns[place][row])}"
        raise cell_error(table, row, needed[place], cause)
    return values
