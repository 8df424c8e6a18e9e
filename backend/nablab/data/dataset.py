"""A data set as training sees it: split, scaled, and able to encode new inputs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from nablab.data.recipe import Recipe, offset_and_scale
from nablab.data.scaling import Scaling

# Text is typed as a string; a sequence is generated or measured.
Kind = Literal["points", "table", "image", "sequence", "text"]
Task = Literal["classification", "regression", "next_token", "tagging", "one_shot"]
Origin = Literal["generated", "packaged", "download", "upload"]

PADDING = -1  # fills a sequence of tokens, and its targets, after its last real step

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
    targets: NDArray[Any]  # (N,): int32 class, or float32, scaled. (N, T) if each step has one
    rows: NDArray[np.int64]
    trials: Trials | None = None  # in one-shot validation and test splits that have rows

    @classmethod
    def without_test(
        cls,
        inputs: NDArray[Any],
        targets: NDArray[Any],
        train: NDArray[np.int64],
        validation: NDArray[np.int64],
    ) -> tuple[Self, Self, Self]:
        """The training and validation splits, and an empty test split."""
        none = np.empty(0, np.int64)
        return (
            cls(inputs, targets, train),
            cls(inputs, targets, validation),
            cls(inputs, targets, none),
        )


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

    def encode(self, raw: object) -> NDArray[Any]:
        """Raw inputs, as JSON lists, strings or an array, in the form of `Split.inputs`.

        Points, rows and texts may also be a `Table` from `read_table`, one input to a row.
        Where sequences are padded or each step has a target, the longest input sets the length.
        Raises InputError, naming the input at fault.
        """
        return self.encoder(raw)

    def unscale_inputs(self, inputs: NDArray[Any]) -> NDArray[np.float64]:
        """Encoded rows or steps of numbers, back in their own units."""
        offset, scale = offset_and_scale(self.recipe)
        return np.asarray(inputs / np.where(scale > 0, scale, np.inf) + offset)

    def unscale(self, outputs: NDArray[Any]) -> NDArray[np.float64]:
        """A regression's outputs, or its targets, back in the target's own units."""
        return self.target_scaling.undo(outputs)
