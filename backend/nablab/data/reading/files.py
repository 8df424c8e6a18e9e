"""From a file to its table."""

import gzip
import io
import re

from nablab import work
from nablab.data import limits
from nablab.data.dataset import ProgressCallback
from nablab.data.errors import Unreadable
from nablab.data.reading import records
from nablab.data.reading.archives import ZIP, contents, open_zip, unpacking
from nablab.data.reading.delimited import decode_lines, find_separator, split
from nablab.data.reading.layout import Expected, tabulate
from nablab.data.reading.table import Choices, Remarks, Table
from nablab.data.reading.workbook import Sheet, is_workbook

TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".data", ".xlsx", *records.ENDINGS)
_BYTES_PER_BYTE, _BYTES_PER_IMAGE = 16, 40_000  # of memory, as a table or an image is read
_OTHER_FORMATS = {
    "ARFF": re.compile(r"(?:[ \t]*(?:%.*)?\n)*[ \t]*@relation\s", re.I),
    "XML or HTML": re.compile(r"\s*<[?!]"),
    "PDF": re.compile(r"%PDF"),
}


def read_table(
    content: bytes,
    filename: str = "",
    choices: Choices | None = None,
    progress: ProgressCallback = lambda message, share: None,
    expected: Expected | None = None,
) -> Table:
    """CSV, TSV, JSON or a spreadsheet, packed or not. Raises Unreadable."""
    content, filename = unpacked(content, filename)
    choices, remarks = choices or Choices(), Remarks()
    if not is_workbook(content):
        text = decode_lines(content, choices.encoding, remarks, expected and expected.encoding)
        return text_table(text, filename, choices, remarks, progress, expected)
    progress("Opening the workbook", None)
    sheet = Sheet(content, choices.sheet, remarks)
    return tabulate(sheet.rows(progress), None, choices, remarks, expected, sheet.percent)


def text_table(
    text: str,
    filename: str,
    choices: Choices,
    remarks: Remarks,
    progress: ProgressCallback,
    expected: Expected | None = None,
) -> Table:
    refuse_other_formats(text)
    if records.is_json(filename, text):
        return records.json_table(text, remarks)
    separator = find_separator(text)
    rows = split(text, separator, remarks, progress)
    return tabulate(rows, separator or "", choices, remarks, expected)


def refuse_other_formats(text: str) -> None:
    for name, start in _OTHER_FORMATS.items():
        if start.match(text[:100_000]):
            raise Unreadable(f"{name} can't be read. Save it as CSV or plain text.")


def unpacked(content: bytes, filename: str) -> tuple[bytes, str]:
    """The content and name of a gzipped file, or of a table that is alone in a zip.

    Every file comes this way, so it also reserves the memory for reading it.
    """
    content, filename = _unpacked(content, filename)
    size = _BYTES_PER_BYTE * len(content)
    if content.startswith(ZIP):
        members = open_zip(content).infolist()
        if is_workbook(content) or all(one.filename.endswith(".npy") for one in members):
            size = _BYTES_PER_BYTE // 2 * sum(one.file_size for one in members)
        else:
            size = 3 * len(content) + min(
                _BYTES_PER_IMAGE * len(members), 9 * limits.MAX_KEPT_PIXELS
            )
    work.reserve(size, "Reading this file", bounded=True)
    return content, filename


def _unpacked(content: bytes, filename: str) -> tuple[bytes, str]:
    if filename.lower().endswith(".gz"):
        with unpacking():
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.MAX_TABLE_BYTES + 1)
        if len(content) > limits.MAX_TABLE_BYTES:
            raise Unreadable(f"Unpacked, it is over the limit of {limits.MAX_TABLE_BYTES:,} bytes.")
        return content, filename[:-3]
    if content.startswith(ZIP) and not is_workbook(content):
        members = contents(archive := open_zip(content), None, Remarks())
        if len(members) == 1 and (name := min(members)).lower().endswith(TABLE_ENDINGS):
            size = members[name].file_size
            limits.require_within(size, limits.MAX_TABLE_BYTES, "bytes when unpacked")
            with unpacking():
                return archive.read(members[name]), name
    return content, filename
