"""Spreadsheets into rows of cells."""

import datetime
import io
from collections.abc import Iterator, Sequence

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from nablab.data.dataset import ProgressCallback
from nablab.data.errors import Unreadable
from nablab.data.limits import require_table_size
from nablab.data.reading.table import JOINT, Remarks, Row, quoted, some


def sheet_rows(
    content: bytes, chosen: str | None, remarks: Remarks, progress: ProgressCallback
) -> Iterator[Row]:
    """Of the chosen sheet, or else the fullest that isn't hidden."""
    progress("Opening the workbook", None)
    try:
        sheet = _choose(CalamineWorkbook.from_filelike(io.BytesIO(content)), chosen, remarks)
    except CalamineError as error:
        advice = "Delete any stray cells far from the table, or save it as CSV."
        raise Unreadable(f"The workbook can't be read ({error}). {advice}") from None
    require_table_size(sheet.height - 1, sheet.width)
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for line, cells in enumerate(rows, 1):
        yield line, [_text(cell) for cell in cells]
        if line % 2_000 == 0:
            progress("Reading rows", line / (sheet.total_height + 1))


def _choose(book: CalamineWorkbook, chosen: str | None, remarks: Remarks) -> CalamineSheet:
    if chosen is not None and chosen not in book.sheet_names:
        raise Unreadable(f"There is no sheet {quoted(chosen)}, only {some(book.sheet_names)}.")
    visible = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
    names = [chosen] if chosen else visible
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    if not (filled := [sheet for sheet in sheets if sheet.height]):
        raise Unreadable("The sheet is empty.")
    best = max(filled, key=lambda sheet: sheet.height * sheet.width)
    if others := [sheet.name for sheet in filled if sheet is not best]:
        left = some([quoted(name) for name in others])
        remarks.note(f"Read the largest sheet, {quoted(best.name)}, and not {left}.")
        for name in others[:5]:
            remarks.offer(f"Read the sheet {quoted(name)}", sheet=name)
    return best


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        return repr(cell.total_seconds())
    text = str(getattr(cell, "value", cell))  # an error's value is as shown, such as #DIV/0!
    return text.replace(JOINT, "")
