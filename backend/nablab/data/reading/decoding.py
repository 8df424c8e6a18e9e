"""Bytes into text. What isn't Unicode doesn't say what it is, so the user is shown the choices."""

import logging
import re
from typing import get_args

from bs4.dammit import UnicodeDammit

from nablab.data.errors import Unreadable
from nablab.data.reading.table import Alternative, Choices, Encoding, Remarks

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
