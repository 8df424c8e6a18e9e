"""How a run's steps divide into epochs, when it is validated, and the rate of each step."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from nablab.data import Outline
from nablab.engine.native import Array
from nablab.spec.limits import MAX_VALIDATIONS
from nablab.spec.optimizers import Optimizer
from nablab.spec.run import RunSpec
from nablab.spec.schedules import Elapsed
from nablab.tasks import task_for

_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class StepSchedule:
    batch_size: int
    steps_per_epoch: int
    total_steps: int
    validate_every: int

    @classmethod
    def of(cls, spec: RunSpec, outline: Outline) -> Self:
        training = spec.training
        batch = min(training.batch_size, outline.train_examples)
        per_epoch = math.ceil(outline.train_examples / batch)
        total = training.steps or per_epoch * training.epochs
        # Evaluating an example costs about a third of training on it, so validation takes about a
        # fifteenth of the time. Even so, a short run gets eight points to draw a curve through.
        cheap = min(5 * task_for(spec, outline).validation_passes() // batch, math.ceil(total / 8))
        every = training.validate_every or max(cheap, math.isqrt(total))
        return cls(batch, per_epoch, total, max(every, math.ceil(total / MAX_VALIDATIONS)))

    def next_validation(self, step: int) -> int:
        return min(next_multiple(step, self.validate_every), self.total_steps)

    def learning_rates(self, optimizer: Optimizer, steps_done: Array, drops: int) -> Array:
        """`drops` counts the plateaus so far."""
        schedule = optimizer.schedule
        done = Elapsed(steps_done, steps_done // self.steps_per_epoch, self.total_steps, drops)
        rates = np.full(len(steps_done), schedule.apply(optimizer.learning_rate, done))
        if schedule.warmup_steps:
            rates *= np.minimum(1, (steps_done + 1) / schedule.warmup_steps)
        rates[rates > _LARGEST] = _LARGEST
        return rates


def next_multiple(step: int, every: int) -> int:
    return (step // every + 1) * every
