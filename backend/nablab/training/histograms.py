"""Histograms of a net's parameters."""

import numpy as np

from nablab.engine.measures import histogram
from nablab.engine.native import Tape, zeros
from nablab.engine.weights import Weights
from nablab.training.events import Histogram, Histograms

BINS = 31  # odd, so that a tensor of equal numbers has a middle bin


class Histogrammer:
    def __init__(self, weights: Weights) -> None:
        tensors = {p: array for p, array in weights.arrays.items() if p.needs_gradient}
        self._labels = [{"name": p.name, "kind": p.role} for p in tensors]
        self._counts, self._ends = zeros((len(tensors), BINS), np.int64), zeros((len(tensors), 2))
        with Tape() as self._tape:
            for counts, ends, array in zip(self._counts, self._ends, tensors.values(), strict=True):
                histogram(counts, ends, array)

    def take(self, step: int) -> Histograms:
        self._tape.replay()
        rows = zip(self._labels, self._ends.tolist(), self._counts.tolist(), strict=True)
        tensors = [
            Histogram.model_validate({**label, "min": low, "max": high, "counts": counts})
            for label, (low, high), counts in rows
        ]
        return Histograms(step=step, tensors=tensors)
