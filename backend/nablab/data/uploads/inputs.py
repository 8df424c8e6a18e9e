"""Columns into a net's inputs. Whatever is fitted here is fitted on the training rows."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from nablab.data.reading.categories import Categories, likeness
from nablab.data.reading.dates import DATE_PARTS
from nablab.data.reading.numbers import LARGEST
from nablab.data.recipe import Ingredient
from nablab.data.scaling import Floats, Scaling, Statistics
from nablab.data.splitting import Rows
from nablab.data.uploads.type_inference import MOST_CATEGORIES
from nablab.data.uploads.values import Field

Inputs = NDArray[np.float32]


@lru_cache(maxsize=4_096)
def input_names(field: Field) -> list[str]:
    """Known before the split is. So a category's slot stays unused if it isn't trained on."""
    if field.type == "category":
        if 0 < len(labels := field.categories().labels) <= MOST_CATEGORIES:
            return [f"{field.name} = {label}" for label in labels]
        return [f"{field.name} #{slot + 1}" for slot in range(MOST_CATEGORIES if labels else 1)]
    if field.type == "date":
        return [f"{field.name}: {part.replace('_', ' ')}" for part in field.column.parts]
    return [field.name]


class Measure:
    """A number or a date: missing values get the median, and then it is scaled."""

    def __init__(self, field: Field, train: Rows, normalize: str) -> None:
        self.field, self._stored = field, field.values()
        known = (values := self._stored[train])[~np.isnan(values)]
        self._fill = float(np.median(known)) if len(known) else 0.0
        self._scaling = Scaling.fit(normalize, Statistics.of(self._parts(values)))

    def _parts(self, values: Floats) -> Floats:
        values = np.where(np.isnan(values), self._fill, values)
        if self.field.type == "number":
            return values[:, None]
        return np.column_stack([DATE_PARTS[part](values) for part in self.field.column.parts])

    def stored(self) -> Inputs:
        return self.encode(self._stored)

    def encode(self, values: Floats) -> Inputs:
        scaled = (self._parts(values) - self._scaling.offset) * self._scaling.scale
        return scaled.clip(-LARGEST, LARGEST).astype(np.float32)

    def ingredients(self) -> list[Ingredient]:
        dated, scaling = self.field.type == "date", self._scaling
        return [
            Ingredient(
                name=name,
                column=self.field.name,
                kind="date" if dated else "number",
                category=None,
                part=self.field.column.parts[place] if dated else None,
                fill=self._fill,
                offset=float(scaling.offset[place]),
                scale=float(scaling.scale[place]),
            )
            for place, name in enumerate(input_names(self.field))
        ]


class OneHot:
    """A 1 for the row's category. Missing means the commonest; an unknown one is all zeros."""

    def __init__(self, field: Field, train: Rows) -> None:
        self.field, self._slots = field, len(input_names(field))
        labels, codes = self._stored = field.categories()
        counts = np.bincount(codes[train] + 1, minlength=len(labels) + 1)[1:]
        commonest = [code for code in np.argsort(-counts, kind="stable") if counts[code]]
        chosen = range(len(labels)) if len(labels) <= self._slots else commonest[: self._slots]
        self._labels = [labels[code] if counts[code] else None for code in chosen]
        self._slot_of = {likeness(label): slot for slot, label in enumerate(self._labels) if label}
        self._fill = labels[commonest[0]] if commonest else ""

    def stored(self) -> Inputs:
        return self.encode(self._stored)

    def encode(self, found: Categories) -> Inputs:
        # A missing value's code, −1, picks the fill.
        labels = (*found.labels, self._fill)
        slot = np.array([self._slot_of.get(likeness(label), -1) for label in labels])
        return np.asarray(slot[found.codes, None] == np.arange(self._slots), np.float32)

    def ingredients(self) -> list[Ingredient]:
        name, spare = self.field.name, [None] * (self._slots - len(self._labels))
        return [
            Ingredient(
                name=f"{name} (unused)" if label is None else f"{name} = {label}",
                column=name,
                kind="unused" if label is None else "category",
                category=label,
                part=None,
                fill=self._fill,
                offset=0.0,
                scale=1.0,
            )
            for label in (*self._labels, *spare)
        ]
