"""A text file's bytes into text, and text into rows of cells.

What isn't Unicode doesn't say what it is, so the user is shown the choices.
"""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, get_args

from bs4.dammit import UnicodeDammit

from nablab.data.dataset import ProgressCallback
from nablab.data.errors import Unreadable
from nablab.data.limits import MAX_COLUMNS, require_within
from nablab.data.reading.cells import looks_numeric
from nablab.data.reading.table import NO_NUMBER, Alternative, Choices, Encoding, Remarks, Row

_CONTROL = re.compile(r"[\0-\x08\x0e-\x19]")
_ACCENTED = re.compile(rb"[ -~]{0,8}[\x80-\xff][^\n\r]{0,40}")
_SAMPLE, _PREVIEW = 300_000, 40

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # a file's faults aren't the server's


def decode(content: bytes, chosen: Encoding | None, remarks: Remarks, usual: Encoding) -> str:
    """Without a choice: as Unicode if it is that, or else in the `usual` encoding."""
    if chosen:
        text = content.decode(chosen, "replace")
        if damaged := text.count("\ufffd"):
            remarks.note(f"Characters that aren't {chosen} are read as “\ufffd”: {damaged:,}.")
        return text
    decoded = UnicodeDammit(content, user_encodings=["utf-8", usual])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or usual
    if not encoding.startswith("utf"):
        remarks.note(f"This isn't UTF-8. It is read as {encoding}: check the letters.")
        remarks.alternatives += _previews(content, encoding)
    return text


def decode_lines(
    content: bytes, chosen: Encoding | None, remarks: Remarks, usual: Encoding | None = None
) -> str:
    """A text file, with every line ending in a line feed."""
    text = decode(content, chosen, remarks, usual or "windows-1252")
    sample = text[:_SAMPLE]
    if len(_CONTROL.findall(sample)) > 2 + len(sample) / 50:
        raise Unreadable(
            "This isn't text in a known encoding. Give a table (CSV in UTF-8, XLSX or JSON), a zip "
            "of images, arrays as .npz, or plain text."
        )
    if "\0" in text:
        remarks.note("The file has NUL characters, which are ignored.")
        text = text.replace("\0", "")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").rstrip("\x1a")


def _previews(content: bytes, taken: str) -> list[Alternative]:
    """The first accented words under each encoding that can read them, the taken one first."""
    first = re.search(rb"[\x80-\xff]", content)
    start = max(first.start() - 8, 0) if first else 0
    sample = b" ".join(_ACCENTED.findall(content[start : start + _SAMPLE])[:4])
    found: dict[str, Alternative] = {}
    for encoding in sorted(get_args(Encoding), key=lambda one: one != taken):
        preview = " ".join(sample.decode(encoding, "replace").split())[:_PREVIEW]
        # UTF-8 with a stray byte is common. Each excerpt may end in half of a character.
        if encoding == "utf-8" or preview.count("\ufffd") <= 2:
            choice = Choices(encoding=encoding)
            offer = Alternative(label=f"Read as {encoding}", choices=choice, preview=preview)
            found.setdefault(preview, offer)
    return list(found.values())


SEPARATORS = "\t;|, "
_DECLARED = re.compile(r'"?sep=(.)"?\n')  # Excel's way to name the separator
_TAB, _SPACED_NUMBERS = re.compile(r"\t"), re.compile(r"^[-\d.]+  +[-\d.]+ ")
_UNSPLIT = re.compile(r'[\t;|,"]')
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 300, 300_000

csv.field_size_limit(1 << 30)


def is_comment(text: str) -> bool:
    return text.startswith(("#", "//", "%")) and text not in NO_NUMBER


def find_separator(text: str, surely_table: bool = True) -> str | None:
    """The one that gives the most even rows and the cleanest cells. None for a single column."""
    if declared := _DECLARED.match(text):
        return declared[1]
    lines = text[:_SAMPLE_CHARACTERS].split("\n")[:_SAMPLE_LINES]
    lines = [line for line in lines if not is_comment(line)] or lines
    scores = {mark: _score("\n".join(lines), mark, surely_table) for mark in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else None


def _score(sample: str, separator: str, surely_table: bool) -> float:
    rows = [row for row in _reader(sample, separator) if any(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    even = [row for row in rows if len(row) == width]
    cells = [cell.strip() for row in even[-30:] for cell in row[:50]]
    numeric = sum(map(looks_numeric, cells)) / len(cells)
    clean = sum(looks_numeric(cell) or not _UNSPLIT.search(cell) for cell in cells) / len(cells)
    share = count / len(rows)
    if separator == " ":  # sentences and dates have spaces too
        tabular = share > 0.6 and numeric >= (0.3 if share > 0.95 else 0.5) and clean > 0.9
        return share * clean * 0.9 if tabular else 0
    unsplit = _SPACED_NUMBERS if separator == "\t" else _TAB
    if all(any(unsplit.search(cell.strip()) for cell in row) for row in even[-30:]):
        return 0
    if separator == "," and _one_column_of_numbers(rows):
        return 0
    if surely_table:
        headed = len(rows[0]) == width or widths.total() > 0.6 * len(rows)
        return share + clean if headed or (share > 0.3 and len(rows[-1]) == width) else 0
    convincing = separator != "," or numeric > 0.1 or " " not in "".join(cells)
    return share + clean if share > 0.7 and count > 2 and convincing else 0


def _one_column_of_numbers(rows: list[list[str]]) -> bool:
    """A lone name above lines like 12,5."""
    return len(rows[0]) == 1 < len(rows) and all(
        re.fullmatch(r"-?\d+(,\d+)?", ",".join(row)) for row in rows[1:]
    )


def _reader(text: str, separator: str, **dialect: Any) -> Any:
    lines: Iterator[str] = io.StringIO(text)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)


def split(
    text: str, separator: str | None, remarks: Remarks, progress: ProgressCallback
) -> Iterator[Row]:
    separator = separator or "\0"
    for early in islice(io.StringIO(text[:_SAMPLE_CHARACTERS]), 5):
        if separator != " " and '"' not in early:
            require_within(early.strip(separator + "\n").count(separator), MAX_COLUMNS, "columns")
    if _DECLARED.match(text):
        text = _DECLARED.sub("\n", text, 1)
    text, dialect = _quoting(text, separator, remarks)
    reader, total, line = _reader(text, separator, **dialect), text.count("\n") + 1, 1
    long = []
    for count, cells in enumerate(reader):
        yield line, cells
        if reader.line_num > line:
            long.append((reader.line_num - line + 1, line))
        line = reader.line_num + 1
        if count % 2_000 == 0:
            progress("Reading rows", line / total)
    if long:
        span, start = max(long)
        remarks.note(
            f"Quoted values hold line breaks: the row on line {start} takes up {span:,} lines. "
            "If it shouldn't, look for a stray quote there."
        )


def _quoting(text: str, separator: str, remarks: Remarks) -> tuple[str, dict[str, Any]]:
    """A way to read quotes under which each one closes, so that none swallows other rows."""
    mark = re.escape(separator)
    if '"' not in text:
        single = re.compile(rf"(?:^|{mark}) ?'[^'\n]*'(?:{mark}|$)", re.M)
        wrapped = len(single.findall(text[:_SAMPLE_CHARACTERS])) > 1
        if wrapped and _first_fault(text, separator, quotechar="'") is None:
            return text, {"quotechar": "'"}
        return text, {}
    if (fault := _first_fault(text, separator)) is None:
        return text, {}
    unpadded = re.sub(rf'" +(?={mark}|$)', '"', text, flags=re.M)
    for dialect in ({}, {"escapechar": "\\"}):
        if _first_fault(unpadded, separator, **dialect) is None:
            return unpadded, dialect
    if separator in "\t\0":
        remarks.note(f"A quote on line {fault} doesn't close, so quotes are read as plain text.")
        return text, {"quoting": csv.QUOTE_NONE}
    raise Unreadable(
        f"A quote in the row on line {fault} doesn't close where its value ends. Close it, and "
        'write a quote within a value as "".'
    )


def _first_fault(text: str, separator: str, **dialect: Any) -> int | None:
    reader, line = _reader(text, separator, strict=True, **dialect), 1
    with suppress(csv.Error):
        for _ in reader:
            line = reader.line_num + 1
        return None
    return line
