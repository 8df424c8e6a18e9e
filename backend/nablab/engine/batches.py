"""Choosing a step's examples, and copying them in. It is all on the tape, like the net."""

import numpy as np

from nablab.engine.native import (
    Bytes,
    Flat,
    Indices,
    Kernel,
    Labels,
    Matrix,
    Part,
    inline,
    kernel,
    prefetch,
)
from nablab.engine.randomness import below, subkey

_AHEAD = 6


@kernel
def shuffle(
    order: Indices, rows: Indices, shuffled_for: Indices, step: Indices, steps: int, key: int
) -> None:
    """Put the rows in this epoch's order, unless they are (Fisher and Yates)."""
    epoch = step[0] // steps
    if shuffled_for[0] != epoch:
        shuffled_for[0], key = epoch, subkey(key, epoch)
        for i in range(rows.size):
            j = below(i + 1, key, i)
            order[i] = order[j]
            order[j] = rows[i]


@kernel
def pick(batch: Indices, order: Indices, step: Indices, steps: int, size: int) -> None:
    first = step[0] % steps * size
    for n in range(batch.size):
        batch[n] = order[first + n]


@kernel
def pick_identities(
    batch: Indices, rows: Indices, starts: Indices, step: Indices, identities: int, key: int
) -> None:
    """Some identities in turn, again and again, each time with another of their examples.

    Identity i's examples are rows[starts[i] : starts[i + 1]]. All is drawn by Floyd's method.
    """
    key, available = subkey(key, step[0]), len(starts) - 1
    _choose(batch[:identities], available, key)
    for slot in range(identities):
        first, count = starts[batch[slot]], starts[batch[slot] + 1] - starts[batch[slot]]
        own = batch[slot::identities]
        _choose(own[:count], count, subkey(key, identities + slot))
        for n in range(own.size):
            own[n] = rows[first + own[n]] if n < count else own[n - count]


@inline
def _choose(chosen: Indices, available: int, key: int) -> None:
    """Fill `chosen` with different numbers below `available`."""
    for n in range(chosen.size):
        newest = available - chosen.size + n
        chosen[n] = below(newest + 1, key, n)
        for earlier in range(n):
            if chosen[earlier] == chosen[n]:
                chosen[n] = newest


def _gather(part: Part, x: Matrix, data: Matrix, batch: Indices, offset: Flat, scale: Flat) -> None:
    for n in part:
        row = batch[n]
        for later in range(n + _AHEAD if n else 0, min(n + _AHEAD + 1, batch.size)):
            prefetch(data[batch[later]])  # random rows are slow to arrive
        for i in range(x.shape[1]):
            x[n, i] = (np.float32(data[row, i]) - offset[i]) * scale[i]


gather = {"float32": Kernel(_gather), "uint8": Kernel(_gather, "bytes", data=Bytes)}


@kernel
def take_labels(labels: Labels, data: Labels, batch: Indices) -> None:
    """labels[t, n] = data[batch[n], t]: tokens, or classes."""
    for t in range(len(labels)):
        for n in range(batch.size):
            labels[t, n] = data[batch[n], t]


@kernel
def share_among_steps(shares: Matrix, targets: Labels) -> None:
    """Every step of the batch that has a target counts the same in the cost, and no other does."""
    count = 0
    for t in range(len(shares)):
        for n in range(shares.shape[1]):
            count += 1 if targets[t, n] >= 0 else 0
    for t in range(len(shares)):
        for n in range(shares.shape[1]):
            shares[t, n] = 1.0 / np.float32(count) if targets[t, n] >= 0 else 0.0
