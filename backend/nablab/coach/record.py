"""What the coach is told of a run."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from nablab.engine.native import Array
from nablab.training import Model
from nablab.training.schedule import StepSchedule

_MOST_COSTS = 2000

# Reads a number for each step after the first that is given, up to the second.
Series = Callable[[Literal["cost", "learning_rate"], int, int], Array]


@dataclass(frozen=True)
class Record:
    """A run so far."""

    model: Model
    total_steps: int
    steps_per_epoch: int
    finished: bool
    diverged: bool
    series: Series
    validation: dict[int, float | None]  # costs, by step

    @classmethod
    def of(
        cls, model: Model, status: str, series: Series, validation: dict[int, float | None]
    ) -> Self:
        calendar = StepSchedule.of(model.spec.training, model.dataset.outline)
        steps = calendar.total_steps, calendar.steps_per_epoch
        return cls(model, *steps, status == "finished", status == "diverged", series, validation)

    def early_costs(self) -> Array:
        return self.series("cost", 0, min(self.model.step, _MOST_COSTS))

    def late_costs(self) -> Array:
        step = self.model.step
        return self.series("cost", step - min(math.ceil(step / 10), _MOST_COSTS), step)

    def rate_at(self, step: int) -> float:
        return float(self.series("learning_rate", step - 1, step)[0])

    def validation_at(self, step: int) -> float:
        """Read off the curve. NaN where there is none, or it overflowed."""
        if not self.validation:
            return math.nan
        costs = np.array(list(self.validation.values()), float)
        return float(np.interp(step, list(self.validation), costs))
