"""Uploads on disk: a folder each, holding `upload.json` and files of JSON, text or safetensors."""

import re
import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from nablab.data.errors import DataUnavailable
from nablab.data.tokens import plain
from nablab.data.uploads.records import Upload
from nablab.home import home, make_home

ID = re.compile(r"[a-z0-9-]+-[0-9a-f]{8}")
_RECORD = "upload.json"


class Gone(DataUnavailable, KeyError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"The upload {name} has been deleted, or is on another computer. Its runs keep their "
            "curves, but can't predict or train without it. Upload the file again for a new run."
        )

    def __str__(self) -> str:
        return str(self.args[0])  # a KeyError would put it in quotes


def folder_of(name: str) -> Path:
    folder = home() / "uploads" / name
    if not (ID.fullmatch(name) and (folder / _RECORD).is_file()):
        raise Gone(name)
    return folder


def names() -> list[str]:
    """The newest first."""
    times = {}
    for record in (home() / "uploads").glob(f"*/{_RECORD}"):
        with suppress(FileNotFoundError):
            times[record.parent.name] = record.stat().st_mtime_ns
    return sorted(filter(ID.fullmatch, times), key=times.__getitem__, reverse=True)


def add(upload: Upload, files: Iterable[tuple[str, bytes]]) -> str:
    """All of it or nothing. Gives the new id."""
    words = re.findall(r"[a-z0-9]+", plain(upload.title).lower().rsplit(".", 1)[0])
    name = f"{'-'.join(words)[:30].strip('-') or upload.form}-{secrets.token_hex(4)}"
    shelf = make_home() / "uploads"
    shelf.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=shelf, prefix=".") as scratch:
        folder = Path(scratch, name)
        folder.mkdir()
        for filename, content in files:
            (folder / filename).write_bytes(content)
        (folder / _RECORD).write_text(upload.model_dump_json(indent=1), "utf-8")
        folder.rename(shelf / name)
    return name


def read(folder: Path, filename: str) -> bytes:
    try:
        return (folder / filename).read_bytes()
    except FileNotFoundError:
        raise Gone(folder.name) from None


def record(folder: Path) -> Upload:
    try:
        return Upload.model_validate_json(read(folder, _RECORD))
    except ValidationError:
        raise DataUnavailable(
            f"{folder / _RECORD} is damaged, or from a newer nablab. Upload the file again."
        ) from None


def remove(folder: Path) -> None:
    (folder / _RECORD).unlink(missing_ok=True)  # first, so that half an upload is never offered
    shutil.rmtree(folder, ignore_errors=True)
