"""Which rows are trained on and which are held out."""

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import Outline
from nablab.engine.randomness import generator

Rows = NDArray[np.int64]


def split_rows(labels: NDArray[np.int32], outline: Outline, seed: int) -> tuple[Rows, Rows]:
    """Training and validation rows, each with the classes in their true proportions.

    They are taken from opposite ends of one order, so training on fewer examples gives a subset
    of the same training rows and leaves the validation rows alone.
    """
    order = interleaved(labels, generator(seed, "split").permutation(len(labels)))
    return order[::-1][: outline.train_examples].copy(), order[: outline.validation_examples]


def split_by_time(examples: int, outline: Outline) -> tuple[Rows, Rows]:
    """The earliest rows for training and the latest for validation, both in order."""
    rows = np.arange(examples, dtype=np.int64)
    return rows[: outline.train_examples], rows[examples - outline.validation_examples :]


def interleaved(labels: NDArray[np.int32], rows: Rows) -> Rows:
    """`rows` with each class spread evenly from the start to the end."""
    place = np.empty(len(rows))
    row_labels = labels[rows]
    for label in np.unique(row_labels):
        members = np.flatnonzero(row_labels == label)
        place[members] = (np.arange(len(members)) + 0.5) / len(members)
        # However rare the class, it has a row at either end. A lone row goes to training.
        place[members[0]] = 0
        place[members[-1]] = 1
    return rows[np.argsort(place, kind="stable")]
