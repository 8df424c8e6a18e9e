"""The learning rate of each step."""

import numpy as np

from nablab.engine.native import Array
from nablab.spec import schedules
from nablab.spec.optimizers import Optimizer
from nablab.training.calendar import Calendar

_LARGEST = float(np.finfo(np.float32).max)


def learning_rates(
    optimizer: Optimizer, calendar: Calendar, steps_done: Array, drops: int
) -> Array:
    """`drops` counts the plateaus so far."""
    schedule, rates = optimizer.schedule, np.full(len(steps_done), optimizer.learning_rate)
    match schedule:
        case schedules.Cosine():
            rates *= (1 + np.cos(np.pi * steps_done / calendar.total_steps)) / 2
        case schedules.Step():
            rates *= schedule.factor ** (steps_done // calendar.steps_per_epoch // schedule.every)
        case schedules.Exponential():
            rates *= schedule.factor ** (steps_done // calendar.steps_per_epoch)
        case schedules.InverseTime():
            rates /= 1 + schedule.decay * (steps_done // calendar.steps_per_epoch)
        case schedules.Plateau():
            rates *= schedule.factor**drops
    if schedule.warmup_steps:
        rates *= np.minimum(1, (steps_done + 1) / schedule.warmup_steps)
    rates[rates > _LARGEST] = _LARGEST
    return rates
