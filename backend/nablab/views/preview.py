"""A data set before any net has seen it."""

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import Dataset, Split
from nablab.registry import TASKS
from nablab.spec import RunSpec
from nablab.training.data_loader import augmented
from nablab.views.pictures import Pictures
from nablab.views.plane import radius, shown_rows, target_scale
from nablab.views.results import GALLERY_SIZE
from nablab.views.sequences import Transcript, stored_steps
from nablab.views.siamese import Album, album

_AUGMENTED, _VARIANTS = 3, 6
_SEQUENCES = 12


class Dots(BaseModel):
    x: list[float]
    y: list[float]
    target: list[float] = Field(description="The index of a class, or the number to predict.")


class Scatter(BaseModel):
    radius: float = Field(description="As in the boundary that they lie on.")
    scale: float | None = Field(description="For regression: the target that gets full colour.")
    train: Dots
    validation: Dots


class LabelledImages(BaseModel):
    pictures: Pictures = Field(description="The first training images.")
    labels: list[int] = Field(description="The index of each one's class.")
    augmented: Pictures = Field(
        description=f"{_AUGMENTED} rows: an image, then {_VARIANTS} ways that training may see it."
    )


class Labelled(Transcript):
    target: float | None = Field(description="A class's index or a number, if it has just one.")


class Preview(BaseModel):
    """Whichever suit the data. A table has none."""

    points: Scatter | None
    images: LabelledImages | None
    sequences: list[Labelled] | None = Field(description="The first training sequences.")
    album: Album | None = Field(description="Under a one-shot loss: pictures to enrol and match.")


def preview(dataset: Dataset, spec: RunSpec) -> Preview:
    kind = dataset.outline.kind
    return Preview(
        points=_scatter(dataset) if kind == "points" else None,
        images=_images(dataset.train, spec) if kind == "image" else None,
        sequences=_sequences(dataset) if kind in ("sequence", "text") else None,
        album=album(dataset) if TASKS[dataset.outline.task].embeds else None,
    )


def _sequences(dataset: Dataset) -> list[Labelled]:
    train, whole = dataset.train, dataset.train.targets.ndim == 1
    return [
        Labelled(
            **dict(stored_steps(dataset, train, row)),
            target=dataset.targets_of(train, row[None]).item() if whole else None,
        )
        for row in train.rows[:_SEQUENCES]
    ]


def _scatter(dataset: Dataset) -> Scatter:
    def dots(split: Split) -> Dots:
        assert dataset.points is not None
        rows = shown_rows(split)
        x, y = dataset.points[rows].round(4).T.tolist()
        return Dots(x=x, y=y, target=dataset.unscale(split.targets[rows]).round(4).tolist())

    return Scatter(
        radius=radius(dataset),
        scale=None if dataset.outline.classes else target_scale(dataset),
        train=dots(dataset.train),
        validation=dots(dataset.validation),
    )


def _images(train: Split, spec: RunSpec) -> LabelledImages:
    rows = train.rows[:GALLERY_SIZE]
    images = train.inputs[rows]
    copies = np.repeat(images[:_AUGMENTED], 1 + _VARIANTS, axis=0).astype(np.float32)
    changed = augmented(copies, spec, np.zeros(1, np.int64))
    changed[:: 1 + _VARIANTS] = images[:_AUGMENTED]
    return LabelledImages(
        pictures=Pictures.of_pixels(images),
        labels=train.targets[rows].tolist(),
        augmented=Pictures.of_pixels(changed),
    )
