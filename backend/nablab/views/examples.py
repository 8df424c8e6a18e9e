"""Examples that a net has made or was given, in a form that the page can draw."""

import math
from typing import Self, TypeVar

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import Dataset
from nablab.data.decoding import as_raw
from nablab.engine.graph import Node, Pass
from nablab.engine.native import Array
from nablab.tasks import Task
from nablab.tasks.diffusion import Denoising
from nablab.tasks.gan import Adversarial
from nablab.training import Model
from nablab.views.errors import Unsuitable
from nablab.views.pictures import Pictures, finite, shrunk

AnyTask = TypeVar("AnyTask", bound=Task)
Points = list[list[float]]  # x and y of each

_SIDE = 64
_MOST_COLUMNS = 12


class Examples(BaseModel):
    """Only the field that suits the data is filled."""

    points: Points | None = None
    pictures: Pictures | None = None
    rows: list[list[float | str]] | None = None
    columns: list[str] = Field([], description=f"Of the rows: a table's first {_MOST_COLUMNS}.")

    @classmethod
    def of(cls, dataset: Dataset, scaled: Array, side: int = _SIDE) -> Self:
        """From examples as the first layer would get them."""
        raw = as_raw(dataset, finite(scaled))
        if dataset.outline.kind == "image":
            return cls(pictures=Pictures.of_pixels(shrunk(raw, side)))
        if dataset.outline.kind == "points":
            return cls(points=rounded(raw))
        names = dict.fromkeys(str(one["column"]) for one in dataset.recipe["inputs"])
        return cls(rows=raw[:, :_MOST_COLUMNS].tolist(), columns=list(names)[:_MOST_COLUMNS])


def rounded(pairs: Array) -> Points:
    """To a ten-thousandth or so of the usual size, which keeps a reply short."""
    pairs = finite(pairs)
    digits = 4 - math.floor(math.log10(np.median(np.abs(pairs)) or 1))
    points: Points = pairs.round(digits).tolist()
    return points


def how_many(dataset: Dataset, points: int, images: int, rows: int) -> int:
    return {"points": points, "image": images}.get(dataset.outline.kind, rows)


def task_of(model: Model, kind: type[AnyTask], nets: str) -> AnyTask:
    if not isinstance(model.task, kind):
        raise Unsuitable(f"This view is for {nets}.")
    return model.task


def layer_values(model: Model, nodes: list[Node], inputs: Array, label: int = 0) -> list[Array]:
    """For pictures of layers. A denoiser is told that the step is 1, and maybe the class."""
    task = model.task
    if isinstance(task, Adversarial):
        raise Unsuitable("A generator's layers are given noise, and never an example.")
    if not isinstance(task, Denoising):
        return model.compute(nodes, inputs)

    def read(run: Pass) -> list[Array]:
        run.give(task.step, np.zeros((1, run.batch), np.int32))
        if task.label:
            run.give(task.label, np.full(run.batch, label, np.int32))
        run.forward(*nodes)
        return [run[node] for node in nodes]

    return model.probe(read, np.ascontiguousarray(inputs), len(inputs))()


def flat(examples: Array) -> Array:
    return np.asarray(examples).reshape(len(examples), -1)
