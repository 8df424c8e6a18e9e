"""Dates and times as they are typed, as days since 1970. A time alone is a part of a day."""

import math
import re
from datetime import date

import numpy as np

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
_EPOCH = date(1970, 1, 1).toordinal()


def parse_dates(cells: list[str], order: DateOrder) -> Floats:
    """NaN wherever a cell is no date. A time with a zone is taken to UTC."""
    days: dict[str, float] = {"": 0.0}  # many times share a day

    def moment(cell: str) -> float:
        if not 0 < len(cell) < 60:
            return math.nan
        day, time = " ".join(cell.lower().split()), 0.0
        if clock := _CLOCK.search(day):
            day, time = day[: clock.start()], _time(clock)
        if day not in days:
            days[day] = _day(day, order)
        return days[day] + time if day or clock else math.nan

    moments = {cell: moment(cell) for cell in set(cells)}
    return np.fromiter(map(moments.__getitem__, cells), np.float64, len(cells))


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
