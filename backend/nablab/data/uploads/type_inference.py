"""Working out each column's type and spelling, with a note of whatever is in doubt."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from nablab.data.dataset import ProgressCallback
from nablab.data.reading.cells import (
    Categories,
    Dates,
    Numbers,
    date_parts,
    likelier_order,
    looks_numeric,
    of_text,
    parse_dates,
    parse_numbers,
    spell,
)
from nablab.data.reading.table import (
    JOINT,
    MISSING,
    NO_NUMBER,
    Choices,
    DateOrder,
    Decimal,
    Table,
    on_lines,
    quoted,
    some,
)
from nablab.data.recipe import tags_in
from nablab.data.scaling import Floats
from nablab.data.uploads.plan import MOST_CATEGORIES, MOST_STRAYS, is_target_name
from nablab.data.uploads.storage import Column

_SAMPLE, _EXAMPLES = 60, 6
_DATE_NAME = re.compile(r"date|day|datum", re.I)
_SURE_DATE_NAME = re.compile(r"(?i:(?<![a-z])(?:date|datum)(?![a-z]))|[a-z]Date$")
_SPELT = re.compile(r"\0(?:0\d+|\d{16,})(?![^\0])")  # 007, or too long for a float
_DIGIT = re.compile(r"[0-9]")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]")  # Thai, Japanese, Chinese


@dataclass
class _Parsed:
    """A column as numbers and as dates, where half of a sample of it is."""

    numbers: Numbers | None
    dates: Dates | None

    @classmethod
    def of(cls, cells: list[str]) -> "_Parsed":
        present = [cell for cell in cells[:: len(cells) // 1_000 + 1] if cell not in NO_NUMBER]
        if len(present) < _SAMPLE:
            present = [cell for cell in cells if cell not in NO_NUMBER]
        sample = present[:: len(present) // _SAMPLE + 1]
        dated = parse_dates(sample)
        half = max(len(sample) / 2, 1)
        return cls(
            parse_numbers(cells) if sum(map(looks_numeric, sample)) >= half else None,
            parse_dates(cells) if np.isfinite(dated.read("day_first")).sum() >= half else None,
        )


class TypeInference:
    def __init__(self, table: Table, choices: Choices) -> None:
        self._table, self._choices, self._remarks = table, choices, table.remarks
        self._said: dict[str, list[str]] = defaultdict(list)  # columns, by what is said of them
        self._decimals, self._orders = Counter[Decimal](), Counter[DateOrder]()

    def columns(self, progress: ProgressCallback) -> tuple[Column, ...]:
        """In two passes, since one column may settle how another is to be read."""
        names, parsed, columns = self._table.columns, [], []
        for place, name in enumerate(names):
            progress("Working out the columns", place / len(names) * 0.8)
            parsed.append(one := _Parsed.of(self._table.column(name)))
            self._decimals += one.numbers.votes() if one.numbers else Counter()
            self._orders += one.dates.votes() if one.dates else Counter()
        for place, name in enumerate(names):
            progress("Working out the columns", 0.8 + place / len(names) * 0.2)
            columns.append(self._column(name, parsed[place]))
        columns = _with_lone_text(columns)
        for column in columns:
            self._describe(column)
        for remark, about in self._said.items():
            self._remarks.note(remark.replace("{}", some(about, 15), 1))
        return tuple(columns)

    def _say(self, name: str, remark: str) -> None:
        self._said[remark].append(quoted(name))

    def _column(self, name: str, parsed: _Parsed) -> Column:
        cells, numbers, dates = self._table.column(name), parsed.numbers, parsed.dates
        decimal = self._decimal(name, cells, numbers) if numbers else "point"
        order = self._order(name, cells, dates) if dates else "day_first"
        readings = {"number": numbers.read(decimal)} if numbers else {}
        serial = bool(numbers and not dates and _are_serial_dates(name, readings["number"]))
        if serial:
            days = {"date": parse_dates(cells, serial).read(order)}
            readings = days | readings if _SURE_DATE_NAME.search(name) else readings | days
        if dates:  # 20240131 is a number, unless the column's name says otherwise
            days = {"date": dates.read(order)}
            readings = days | readings if _DATE_NAME.search(name) else readings | days
        found: dict[str, Any] = {"codes": False, "marker": None, "strays": ()}
        for kind, values in readings.items():
            if (strays := self._strays(name, cells, kind, values)) is not None:
                found |= self._measured(name, kind, values) | {"strays": strays}
                break
        else:
            found |= self._worded(name, cells)
        spelt = found["type"] == "number" and bool(_SPELT.search(JOINT + JOINT.join(cells)))
        if spelt and not found["codes"] and found["distinct"] <= len(cells) / 3:
            found |= {"codes": True, "may_be_codes": True}
        return Column(
            name=name,
            can_be=(*readings, "category", "text", "tags"),
            examples=tuple(cell[:100] for cell in cells[:_EXAMPLES]),
            decimal=decimal,
            unit=numbers.unit if numbers else "",
            order=order,
            parts=date_parts(readings["date"]) if "date" in readings else (),
            spelt=spelt,
            serial=serial,
            percent=name in self._table.percent,
            **found,
        )

    def _describe(self, column: Column) -> None:
        name, dated = column.name, column.type == "date"
        if column.unit and column.type == "number":
            self._say(name, f"In {{}}, numbers are read without their {quoted(column.unit)}.")
        if column.serial and dated:
            self._say(name, "A spreadsheet's day numbers are read as dates in {}.")
        elif column.serial:
            self._say(name, "If {} holds a spreadsheet's day numbers, give it the type date.")
        if column.left_out:
            self._say(name, f"Left out of the inputs, as each {column.left_out}: {{}}.")
        elif column.type == "text":
            self._say(name, "Free text, which a net reads only where you choose it: {}.")
        elif column.type == "tags":
            self._say(name, "Read as tags, of which a row may have any number: {}.")
        elif column.missing:
            self._say(
                name,
                "Values are missing in {}. An input is filled in from the training rows, and a "
                "row with no target is left out.",
            )

    def _decimal(self, name: str, cells: list[str], numbers: Numbers) -> Decimal:
        own = numbers.votes()
        if len(own) > 1:
            self._say(name, "Both decimal points and decimal commas are read in {}.")
        if own:
            return own.most_common(1)[0][0]
        if self._choices.decimal or len(self._decimals) == 1:
            return self._choices.decimal or next(iter(self._decimals))
        if (row := numbers.first_ambiguous()) is None:
            return "point"
        comma, semicolons = "," in cells[row], self._table.separator == ";"
        decimal: Decimal = "comma" if comma and semicolons else "point"
        if self._table.separator is not None and (comma or semicolons):
            value, other = numbers.read(decimal)[row], "point" if decimal == "comma" else "comma"
            self._remarks.note(
                f"{self._cell(name, cells, row)} could have a decimal mark or a thousands "
                f"separator. It is read as {spell(float(value))}."
            )
            self._remarks.offer(f"Read with a decimal {other}", decimal=other)
        return decimal

    def _order(self, name: str, cells: list[str], dates: Dates) -> DateOrder:
        own = dates.votes()
        if len(own) > 1:
            self._say(name, "In {}, some dates have the day first and some the month. Check them.")
        if own:
            return own.most_common(1)[0][0]
        if self._choices.dates or len(self._orders) == 1:
            return self._choices.dates or next(iter(self._orders))
        if (row := dates.first_ambiguous()) is None:
            return "day_first"
        european = "/" not in cells[row] or self._table.separator == ";"
        order: DateOrder = likelier_order(dates) or ("day_first" if european else "month_first")
        taken, other = ("day", "month") if order == "day_first" else ("month", "day")
        self._remarks.note(
            f"{self._cell(name, cells, row)} could have the day or the month first. It is read "
            f"with the {taken} first."
        )
        self._remarks.offer(f"Read dates with the {other} first", dates=f"{other}_first")
        return order

    def _cell(self, name: str, cells: list[str], row: int) -> str:
        return f"In {quoted(name)}, {quoted(cells[row])} on line {self._table.lines[row]}"

    def _strays(
        self, name: str, cells: list[str], kind: str, values: Floats
    ) -> tuple[str, ...] | None:
        """The cells that aren't of this kind, or None if they make it a column of words."""
        absent = np.flatnonzero(np.isnan(values)).tolist()
        if not (rows := [row for row in absent if cells[row] not in NO_NUMBER]):
            return ()
        strays, good = tuple(dict.fromkeys(cells[row] for row in rows)), len(cells) - len(absent)
        varied = len(np.unique(values)) > FEW_CLASSES
        where = on_lines(self._table.lines[rows].tolist())
        fault = f"{quoted(name)} has no {kind} on {where}, but {some([*map(quoted, strays)], 3)}"
        if (varied and (len(strays) == 1 or good >= 4 * len(rows))) or len(rows) == 1 < good:
            self._remarks.note(f"{fault}. That counts as missing.")
            return strays[:MOST_STRAYS]
        if good:
            self._remarks.note(f"{fault}, so it isn't read as {kind}s.")
        return None

    def _measured(self, name: str, kind: str, values: Floats) -> dict[str, Any]:
        present = values[~np.isnan(values)]
        distinct = np.unique(present)
        found = {"type": kind, "missing": len(values) - len(present), "distinct": len(distinct)}
        if kind == "date":
            return found | {"left_out": sameness(len(distinct))}
        if (marker := find_marker(distinct)) is not None:
            self._say(
                name,
                f"{spell(marker)} may mark a missing value in {{}}. It is kept as a number until "
                "you confirm that.",
            )
        alone = len(self._table.columns) == 2
        reason = numbers_left_out(name, present, len(distinct), alone)
        codes = are_codes(distinct, len(present))
        few = 2 < len(distinct) <= min(_MOST_CODES, len(present) / 3) and not (distinct % 1).any()
        return found | {"left_out": reason, "marker": marker, "codes": codes, "may_be_codes": few}

    def _worded(self, name: str, cells: list[str]) -> dict[str, Any]:
        found = of_text(cells)
        missing, distinct = int((found.codes < 0).sum()), len(found.labels)
        if are_tags(found.labels):
            missing -= cells.count("")
            return {"type": "tags", "missing": missing, "distinct": distinct, "left_out": None}
        prose = distinct > 1 and is_prose(found.labels, len(cells) - missing)
        reason = words_left_out(name, found, prose)
        free = prose or (distinct > 1 and bool(reason)) or _is_unique(found)
        if not free:
            if len(set(cells) - MISSING) > distinct:
                self._say(
                    name,
                    "In {}, spellings that differ in case, spacing or a last stop count as one.",
                )
            if marks := sorted(MISSING.intersection(cells) - {""}):
                self._say(name, f"In {{}}, {some([*map(quoted, marks)])} means missing.")
        kind = "text" if free else "category"
        return {"type": kind, "missing": missing, "distinct": distinct, "left_out": reason}


_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|guid|key|idx|no|nr|number)\.?$|^(?:id[\W_]|index$|#$|unnamed))"
    r"|[a-z]I[Dd]$"
)
_TIME_NAME = re.compile(r"year|month|week|day|date|time|step|period", re.I)
_MARKER = re.compile(r"-1|-9+|99+|-[1-9]00+")
FEW_CLASSES = 10
_MOST_CODES = 30


def sameness(distinct: int) -> str | None:
    return {0: "is empty", 1: "never varies"}.get(distinct)


def numbers_left_out(name: str, present: Floats, distinct: int, alone: bool) -> str | None:
    """`alone` is for one of only two columns, where 1, 2, 3 is more likely an x than an id."""
    if reason := sameness(distinct):
        return reason
    if (present % 1).any():
        return None
    if _ID_NAME.search(name) and distinct > 0.4 * len(present):
        return "looks like an id"
    counts = len(present) >= 10 and (np.diff(present) == 1).all()
    if counts and (not alone or name == "column 1" or _TIME_NAME.search(name)):
        return "only counts the rows"
    return None


def is_prose(labels: list[str], present: int) -> bool:
    words = fmean(label.count(" ") + 1 for label in labels[:: len(labels) // 500 + 1])
    varied = len(labels) > present / 2
    if varied and fmean(len(_UNSPACED.findall(label)) for label in labels[:500]) >= 5:
        return True
    return (words >= 3 and varied) or (words >= 4 and len(labels) >= 8)


def are_tags(labels: list[str]) -> bool:
    """Lists of differing lengths, which combine a few short names in many ways."""
    lists = [tags_in(label) for label in labels[:: len(labels) // 2_000 + 1]]
    names = {tag.casefold() for tags in lists for tag in tags}
    if not 1 < len(names) < len(lists) or len(set(map(len, lists))) < 2:
        return False
    several = sum(len(tags) > 1 for tags in lists) >= len(lists) / 3
    return several and fmean(len(name.split()) for name in names) <= 2


def words_left_out(name: str, found: Categories, prose: bool) -> str | None:
    present, distinct = int((found.codes >= 0).sum()), len(found.labels)
    if prose or distinct < 2:
        return sameness(distinct)
    named = _ID_NAME.search(name) and distinct > 0.4 * present
    coded = _is_unique(found) and _have_digits(found.labels[:: distinct // 500 + 1])
    return "looks like an id" if named or coded else None


def _is_unique(found: Categories) -> bool:
    present = int((found.codes >= 0).sum())
    return present >= 10 and len(found.labels) > 0.9 * present


def _have_digits(cells: Sequence[str]) -> bool:
    return sum(bool(_DIGIT.search(cell)) for cell in cells) > len(cells) / 2


def _with_lone_text(columns: list[Column]) -> list[Column]:
    """Too many words for categories are text, if there is nothing else to predict from."""
    used = [column for column in columns if not column.left_out]
    if len(used) != 2 or any(column.type in ("text", "date") for column in used):
        return columns
    words = [one for one in used if one.type == "category" and not is_target_name(one.name)]
    most = max(words, key=lambda column: column.distinct, default=None)
    if not most or most.distinct <= MOST_CATEGORIES or _have_digits(most.examples):
        return columns
    if most is used[-1] and used[0].type == "number" and not used[0].codes:
        return columns  # it is the target, of many classes
    return [one.model_copy(update={"type": "text"}) if one is most else one for one in columns]


def _are_serial_dates(name: str, values: Floats) -> bool:
    """From 1954 to 2064, as a spreadsheet counts days."""
    present = values[~np.isnan(values)]
    return bool(_DATE_NAME.search(name) and ((present > 20_000) & (present < 60_000)).all())


def are_codes(distinct: Floats, present: int) -> bool:
    """Two whole numbers, or a few in a row with several examples of each."""
    if len(distinct) < 2 or (distinct % 1).any():
        return False
    in_a_row = (np.diff(distinct) == 1).all() and len(distinct) <= min(FEW_CLASSES, present / 3)
    return bool(in_a_row or len(distinct) == 2 < present)


def find_marker(distinct: Floats) -> float | None:
    """A number like −999 that lies apart from all the others."""
    if len(distinct) < 6:
        return None
    for end, others in ((distinct[0], distinct[1:]), (distinct[-1], distinct[:-1])):
        apart = np.abs(others - end).min() > np.ptp(others)
        if _MARKER.fullmatch(f"{end:g}") and (apart or end < 0 <= others[0]):
            return float(end)
    return None
