"""What a student is shown of a lesson's data before predicting. It is all training data."""

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import Dataset
from nablab.data.dataset import PADDING, Rows
from nablab.registry import TASKS
from nablab.training.figures import figure
from nablab.views.pictures import Pictures
from nablab.views.plane import shown_rows

_IMAGES, _ROWS, _COLUMNS = 18, 6, 6


class DotGroup(BaseModel):
    name: str
    x: list[float]
    y: list[float]


class DotPlot(BaseModel):
    across: str
    up: str
    groups: list[DotGroup]


class ImageSheet(BaseModel):
    pictures: Pictures
    labels: list[str]


class ExampleTable(BaseModel):
    columns: list[str]
    rows: list[list[str]]


class DataPicture(BaseModel):
    caption: str
    content: DotPlot | ImageSheet | ExampleTable = Field(description="Whichever suits the data.")


def picture_of(dataset: Dataset) -> DataPicture:
    outline = dataset.outline
    if outline.kind == "image":
        return _images(dataset)
    if dataset.tokens:
        return _texts(dataset)
    if outline.kind == "sequence":
        return _steps(dataset)
    if outline.kind == "points" and outline.classes:
        return _classes(dataset)
    is_curve = outline.shape == (1,) and not (outline.classes or outline.targets)
    return _curve(dataset) if is_curve else _table(dataset)


def _classes(dataset: Dataset) -> DataPicture:
    assert dataset.points is not None
    rows = shown_rows(dataset.train)
    points, labels = dataset.points[rows].round(4), dataset.train.targets[rows]
    groups = [
        DotGroup(name=f"class {name}", x=own[:, 0].tolist(), y=own[:, 1].tolist())
        for label, name in enumerate(dataset.outline.classes)
        for own in [points[labels == label]]
    ]
    caption = "Each dot is a training example."
    return DataPicture(caption=caption, content=DotPlot(across="x₁", up="x₂", groups=groups))


def _curve(dataset: Dataset) -> DataPicture:
    train = dataset.train
    rows = shown_rows(train)
    x, y = dataset.inputs_of(train, rows)[:, 0], dataset.targets_of(train, rows)
    plot = DotPlot(across="x", up="y", groups=[DotGroup(name="", x=x.tolist(), y=y.tolist())])
    return DataPicture(caption="Each dot is a training example, and y is its label.", content=plot)


def _steps(dataset: Dataset) -> DataPicture:
    row = dataset.train.rows[:1]
    [steps] = dataset.inputs_of(dataset.train, row)
    groups = [
        DotGroup(name=name, x=list(range(1, len(values) + 1)), y=values.round(4).tolist())
        for name, values in zip(dataset.outline.features, steps.T, strict=True)
    ]
    caption = f"This is one training example. Its label is {_labels(dataset, row)[0]}."
    return DataPicture(caption=caption, content=DotPlot(across="step", up="input", groups=groups))


def _images(dataset: Dataset) -> DataPicture:
    rows = dataset.train.rows[:_IMAGES]
    pictures = Pictures.of_pixels(dataset.train.inputs[rows])
    sheet = ImageSheet(pictures=pictures, labels=_labels(dataset, rows))
    return DataPicture(caption="These are some training images, with their labels.", content=sheet)


def _texts(dataset: Dataset) -> DataPicture:
    rows, gap = dataset.train.rows[:_ROWS], " " if dataset.outline.words else ""
    texts = [
        gap.join(dataset.tokens[token] for token in tokens if token != PADDING).strip()
        for tokens in dataset.train.inputs[rows]
    ]
    if "<answer>" in dataset.tokens:
        table = ExampleTable(
            columns=["Prompt", "Answer"], rows=[text.split("<answer>") for text in texts]
        )
    elif TASKS[dataset.outline.task].causal:
        table = ExampleTable(columns=["Text"], rows=[[text] for text in texts])
    else:
        pairs = zip(texts, _labels(dataset, rows), strict=True)
        table = ExampleTable(columns=["Input", "Label"], rows=[list(pair) for pair in pairs])
    return DataPicture(caption="These are some training examples.", content=table)


def _table(dataset: Dataset) -> DataPicture:
    rows, names = dataset.train.rows[:_ROWS], dataset.outline.features
    inputs = dataset.inputs_of(dataset.train, rows)[:, :_COLUMNS]
    cells = [
        [*(f"{value:.5g}" for value in values), label]
        for values, label in zip(inputs, _labels(dataset, rows), strict=True)
    ]
    some = f", with {_COLUMNS} of their {len(names)} inputs" if len(names) > _COLUMNS else ""
    table = ExampleTable(
        columns=[*(name.replace("_", " ") for name in names[:_COLUMNS]), "Label"], rows=cells
    )
    return DataPicture(caption=f"These are some training examples{some}.", content=table)


def _labels(dataset: Dataset, rows: Rows) -> list[str]:
    """Each example's target in words: its class, its tags, its steps' classes, or its numbers."""
    train, outline = dataset.train, dataset.outline
    if not outline.classes:
        targets = dataset.targets_of(train, rows).round(4).reshape(len(rows), -1)
        return [", ".join(map(figure, numbers)) for numbers in targets]
    targets = train.targets[rows].reshape(len(rows), -1)
    if outline.targets:
        return [", ".join(outline.targets[tag] for tag in np.flatnonzero(has)) for has in targets]
    return [" ".join(str(outline.classes[i]) for i in one if i != PADDING) for one in targets]
