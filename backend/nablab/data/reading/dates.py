"""Dates and times as they are typed, as days since 1970. A time alone is a part of a day."""

import math
import re
from collections.abc import Callable
from datetime import date
from functools import cache

import numpy as np

from nablab.data.reading.ambiguity import Ambiguous
from nablab.data.reading.table import DateOrder
from nablab.data.scaling import Floats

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
