"""Uploads on disk: a folder each, holding `upload.json` and files of JSON, text or safetensors."""

import os
import re
import secrets
import shutil
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Literal, TypeVar, get_args

import orjson
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError
from safetensors import SafetensorError

from nablab.data.errors import DataUnavailable
from nablab.data.formats import UNREADABLE
from nablab.data.limits import MAX_COLUMNS
from nablab.data.reading.table import Alternative, DateOrder, Decimal, Encoding
from nablab.data.recipe import plain
from nablab.data.uploads.ownership import principal
from nablab.home import home, make_home
from nablab.spec.data import MAX_HORIZON, MAX_LENGTH, ColumnType

Form = Literal["table", "images", "text", "points", "memory", "stand_in"]
Guess = Literal["target", "task"]
Part = Literal["train", "validation", "test", "unlabelled"]
PARTS: tuple[Part, ...] = get_args(Part)

IMAGES, PHOTOS = "images.safetensors", "photos.zip"
UNLABELLED, UNLABELLED_NAMES = "unlabelled.safetensors", "unlabelled.json"


class Column(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    type: ColumnType
    can_be: tuple[ColumnType, ...] = Field(description="What `data.types` may make it.")
    missing: int
    distinct: int = Field(description="How many categories it has, or would have.")
    examples: tuple[str, ...] = Field(description="Its first cells.")
    left_out: str | None = Field(description="Why it is no input, unless `data.types` names it.")
    codes: bool = Field(description="Whether its numbers, as a target, are taken for classes.")
    marker: float | None = Field(description="A number that may mean missing: see `data.missing`.")
    decimal: Decimal
    unit: str
    order: DateOrder
    parts: tuple[str, ...] = Field(description="The inputs that it gives as a date.")
    strays: tuple[str, ...] = Field(description="Cells that don't fit its type: counted missing.")
    may_be_codes: bool = Field(False, description="Whether they could be classes or amounts.")
    spelt: bool = Field(False, description="Whether as categories its numbers keep their spelling.")
    serial: bool = Field(False, description="Whether its dates are a spreadsheet's day numbers.")
    percent: bool = Field(False, description="Whether its spreadsheet showed 0.4 as 40%.")


class Upload(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1, 2] = 2
    form: Form
    title: str
    rows: int  # or images, characters or points
    notes: tuple[str, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    columns: tuple[Column, ...] = ()
    classes: dict[str, int] = {}  # how many images each has
    shape: tuple[int, ...] = ()  # of an image
    alphabet: int = 0  # how many different characters a text has
    guesses: dict[Guess, str] = {}  # those of the notes that the page asks about
    encoding: Encoding | None = None  # if one was chosen
    pixel_range: tuple[float, float] | None = None  # the values that became 0 and 255
    # How many examples came in each part. They are stored in this order, unlabelled images apart.
    parts: dict[Part, int] = {}


class ColumnChoices(BaseModel):
    """The settings of `data` that the page starts from. They change no run and no default."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    target: str | tuple[str, ...] | None = None
    inputs: tuple[str, ...] | None = Field(None, max_length=MAX_COLUMNS)
    text: str | None = None
    prompt: str | None = None
    answer: str | None = None
    ignore: tuple[str, ...] | None = Field(None, max_length=MAX_COLUMNS)
    types: dict[str, ColumnType] | None = None
    missing: dict[str, FiniteFloat] | None = None
    length: int | None = Field(None, ge=1, le=MAX_LENGTH)
    horizon: int | None = Field(None, ge=1, le=MAX_HORIZON)


def count_parts(parts: Iterable[Part]) -> dict[Part, int]:
    """Empty if the upload wasn't divided."""
    counts = Counter(parts)
    return {} if set(counts) == {"train"} else {one: counts[one] for one in PARTS if counts[one]}


def column_file(place: int) -> str:
    return f"column-{place + 1}.json"


ID = re.compile(r"[a-z0-9-]+-[0-9a-f]{8}")
_RECORD = "upload.json"
_CHECKSUMS = "checksums.json"  # by file name. The uploads of 0.1.0 have none
Content = TypeVar("Content")
_OWNER = "owner-"  # begins the name of an empty file, which ends in a student's id


class Gone(DataUnavailable, KeyError):
    def __init__(self, name: str) -> None:
        super().__init__(
            "Your instructor has stopped sharing this data. Its runs keep their curves, but can't "
            "predict or train without it."
            if name in principal().withdrawn
            else "The upload has been deleted, or is on another computer. Its runs keep "
            "their curves, but can't predict or train without it. Upload the file again for a new "
            "run."
        )

    def __str__(self) -> str:
        return str(self.args[0])  # a KeyError would put it in quotes


# The library's uploads, which only this process knows of, and those of them that its page lists.
_elsewhere: dict[str, Path] = {}
_offered: list[str] = []
_destination: ContextVar[Path | None] = ContextVar("destination", default=None)


@contextmanager
def added_to(folder: Path) -> Iterator[None]:
    """Meanwhile, new uploads go there, and the home folder isn't touched."""
    before = _destination.set(folder)
    try:
        yield
    finally:
        _destination.reset(before)


def offer(name: str) -> None:
    _offered.append(name)


def forget(name: str) -> Path:
    """Of an upload that is elsewhere. Gives its folder."""
    return _elsewhere.pop(name)


def _place(name: str) -> Path:
    return _elsewhere.get(name) or home() / "uploads" / name


def folder_of(name: str) -> Path:
    if not has(name):
        raise Gone(name)
    return _place(name)


def has(name: str) -> bool:
    exists = ID.fullmatch(name) and (_place(name) / _RECORD).is_file()
    return bool(exists) and principal().opens(name, owner_of(name))


def owner_of(name: str) -> str | None:
    """Of an upload that exists: a student's id, or None for the server's owner."""
    return _owner_in(home(), name)


@lru_cache(maxsize=10_000)  # an upload never changes hands
def _owner_in(folder: Path, name: str) -> str | None:
    tags = (folder / "uploads" / name).glob(f"{_OWNER}*")
    # A sync tool's copy of the file has a longer name.
    return min((tag.name.removeprefix(_OWNER) for tag in tags), key=len, default=None)


def folders_of(student_id: str) -> list[Path]:
    """It is asked often, so it makes no Path for the uploads of others."""
    folder, found = home(), []
    with suppress(FileNotFoundError):
        found = os.listdir(folder / "uploads")  # noqa: PTH208
    return [folder / "uploads" / name for name in found if _owner_in(folder, name) == student_id]


def names() -> list[str]:
    """The newest first."""
    times = {}
    offered = (_place(name) / _RECORD for name in _offered)
    for record in (*(home() / "uploads").glob(f"*/{_RECORD}"), *offered):
        with suppress(FileNotFoundError):
            times[record.parent.name] = record.stat().st_mtime_ns
    listed = (
        name for name in filter(ID.fullmatch, times) if principal().lists(name, owner_of(name))
    )
    return sorted(listed, key=times.__getitem__, reverse=True)


def add(upload: Upload, files: Iterable[tuple[str, bytes]]) -> str:
    """All of it or nothing. Gives the new id."""
    words = re.findall(r"[a-z0-9]+", plain(upload.title).lower().rsplit(".", 1)[0])
    name = f"{'-'.join(words)[:30].strip('-') or upload.form}-{secrets.token_hex(4)}"
    uploads = _destination.get() or make_home() / "uploads"
    uploads.mkdir(mode=0o700, exist_ok=True)
    with TemporaryDirectory(dir=uploads, prefix=".") as scratch:
        folder = Path(scratch, name)
        folder.mkdir()
        checksums = {}
        for filename, content in files:
            (folder / filename).write_bytes(content)
            checksums[filename] = zlib.crc32(content)
        (folder / _CHECKSUMS).write_bytes(orjson.dumps(checksums))
        (folder / _RECORD).write_text(upload.model_dump_json(indent=1), "utf-8")
        if student := principal().student:
            (folder / f"{_OWNER}{student}").touch()
            principal().require_room(sum(file.stat().st_size for file in folder.iterdir()))
        folder.rename(uploads / name)
    if _destination.get():
        _elsewhere[name] = uploads / name
    return name


def read(folder: Path, filename: str, parse: Callable[[bytes], Content]) -> Content:
    """Raises DataUnavailable if the file is gone or damaged."""
    content = _content(folder, filename)
    with suppress(*UNREADABLE, SafetensorError):
        listed = folder / _CHECKSUMS
        checksum = orjson.loads(listed.read_bytes()).get(filename) if listed.exists() else None
        if checksum in (None, zlib.crc32(content)):
            return parse(content)
    raise DataUnavailable(
        f"The upload “{record(folder).title}” is damaged, in {filename}. Its runs keep their"
        " curves. Upload the file again for a new run."
    )


def _content(folder: Path, filename: str) -> bytes:
    try:
        return (folder / filename).read_bytes()
    except FileNotFoundError:
        raise Gone(folder.name) from None


def record(folder: Path) -> Upload:
    try:
        return Upload.model_validate_json(_content(folder, _RECORD))
    except ValidationError:
        raise DataUnavailable(
            f"{folder / _RECORD} is damaged, or from a newer nablab. Upload the file again."
        ) from None


def column_choices(folder: Path) -> ColumnChoices | None:
    """A student's own, or else those of the instructor who shares the table."""
    for student in (principal().student, None):
        with suppress(FileNotFoundError, ValidationError):
            return ColumnChoices.model_validate_json(_choices_file(folder, student).read_bytes())
    return None


def save_column_choices(folder: Path, choices: ColumnChoices) -> None:
    try:
        with NamedTemporaryFile(dir=folder, delete=False) as file:
            file.write(choices.model_dump_json().encode())
        Path(file.name).replace(_choices_file(folder, principal().student))
    except FileNotFoundError:
        raise Gone(folder.name) from None


def _choices_file(folder: Path, student: str | None) -> Path:
    return folder / (f"choices-{student}.json" if student else "choices.json")


def remove_leftovers() -> None:
    """What a crash left of an upload that was being added or removed. None may be under way."""
    for folder in (home() / "uploads").glob("*"):
        ours = folder.name.startswith(".") or ID.fullmatch(folder.name)
        if ours and not (folder / _RECORD).exists():
            shutil.rmtree(folder, ignore_errors=True)


def remove(folder: Path) -> None:
    (folder / _RECORD).unlink(missing_ok=True)  # first, so that half an upload is never offered
    shutil.rmtree(folder, ignore_errors=True)
