"""Points painted on the square from −1 to 1."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from nablab.data.dataset import Dataset, Outline, ProgressCallback
from nablab.data.errors import Unreadable
from nablab.data.limits import MAX_POINTS
from nablab.data.points import Points
from nablab.data.source import About
from nablab.data.uploads import storage
from nablab.data.uploads.storage import Upload
from nablab.spec.data import DataSpec

_FILE = "points.json"
Coordinate = Annotated[float, Field(ge=-1, le=1)]


class Painting(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: str = Field("Painted points", min_length=1, max_length=200)
    points: list[tuple[Coordinate, Coordinate, Annotated[int, Field(ge=0, le=9)]]] = Field(
        description="Each is x, y and its class.", max_length=MAX_POINTS
    )


def keep_painting(painting: Painting) -> str:
    if len(painting.points) < 2:
        raise Unreadable("Paint at least two points.")
    upload = Upload(form="points", title=painting.title, rows=len(painting.points))
    return storage.add(upload, [(_FILE, painting.model_dump_json().encode())])


class PaintedPoints(Points):
    origin = "upload"

    def __init__(self, about: About, folder: Path, upload: Upload) -> None:
        super().__init__(about, noise=0)
        del self.defaults["examples"], self.defaults["noise"]
        points = np.array(storage.read(folder, _FILE, Painting.model_validate_json).points)
        self._points, colours = points[:, :2], points[:, 2].astype(np.int32)
        # In version 1 a colour that was skipped was a class too, and stored nets have its output.
        classes = np.unique(colours) if upload.version > 1 else np.arange(colours.max() + 1)
        self._classes = tuple(classes.tolist())
        self._labels = np.searchsorted(classes, colours).astype(np.int32)

    def outline(self, data: DataSpec) -> Outline:
        size = {"examples": len(self._labels), "classes": len(self._classes)}
        return replace(super().outline(data.model_copy(update=size)), classes=self._classes)

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        return self._dataset(data, seed, self._points, self._labels)
