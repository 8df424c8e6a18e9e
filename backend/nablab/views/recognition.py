"""Enrol one picture of each of some identities, then ask whom another picture shows."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import Dataset
from nablab.engine.native import Array
from nablab.training import Model
from nablab.views.drawing import Strokes, as_picture
from nablab.views.effort import Effort
from nablab.views.errors import require_one_shot
from nablab.views.likeness import ALBUM_SIZE, PORTRAIT, embed, pairs
from nablab.views.pictures import Pictures, finite, shrunk
from nablab.views.results import held_out_example

Pixels = list[list[list[float]]]
Photo = int | Pixels | Strokes  # a held-out example, an image, or a drawing as tuples

_DARK, _LIGHT = 16, 128


class Recognition(BaseModel):
    pictures: Pictures = Field(description="As the net saw them: those enrolled, then the query.")
    distances: list[float] = Field(description="From the query to each one enrolled.")
    threshold: float = Field(description="As for pairs. Below it, two show the same identity.")


def recognition(model: Model, effort: Effort, photos: Sequence[Photo]) -> Recognition:
    """The last photo is the query."""
    require_one_shot(model.dataset.outline)
    images = np.stack([_image(model.dataset, photo) for photo in photos]).astype(np.float32)
    points = embed(model, images)
    return Recognition(
        pictures=Pictures.of_pixels(shrunk(images, PORTRAIT)),
        distances=(-finite(model.similarity(points[-1:], points)))[0, :-1].tolist(),
        threshold=pairs(model, effort).threshold,
    )


def _image(dataset: Dataset, photo: Photo) -> Array:
    if isinstance(photo, int):
        return np.asarray(held_out_example(dataset, photo)[0][0])
    if isinstance(photo, tuple):
        return as_picture(photo, dataset.outline)
    image, train = dataset.encode([photo])[0], dataset.train
    # People write dark on light, but sets of handwriting are light on black.
    on_black = np.quantile(train.inputs[train.rows[:ALBUM_SIZE]], 0.25) < _DARK
    return np.asarray(255 - image if on_black and np.median(image) > _LIGHT else image)
