"""What is noted at each step."""

import numpy as np

from nablab.engine.native import Flat, Indices, Matrix, kernel

# The rows of a log, which has a column for each step of one replay.
SERIES = ("cost", "accuracy", "penalty", "learning_rate")  # a task's own follow these
COST, ACCURACY, PENALTY, RATE = range(4)


@kernel
def begin_step(rate: Flat, log: Matrix, column: Indices) -> None:
    rate[0] = log[RATE, column[0]]


@kernel
def note_mean(row: Flat, column: Indices, values: Flat, shares: Flat) -> None:
    mean = np.float64(0)
    for n in range(values.size):
        mean += np.float64(shares[n]) * values[n]
    row[column[0]] = mean


@kernel
def end_step(
    log: Matrix,
    column: Indices,
    step: Indices,
    losses: Flat,
    hits: Flat,
    shares: Flat,
    penalty: Flat,
) -> None:
    """Note the batch's means, in which each example has its share, and move on."""
    cost = accuracy = np.float64(0)
    for n in range(losses.size):
        cost += np.float64(shares[n]) * losses[n]
        accuracy += np.float64(shares[n]) * hits[n]
    log[COST, column[0]] = cost
    log[ACCURACY, column[0]] = min(accuracy, 1.0)  # the shares are rounded
    log[PENALTY, column[0]] = 0.0
    for part in penalty:
        log[PENALTY, column[0]] += part
    column[0] += 1
    step[0] += 1
