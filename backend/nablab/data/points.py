"""Generated points: a pattern, noise, and the features that the net is shown.

Before noise, all lie within the square from −1 to 1. A classification pattern places points given
their labels; a regression pattern is a surface.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from nablab.data.dataset import Dataset, Origin, Outline, ProgressCallback
from nablab.data.scaling import Floats
from nablab.data.source import About, Source
from nablab.data.splitting import Examples, held_out
from nablab.data.tables import numeric_dataset
from nablab.engine.randomness import generator
from nablab.spec.data import FEATURES, DataSpec
from nablab.spec.errors import SpecError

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


def ring(labels: Labels, classes: int, random: Generator) -> Floats:
    """Places round a circle, which the noise alone spreads into blobs."""
    return _polar(np.full(len(labels), 0.8), labels / classes)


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


class Points(Source):
    origin: Origin = "generated"

    def __init__(self, about: About, noise: float, **settings: Any) -> None:
        sizes: dict[str, Any] = {"examples": 500, "noise": noise} | settings
        super().__init__(about, **sizes, features=("x", "y"))

    def outline(self, data: DataSpec) -> Outline:
        assert data.examples
        assert data.features
        whole = Outline(
            kind="points",
            task="classification" if data.classes else "regression",
            shape=(len(data.features),),
            classes=tuple(range(data.classes or 0)),
            features=tuple(data.features),
            train_examples=data.examples,
            validation_examples=0,
            test_examples=0,
        )
        return held_out(whole, data, self._examples(data))

    def _examples(self, data: DataSpec) -> Examples | None:
        """How they belong together, if they do."""
        return None

    def _dataset(self, data: DataSpec, seed: int, points: Floats, targets: NDArray[Any]) -> Dataset:
        outline = self.outline(data)
        given = _features(outline.features), self._examples(data)
        dataset = numeric_dataset(outline, data, seed, ("x", "y"), points, targets, *given)
        return replace(dataset, points=points)


class PatternPoints(Points):
    """Classification. Noise moves the points, which keep their labels."""

    def __init__(self, about: About, pattern: Pattern, noise: float, **settings: int) -> None:
        super().__init__(about, noise, **{"classes": 2} | settings, imbalance=None, copies=None)
        self._pattern = pattern

    def defaults_for(self, data: DataSpec) -> dict[str, Any]:
        return self.defaults | {"split": "distinct" if (data.copies or 1) > 1 else "random"}

    def _examples(self, data: DataSpec) -> Examples:
        assert data.examples
        assert data.classes
        return _labelled(data.examples, data.classes, data.imbalance or 1, data.copies or 1)

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        assert data.classes
        labels, copies = self._examples(data).labels, data.copies or 1
        points = self._pattern(labels[::copies], data.classes, generator(seed, "points"))
        points = _noisy(points, data, seed).repeat(copies, axis=0)[: len(labels)]
        return self._dataset(data, seed, points, labels)


@lru_cache(maxsize=8)
def _labelled(count: int, classes: int, imbalance: float, copies: int) -> Examples:
    """The classes take turns, until only the first has examples left. Copies are neighbours."""
    originals = np.arange(count) // copies
    different = int(originals[-1]) + 1
    in_turn = round(different * classes / (imbalance + classes - 1))
    if in_turn < min(classes, count):
        message = "That leaves a class with no examples. Use more, fewer copies or less imbalance."
        raise SpecError(("data",), message, {"copies": None, "imbalance": None})
    labels = np.where(originals < in_turn, originals % classes, 0).astype(np.int32)
    if copies == 1:
        return Examples(labels)
    return Examples(labels, ("distinct", "random"), copies=originals)


class SurfacePoints(Points):
    """Regression. Noise is added to the heights."""

    def __init__(self, about: About, surface: Surface, noise: float) -> None:
        super().__init__(about, noise)
        self._surface = surface

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        assert data.examples
        points = generator(seed, "points").uniform(-1, 1, (data.examples, 2))
        return self._dataset(data, seed, points, _noisy(self._surface(*points.T), data, seed))


class Curve(Source):
    """Regression on one input: y = sin 1.5πx, plus noise. So few points are easy to overfit."""

    origin: Origin = "generated"

    def __init__(self, about: About) -> None:
        super().__init__(about, validation=0.5, examples=60, noise=0.3)

    def outline(self, data: DataSpec) -> Outline:
        assert data.examples
        return held_out(Outline("table", "regression", (1,), (), ("x",), data.examples, 0, 0), data)

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        assert data.examples
        x = generator(seed, "points").uniform(-1, 1, data.examples)
        y = _noisy(np.sin(1.5 * np.pi * x), data, seed)
        return numeric_dataset(self.outline(data), data, seed, ("x",), x[:, None], y)


def _noisy(values: Floats, data: DataSpec, seed: int) -> Floats:
    """Noise has a stream of its own, so turning it up scatters the same points further."""
    return values + generator(seed, "noise").normal(0, data.noise or 0, values.shape)


def _features(names: tuple[str, ...]) -> Callable[[Floats], Floats]:
    return lambda points: np.column_stack([FEATURES[name].of(*points.T) for name in names])
