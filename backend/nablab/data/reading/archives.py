"""Zip files: what is in them, and under which names."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import ZipFile, ZipInfo

from nablab.data import limits
from nablab.data.errors import Unreadable
from nablab.data.formats import UNREADABLE
from nablab.data.reading.delimited import decode
from nablab.data.reading.table import Encoding, Remarks

ZIP = b"PK\x03\x04"
_LITTER = re.compile(r"(?:^|/)(?:\.[^/.]|__MACOSX/|thumbs\.db$|desktop\.ini$|icon\r$)|/$", re.I)
_HAS_PASSWORD, _NAME_IS_UTF8 = 0x1, 0x800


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
    limits.require_within(unpacked, limits.MAX_UNPACKED_BYTES, "bytes when unpacked")
    if any(member.flag_bits & _HAS_PASSWORD for member in archive.infolist()):
        raise Unreadable("The zip has a password. Make one without.")
    return archive


def contents(archive: ZipFile, encoding: Encoding | None, remarks: Remarks) -> dict[str, ZipInfo]:
    """By path and in order, without folders, and without what systems leave in them."""
    paths = {member: member.filename for member in archive.infolist()}
    # macOS and Linux write UTF-8 without saying so, which Python takes for cp437.
    if unmarked := [member for member in paths if not member.flag_bits & _NAME_IS_UTF8]:
        raw = "\0".join(one.orig_filename.partition("\0")[0] for one in unmarked).encode("cp437")
        paths |= zip(unmarked, decode(raw, encoding, remarks, "cp850").split("\0"), strict=False)
    found = {path.replace("\\", "/"): member for member, path in paths.items()}
    return {path: found[path] for path in sorted(found) if not _LITTER.search(path)}
