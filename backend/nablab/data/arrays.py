"""NumPy arrays in memory as a data set: rows, images or sequences of numbers."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import Dataset, Outline, ProgressCallback, Rows, Split, Task
from nablab.data.description import encoder_of
from nablab.data.encoding import onto_bytes_scale
from nablab.data.formats import Labelled
from nablab.data.images import COLOURS, divide_identities, in_pairs, one_shot_sizes, unseen
from nablab.data.recipe import scaled
from nablab.data.scaling import Scaling, Statistics
from nablab.data.source import About, Source
from nablab.data.splitting import Examples, held_out, split_rows, upload_defaults
from nablab.data.uploads.examples import array_copies
from nablab.data.uploads.near_copies import image_copies
from nablab.spec.data import DataSpec

Array = NDArray[Any]
ArrayKind = Literal["table", "image", "sequence"]

_NUMBERS_AT_ONCE = 2**16  # a block in float64 stays in the cache


class ArraySource(Source):
    """`targets` are indices into `classes`, or numbers if there are none. All are finite.

    Several numbers for each example are columns, with `target_names`.
    """

    origin = "upload"

    def __init__(
        self,
        about: About,
        kind: ArrayKind,
        inputs: Array,
        targets: Array,
        classes: tuple[int | str, ...],
        target_names: tuple[str, ...] = (),
    ) -> None:
        super().__init__(about)
        self._target_names = target_names
        self.kind, self.inputs, self.targets, self.classes = kind, inputs, targets, classes
        self._labels = targets if classes else np.zeros(len(targets), np.int32)
        self._plain = Examples(self._labels, ("time", "distinct", "random"))
        self._loaded: tuple[tuple[DataSpec, int], Dataset] | None = None
        if kind == "image" and classes:
            self.one_shot = _Identities(self)

    def _examples(self, data: DataSpec) -> Examples:
        """Copies matter only if some examples are held out."""
        return self._plain if data.validation == data.test == 0 and not data.folds else self._linked

    @cached_property
    def _linked(self) -> Examples:
        copies = (image_copies if self.kind == "image" else array_copies)(self.inputs, self._labels)
        return Examples(self._labels, self._plain.ways, copies=copies)

    def defaults_for(self, data: DataSpec) -> dict[str, Any]:
        return self.defaults | upload_defaults(self._examples(data), data, 0.2)

    def outline(self, data: DataSpec) -> Outline:
        task: Task = "classification" if self.classes else "regression"
        names, count = () if self.kind == "image" else self._names, len(self.inputs)
        whole = Outline(self.kind, task, self.inputs.shape[1:], self.classes, names, count, 0, 0)
        return held_out(replace(whole, targets=self._target_names), data, self._examples(data))

    @property
    def _names(self) -> tuple[str, ...]:
        width = self.inputs.shape[-1]
        if self.kind == "image" and width in (1, 3):
            return COLOURS if width == 3 else ("grey",)
        return tuple(f"x{place + 1}" for place in range(width))

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        """The last one is kept, since the arrays' owner may go on to change them."""
        if self._loaded is None or self._loaded[0] != (data, seed):
            division = split_rows(self._examples(data), data, seed)
            splits = Split.each(self.inputs, self.targets, division)
            self._loaded = (data, seed), self.prepared(self.outline(data), data, splits)
        return self._loaded[1]

    def prepared(
        self, outline: Outline, data: DataSpec, splits: tuple[Split, Split, Split]
    ) -> Dataset:
        """With the splits' arrays scaled by their training rows."""
        rows, targets, target_scaling = splits[0].rows, self.targets, Scaling.identity(1)
        if not self.classes:
            target_scaling = Scaling.of_targets(
                data.normalize, targets[rows].reshape(len(rows), -1)
            )
            targets = target_scaling.apply(targets)
        scaling = Scaling.identity(len(self._names))
        if self.kind == "image" or data.normalize != "none":
            scaling = Scaling.fit(data.normalize, statistics := _statistics(self.inputs, rows))
        recipe = scaled(self._names, scaling, "channel" if self.kind == "image" else "number")
        offset, scale = np.zeros(1), np.ones(1)
        if self.kind == "image":  # these are scaled batch by batch
            offset, scale = scaling.offset, scaling.scale
            if self.inputs.dtype != np.uint8:
                # Pictures are drawn from 0 to 255, so that is how they are kept, unrounded.
                low, high = float(statistics.lowest.min()), float(statistics.highest.max())
                recipe["pixel_range"] = span = [low, high if high > low else low + abs(low) + 1]
                offset, scale = onto_bytes_scale(offset, span), scale * (span[1] - low) / 255
        if "pixel_range" in recipe or (self.kind != "image" and data.normalize != "none"):
            inputs = self._encoded(scaling, recipe.get("pixel_range"))
        else:
            inputs = self.inputs.astype(np.uint8 if self.kind == "image" else np.float32, order="C")
        train, validation, test = (Split(inputs, targets, one.rows, one.trials) for one in splits)
        return Dataset(
            outline,
            *(train, validation, test),
            encoder=encoder_of(outline, recipe),
            target_scaling=target_scaling,
            recipe=recipe,
            offset=offset.astype(np.float32),
            scale=scale.astype(np.float32),
        )

    def _encoded(self, scaling: Scaling, span: list[float] | None) -> Array:
        encoded, scale = np.empty(self.inputs.shape, np.float32), scaling.scale
        for some in _blocks(self.inputs):
            block = self.inputs[some].astype(np.float64)
            if span:
                encoded[some] = onto_bytes_scale(block, span)
            else:
                block -= scaling.offset
                block *= scale
                encoded[some] = block
        return encoded


class _Identities(Source):
    """The same images for one-shot recognition, with whole identities held out."""

    origin = "upload"

    def __init__(self, images: ArraySource) -> None:
        counts = np.bincount(images.targets)
        matchable = int((counts >= 2).sum())
        super().__init__(images.about, max(0.3, 2 / matchable) if matchable >= 4 else 0)
        for name in ("split", "test", "folds", "fold"):
            del self.defaults[name]
        self._images, self._counts = images, np.array([counts, 0 * counts])

    def outline(self, data: DataSpec) -> Outline:
        shape, classes = self._images.inputs.shape[1:], self._images.classes
        sizes = one_shot_sizes(self._counts, data)
        return Outline("image", "one_shot", shape, classes, (), *sizes, split="group")

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        outline, held = self.outline(data), divide_identities(self._counts, data, seed)
        pictures = Labelled(self._images.inputs, self._images.targets)
        rows = in_pairs(pictures.labels, held.trained, seed)[: outline.train_examples]
        validation, test = (unseen(pictures, some, seed) for some in (held.validated, held.tested))
        return self._images.prepared(outline, data, (Split(*pictures, rows), validation, test))


def _blocks(inputs: Array, count: int | None = None) -> Iterator[slice]:
    size = math.ceil(_NUMBERS_AT_ONCE / inputs[0].size)
    return (slice(start, start + size) for start in range(0, count or len(inputs), size))


def _statistics(inputs: Array, rows: Rows) -> Statistics:
    """Of the last axis, in one pass, and with no copy of the whole in float64."""
    rows, width = np.sort(rows), inputs.shape[-1]
    # Sums are taken from a typical value, so that a large mean doesn't swamp a small spread.
    origin = np.median(inputs[rows[:: len(rows) // 16 + 1]].reshape(-1, width).astype(float), 0)
    sums, squares = np.zeros((2, width))
    lowest, highest = np.full(width, np.inf), np.full(width, -np.inf)
    for some in _blocks(inputs, len(rows)):
        block = inputs[rows[some]].reshape(-1, width)
        lowest, highest = np.minimum(lowest, block.min(0)), np.maximum(highest, block.max(0))
        block = block - origin
        sums += block.sum(0)
        squares += np.einsum("nc,nc->c", block, block)
    count = len(rows) * inputs[0].size // width
    deviation = np.sqrt(np.maximum(squares / count - (sums / count) ** 2, 0))
    return Statistics(origin + sums / count, deviation, lowest, highest)
