"""Generated 2-D sets: a pattern, noise, and the features that the net is shown."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import Dataset, Outline, ProgressCallback
from nablab.data.generators import Pattern, Surface
from nablab.data.scaling import Floats
from nablab.data.source import About, Origin, Source, held_out
from nablab.data.tables import numeric_dataset
from nablab.engine.randomness import generator
from nablab.spec.data import FEATURES, DataSpec


class Points(Source):
    origin: Origin = "generated"

    def __init__(self, about: About, noise: float, **settings: Any) -> None:
        super().__init__(about, examples=500, noise=noise, **settings, features=("x", "y"))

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
        return held_out(whole, data)

    def _dataset(self, data: DataSpec, seed: int, points: Floats, targets: NDArray[Any]) -> Dataset:
        outline = self.outline(data)
        features = _features(outline.features)
        dataset = numeric_dataset(outline, data, seed, ("x", "y"), points, targets, features)
        return replace(dataset, points=points)


class PatternPoints(Points):
    """Classification. Noise moves the points, which keep their labels."""

    def __init__(self, about: About, pattern: Pattern, noise: float) -> None:
        super().__init__(about, noise, classes=2)
        self._pattern = pattern

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        assert data.examples
        assert data.classes
        labels = np.arange(data.examples, dtype=np.int32) % data.classes
        points = self._pattern(labels, data.classes, generator(seed, "points"))
        return self._dataset(data, seed, _noisy(points, data, seed), labels)


class SurfacePoints(Points):
    """Regression. Noise is added to the heights."""

    def __init__(self, about: About, surface: Surface, noise: float) -> None:
        super().__init__(about, noise)
        self._surface = surface

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        assert data.examples
        points = generator(seed, "points").uniform(-1, 1, (data.examples, 2))
        return self._dataset(data, seed, points, _noisy(self._surface(*points.T), data, seed))


def _noisy(values: Floats, data: DataSpec, seed: int) -> Floats:
    """Noise has a stream of its own, so turning it up scatters the same points further."""
    return values + generator(seed, "noise").normal(0, data.noise or 0, values.shape)


def _features(names: tuple[str, ...]) -> Callable[[Floats], Floats]:
    return lambda points: np.column_stack([FEATURES[name].of(*points.T) for name in names])
