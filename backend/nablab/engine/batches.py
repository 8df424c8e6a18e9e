"""Choosing a step's examples, and copying them in. It is all on the tape, like the net."""

import numpy as np

from nablab.engine.native import (
    Bytes,
    Flat,
    Images,
    Indices,
    Kernel,
    Labels,
    Matrix,
    Part,
    inline,
    kernel,
)
from nablab.engine.randomness import subkey, uniform


@kernel
def shuffle(
    order: Indices, rows: Indices, shuffled_for: Indices, step: Indices, steps: int, key: int
) -> None:
    """Put the rows in this epoch's order, unless they are (Fisher and Yates)."""
    epoch = step[0] // steps
    if shuffled_for[0] != epoch:
        shuffled_for[0], key = epoch, subkey(key, epoch)
        for i in range(rows.size):
            j = (subkey(key, i) >> 31) * (i + 1) >> 32
            order[i] = order[j]
            order[j] = rows[i]


@kernel
def pick(batch: Indices, order: Indices, step: Indices, steps: int, size: int) -> None:
    first = step[0] % steps * size
    for n in range(batch.size):
        batch[n] = order[first + n]


def _gather(part: Part, x: Matrix, data: Matrix, batch: Indices, offset: Flat, scale: Flat) -> None:
    for n in part:
        row = batch[n]
        for i in range(x.shape[1]):
            x[n, i] = (np.float32(data[row, i]) - offset[i]) * scale[i]


gather = {"float32": Kernel(_gather), "uint8": Kernel(_gather, "bytes", data=Bytes)}


@kernel
def one_hot(y: Matrix, labels: Labels, batch: Indices) -> None:
    """y[k, n] is 1 where example n has class k. A single row stands for the second of two."""
    y[:] = 0.0
    for n in range(batch.size):
        label = labels[0, batch[n]]
        if len(y) == 1:
            y[0, n] = label
        else:
            y[label, n] = 1.0


@inline
def _between(position: float, size: int) -> tuple[int, int, float]:
    """The pixels on both sides of a position, and how near it is to the second."""
    position = min(max(position, 0.0), np.float32(size - 1))  # type: ignore[call-overload]
    first = int(position)
    return first, min(first + 1, size - 1), position - np.float32(first)  # type: ignore[return-value]


@kernel
def augment(
    part: Part,
    changed: Images,
    images: Images,
    step: Indices,
    key: int,
    shift: int,
    flip: bool,
    degrees: float,
) -> None:
    """Shift, mirror and turn each (H, W, C) image. Beyond its edge, the edge goes on."""
    _, height, width, channels = images.shape
    middle_i, middle_j = np.float32(height - 1) / 2.0, np.float32(width - 1) / 2.0
    for n in part:
        dice = subkey(subkey(key, step[0]), n)
        down, right = (
            subkey(dice, 0) % (2 * shift + 1) - shift,
            subkey(dice, 1) % (2 * shift + 1) - shift,
        )
        mirrored = flip and uniform(dice, 2) < 0.5
        angle = np.radians(degrees) * (2.0 * uniform(dice, 3) - 1.0)
        cos, sin, image = np.cos(angle), np.sin(angle), images[n]
        for i in range(height):
            for j in range(width):
                h, w = i - down, (width - 1 - j if mirrored else j) - right
                if degrees == 0.0:  # whole pixels move, which is much quicker than blending
                    h, w = min(max(h, 0), height - 1), min(max(w, 0), width - 1)
                    for c in range(channels):
                        changed[n, i, j, c] = image[h, w, c]
                    continue
                y, x = np.float32(h) - middle_i, np.float32(w) - middle_j
                top, bottom, low = _between(middle_i + cos * y - sin * x, height)
                left, far, across = _between(middle_j + sin * y + cos * x, width)
                for c in range(channels):
                    upper = (1.0 - across) * image[top, left, c] + across * image[top, far, c]
                    lower = (1.0 - across) * image[bottom, left, c] + across * image[bottom, far, c]
                    changed[n, i, j, c] = (1.0 - low) * upper + low * lower
