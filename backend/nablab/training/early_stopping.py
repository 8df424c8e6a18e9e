"""Watching the validation cost, for early stopping and the plateau schedule."""

import math
from dataclasses import dataclass

from nablab.spec import RunSpec
from nablab.spec.schedules import Plateau


@dataclass
class EarlyStopping:
    best_cost: float = math.inf
    best_step: int = 0
    since_best: int = 0  # validations
    since_drop: int = 0  # or since the best, if that is later
    drops: int = 0

    def note(self, spec: RunSpec, step: int, cost: float | None) -> bool:
        """Take in a validation, and say whether it is the best so far."""
        if cost is not None and cost < self.best_cost:
            self.best_cost, self.best_step, self.since_best, self.since_drop = cost, step, 0, 0
            return True
        self.since_best += 1
        self.since_drop += 1
        schedule = spec.optimizer.schedule
        if isinstance(schedule, Plateau) and self.since_drop >= schedule.patience:
            self.drops, self.since_drop = self.drops + 1, 0
        return False

    def exhausted(self, spec: RunSpec) -> bool:
        return self.since_best >= (spec.training.early_stopping or math.inf)
