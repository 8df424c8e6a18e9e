"""Smoothing and thinning of curves that arrive in pieces."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Arrays of one length, by name: "step", which ascends, "cost", "accuracy" and any others.
Series = dict[str, NDArray[Any]]

MIN_POINTS = 6  # both ends, and the lowest and highest cost and accuracy


def joined(pieces: Sequence[Series]) -> Series:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def selected(series: Series, which: slice | NDArray[np.intp]) -> Series:
    return {name: values[which] for name, values in series.items()}


def bucket_width(steps: int, points: int) -> int:
    """How many steps must share a bucket for `thinned` to leave at most `points` of them."""
    return 1 if steps <= points else math.ceil(steps / ((points - 2) // 4))


def thinned(series: Series, width: int, origin: int = 0) -> Series:
    """Both ends, and each bucket's extremes of cost and accuracy, so that no spike is lost.

    A bucket is `width` steps, counted from `origin`. Thinning pieces, joining them and thinning
    again gives the same as thinning the whole.
    """
    step = series["step"]
    if width == 1 or len(step) == 0:
        return series
    first_edge = step[0] - (step[0] - origin - 1) % width
    starts = np.unique(np.searchsorted(step, np.arange(first_edge, step[-1] + 1, width)))
    lengths = np.diff(starts, append=len(step))
    keep = [np.array([0, len(step) - 1])]
    for values in (series["cost"], series["accuracy"]):
        for extreme in (np.fmin, np.fmax):  # these pass over NaN
            ties = np.flatnonzero(values == np.repeat(extreme.reduceat(values, starts), lengths))
            firsts = np.searchsorted(ties, starts)
            keep.append(ties[firsts[firsts < len(ties)]])
    return selected(series, np.unique(np.concatenate(keep)))


class MovingAverage:
    """vₜ = β vₜ₋₁ + (1 − β) xₜ with bias correction. A NaN counts as no value."""

    def __init__(self, beta: float) -> None:
        self._beta = beta
        self._longest_row = math.ceil(-100 / math.log10(beta)) if beta else 1  # βⁿ ≈ 1e-100
        self._powers: NDArray[Any] = np.empty(0)
        # The corrected average is Σ βᵗ⁻ⁱ xᵢ over Σ βᵗ⁻ⁱ. These are the two sums so far.
        self._total = 0.0
        self._weight = 0.0

    @property
    def memory(self) -> int:
        """Values more steps back than this have no say."""
        return math.ceil(50 / (1 - self._beta))

    def extend(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """The average at each of these values, which follow those of the last call."""
        present = ~np.isnan(values)
        totals = self._decaying_sums(np.where(present, values, 0), self._total)
        if present.all() and math.isclose(self._weight, 1 / (1 - self._beta), rel_tol=1e-10):
            weights = np.array([self._weight])  # the bias has worn off
        else:
            weights = self._decaying_sums(present, self._weight)
        self._total, self._weight = totals[-1], weights[-1]
        with np.errstate(invalid="ignore"):  # 0/0 until the first value
            return np.asarray(totals / weights, np.float32)

    def _decaying_sums(self, values: NDArray[Any], before: float) -> NDArray[np.float64]:
        """sₜ = β sₜ₋₁ + xₜ, with no Python loop: sₜ = βᵗ Σ xᵢ/βⁱ is a running sum.

        1/βⁱ would overflow, so the sum starts afresh in rows, each so long that what came before
        it has faded away by its end.
        """
        width = min(len(values), self._longest_row)
        if len(self._powers) != width:
            self._powers = self._beta ** np.arange(width)
        rows = np.zeros((math.ceil(len(values) / width), width))
        sums = rows.reshape(-1)[: len(values)]
        sums[:] = values
        rows /= self._powers
        np.cumsum(rows, axis=1, out=rows)
        rows += self._beta * np.append(before, rows[:-1, -1] * self._powers[-1])[:, None]
        rows *= self._powers
        return sums
