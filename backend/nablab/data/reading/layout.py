"""Finding the table in a file's rows: its header, its data, and the lines that are neither."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from nablab.data.errors import Unreadable
from nablab.data.limits import require_table_size
from nablab.data.reading.delimited import is_comment
from nablab.data.reading.table import (
    JOINT,
    NO_NUMBER,
    Remarks,
    Row,
    Table,
    on_lines,
    quoted,
    some,
    tidy,
)

# A number, a date or a time, loosely: no name begins or is made like one.
_VALUE = re.compile(
    r"[-+−(<>$€£¥ ]*[.,]?\d[\d\W]*(?:[eET][-+]?\d[\d\W]*)?(?!st|nd|rd|th)[^\W\d]{0,3}\W?"
)


class Start(NamedTuple):
    names: list[str] | None
    first: int  # the index of the first row of data
    width: int
    numeric: list[int]  # the columns that hold numbers or dates


def filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def is_value(cell: str) -> bool:
    return len(cell) < 50 and bool(_VALUE.fullmatch(cell))


def find_start(head: list[Row], header: bool | None, remarks: Remarks) -> Start:
    """`head` is the first rows that aren't empty, with their cells stripped."""
    rows = [cells for _, cells in head]
    plain = [cells for cells in rows if not is_comment(cells[0])]
    plain = plain if len(plain) > 1 else rows  # #1 and #ff0000 are data
    body = plain[len(plain) // 3 :]
    widths = Counter(len(cells) for cells in body)
    width = max(widths, key=lambda size: (size > 1, widths[size], size))
    body = [cells for cells in body if len(cells) == width]
    numeric = [index for index, cells in enumerate(zip(*body, strict=True)) if _numeric(cells)]
    usual = median(map(filled, body))
    full = [index for index, cells in enumerate(rows) if not _is_title(cells, width, usual)] or [0]
    first = next((index for index in full if _is_data(rows[index], numeric)), full[0])
    named: int | None = _names_above(head, first, full, width) if numeric else None
    while named is not None and first > named + 1 and _is_like(rows[first - 1], body, numeric):
        first -= 1
    if named is None and header is not False:
        sure = header or _counts_up(rows[first:], numeric)
        if sure or not (numeric or _recurs(rows[first:])):
            named, first = first, first + 1
            if not header:
                remarks.note(f"Line {head[named][0]} is taken for the columns' names.")
                remarks.offer("The first row is data", header=False)
    if named is not None and header is False:
        first, named = named, None
    if named is None and header is None:
        remarks.note(f"Line {head[first][0]} looks like data, so the columns are named by number.")
        remarks.offer("The first row is names", header=True)
    if skipped := [head[index] for index in range(first) if index != named]:
        example = quoted(" ".join(filter(None, skipped[0][1])))
        lines = on_lines([line for line, _ in skipped])
        remarks.note(f"Skipped {lines}, above the data: {example}.")
    if named is None:
        return Start(None, first, width, numeric)
    names = list(rows[named])
    if len(names) == width - 1 and any(cells[-1] for cells in body):  # as R writes row names
        remarks.note(f"Line {head[named][0]} is one name short: the first column is given none.")
        names.insert(0, "")
    names[0] = names[0].removeprefix("# ")
    return Start(names, first, max(width, len(names)), numeric)


def _numeric(cells: tuple[str, ...]) -> bool:
    present = [cell for cell in cells if cell not in NO_NUMBER]
    return sum(map(is_value, present)) > 0.6 * len(present)


def _is_title(cells: list[str], width: int, usual: float) -> bool:
    if is_comment(cells[0]) and (len(cells) != width or filled(cells) < usual):
        return True
    if cells[0].endswith(":") and filled(cells) <= 2:
        return True
    if filled(cells) == 1 and usual >= 2:
        return not is_value(max(cells)) and (bool(cells[0]) or usual > 2)
    return len(cells) < width - 1 and filled(cells) <= usual / 2


def _is_data(cells: list[str], numeric: list[int]) -> bool:
    found = [cells[index] for index in numeric if index < len(cells) and cells[index]]
    if set(cells) <= {"", "-"}:  # the units of numbers that have none
        return False
    values = sum(is_value(cell) or cell in NO_NUMBER for cell in found)
    return values > len(found) / 2 or (values == len(found) and not is_comment(cells[0]))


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


def _counts_up(rows: list[list[str]], numeric: list[int]) -> bool:
    """Whether the first row alone is like 0, 1, 2 or 2019, 2020."""

    def counts(cells: list[str]) -> bool:
        found = [cells[index] for index in numeric if index < len(cells) and cells[index]]
        if len(found) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in found):
            return False
        numbers = [int(cell) for cell in found]
        if all(1900 <= number <= 2100 for number in numbers):
            return all(a < b for a, b in pairwise(numbers))
        return len(numbers) > 2 and numbers == list(range(len(numbers)))

    return counts(rows[0]) and not any(map(counts, rows[1:]))


def _recurs(rows: list[list[str]]) -> bool:
    """Whether a cell of the first row turns up again in its column, as a name wouldn't."""
    others = [cells for cells in rows[1:] if cells != rows[0]]
    return any(
        cell and any(cells[index : index + 1] == [cell] for cells in others)
        for index, cell in enumerate(rows[0])
    )


_HEAD = 200
_BLOCK = 20_000  # cells held as Python strings at a time
_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?|average:?|mean:?", re.I)
_TOO_LONG = "Left out {}, with more values than there are columns."


def tabulate(
    rows: Iterator[Row], separator: str | None, header: bool | None, remarks: Remarks
) -> Table:
    rows = (row for row in rows if any(map(str.strip, row[1])))
    head = [(line, [cell.strip() for cell in cells]) for line, cells in islice(rows, _HEAD)]
    if not head:
        raise Unreadable("The file is empty.")
    require_table_size(1, max(filled(cells) for _, cells in head))
    start = find_start(head, header, remarks)
    body = _Body(start)
    fitted = body.fit(chain(head[start.first :], rows))
    blocks, lines = [], list[int]()
    while block := list(islice(fitted, _BLOCK // start.width + 50)):
        lines += [line for line, _ in block]
        require_table_size(len(lines), start.width if len(lines) > _HEAD else 1)
        blocks.append(
            [
                JOINT.join(map(str.strip, column))
                for column in zip(*(cells for _, cells in block), strict=True)
            ]
        )
    body.report(len(lines), remarks)
    if not lines:
        raise Unreadable("The table has no rows of data.")
    joined = [JOINT.join(pieces) for pieces in zip(*blocks, strict=True)]
    names = start.names or []
    names += [""] * (start.width - len(names))
    # A named column stays even if it is empty: a net may have been trained on it.
    kept = [index for index, name in enumerate(names) if name or joined[index].strip(JOINT)]
    require_table_size(len(lines), len(kept))
    columns = _distinct([names[index] for index in kept], remarks)
    cells = tuple(joined[index] for index in kept)
    return Table(columns, cells, np.array(lines), start.names is not None, separator, remarks)


class _Body:
    def __init__(self, start: Start) -> None:
        self._start = start
        self._names = [name for name in start.names or () if name]
        self._noted: dict[str, list[int]] = defaultdict(list)  # lines, by what is said of them

    def fit(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Rows that may be titles or footnotes wait until it is known what follows them."""
        waiting: list[Row] = []
        for line, cells in rows:
            if self._repeats_names(cells):
                self._noted["Skipped the repeated header on {}."].append(line)
                self._skip(waiting, "Skipped the title on {}.")
            elif self._is_aside(cells):
                waiting.append((line, cells))
            else:
                if waiting:
                    yield from self._resolve(waiting)
                if len(cells) == self._start.width:
                    yield line, cells
                else:
                    yield from self._mend(line, cells)
        self._skip(waiting, "Skipped {}, below the data, as notes or totals.")

    def _repeats_names(self, cells: list[str]) -> bool:
        if not self._names or cells[0].strip() not in ("", self._names[0]):
            return False
        return list(filter(None, map(str.strip, cells))) == self._names

    def _is_aside(self, cells: list[str]) -> bool:
        width, first = self._start.width, cells[0].strip()
        if width == 1:
            return False
        if is_comment(first) and (len(cells) != width or 0 in self._start.numeric):
            return True
        if self._start.numeric and _TOTAL.fullmatch(first):
            return True
        lone = filled(cells) == 1 and not is_value(text := max(cells).strip())
        return lone and text not in NO_NUMBER and (len(cells) < width or width > 2 or " " in text)

    def _resolve(self, waiting: list[Row]) -> Iterator[Row]:
        """Amid data, such a row is kept if it has the right length and could be data."""
        for line, cells in waiting:
            text = next(index for index, cell in enumerate(cells) if cell.strip())
            if len(cells) == self._start.width and text not in self._start.numeric:
                yield line, cells
            else:
                self._noted["Skipped {}, amid the data, as titles, notes or totals."].append(line)
        waiting.clear()

    def _skip(self, waiting: list[Row], note: str) -> None:
        for line, _ in waiting:
            self._noted[note].append(line)
        waiting.clear()

    def _mend(self, line: int, cells: list[str]) -> Iterator[Row]:
        width = self._start.width
        values = [cell for cell in cells if cell.strip()]
        if len(cells) < width:
            if len(cells) < len(self._names) or not self._names:
                self._noted["Too few values on {}: the last ones count as missing."].append(line)
            yield line, cells + [""] * (width - len(cells))
        elif not "".join(cells[width:]).strip():
            yield line, cells[:width]
        elif len(values) == width:
            self._noted["Doubled separators on {} are read as one."].append(line)
            yield line, values
        else:
            self._noted[_TOO_LONG].append(line)

    def report(self, rows: int, remarks: Remarks) -> None:
        if len(long := self._noted.get(_TOO_LONG, [])) > rows / 100:
            raise Unreadable(
                f"There are more values than the table's {self._start.width} columns on "
                f"{on_lines(long)}. Put quotes round any value that has the separator in it."
            )
        for note, lines in self._noted.items():
            remarks.note(note.format(on_lines(lines)))


def _distinct(names: list[str], remarks: Remarks) -> tuple[str, ...]:
    wanted = [tidy(name)[:200] or f"column {place}" for place, name in enumerate(names, 1)]
    given: dict[str, None] = {}
    for name in wanted:
        copy, number = name, 1
        while copy in given or (number > 1 and copy in wanted):
            number += 1
            copy = f"{name} ({number})"
        given[copy] = None
    if renamed := [quoted(name) for name in given if name not in wanted]:
        remarks.note(f"Columns that share a name are told apart as {some(renamed)}.")
    return tuple(given)
