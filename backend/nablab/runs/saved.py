"""A piece of a run's history in the form in which it is stored."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nablab.runs.messages import to_json
from nablab.training.events import Histograms, Progress

SERIES = ("cost", "accuracy", "penalty", "learning_rate")
Scored = tuple[int, float | None, float | None]  # a validation's step, cost and accuracy


class Saved(NamedTuple):
    step: int  # its last
    metrics: NDArray[np.float32]  # a row for each step, and a column for each of `SERIES`
    validations: list[Scored]
    histograms: dict[int, bytes]  # by step, the JSON list of tensors
    size: int  # in bytes

    @classmethod
    def of(cls, step: int, progress: Progress | None, histograms: Sequence[Histograms]) -> Self:
        metrics = np.empty((len(progress.cost) if progress else 0, len(SERIES)), "<f4")
        validations: list[Scored] = []
        if progress:
            for column, name in enumerate(SERIES):
                metrics[:, column] = getattr(progress, name)
            validations = [(v.step, v.cost, v.accuracy) for v in progress.validations]
        sets = {one.step: to_json([vars(tensor) for tensor in one.tensors]) for one in histograms}
        return cls(step, metrics, validations, sets, metrics.nbytes + sum(map(len, sets.values())))
