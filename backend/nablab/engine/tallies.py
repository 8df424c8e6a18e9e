"""Summing up an array's numbers, for the pictures of a run."""

import numpy as np

from nablab.engine.native import Array, Doubles, Flat, Indices, Labels, Matrix, kernel, zeros

_CHUNK = 256  # numbers that are looked at side by side
_TALLIES = 4  # kept in turn, so that in a run of equal numbers none waits for the count before


def histogram(counts: Array, ends: Array, values: Array) -> None:
    """Count the finite values in equal bins between their `ends`. Equal ones take the middle."""
    _ends(ends, zeros((2, min(_CHUNK, values.size))), values)
    tallies = zeros((_TALLIES, counts.size + 1), np.int32)  # the last bin is for the others
    _count(counts, tallies, zeros(_CHUNK, np.int64), ends, values)


@kernel
def _ends(ends: Flat, lanes: Matrix, values: Flat) -> None:
    lows, highs = lanes[0], lanes[1]
    lows[:], highs[:] = np.inf, -np.inf
    for start in range(0, values.size, _CHUNK):
        chunk = values[start : start + _CHUNK]
        for i in range(chunk.size):
            value, low, high, finite = chunk[i], lows[i], highs[i], np.isfinite(chunk[i])
            lows[i] = value if finite & (value < low) else low
            highs[i] = value if finite & (value > high) else high
    low, high = np.float32(np.inf), np.float32(-np.inf)
    for i in range(lows.size):
        low, high = min(low, lows[i]), max(high, highs[i])
    ends[0], ends[1] = (low, high) if low <= high else (0.0, 0.0)


@kernel
def _count(counts: Indices, tallies: Labels, places: Indices, ends: Flat, values: Flat) -> None:
    bins, low = counts.size, np.float64(ends[0])  # in float32 the range could overflow
    width = (ends[1] - low) / bins
    tallies[:] = 0
    for start in range(0, values.size, _CHUNK):
        chunk = values[start : start + _CHUNK]
        for i in range(chunk.size):
            place = min((chunk[i] - low) / width, bins - 1) if width > 0.0 else bins // 2
            places[i] = place if np.isfinite(chunk[i]) else bins
        for i in range(chunk.size):
            tallies[i % _TALLIES, places[i]] += 1
    for b in range(bins):
        counts[b] = tallies[:, b].sum()


def variance(values: Array) -> float:
    result = np.zeros(1)
    _variance(result, values)
    return float(result[0])


@kernel
def _variance(result: Doubles, values: Flat) -> None:
    total = squares = np.float64(0)
    for i in range(values.size):
        total += values[i]
    mean = total / values.size
    for i in range(values.size):
        squares += (values[i] - mean) ** 2
    result[0] = squares / values.size
