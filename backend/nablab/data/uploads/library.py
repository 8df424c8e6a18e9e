"""The uploads as sources of data, found on disk when asked for."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from nablab.data.dataset import Dataset
from nablab.data.source import About, Source
from nablab.data.uploads import storage
from nablab.data.uploads.images import UploadedImages
from nablab.data.uploads.points import PaintedPoints
from nablab.data.uploads.storage import Form, Upload
from nablab.data.uploads.tables import UploadedTable
from nablab.data.uploads.texts import UploadedText

_FORMS: dict[Form, tuple[Callable[[About, Path, Upload], Source], str]] = {
    "table": (UploadedTable, "Your table of {rows:,} rows."),
    "images": (UploadedImages, "Your {rows:,} images in {classes:,} classes."),
    "text": (UploadedText, "Your text of {rows:,} characters, to continue."),
    "points": (PaintedPoints, "{rows:,} points that you painted."),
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
