"""Spreadsheets into rows of cells."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from nablab.data.dataset import ProgressCallback
from nablab.data.errors import Unreadable
from nablab.data.limits import require_table_size
from nablab.data.reading.archives import ZIP, open_zip, unpacking
from nablab.data.reading.cells import typed_text
from nablab.data.reading.table import Remarks, Row, quoted, some

_DOCUMENT_PARTS = {"[Content_Types].xml", "content.xml"}
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_ADVICE = "Delete any stray cells far from the table, or save it as CSV."
_FILLED_CELL = re.compile(
    rb'<(?:\w+:)?c(?=[^<>]*? r="([A-Z]{1,3})(\d{1,9})")'  # its column and row
    rb'(?:(?=[^<>]*? s="(\d+)"))? [^<>]*(?<!/)>\s*<(?!/)'  # its style, and the start of a value
)
_PERCENT_FORMATS = {"9", "10"}  # those built in
_LITERAL = re.compile(r'"[^"]*"|\\.')  # in a format, shown without multiplying by 100
_SMALL_AREA, _SPARSEST = 1_000_000, 50


def is_workbook(content: bytes) -> bool:
    if not content.startswith(ZIP):
        return content.startswith(_OLD_EXCEL)
    return not _DOCUMENT_PARTS.isdisjoint(open_zip(content).namelist())


@dataclass
class _Extent:
    """Of a sheet's filled cells."""

    filled: int = 0
    height: int = 0
    width: int = 0
    farthest: list[str] = field(default_factory=list)  # the lowest cell, and the rightmost
    percent: set[int] = field(default_factory=set)  # columns that show 0.4 as 40%, from 0


class Sheet:
    """The chosen one, or else the fullest that isn't hidden."""

    def __init__(self, content: bytes, chosen: str | None, remarks: Remarks) -> None:
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            name, extent = _choose(book, content, chosen, remarks)
            _require_compact(name, extent)
            self._sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        except (CalamineError, ParseError, KeyError) as error:
            raise Unreadable(f"The workbook can't be read ({error}). {_ADVICE}") from None
        require_table_size(self._sheet.height - 1, self._sheet.width)
        _, left = self._sheet.start or (0, 0)
        self.percent = {column - left for column in extent.percent}

    def rows(self, progress: ProgressCallback) -> Iterator[Row]:
        rows: Iterator[Sequence[object]] = self._sheet.iter_rows(preserve_errors=True)
        for line, cells in enumerate(rows, 1):
            # An error's value is as shown, such as #DIV/0!
            yield line, [typed_text(getattr(cell, "value", cell)) for cell in cells]
            if line % 2_000 == 0:
                progress("Reading rows", line / (self._sheet.total_height + 1))


def _choose(
    book: CalamineWorkbook, content: bytes, chosen: str | None, remarks: Remarks
) -> tuple[str, _Extent]:
    if chosen is not None and chosen not in book.sheet_names:
        raise Unreadable(f"There is no sheet {quoted(chosen)}, only {some(book.sheet_names)}.")
    visible = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
    names = [chosen] if chosen else visible
    scanned = _scan_xlsx(open_zip(content), names) if content.startswith(ZIP) else {}
    extents = {name: scanned.get(name) or _expanded_extent(book, name) for name in names}
    if not (filled := [name for name in names if extents[name].filled]):
        raise Unreadable("The sheet is empty.")
    best = max(filled, key=lambda name: extents[name].filled)
    if others := [name for name in filled if name != best]:
        left = some([quoted(name) for name in others])
        remarks.note(f"Read the largest sheet, {quoted(best)}, and not {left}.")
        for name in others[:5]:
            remarks.offer(f"Read the sheet {quoted(name)}", sheet=name)
    return best, extents[best]


def _require_compact(name: str, extent: _Extent) -> None:
    """The reader sets aside memory for every cell of the rectangle, filled or not."""
    if extent.height * extent.width > max(_SMALL_AREA, _SPARSEST * extent.filled):
        raise Unreadable(
            f"The sheet {quoted(name)} reaches to {some(extent.farthest)}, though only "
            f"{extent.filled:,} cells are filled. {_ADVICE}"
        )
    require_table_size(extent.height - 1, extent.width)


def _expanded_extent(book: CalamineWorkbook, name: str) -> _Extent:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return _Extent(sheet.height * sheet.width, sheet.height, sheet.width)


def _scan_xlsx(archive: ZipFile, names: list[str]) -> dict[str, _Extent]:
    """What the reader doesn't tell: a sheet's size before it is expanded, and number formats."""
    members = set(archive.namelist())

    def elements(member: str, path: str) -> list[Element]:
        return fromstring(archive.read(member)).findall(path) if member in members else []

    with unpacking():
        links = {
            link.get("Id"): str(PurePosixPath("/xl", link.get("Target", ""))).lstrip("/")
            for link in elements("xl/_rels/workbook.xml.rels", "*")
        }
        formats = _PERCENT_FORMATS | {
            one.get("numFmtId", "")
            for one in elements("xl/styles.xml", "{*}numFmts/*")
            if "%" in _LITERAL.sub("", one.get("formatCode", ""))
        }
        styles = enumerate(elements("xl/styles.xml", "{*}cellXfs/*"))
        percent = {b"%d" % place for place, style in styles if style.get("numFmtId") in formats}
        extents = {}
        for sheet in elements("xl/workbook.xml", "{*}sheets/*"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
            if (name := sheet.get("name", "")) in names and links.get(link) in members:
                extents[name] = _scan_sheet(archive, links[link], percent)
    return {name: extent for name, extent in extents.items() if extent.filled}


def _scan_sheet(archive: ZipFile, member: str, percent_styles: set[bytes]) -> _Extent:
    styles = Counter[tuple[bytes, bytes]]()  # by column
    ends: set[tuple[int, bytes]] = set()  # row and column of each piece's outermost cells
    with archive.open(member) as file:
        rest = b""
        while piece := file.read(1 << 20):
            # The last cell may be cut in two, so it waits for the next piece.
            whole, mark, after = (rest[-1_000:] + piece).rpartition(b"</")
            rest = mark + after
            if cells := _FILLED_CELL.findall(whole):
                styles.update((column, style) for column, _, style in cells)
                last_rows = {column: row for column, row, _ in cells}
                ends |= {(int(row), column) for column, row in last_rows.items()}
                ends.add((int(cells[0][1]), cells[0][0]))
    if not ends:
        return _Extent()
    numbers = {column: _column_number(column) for column, _ in styles}
    lowest = max(ends, key=lambda end: (end[0], numbers[end[1]]))
    rightmost = max(ends, key=lambda end: (numbers[end[1]], end[0]))
    lead = Counter[int]()  # of a column's percentages over its other cells
    for (column, style), count in styles.items():
        lead[numbers[column]] += count if style in percent_styles else -count
    return _Extent(
        filled=styles.total(),
        height=lowest[0] - min(ends)[0] + 1,
        width=max(numbers.values()) - min(numbers.values()) + 1,
        farthest=[f"{column.decode()}{row}" for row, column in dict.fromkeys([lowest, rightmost])],
        percent={column for column, cells in lead.items() if cells >= 0},
    )


def _column_number(letters: bytes) -> int:
    """A is 0, and AA is 26."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1
