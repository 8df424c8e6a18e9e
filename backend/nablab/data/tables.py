"""Tables of numbers, one row per example."""

import csv
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import Dataset, Outline, ProgressCallback, Split
from nablab.data.encoding import encode_rows
from nablab.data.recipe import scaled
from nablab.data.scaling import Floats, Scaling, Statistics
from nablab.data.source import About, Source
from nablab.data.splitting import (
    Examples,
    held_out,
    split_rows,
)
from nablab.spec.data import DataSpec


def numeric_dataset(
    outline: Outline,
    data: DataSpec,
    seed: int,
    columns: tuple[str, ...],
    values: Floats,
    targets: NDArray[Any],
    features: Callable[[Floats], Floats] = lambda values: values,
    examples: Examples | None = None,
) -> Dataset:
    """Split the rows and scale them. `features` makes the net's inputs from the `columns`."""
    regression = outline.task == "regression"
    labels = np.zeros(len(targets), np.int32) if regression else targets
    division = split_rows(examples or Examples(labels), data, seed)
    train = division.train
    scaling = Scaling.fit(data.normalize, Statistics.of(features(values[train])))
    target_scaling = Scaling.identity(1)
    if regression:
        target_scaling = Scaling.of_targets(data.normalize, targets[train, None])
        targets = target_scaling.apply(targets)

    def transform(rows: Floats) -> NDArray[np.float32]:
        return scaling.apply(features(rows))

    inputs = transform(values)
    return Dataset(
        outline,
        *Split.each(inputs, targets, division),
        encoder=lambda raw: encode_rows(raw, columns, transform),
        target_scaling=target_scaling,
        recipe=scaled(
            outline.features, scaling, "feature" if outline.kind == "points" else "number"
        ),
    )


class NumberTable(NamedTuple):
    columns: tuple[str, ...]
    values: Floats
    classes: tuple[str, ...]
    labels: NDArray[np.int32]


class PackagedTable(Source):
    """A CSV file of ours: a header, then rows of numbers that end in the name of a class."""

    origin = "packaged"

    def __init__(self, about: About, path: Path) -> None:
        super().__init__(about)
        self._path = path

    @cached_property
    def _table(self) -> NumberTable:
        header, *rows = csv.reader(self._path.read_text("utf-8").splitlines())
        classes, labels = np.unique([row[-1] for row in rows], return_inverse=True)
        values = np.array([row[:-1] for row in rows], np.float64)
        return NumberTable(
            tuple(header[:-1]), values, tuple(classes.tolist()), labels.astype(np.int32)
        )

    def outline(self, data: DataSpec) -> Outline:
        columns, values, classes, _ = self._table
        whole = Outline(
            kind="table",
            task="classification",
            shape=(len(columns),),
            classes=classes,
            features=columns,
            train_examples=len(values),
            validation_examples=0,
            test_examples=0,
        )
        return held_out(whole, data)

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        columns, values, _, labels = self._table
        return numeric_dataset(self.outline(data), data, seed, columns, values, labels)
