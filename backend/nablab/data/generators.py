"""The 2-D patterns, without noise, all within the square from −1 to 1.

A classification pattern places points given their labels; a regression pattern is a surface.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from nablab.data.scaling import Floats

Labels = NDArray[np.int32]
Pattern = Callable[[Labels, int, Generator], Floats]
Surface = Callable[[Floats, Floats], Floats]


def circle(labels: Labels, classes: int, random: Generator) -> Floats:
    """A disc inside rings, with an empty band between neighbours."""
    outer = (labels + 1) / classes
    inner = np.where(labels == 0, 0, (labels + 0.55) / classes)
    outer = np.where(labels == 0, 0.85 * outer, outer)
    radius = np.sqrt(random.uniform(inner**2, outer**2))  # even over the area
    return _polar(radius, random.uniform(0, 1, len(labels)))


def xor(labels: Labels, classes: int, random: Generator) -> Floats:
    """The square cut into wedges, opposite ones alike: for two classes, the quadrants."""
    wedge = labels + classes * random.integers(2, size=len(labels))
    along, depth = random.uniform(0, 1, (2, len(labels)))
    inside: Floats = _on_square((wedge + along) / (2 * classes)) * np.sqrt(depth)[:, None]
    middle = _on_square((wedge + 0.5) / (2 * classes))
    return 0.88 * inside + 0.12 * middle  # shrinking each wedge leaves gaps between them


def blobs(labels: Labels, classes: int, random: Generator) -> Floats:
    """Gaussian clouds round a circle, as wide as their number allows."""
    centres = _polar(np.full(len(labels), 0.65), labels / classes + 1 / 8)
    width = 0.19 * np.sin(np.pi / classes)
    return centres + random.normal(0, width, centres.shape)


def moons(labels: Labels, classes: int, random: Generator) -> Floats:
    """A chain of half circles, each hooked into the last."""
    x, y = _polar(np.ones(len(labels)), random.uniform(0, 0.5, len(labels))).T
    x = x + 1.25 * (labels - (classes - 1) / 2)
    y = np.where(labels % 2 == 0, 1, -1) * (y - 0.25)
    return np.column_stack([x / (1 + 0.625 * (classes - 1)), y])


def spiral(labels: Labels, classes: int, random: Generator) -> Floats:
    """One arm per class. More arms wind less, which keeps the gap between them."""
    along = random.uniform(0, 1, len(labels))
    return _polar(0.15 + 0.85 * along, (2.5 * along + labels) / classes)


def plane(x: Floats, y: Floats) -> Floats:
    return (x + y) / 2


def hills(x: Floats, y: Floats) -> Floats:
    """Three hills and three hollows, in a chequered pattern."""
    return np.sin(np.pi * y) * np.cos(1.5 * np.pi * x)


def _polar(radius: Floats, turns: Floats) -> Floats:
    angle = 2 * np.pi * turns
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _on_square(turns: Floats) -> Floats:
    """The point that far round the edge of the square, anticlockwise from (1, 0)."""
    corners = [1 / 8, 3 / 8, 5 / 8, 7 / 8]
    x = np.interp(turns, corners, [1, -1, -1, 1], period=1)
    y = np.interp(turns, corners, [1, 1, -1, -1], period=1)
    return np.column_stack([x, y])
