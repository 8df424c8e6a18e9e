"""Images that are the same but for a little noise, as from a burst or from saving again.

Comparing all pairs would take time with the square of their number. Instead, a random projection
tree (Dasgupta and Freund 2008) halves the images again and again, and only those in one leaf are
compared. A cut seldom parts two near copies, and the next tree cuts elsewhere.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from nablab.data.dataset import Rows
from nablab.data.splitting import Numbers, worth_keeping_together
from nablab.engine.randomness import generator

Points = NDArray[np.float32]

# Of the usual distance between two images. The nearest two of 3,000 handwritten digits are at
# 0.11, and of 3,000 CIFAR photographs at 0.18.
_NEAR = 0.1
_THUMBNAIL = 16  # pixels a side, at most
_AXES, _SAMPLE = 32, 1_000  # of a sketch, and the images that choose them
_LEAF = 256  # images, at most
_FRUITLESS = 12  # trees in a row that find nothing new, after which the search ends


def image_copies(images: NDArray[Any], labels: NDArray[np.int32]) -> Numbers | None:
    """For each image, the first of those that a chain of near copies links it to."""
    points, random = _thumbnails(images), generator(0, "copies")
    points -= points.mean(axis=0, dtype=np.float64).astype(np.float32)
    limit = _NEAR**2 * 2 * float(np.einsum("nd,nd->n", points, points).mean())
    sketches, copies, fruitless = _sketches(points, random), np.arange(len(points)), 0
    while fruitless < _FRUITLESS:
        partners = np.arange(len(points))
        for leaf in _leaves(sketches, random):
            suspects, _ = _new_pairs(sketches, leaf, copies, limit)
            if len(suspects):
                found, others = _new_pairs(points, suspects, copies, limit)
                partners[found] = others
        fruitless = fruitless + 1 if np.array_equal(copies[partners], copies) else 0
        copies = _joined(copies, partners)
    return worth_keeping_together(copies, labels)


def _thumbnails(images: NDArray[Any]) -> Points:
    count, height, width, channels = images.shape
    tall, wide = math.ceil(height / _THUMBNAIL), math.ceil(width / _THUMBNAIL)
    whole = images[:, : height // tall * tall, : width // wide * wide]
    sums = np.zeros((count, height // tall, width // wide, channels), np.float32)
    for down, across in np.ndindex(tall, wide):
        sums += whole[:, down::tall, across::wide]
    sums /= tall * wide
    return sums.reshape(count, -1)


def _sketches(points: Points, random: Generator) -> Points:
    """On a few axes along which they vary much. Those are orthonormal, so no distance grows."""
    sample = points[random.integers(len(points), size=_SAMPLE)]
    mixtures = random.standard_normal((_AXES, _SAMPLE), np.float32) @ sample
    return np.asarray(points @ np.linalg.qr(mixtures.T).Q)


def _leaves(points: Points, random: Generator) -> Iterator[Rows]:
    """Each level is cut at the medians along a random direction."""
    parts = [random.permutation(len(points))]  # so that equal points fall differently each time
    while len(parts[-1]) > _LEAF:
        heights = points @ random.standard_normal(points.shape[1], np.float32)
        ordered = (rows[heights[rows].argpartition(len(rows) // 2)] for rows in parts)
        parts = [half for rows in ordered for half in np.split(rows, [len(rows) // 2])]
    return iter(parts)


def _new_pairs(points: Points, rows: Rows, copies: Numbers, limit: float) -> tuple[Rows, Rows]:
    """The rows that are near another which isn't yet known as their copy, and one such for each."""
    some, known = points[rows], copies[rows]
    halves = np.einsum("nd,nd->n", some, some) / 2 - limit / 4
    near = some @ some.T >= halves[:, None] + halves  # |a - b|² ≤ limit, multiplied out
    near &= known[:, None] != known
    paired = near.any(axis=1)
    return rows[paired], rows[near[paired].argmax(axis=1)]


def _joined(copies: Numbers, partners: Rows) -> Numbers:
    """Each image's group and its partner's become one, under the lowest number in them."""
    while not np.array_equal(theirs := copies[partners], copies):
        renamed = np.arange(len(copies))
        np.minimum.at(renamed, np.maximum(copies, theirs), np.minimum(copies, theirs))
        while not np.array_equal(further := renamed[renamed], renamed):
            renamed = further
        copies = renamed[copies]
    return copies
