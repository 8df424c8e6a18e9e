"""Cells as values: numbers, dates and categories, as people type them.

A number may be 1,234.5 or 1.234,5, −3 or (3), $5 or 5 %. A date becomes days since 1970, and a time
alone a part of a day. Spellings of one category count as one.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from nablab.data.reading.table import (
    JOINT,
    MISSING,
    NO_NUMBER,
    DateOrder,
    Decimal,
    Table,
    cell_error,
    match_columns,
    quoted,
    tidy,
)
from nablab.data.scaling import Floats

Way = TypeVar("Way", bound=str)


@dataclass(frozen=True)
class Ambiguous(Generic[Way]):
    readings: dict[Way, Floats]  # NaN wherever a cell makes no sense that way
    unit: str = ""

    def read(self, way: Way) -> Floats:
        """A cell that makes sense only the other way is read that way."""
        values = self.readings[way]
        return np.where(np.isnan(values), np.fmax(*self.readings.values()), values)

    def read_own(self, otherwise: Way) -> Floats:
        """In the way that the cells themselves show, if they show one."""
        votes = self.votes()
        return self.read(votes.most_common(1)[0][0] if votes else otherwise)

    def votes(self) -> Counter[Way]:
        """How many cells make sense in only that way."""
        either = ~np.isnan(np.fmax(*self.readings.values()))
        fails = [int((np.isnan(values) & either).sum()) for values in self.readings.values()]
        return +Counter(dict(zip(self.readings, reversed(fails), strict=True)))

    def first_ambiguous(self) -> int | None:
        differs = np.abs(np.subtract(*self.readings.values())) > 0
        return int(differs.argmax()) if differs.any() else None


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


_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_NAMES.split(), 1)
    for length in (3, 4, len(name))
}
_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DAY = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}(?:[-/ ]|[.,] ?){_PART}"
    rf"(?:(?:[-/ ]|[.,] ?){_PART})?"
)
_CLOCK = re.compile(
    r"(?:^|,? |(?<=\d)t)(?P<hour>\d\d?)(?::|\.(?=\d\d\.\d\d$))(?P<minute>[0-5]\d)"
    r"(?:[:.](?P<second>[0-5]\d(?:[.,]\d+)?))? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?$"
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_DOTTED = re.compile(r"\d\d?\.\d\d\.\d\d")
_SERIAL, _SERIAL_EPOCH = re.compile(r"\d{5}(?:[.,]\d+)?"), 25_569
_EPOCH = date(1970, 1, 1).toordinal()


CYCLES = {"year": 365.2425, "week": 7, "day": 1}  # in days

Dates = Ambiguous[DateOrder]


def _wave(of: np.ufunc, period: float) -> Callable[[Floats], Floats]:
    return lambda days: of(2 * np.pi * (days % period) / period)


# A net's inputs from a date. A sine and a cosine put the end of a cycle next to its start.
DATE_PARTS: dict[str, Callable[[Floats], Floats]] = {"days": lambda days: days} | {
    f"{cycle}_{of.__name__}": _wave(of, period)
    for cycle, period in CYCLES.items()
    for of in (np.sin, np.cos)
}


def date_parts(days: Floats) -> tuple[str, ...]:
    """Those that say something about these dates."""
    dated, timed = (np.abs(days) > 1).any(), (days % 1 > 0).any()
    return tuple(
        part for part in DATE_PARTS if (timed if part.startswith("day_") else dated or not timed)
    )


def parse_dates(cells: list[str], serial: bool = False) -> Dates:
    """A time with a zone is taken to UTC. With `serial`, 45292 is a spreadsheet's 2024-01-01."""
    distinct = set(cells)

    # A complex number holds a cell's two readings, so that one pass fills both arrays.
    @cache  # many times share a day
    def either(day: str) -> complex:
        return complex(_day(day, "day_first"), _day(day, "month_first")) if day else 0j

    # 10.03.04 is a date if all such cells can be, and otherwise a time.
    dotted = [cell for cell in distinct if _DOTTED.fullmatch(cell)]
    days = set() if any(math.isnan(either(cell).real) for cell in dotted) else set(dotted)

    def moment(cell: str) -> complex:
        if serial and _SERIAL.fullmatch(cell):
            return (float(cell.replace(",", ".")) - _SERIAL_EPOCH) * (1 + 1j)
        text = " ".join(cell.lower().split()) if len(cell) < 60 else ""
        if cell not in days and (clock := _CLOCK.search(text)):
            time = _time(clock)
            return either(text[: clock.start()]) + complex(time, time)
        return either(text or "?")

    moments = {cell: moment(cell) for cell in distinct}
    both = np.fromiter(map(moments.__getitem__, cells), np.complex128, len(cells))
    return Dates({"day_first": both.real, "month_first": both.imag})


def likelier_order(dates: Dates) -> DateOrder | None:
    """The one under which the rows follow each other in far smaller steps, if either does."""
    steps = {way: np.diff(days[~np.isnan(days)]) for way, days in dates.readings.items()}
    (least, way), (most, _) = sorted(
        (float(np.abs(step).sum()), way) for way, step in steps.items()
    )
    return way if least < most / 2 else None


def _time(clock: re.Match[str]) -> float:
    hour = int(clock["hour"])
    if hour > 24:
        return math.nan
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    zone = int(clock["hours"] or 0) * 60 + int(clock["minutes"] or 0)
    minutes = hour * 60 + int(clock["minute"]) + (zone if clock["sign"] == "-" else -zone)
    return (minutes * 60 + float((clock["second"] or "0").replace(",", "."))) / 86_400


def _day(text: str, order: DateOrder) -> float:
    if not (match := _COMPACT.fullmatch(text) or _DAY.fullmatch(text)):
        return math.nan
    a, b, c = match.groups()
    if c is None:  # a month: 2024-01 or Jan 2024, but not the number 2024.01
        year, month, day = (a, b, "1") if a.isdecimal() and len(a) == 4 else (b, a, "1")
        if "." in text or "," in text or (len(year) != 4 and month not in _MONTHS):
            return math.nan
    elif a.isdecimal() and len(a) == 4:
        year, month, day = a, b, c
    elif a in _MONTHS or (b not in _MONTHS and order == "month_first"):
        month, day, year = a, b, c
    else:
        day, month, year = a, b, c
    try:
        full = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 69 else 1900)
        found = date(full, _MONTHS.get(month) or int(month), int(day))
    except ValueError:
        return math.nan
    return found.toordinal() - _EPOCH if len(year) in (2, 4) else math.nan


class Categories(NamedTuple):
    labels: list[str]  # in order
    codes: NDArray[np.int32]  # each row's place among them; −1 where it is missing


def likeness(label: str) -> str:
    """A last full stop is ignored, and so is case, except in short codes like Aa and AA."""
    label = unicodedata.normalize("NFKC", tidy(label)).removesuffix(".")
    return label.casefold() if len(label) > 2 or label.lower() == "no" else label


def of_text(cells: list[str]) -> Categories:
    """Each goes by its commonest spelling."""
    keys = {cell: likeness(cell) for cell, _ in Counter(cells).most_common() if cell not in MISSING}
    spelling = {key: cell for cell, key in reversed(keys.items())}
    places = {key: place for place, key in enumerate(sorted(spelling))}
    codes = dict.fromkeys(MISSING, -1) | {cell: places[key] for cell, key in keys.items()}
    return Categories(
        [tidy(spelling[key]) for key in places],
        np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells)),
    )


def of_numbers(values: Floats) -> Categories:
    present = ~np.isnan(values)
    distinct, places = np.unique(values[present], return_inverse=True)
    codes = np.full(len(values), -1, np.int32)
    codes[present] = places
    return Categories([spell(value) for value in distinct.tolist()], codes)
