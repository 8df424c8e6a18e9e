"""Examples that a net has made or was given, in a form that the page can draw."""

from typing import Self, TypeVar

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import Dataset
from nablab.data.decoding import as_raw
from nablab.engine.native import Array
from nablab.tasks import Task
from nablab.training import Model
from nablab.views.errors import Unsuitable
from nablab.views.pictures import Pictures, finite, shrunk

AnyTask = TypeVar("AnyTask", bound=Task)

_SIDE = 64
_MOST_COLUMNS = 12


class Examples(BaseModel):
    """Only the field that suits the data is filled."""

    points: list[tuple[float, float]] | None = None
    pictures: Pictures | None = None
    rows: list[list[float | str]] | None = None
    columns: list[str] = Field([], description=f"Of the rows: a table's first {_MOST_COLUMNS}.")

    @classmethod
    def of(cls, dataset: Dataset, scaled: Array) -> Self:
        """From examples as the first layer would get them."""
        raw = as_raw(dataset, finite(scaled))
        if dataset.outline.kind == "image":
            return cls(pictures=Pictures.of_pixels(shrunk(raw, _SIDE)))
        if dataset.outline.kind == "points":
            return cls(points=rounded(raw))
        names = dict.fromkeys(str(one["column"]) for one in dataset.recipe["inputs"])
        return cls(rows=raw[:, :_MOST_COLUMNS].tolist(), columns=list(names)[:_MOST_COLUMNS])


def rounded(pairs: Array) -> list[tuple[float, float]]:
    return [(x, y) for x, y in finite(pairs).round(4).tolist()]


def how_many(dataset: Dataset, points: int, images: int, rows: int) -> int:
    return {"points": points, "image": images}.get(dataset.outline.kind, rows)


def task_of(model: Model, kind: type[AnyTask], nets: str) -> AnyTask:
    if not isinstance(model.task, kind):
        raise Unsuitable(f"This view is for {nets}.")
    return model.task


def flat(examples: Array) -> Array:
    return np.asarray(examples).reshape(len(examples), -1)
