"""Random changes to training images."""

import numpy as np

from nablab.engine.native import Images, Indices, Part, inline, kernel
from nablab.engine.randomness import below, subkey, uniform


@inline
def _between(position: float, size: int) -> tuple[int, int, float]:
    """The pixels on both sides of a position, and how near it is to the second."""
    first = min(max(int(position), 0), size - 1)
    return first, min(first + 1, size - 1), max(position - np.float32(first), 0.0)  # type: ignore[return-value]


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
        down, right = below(2 * shift + 1, dice, 0) - shift, below(2 * shift + 1, dice, 1) - shift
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
