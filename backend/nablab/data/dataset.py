"""A data set as training sees it: split, scaled, and able to encode new inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nablab.data.scaling import Scaling

Kind = Literal["points", "table", "image"]
Task = Literal["classification", "regression"]

# Told what is happening, and how far along it is from 0 to 1 when that is known.
ProgressCallback = Callable[[str, float | None], None]


@dataclass(frozen=True)
class Outline:
    """What is known of a data set without loading or downloading it."""

    kind: Kind
    task: Task
    shape: tuple[int, ...]  # one example as the net takes it: (features,) or (H, W, C)
    classes: tuple[int | str, ...]  # empty for regression
    features: tuple[str, ...]  # a name per input of the net; empty for images
    train_examples: int
    validation_examples: int
    test_examples: int


@dataclass(frozen=True)
class Split:
    """Some rows of arrays that every run on the data shares. Never write to them.

    The classes are interleaved in `rows`, so its first few are a fair sample to show.
    """

    inputs: NDArray[Any]  # (N, *shape): uint8 raw pixels for images, else float32, scaled
    targets: NDArray[Any]  # (N,): int32 class index, or float32, scaled
    rows: NDArray[np.int64]


@dataclass(frozen=True)
class Dataset:
    outline: Outline
    train: Split
    validation: Split
    test: Split
    # The net is fed (inputs − offset) · scale. Images are scaled batch by batch, so that runs
    # can share one copy of the raw bytes; other inputs are scaled already, and get 0 and 1 here.
    offset: NDArray[np.float32]
    scale: NDArray[np.float32]
    encoder: Callable[[object], NDArray[np.float32]]
    target_scaling: Scaling
    points: NDArray[np.float64] | None = None  # (N, 2): raw x and y of a 2-D set

    def encode(self, raw: object) -> NDArray[np.float32]:
        """Raw inputs, as JSON lists or an array, in the form of `Split.inputs`.

        Raises InputError, naming the input at fault.
        """
        return self.encoder(raw)

    def unscale(self, outputs: NDArray[Any]) -> NDArray[np.float64]:
        """A regression's outputs, or its targets, back in the target's own units."""
        return self.target_scaling.undo(outputs)
