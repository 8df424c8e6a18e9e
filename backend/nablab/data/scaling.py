"""Input scaling, x′ = (x − offset) / spread, fitted on training rows alone."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Statistics:
    """One number per column of a table, or per channel of an image."""

    mean: Floats
    deviation: Floats
    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(values.mean(axis=0), values.std(axis=0), values.min(axis=0), values.max(axis=0))


@dataclass(frozen=True)
class Scaling:
    offset: Floats
    spread: Floats  # 0 for a column that never varies, which is scaled to zeros

    @classmethod
    def identity(cls, columns: int) -> Self:
        return cls(np.zeros(columns), np.ones(columns))

    @classmethod
    def fit(cls, method: str | None, statistics: Statistics) -> Self:
        extent = statistics.highest - statistics.lowest
        if method == "standard":
            # Rounding gives a constant column a tiny deviation, and a real column may have a
            # tinier one, so only the extent can tell them apart.
            return cls(statistics.mean, np.where(extent > 0, statistics.deviation, 0.0))
        if method == "minmax":
            return cls(statistics.lowest, extent)
        return cls.identity(len(extent))

    @classmethod
    def of_targets(cls, method: str | None, targets: Floats) -> Self:
        """Equal targets are only shifted. As zeros, held-out ones would all seem to be right."""
        fitted = cls.fit(method, Statistics.of(targets))
        return cls(fitted.offset, np.where(fitted.spread > 0, fitted.spread, 1.0))

    @property
    def scale(self) -> Floats:
        return 1 / np.where(self.spread > 0, self.spread, np.inf)

    def apply(self, values: Floats) -> NDArray[np.float32]:
        return ((values - self.offset) * self.scale).astype(np.float32, order="C")

    def undo(self, scaled: NDArray[Any]) -> Floats:
        return np.asarray(scaled * self.spread + self.offset, np.float64)


class PixelTotals:
    """Each image's sums and extremes per channel, from which any split's statistics follow.

    Adding up 55,000 totals is a hundred times quicker than reading 43 million pixels again.
    """

    def __init__(self, images: NDArray[np.uint8]) -> None:
        count, height, width, channels = images.shape
        self._pixels = height * width
        self._sums, self._squares, self._lowest, self._highest = np.empty((4, count, channels))
        for start in range(0, count, 128):  # a block at a time stays in the cache
            rows = slice(start, start + 128)
            block = images[rows].reshape(-1, self._pixels, channels).transpose(0, 2, 1).copy()
            exact = block.astype(np.float64)
            self._sums[rows] = np.einsum("ncp->nc", exact)
            self._squares[rows] = np.einsum("ncp,ncp->nc", exact, exact)
            self._lowest[rows] = block.min(axis=2)
            self._highest[rows] = block.max(axis=2)

    def statistics(self, rows: NDArray[np.int64]) -> Statistics:
        mean = self._sums[rows].mean(axis=0) / self._pixels
        mean_square = self._squares[rows].mean(axis=0) / self._pixels
        return Statistics(
            mean,
            np.sqrt(np.maximum(mean_square - mean**2, 0)),
            self._lowest[rows].min(axis=0),
            self._highest[rows].max(axis=0),
        )
