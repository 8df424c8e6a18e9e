"""A data set as training sees it: split, scaled, and able to encode new inputs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from nablab.data.encoding import read_windows
from nablab.data.reading.cells import Categories
from nablab.data.reading.table import Table
from nablab.data.recipe import Recipe, offset_and_scale
from nablab.data.scaling import Floats, Scaling

# Text is typed as a string; a sequence is generated or measured.
Kind = Literal["points", "table", "image", "sequence", "text"]
# A loss may set a task of its own, which then takes the place of the data's in a run's outline.
Task = Literal[
    "classification", "regression", "next_token", "answering", "tagging", "one_shot",
    "multilabel", "reconstruction", "gan", "diffusion",
]  # fmt: skip
Origin = Literal["generated", "packaged", "download", "upload"]

# It follows the last real step of some tokens, and is the target of any step that has no cost.
PADDING = -1

# Told what is happening, and how far along it is from 0 to 1 when that is known.
ProgressCallback = Callable[[str, float | None], None]


@dataclass(frozen=True)
class Outline:
    """What is known of a data set without loading or downloading it."""

    kind: Kind
    task: Task
    shape: tuple[int, ...]  # one example: (features,), (H, W, C), (T,) tokens or (T, F) numbers
    classes: tuple[int | str, ...]  # or tags, characters or identities; empty for regression
    features: tuple[str, ...]  # a name per input of the net; empty for images and tokens
    train_examples: int
    validation_examples: int
    test_examples: int
    vocabulary: int = 0  # how many different tokens there are; 0 where inputs are numbers
    padded: bool = False  # whether sequences differ in length
    words: bool = False  # whether the tokens are words, and not characters
    series: bool = False  # whether a series is forecast from its own past
    split: str = "random"  # `data.split`, or what `auto` chose
    splits: tuple[str, ...] = ()  # what `data.split` can be for this data
    split_reason: str = ""  # how the data is split and why, for people to read
    # A name per output, where an example has several numbers or has tags. A series' go by step.
    targets: tuple[str, ...] = ()
    horizon: int = 1  # how many steps ahead a series is forecast

    @property
    def columns_forecast(self) -> int:
        """How many of a series' inputs are also predicted. They come first."""
        return (len(self.targets) or 1) // self.horizon


Rows = NDArray[np.int64]


class Division(NamedTuple):
    train: Rows
    validation: Rows
    test: Rows


@dataclass(frozen=True)
class Trials:
    """One-shot tests: match each query to the one support picture of the same identity."""

    support: NDArray[np.int64]  # (rounds, ways): rows, one picture each of `ways` identities
    queries: NDArray[np.int64]  # (rounds, queries): rows
    answers: NDArray[np.int64]  # (rounds, queries): which column of support is right


@dataclass(frozen=True)
class Split:
    """Some rows of arrays that every run on the data shares. Never write to them.

    The classes are interleaved in `rows`, so its first few are a fair sample to show.
    """

    inputs: NDArray[Any]  # (N, *shape): uint8 raw pixels, int32 tokens, or float32, scaled
    targets: NDArray[Any]  # (N,): int32 class, or float32, scaled. (N, K) if there are several
    rows: NDArray[np.int64]
    trials: Trials | None = None  # in one-shot validation and test splits that have rows
    last: Floats | None = None  # like `targets`: in a series, each window's last value, unscaled

    @classmethod
    def each(
        cls,
        inputs: NDArray[Any],
        targets: NDArray[Any],
        division: Division,
        last: Floats | None = None,
    ) -> tuple[Self, Self, Self]:
        """The training, validation and test splits."""
        train, validation, test = (cls(inputs, targets, rows, last=last) for rows in division)
        return train, validation, test

    def first(self, count: int) -> Self:
        return replace(self, rows=self.rows[:count])

    def holds(self, inputs: NDArray[Any]) -> bool:
        """Whether that is its very array, which lasts as long as the data set."""
        return inputs is self.inputs


class Future(NamedTuple):
    """The steps that follow the end of each series."""

    windows: Any  # raw inputs: the last window of each
    table: Table  # a row for each series and step ahead, which says which they are


@dataclass(frozen=True)
class Dataset:
    outline: Outline
    train: Split
    validation: Split
    test: Split
    encoder: Callable[[object], NDArray[Any]]
    target_scaling: Scaling
    recipe: Recipe
    # The net is fed (inputs − offset) · scale. Images are scaled batch by batch, so that runs
    # can share one copy of the raw bytes; other inputs are scaled already, and get 0 and 1 here.
    offset: NDArray[np.float32] = field(default_factory=lambda: np.zeros(1, np.float32))
    scale: NDArray[np.float32] = field(default_factory=lambda: np.ones(1, np.float32))
    points: NDArray[np.float64] | None = None  # (N, 2): raw x and y of a 2-D set
    tokens: tuple[str, ...] = ()  # the text of each token id
    future: Callable[[], Future] | None = None  # of a series
    several_series: Categories | None = None  # their names, and which one each window is from

    def encode(self, raw: object) -> NDArray[Any]:
        """Raw inputs, as JSON lists, strings or an array, in the form of `Split.inputs`.

        Points, rows and texts may also be a `Table` from `read_table`, one input to a row.
        Where sequences are padded or each step has a target, the longest input sets the length.
        Raises InputError, naming the input at fault.
        """
        return self.encoder(raw)

    def as_pixels(self) -> Self:
        """Of unscaled images: from 0 to 255, even if they were given from 0 to 1."""
        if not (span := self.recipe.get("pixel_range")):
            return self
        onto_bytes = {"offset": span[0], "scale": 255 / (span[1] - span[0])}
        recipe = self.recipe | {"inputs": [one | onto_bytes for one in self.recipe["inputs"]]}
        offset, scale = np.zeros_like(self.offset), np.ones_like(self.scale)
        return replace(self, offset=offset, scale=scale, recipe=cast(Recipe, recipe))

    @property
    def relative(self) -> bool:
        """Whether the net sees a series less its last value, and predicts the change."""
        return self.recipe.get("relative", False)

    def last_values(self, split: Split, rows: Rows) -> Floats | None:
        """The forecast that repeats each window's last value. None if this is no series."""
        return None if split.last is None else split.last[rows]

    def inputs_of(self, split: Split, rows: Rows) -> Floats:
        """These rows' numbers, or steps of numbers, back in their own units."""
        offset, scale = offset_and_scale(self.recipe["inputs"])
        fed = (split.inputs[rows] - self.offset) * self.scale
        inputs = fed / np.where(scale > 0, scale, np.inf) + offset
        if self.relative and split.last is not None:
            count = self.outline.columns_forecast
            inputs[..., :count] += split.last[rows].reshape(len(rows), 1, -1)[..., :count]
        return np.asarray(inputs)

    def targets_of(self, split: Split, rows: Rows) -> Floats:
        """A regression's targets for these rows, in their own units."""
        return self.predictions_of(split, rows, split.targets[rows])

    def predictions_of(self, split: Split, rows: Rows, outputs: NDArray[Any]) -> Floats:
        """A regression's outputs for these rows, in the target's own units."""
        return self._plus_last(self.target_scaling.undo(outputs), self.last_values(split, rows))

    def predictions_for(self, raw: object, outputs: NDArray[Any]) -> Floats:
        """A regression's outputs for these raw inputs, in the target's own units."""
        if not self.relative:
            return self.unscale(outputs)
        return self._plus_last(self.target_scaling.undo(outputs), self.last_of(raw))

    def last_of(self, raw: object) -> Floats:
        """`last_values` for raw windows."""
        outline = self.outline
        last = read_windows(raw, outline.shape[0], self.recipe)[:, -1, : outline.columns_forecast]
        return np.tile(last, outline.horizon) if outline.targets else last[:, 0]

    def unscale(self, outputs: NDArray[Any]) -> Floats:
        """Outputs or targets in the target's own units, where the input plays no part in that."""
        assert not self.relative, "a change needs its window: use predictions_of"
        return self.target_scaling.undo(outputs)

    def _plus_last(self, values: Floats, last: Floats | None) -> Floats:
        if last is None or not self.relative:
            return values
        return values + last.reshape(values.shape)
