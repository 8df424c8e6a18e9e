"""The uploads as sources of data, found on disk when asked for."""

import io
import math
import shutil
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self
from zipfile import ZipFile

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from nablab.data.dataset import Dataset
from nablab.data.description import Described, StandIn
from nablab.data.files import PackagedFiles
from nablab.data.formats import Labelled
from nablab.data.images import Counts, Images, OneShotImages, Pictures
from nablab.data.limits import MAX_KEPT_PIXELS
from nablab.data.reading.images import PHOTO_SIDE, Pixels, from_photo
from nablab.data.source import About, Source
from nablab.data.splitting import Examples, upload_defaults
from nablab.data.uploads import storage
from nablab.data.uploads.examples import part_numbers
from nablab.data.uploads.near_copies import image_copies
from nablab.data.uploads.points import PaintedPoints
from nablab.data.uploads.storage import Form, Upload
from nablab.data.uploads.tables import UploadedTable
from nablab.data.uploads.texts import UploadedText
from nablab.spec.data import DataSpec


class UploadedImages(Images):
    def __init__(self, about: About, folder: Path, upload: Upload) -> None:
        height, width, channels = upload.shape
        counts, files = list(upload.classes.values()), PackagedFiles((storage.IMAGES,), folder)
        shape = (height, width, channels)
        super().__init__(about, files, shape, list(upload.classes), (counts, 0), validation=0.2)
        self.origin, self._parts = "upload", part_numbers(upload.parts)
        self._upload = upload
        self._photos: UploadedImages | None = None  # at the side that was last asked for
        # Matching unseen identities takes two of them, and training takes two more.
        matchable = sum(count >= 2 for count in counts)
        self.one_shot = OneShotImages(self, max(0.3, 2 / matchable) if matchable >= 4 else 0)

    def at_side(self, side: int) -> Source:
        """All of them must fit in the memory that the largest upload takes."""
        upload, folder = self._upload, self.files.find()[0].parent
        side = min(side, PHOTO_SIDE, math.isqrt(MAX_KEPT_PIXELS // upload.rows))
        if side <= max(upload.shape[:2]) or not (folder / storage.PHOTOS).exists():
            return self
        if not (source := self._photos) or source.shape[0] != side:
            sharper = upload.model_copy(update={"shape": (side, side, upload.shape[2])})
            source = self._photos = _UploadedPhotos(self.about, folder, sharper)
        return source

    def defaults_for(self, data: DataSpec) -> dict[str, Any]:
        return self.defaults | upload_defaults(self._examples, data, self.defaults["validation"])

    def examples(self) -> Examples:
        return self._examples

    @cached_property
    def _examples(self) -> Examples:
        """The pixels aren't kept, since listing the uploads asks this of every one."""
        arrays = _arrays(self.files.find()[0])
        images, labels = arrays["images"], arrays["labels"]
        ways = ("given",) * (self._parts is not None) + ("distinct", "random")
        copies = image_copies(images, labels)
        examples = Examples(labels, ways, parts=self._parts, copies=copies)
        if (recordings := arrays.get("recordings")) is None:
            return examples
        alone = np.arange(len(labels)) if copies is None else copies
        groups = np.where(recordings < 0, alone, len(labels) + recordings)
        return replace(examples, ways=("group", *ways), groups=groups, recorded=True)

    def _measure(self, paths: list[Path]) -> Counts:
        return self._published

    def _read(self, paths: list[Path]) -> Pictures:
        return Pictures(_labelled(paths[0]))


class _UploadedPhotos(UploadedImages):
    """The same examples in the same order, from the larger copies that the upload keeps."""

    def _read(self, paths: list[Path]) -> Pictures:
        labels = _labelled(paths[0]).labels
        return Pictures(Labelled(photos(paths[0].parent, range(len(labels)), self.shape), labels))


def photos(folder: Path, numbers: range, shape: tuple[int, ...]) -> Pixels:
    pixels = np.empty((len(numbers), *shape), np.uint8)
    with storage.read(
        folder, storage.PHOTOS, lambda zipped: ZipFile(io.BytesIO(zipped))
    ) as archive:
        for row, number in enumerate(numbers):
            pixels[row] = from_photo(archive.read(f"{number}.jpg"), shape)
    return pixels


def _arrays(path: Path) -> dict[str, NDArray[Any]]:
    return storage.read(path.parent, path.name, safetensors.numpy.load)


def _labelled(path: Path) -> Labelled:
    arrays = _arrays(path)
    return Labelled(arrays["images"], arrays["labels"])


_STAND_IN = "stand-in.json"


def keep_stand_in(title: str, stand_in: StandIn) -> str:
    upload = Upload(form="stand_in", title=title, rows=0)
    return storage.add(upload, [(_STAND_IN, stand_in.model_dump_json().encode())])


def find_stand_in(stand_in: StandIn) -> str | None:
    """So that opening a file again adds no second one."""
    content = stand_in.model_dump_json().encode()
    for name in storage.names():
        with suppress(storage.Gone):  # it is another kind of upload
            if storage.read(storage.folder_of(name), _STAND_IN, bytes) == content:
                return name
    return None


def _described(about: About, folder: Path, upload: Upload) -> Source:
    return Described(about, storage.read(folder, _STAND_IN, StandIn.model_validate_json))


_FORMS: dict[Form, tuple[Callable[[About, Path, Upload], Source], str]] = {
    "table": (UploadedTable, "Your table of {rows:,} rows."),
    "images": (UploadedImages, "Your {rows:,} images in {classes:,} classes."),
    "text": (UploadedText, "Your text of {rows:,} characters, to continue."),
    "points": (PaintedPoints, "{rows:,} points that you painted."),
    "stand_in": (_described, "What an opened model knows of its data: enough to predict."),
}


class Kept(NamedTuple):
    upload: Upload
    source: Source


_opened: dict[Path, Kept] = {}


def find(name: str) -> Kept:
    """Raises Gone."""
    folder = storage.folder_of(name)
    if (kept := _opened.get(folder)) is None:
        upload = storage.record(folder)
        make, wording = _FORMS[upload.form]
        description = wording.format(rows=upload.rows, classes=len(upload.classes))
        source = make(About(name, upload.title, description), folder, upload)
        kept = _opened.setdefault(folder, Kept(upload, source))
    return kept


def is_stand_in(name: str) -> bool:
    return storage.has(name) and find(name).upload.form == "stand_in"


def pixel_range(name: str) -> tuple[float, float] | None:
    """Of uploaded images: the values that became 0 and 255."""
    return find(name).upload.pixel_range if storage.has(name) else None


class Temporary:
    """An upload outside the home folder, which lasts until this is closed or collected."""

    def __init__(self, add: Callable[[], str]) -> None:
        folder = Path(tempfile.mkdtemp(prefix="nablab-"))
        try:
            with storage.added_to(folder):
                self.id = add()
        except BaseException:
            shutil.rmtree(folder)
            raise
        self.close = weakref.finalize(self, _remove_temporary, self.id)

    @classmethod
    def of(cls, title: str, rows: int, make: Callable[[About], Source]) -> Self:
        """With examples that stay in memory."""
        upload = Upload(form="memory", title=title, rows=rows)
        made = cls(lambda: storage.add(upload, ()))
        source = make(About(made.id, title, f"Your {rows:,} examples, from Python."))
        _opened[storage.folder_of(made.id)] = Kept(upload, source)
        return made


def _remove_temporary(name: str) -> None:
    _opened.pop(folder := storage.forget(name), None)
    shutil.rmtree(folder.parent, ignore_errors=True)


def delete(name: str) -> None:
    folder = storage.folder_of(name)
    storage.remove(folder)
    _opened.pop(folder, None)


def while_kept(dataset: Dataset, name: str) -> Dataset:
    """Once its data is deleted or withdrawn, a net stops predicting, even if it is in memory."""

    def encode(raw: object) -> NDArray[Any]:
        if not storage.has(name):
            raise storage.Gone(name)
        return dataset.encoder(raw)

    return replace(dataset, encoder=encode)
