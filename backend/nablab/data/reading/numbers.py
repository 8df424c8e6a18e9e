"""Numbers as they are typed: 1,234.5 and 1.234,5, −3 and (3), $5 and 5 %."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

import numpy as np

from nablab.data.reading.ambiguity import Ambiguous
from nablab.data.reading.table import (
    JOINT,
    NO_NUMBER,
    Decimal,
    Table,
    cell_error,
    match_columns,
    quoted,
)
from nablab.data.scaling import Floats

LARGEST = float(np.finfo(np.float32).max)
_DRESSED = re.compile(
    r"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>[A-Z]{0,2}[$€£¥₹]|(?:USD|EUR|GBP|CHF) )? ?"
    r"(?P<inner>-)?(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.]?(?:[eE][-+]?\d+)?)(?P<trailing>-)?"
    r" ?(?P<after>[%$€£¥₹]|°?[^\W\d_]{1,4}(?:/[^\W\d_]{1,2})?|°)?(?(open)\))"
)
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_MARKS = str.maketrans("−–’", "--'")


def _spelling(point: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+"
    if group == ",":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # in lakhs
    return re.compile(rf"(?:{grouped}|\d*)(?:[{point}]\d*)?(?:[eE][-+]?\d+)?")


_SPELLINGS = {"point": _spelling(".", ","), "comma": _spelling(",", ".")}
_PLAIN = {"point": str.maketrans("", "", ",' "), "comma": str.maketrans(",", ".", ".' ")}


Numbers = Ambiguous[Decimal]


def looks_numeric(cell: str) -> bool:
    return len(cell) < 50 and not all(map(math.isnan, _number(cell)[:2]))


def parse_numbers(cells: list[str], unit: str | None = None) -> Numbers:
    """A cell with another unit than `unit`, by default the commonest, is no number."""
    if bare := _bare_numbers(cells):
        return Numbers(bare.readings, unit or "")
    parsed = {cell: _number(cell) for cell in set(cells)}
    if unit is None:
        units = Counter(parsed[cell][2] for cell in cells if cell not in NO_NUMBER)
        unit = max(units, key=lambda one: units[one] * (1 if one else 0.5), default="")
    pairs = {  # a complex number holds a cell's two readings, so that one pass fills both arrays
        cell: complex(point, comma) if own in ("", unit) else complex(math.nan, math.nan)
        for cell, (point, comma, own) in parsed.items()
    }
    both = np.fromiter(map(pairs.__getitem__, cells), np.complex128, len(cells))
    return Numbers({"point": both.real, "comma": both.imag}, unit)


def _bare_numbers(cells: list[str]) -> Numbers | None:
    """The usual column, of digits and one kind of mark, with no Python run per cell."""
    if not NO_NUMBER.isdisjoint(cells):
        cells = ["nan" if cell in NO_NUMBER else cell for cell in cells]
    joined = "\n".join(cells)
    comma = "," in joined
    if not joined.isascii() or joined.encode().translate(None, b"0123456789+-eE\nna.,"):
        return None
    spelled = joined.replace(",", ".").split("\n") if comma else cells
    if (comma and "." in joined) or len(spelled) != len(cells):
        return None
    with suppress(ValueError):
        values = np.fromiter(map(float, spelled), np.float64, len(cells))
        values[np.abs(values) > LARGEST] = np.nan
        other = _as_thousands(values, joined, "," if comma else ".")
        return Numbers({"point": other if comma else values, "comma": values if comma else other})
    return None


def _as_thousands(values: Floats, joined: str, mark: str) -> Floats:
    """The same cells if their one mark parts thousands, which needs three digits after it."""
    text = np.frombuffer(f"{joined}\n".encode(), np.uint8)
    ends, marks = np.flatnonzero(text == ord("\n")), np.flatnonzero(text == ord(mark))
    rows = np.searchsorted(ends, marks)
    marked, other = values[rows], values.copy()
    grouped = (ends[rows] - marks == 4) & (np.abs(marked) >= 1) & (np.abs(marked) < 1000)
    other[rows] = np.where(grouped, (marked * 1000).round(), np.nan)
    return other


def _number(cell: str) -> tuple[float, float, str]:
    """Its value with a decimal point, its value with a decimal comma, and its unit."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_MARKS)
    if len(cell) > 400 or not (match := _DRESSED.fullmatch(cell.removeprefix("'"))):
        return math.nan, math.nan, ""
    negative = match["open"] or match["sign"] == "-" or match["inner"] or match["trailing"]
    values = []
    for decimal, spelling in _SPELLINGS.items():
        value = math.nan
        if spelling.fullmatch(match["digits"]):
            value = float(match["digits"].translate(_PLAIN[decimal]))
        values.append(math.nan if value > LARGEST else -value if negative else value)
    return values[0], values[1], (match["before"] or match["after"] or "").strip()


def spell(value: float) -> str:
    """One spelling for each number, so that 1 and 1.0 are the same category."""
    return repr(value + 0.0).removesuffix(".0")


def typed_text(value: object) -> str:
    """A typed value as a cell. A number is spelt so that it has one reading: 1.234 as 1.2340."""
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        return f"{text}0" if _LIKE_THOUSANDS.fullmatch(text) else text
    if isinstance(value, timedelta):
        return typed_text(value.total_seconds())
    text = "" if value is None else str(value).replace(JOINT, "")
    return text if text.isascii() else text.encode(errors="replace").decode()  # a lone surrogate


def all_numbers(table: Table, needed: Sequence[str]) -> Floats:
    """For a net that can't do with a missing value. A column at a time, to spare memory."""
    names, values = match_columns(table, needed), np.empty((len(table.lines), len(needed)))
    shown, ambiguous = Counter[Decimal](), {}
    for place, name in enumerate(names):
        numbers = parse_numbers(table.column(name), "")
        values[:, place] = numbers.read_own("point")
        shown += (votes := numbers.votes())
        if not votes and numbers.first_ambiguous() is not None:
            ambiguous[place] = numbers
    decimal: Decimal = "comma" if table.separator == ";" else "point"
    for place, numbers in ambiguous.items():
        values[:, place] = numbers.read(next(iter(shown), decimal))
    for row, place in np.argwhere(np.isnan(values))[:1].tolist():
        cause = f"expected a number, but got {quoted(table.column(names[place])[row])}"
        raise cell_error(table, row, needed[place], cause)
    return values
