"""Rows of totals. A row is one only if its numbers are the sums or means of the others'."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from nablab.data.reading.cells import parse_numbers, spell
from nablab.data.reading.table import JOINT, Table, on_lines
from nablab.data.scaling import Floats

_WORD = re.compile(r"\b(?:(?:sub-?)?totals?|sum|average|avg|mean)\b", re.I)
_LABEL_COLUMNS, _CHECKED_COLUMNS = 3, 12
_LONGEST_LABEL = 30
_FEWEST_ADDENDS = 5  # before a row with no such word is believed


def without_totals(table: Table, numeric: list[str], keep: Container[int]) -> Table:
    if not numeric or len(table.lines) < 3:
        return table
    words = _words(table)
    totals = _named_totals(table, numeric[:_CHECKED_COLUMNS], words) if words else []
    last = len(table.lines) - 1
    if not totals and _ends_in_sums(table, numeric[:_CHECKED_COLUMNS]):
        totals = [last]
    if last in words and last not in totals and [*words.values()].count(words[last]) == 1:
        line = int(table.lines[last])
        table.remarks.note(f"Line {line} is named like a total, but isn't one. It is read as data.")
        table.remarks.offer(f"Skip line {line}", skip=[line])
    if not (lines := [line for line in table.lines[totals].tolist() if line not in keep]):
        return table
    note = f"Skipped {on_lines(lines)}, with the sums or means of other rows."
    table.remarks.skipped(lines, note)
    kept = ~np.isin(table.lines, lines)
    joined = (JOINT.join(compress(cells.split(JOINT), kept)) for cells in table.joined)
    return replace(table, joined=tuple(joined), lines=table.lines[kept])


def _words(table: Table) -> dict[int, str]:
    """By row, the word for a total that it begins with."""
    words: dict[int, str] = {}
    for name in table.columns[:_LABEL_COLUMNS]:
        cells = table.column(name)
        short = (cell for cell in set(cells) if len(cell) <= _LONGEST_LABEL)
        if found := {cell: match[0].lower() for cell in short if (match := _WORD.search(cell))}:
            words |= {row: found[cell] for row, cell in enumerate(cells) if cell in found}
    return dict(sorted(words.items()))


def _numbers(table: Table, name: str) -> Floats:
    return parse_numbers(table.column(name)).read_own(
        "comma" if table.separator == ";" else "point"
    )


def _named_totals(table: Table, numeric: list[str], words: dict[int, str]) -> list[int]:
    """A word that is also on a row that doesn't add up, like a rating of Average, is a category."""
    values = np.column_stack([_numbers(table, name) for name in numeric])
    while words:
        rows = np.array(list(words))
        if not (failed := Counter(words[row] for row in rows[~_add_up(values, rows)].tolist())):
            break
        category = failed.most_common(1)[0][0]
        words = {row: word for row, word in words.items() if word != category}
    return list(words)


def _add_up(values: Floats, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether most of each row's numbers sum up all the data, or that since the last such row."""
    given, data = values[rows], values.copy()
    data[rows] = np.nan
    sums, counts = np.nancumsum(data, axis=0), np.cumsum(~np.isnan(data), axis=0)
    rounding = np.vectorize(_rounding, otypes=[float])(given) + 1e-6 * np.abs(given)
    matches = np.zeros(given.shape, bool)
    sections = [np.diff(running[rows], axis=0, prepend=0) for running in (sums, counts)]
    for total, count in ((sums[-1], counts[-1]), sections):
        for summary in (total, total / np.maximum(count, 1)):
            matches |= (count > 0) & (np.abs(given - summary) <= rounding)
    return np.asarray(matches.sum(1) > np.isfinite(given).sum(1) / 2)


def _rounding(value: float) -> float:
    """Half of its last digit."""
    text = spell(float(value))
    return 0 if "e" in text else 0.5 / 10.0 ** len(text.partition(".")[2])


def _ends_in_sums(table: Table, numeric: list[str]) -> bool:
    """In any language, or with no label at all."""
    found = False
    for name in numeric:
        values = _numbers(table, name)
        if np.isnan(last := values[-1]):
            continue
        others = np.nan_to_num(values[:-1])
        sizeable = np.count_nonzero(others) >= _FEWEST_ADDENDS and last > others.max()
        if not (sizeable and others.min() >= 0 and np.isclose(last, others.sum(), 1e-9, 0)):
            return False
        found = True
    return found
