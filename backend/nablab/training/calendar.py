"""How a run's steps divide into epochs, and when it is validated."""

import math
from dataclasses import dataclass
from typing import Self

from nablab.data import Outline
from nablab.spec.limits import MAX_VALIDATIONS
from nablab.spec.run import Training


@dataclass(frozen=True)
class Calendar:
    batch_size: int
    steps_per_epoch: int
    total_steps: int
    validate_every: int

    @classmethod
    def of(cls, training: Training, outline: Outline) -> Self:
        batch = min(training.batch_size, outline.train_examples)
        per_epoch = math.ceil(outline.train_examples / batch)
        total = per_epoch * training.epochs
        # Evaluating an example costs about a third of training on it, so validation takes about a
        # fifteenth of the time. Even so, a short run gets eight points to draw a curve through.
        cheap = min(5 * outline.validation_examples // batch, math.ceil(total / 8))
        every = training.validate_every or max(cheap, math.isqrt(total))
        return cls(batch, per_epoch, total, max(every, math.ceil(total / MAX_VALIDATIONS)))

    def next_validation(self, step: int) -> int:
        return min(next_multiple(step, self.validate_every), self.total_steps)


def next_multiple(step: int, every: int) -> int:
    return (step // every + 1) * every
