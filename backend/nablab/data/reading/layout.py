"""Finding the table in a file's rows: its header, its data, and the lines that are neither."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import chain, islice, pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from nablab.data.errors import Unreadable
from nablab.data.limits import MAX_ROWS, require_table_size
from nablab.data.reading.delimited import is_comment
from nablab.data.reading.table import (
    JOINT,
    MOST_OFFERED,
    NO_NUMBER,
    Choices,
    Encoding,
    Remarks,
    Row,
    Table,
    distinct_names,
    on_lines,
    quoted,
    tidy,
)
from nablab.data.reading.totals import without_totals

# A number, a date or a time, loosely: no name begins or is made like one.
_VALUE = re.compile(
    r"[-+−(<>$€£¥ ]*[.,]?\d[\d\W]*(?:[eET][-+]?\d[\d\W]*)?(?!st|nd|rd|th)[^\W\d]{0,3}\W?"
)
_FRACTION = re.compile(r"-?\d*[.,]\d+")
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?", re.I)
_HEAD = 200
_BLOCK = 20_000  # cells held as Python strings at a time
_TOO_LONG = "Left out {}, with more values than there are columns."
_FOOTNOTE = "Skipped {}, below the data, as footnotes."
_LONE = "There is only one value on {}, at the end. It is read as data."


class Expected(NamedTuple):
    """What is known of a table to predict from, since a net was trained on one like it."""

    needed: Sequence[str]
    names: Sequence[str] = ()  # all the columns of the training table
    encoding: Encoding | None = None


class _Start(NamedTuple):
    names: list[str] | None
    first: int  # the index of the first row of data
    width: int
    numeric: list[int]  # the columns that hold numbers or dates
    above: list[int]  # the indices of the titles, comments and units before it


def tabulate(
    rows: Iterator[Row],
    separator: str | None,
    choices: Choices,
    remarks: Remarks,
    expected: Expected | None = None,
    percent: Container[int] = (),
) -> Table:
    body = _Body(choices, expected, remarks)
    rows = body.without_gaps(rows)
    head = [(line, [cell.strip() for cell in cells]) for line, cells in islice(rows, _HEAD)]
    if not head:
        raise Unreadable("The file is empty.")
    require_table_size(1, max(_filled(cells) for _, cells in head))
    start = _find_start(head, choices.header, expected, remarks)
    fitted = body.fit(start, head, rows)
    blocks, lines = [], list[int]()
    while block := list(islice(fitted, _BLOCK // start.width + 50)):
        lines += [line for line, _ in block]
        require_table_size(len(lines), start.width if len(lines) > _HEAD else 1)
        columns = zip(*(cells for _, cells in block), strict=True)
        blocks.append([JOINT.join(map(str.strip, column)) for column in columns])
    body.report(lines)
    if not lines:
        raise Unreadable("The table has no rows of data.")
    joined = [JOINT.join(pieces) for pieces in zip(*blocks, strict=True)]
    names = start.names or []
    names += [""] * (start.width - len(names))
    # A named column stays even if it is empty: a net may have been trained on it.
    kept = [index for index, name in enumerate(names) if name or joined[index].strip(JOINT)]
    require_table_size(len(lines), len(kept))
    named = dict(zip(kept, distinct_names([names[index] for index in kept], remarks), strict=True))
    table = Table(
        tuple(named.values()),
        tuple(joined[index] for index in kept),
        np.array(lines),
        start.names is not None,
        separator,
        remarks,
        frozenset(name for index, name in named.items() if index in percent),
    )
    numeric = [named[index] for index in start.numeric if index in named]
    return without_totals(table, numeric, choices.keep or ())


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _is_value(cell: str) -> bool:
    return len(cell) < 50 and bool(_VALUE.fullmatch(cell))


def _find_start(
    head: list[Row], header: bool | None, expected: Expected | None, remarks: Remarks
) -> _Start:
    """`head` is the first rows that aren't empty, with their cells stripped."""
    rows = [cells for _, cells in head]
    plain = [cells for cells in rows if not is_comment(cells[0])]
    plain = plain if len(plain) > 1 else rows  # #1 and #ff0000 are data
    body = plain[len(plain) // 3 :]
    widths = Counter(len(cells) for cells in body)
    width = max(widths, key=lambda size: (size > 1, widths[size], size))
    body = [cells for cells in body if len(cells) == width]
    known = _row_of_known_names(rows, expected) if expected and header is not False else None
    if known is not None:
        body = [cells for cells in body if cells is not rows[known]] or body
    numeric = [index for index, cells in enumerate(zip(*body, strict=True)) if _numeric(cells)]
    usual = median(map(_filled, body))
    full = [index for index, cells in enumerate(rows) if not _is_title(cells, width, usual)] or [0]
    first = next((index for index in full if _is_data(rows[index], numeric)), full[0])
    named = known if known is not None or not numeric else _names_above(head, first, full, width)
    if named is None and header is not False:
        sure = header or _stands_out(rows[first:], numeric)
        if sure or not (numeric or _recurs(rows[first:])):
            named = first
            if not header:
                remarks.note(f"Line {head[named][0]} is taken for the columns' names.")
                remarks.offer("The first row is data", header=False)
    if named is not None and header is False:
        first, named = named, None
    if named is None:
        if header is None:
            how = "matched by place" if expected else "named by number"
            remarks.note(f"Line {head[first][0]} looks like data, so the columns are {how}.")
            remarks.offer("The first row is names", header=True)
        return _Start(None, first, width, numeric, list(range(first)))
    # Under the names, only words where numbers belong show that a row is units and not data.
    under = range(named + 1, len(rows))
    data = (n for n in under if _is_data(rows[n], numeric) or _is_like(rows[n], body, numeric))
    first = next(data, named + 1) if numeric else named + 1
    names = list(rows[named])
    if len(names) == width - 1 and any(cells[-1] for cells in body):
        _require_row_names([cells[0] for cells in body], head[named][0], width)
        remarks.note(f"Line {head[named][0]} is one name short: the first column is given none.")
        names.insert(0, "")
    names[0] = names[0].removeprefix("# ")
    above = [index for index in range(first) if index != named]
    return _Start(names, first, max(width, len(names)), numeric, above)


def _row_of_known_names(rows: list[list[str]], expected: Expected) -> int | None:
    """One that has all the needed names, or that is mostly of the training table's."""
    needed = {name.casefold() for name in expected.needed}
    known = needed | {name.casefold() for name in expected.names}
    found = [{tidy(cell).casefold() for cell in cells if cell} for cells in rows]
    whole = (index for index, cells in enumerate(found) if needed and needed <= cells)
    return next(whole, 0 if len(found[0] & known) > len(found[0]) / 2 else None)


def _require_row_names(cells: list[str], line: int, width: int) -> None:
    """R gives no name to a first column of row names. Otherwise any name could be the lost one."""
    if len(set(cells)) < len(cells) or any(_FRACTION.fullmatch(cell) for cell in cells):
        raise Unreadable(
            f"Line {line} has {width - 1:,} names, but the rows have {width:,} values. Add the "
            "name that is missing."
        )


def _numeric(cells: tuple[str, ...]) -> bool:
    present = [cell for cell in cells if cell not in NO_NUMBER]
    return sum(map(_is_value, present)) > 0.6 * len(present)


def _is_title(cells: list[str], width: int, usual: float) -> bool:
    if is_comment(cells[0]) and (len(cells) != width or _filled(cells) < usual):
        return True
    if cells[0].endswith(":") and _filled(cells) <= 2:
        return True
    if _filled(cells) == 1 and usual >= 2:
        return not _is_value(max(cells)) and (bool(cells[0]) or usual > 2)
    return len(cells) < width - 1 and _filled(cells) <= usual / 2


def _is_data(cells: list[str], numeric: list[int]) -> bool:
    found = [cells[index] for index in numeric if index < len(cells) and cells[index]]
    if set(cells) <= {"", "-"}:  # the units of numbers that have none
        return False
    if not any(map(_is_value, found)):
        return NO_NUMBER.issuperset(found) and not is_comment(cells[0])
    values = sum(_is_value(cell) or cell in NO_NUMBER for cell in found)
    return values > len(found) / 2


def _is_like(cells: list[str], body: list[list[str]], numeric: list[int]) -> bool:
    """Whether a row under the names shares a category with the data, as units wouldn't."""
    worded = [
        index for index, cell in enumerate(cells) if index not in numeric and cell not in NO_NUMBER
    ]
    others = [other for other in body if other != cells and len(other) == len(cells)]
    return any(other[index] == cells[index] for other in others for index in worded)


def _names_above(head: list[Row], first: int, full: list[int], width: int) -> int | None:
    """The fullest row above the data. Of two that touch, the second is likely to be units."""
    above = [index for index in full if index < first and len(head[index][1]) >= width - 1]
    if not above:
        return None

    def rank(index: int) -> tuple[int, bool, int]:
        line, cells = head[index]
        comment = is_comment(cells[0])
        return len(set(cells) - {""}), not comment, line if comment else line - index

    return max(above, key=rank)


def _stands_out(rows: list[list[str]], numeric: list[int]) -> bool:
    """Whether the first row alone has a word among numbers, or is like 0, 1, 2 or 2019, 2020."""

    def like_names(cells: list[str]) -> bool:
        found = [cells[index] for index in numeric if index < len(cells) and cells[index]]
        if any(cell[0].isalpha() and cell not in NO_NUMBER for cell in found):
            return True
        if len(found) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in found):
            return False
        numbers = [int(cell) for cell in found]
        steps = {b - a for a, b in pairwise(numbers)}
        if all(1900 <= number <= 2100 for number in numbers):
            return min(steps) > 0
        even = len(numbers) > 2 and len(steps) == 1 and min(steps) > 0
        return even and (numbers[0] >= 100 or numbers[:2] == [0, 1])

    return like_names(rows[0]) and not any(map(like_names, rows[1:]))


def _recurs(rows: list[list[str]]) -> bool:
    """Whether a cell of the first row turns up again in its column, as a name wouldn't."""
    others = [cells for cells in rows[1:] if cells != rows[0]]
    return any(
        cell and any(cells[index : index + 1] == [cell] for cells in others)
        for index, cell in enumerate(rows[0])
    )


class _Body:
    """Fits rows to the table's width. A row is left out only if it can't be one of its rows."""

    def __init__(self, choices: Choices, expected: Expected | None, remarks: Remarks) -> None:
        self._keep, self._skip = set(choices.keep or ()), set(choices.skip or ())
        self._expected, self._remarks = expected, remarks
        self._gaps: set[int] = set()  # empty lines
        self._skipped: dict[str, list[int]] = defaultdict(list)  # lines, by what is said of them
        self._mended: dict[str, list[int]] = defaultdict(list)

    def without_gaps(self, rows: Iterator[Row]) -> Iterator[Row]:
        for line, cells in rows:
            if line in self._skip:
                self._mended["Left out {}, as you asked."].append(line)
            elif any(map(str.strip, cells)) or line in self._keep:
                yield line, cells or [""]
            elif len(self._gaps) < MAX_ROWS:
                self._gaps.add(line)

    def fit(self, start: _Start, head: list[Row], rest: Iterator[Row]) -> Iterator[Row]:
        self._start, self._names = start, [name for name in start.names or () if name]
        above = [head[index] for index in start.above]
        if skipped := [row for row in above if row[0] not in self._keep]:
            example = quoted(" ".join(filter(None, skipped[0][1])))
            lines = [line for line, _ in skipped]
            self._remarks.skipped(lines, f"Skipped {on_lines(lines)}, above the data: {example}.")
        put_back = [row for row in above if row[0] in self._keep]
        lone: list[Row] = []  # they wait until it is known whether data follows
        for line, cells in chain(put_back, head[start.first :], rest):
            reason = None if line in self._keep else self._reason_to_skip(cells)
            if reason == _FOOTNOTE:
                lone.append((line, cells))
            elif reason:
                self._skipped[reason].append(line)
            else:
                for row in (*lone, (line, cells)):
                    yield from self._mend(*row)
                lone.clear()
        # Below an empty line they are footnotes. Right under the data they may be more of it.
        apart = next((n for n, (line, _) in enumerate(lone) if line - 1 in self._gaps), len(lone))
        for line, cells in lone[:apart]:
            self._mended[_LONE].append(line)
            yield from self._mend(line, cells)
        if lone[apart:]:
            self._skipped[_FOOTNOTE] = [line for line, _ in lone[apart:]]

    def _reason_to_skip(self, cells: list[str]) -> str | None:
        width, numeric, first = self._start.width, self._start.numeric, cells[0].strip()
        may_repeat = self._names and first in ("", self._names[0])
        if may_repeat and list(filter(None, map(str.strip, cells))) == self._names:
            return "Skipped the repeated header on {}."
        if width == 1:
            return None
        if is_comment(first) and (len(cells) != width or 0 in numeric):
            return "Skipped the comment on {}."
        if 0 in numeric and _TOTAL.fullmatch(first):
            return "Skipped the totals on {}."
        if _filled(cells) != 1 or _is_value(text := max(cells).strip()) or text in NO_NUMBER:
            return None
        place = cells.index(max(cells))
        if self._is_all_that_is_needed(place):
            return None
        if place in numeric or len(cells) < width:
            return "Skipped {}, where a title or note stands alone."
        return _FOOTNOTE

    def _is_all_that_is_needed(self, place: int) -> bool:
        name = "".join((self._start.names or [])[place : place + 1]).casefold()
        return bool(self._expected and [name] == [*map(str.casefold, self._expected.needed)])

    def _mend(self, line: int, cells: list[str]) -> Iterator[Row]:
        width = self._start.width
        if len(cells) == width:
            yield line, cells
        elif len(cells) < width:
            if len(cells) < len(self._names) or not self._names:
                self._mended["Too few values on {}: the last ones count as missing."].append(line)
            yield line, cells + [""] * (width - len(cells))
        elif line in self._keep or not "".join(cells[width:]).strip():
            yield line, cells[:width]
        elif len(values := [cell for cell in cells if cell.strip()]) == width:
            self._mended["Doubled separators on {} are read as one."].append(line)
            yield line, values
        else:
            self._skipped[_TOO_LONG].append(line)

    def report(self, kept: list[int]) -> None:
        """A table to predict from gets an answer for every row, or none."""
        long = self._skipped.get(_TOO_LONG, [])
        if len(long) > (0 if self._expected else len(kept) / 100):
            raise Unreadable(
                f"There are more values than the table's {self._start.width} columns on "
                f"{on_lines(long)}. Put quotes round any value that has the separator in it."
            )
        for note, lines in self._mended.items():
            self._remarks.note(note.format(on_lines(lines)))
        if lone := self._mended.get(_LONE):
            self._remarks.offer(f"Skip {on_lines(lone)}", skip=lone[:MOST_OFFERED])
        if self._expected and kept:
            gaps = sorted(line for line in self._gaps if kept[0] < line < kept[-1])
            self._skipped["There is nothing to predict from on {}."] = gaps
        for note, lines in self._skipped.items():
            if lines:
                self._remarks.skipped(lines, note.format(on_lines(lines)))
