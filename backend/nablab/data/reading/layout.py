"""Rows of any length into a rectangle, with a note of each line that doesn't belong in it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from nablab.data.errors import Unreadable
from nablab.data.limits import require_table_size
from nablab.data.reading.delimited import is_comment
from nablab.data.reading.header import Start, filled, find_start, is_value
from nablab.data.reading.table import JOINT, NO_NUMBER, Remarks, Row, Table, on_lines, quoted, some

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


def tidy(text: str) -> str:
    """With single spaces, and each accented letter spelled one way."""
    return unicodedata.normalize("NFC", " ".join(text.replace("\u200b", "").split()))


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
