"""From a file to its table."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import ZipFile

from nablab.data.dataset import ProgressCallback
from nablab.data.errors import Unreadable
from nablab.data.formats import UNREADABLE
from nablab.data.limits import MAX_BYTES, MAX_UNPACKED_BYTES, require_within
from nablab.data.reading.delimited import decode, find_separator, split
from nablab.data.reading.layout import tabulate
from nablab.data.reading.table import Choices, Remarks, Table
from nablab.data.reading.workbook import sheet_rows

ZIP = b"PK\x03\x04"
_DOCUMENT_PARTS = {"[Content_Types].xml", "content.xml"}
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def read_table(
    content: bytes,
    filename: str = "",
    choices: Choices | None = None,
    progress: ProgressCallback = lambda message, share: None,
) -> Table:
    """A CSV, TSV or spreadsheet, told apart by content. Raises Unreadable."""
    require_within(len(content), MAX_BYTES, "bytes", filename or "The file")
    choices, remarks = choices or Choices(), Remarks()
    if is_workbook(content):
        rows = sheet_rows(content, choices.sheet, remarks, progress)
        return tabulate(rows, None, choices.header, remarks)
    return text_table(decode(content, remarks), choices, remarks, progress)


def text_table(text: str, choices: Choices, remarks: Remarks, progress: ProgressCallback) -> Table:
    separator = find_separator(text)
    rows = split(text, separator, remarks, progress)
    return tabulate(rows, separator or "", choices.header, remarks)


def is_workbook(content: bytes) -> bool:
    if not content.startswith(ZIP):
        return content.startswith(_OLD_EXCEL)
    return not _DOCUMENT_PARTS.isdisjoint(open_zip(content).namelist())


@contextmanager
def unpacking() -> Iterator[None]:
    try:
        yield
    except Unreadable:
        raise
    except UNREADABLE:
        raise Unreadable("The file is damaged, cut off or has a password. Save it again.") from None


def open_zip(content: bytes) -> ZipFile:
    """Python unpacks no more than a member declares, so the declared sizes can be trusted."""
    with unpacking():
        archive = ZipFile(io.BytesIO(content))
    unpacked = sum(member.file_size for member in archive.infolist())
    require_within(unpacked, MAX_UNPACKED_BYTES, "bytes when unpacked")
    return archive
