"""Arrays as they are sent: a byte for each number, which is as fine as a screen can show."""

import math
from base64 import b64encode
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

from nablab.engine.native import Array


class Pictures(BaseModel):
    """Some pictures of one size."""

    count: int
    height: int
    width: int
    channels: int
    data: str = Field(description="Base64 of a byte for each number, in that order.")
    scales: list[float] | None = Field(
        description="One for each picture: a byte b stands for scale · (b − 128) / 127."
        " Null where the bytes are plain pixels."
    )

    @classmethod
    def of_pixels(cls, images: Array) -> Self:
        return cls._of(images, None)

    @classmethod
    def of_signed(cls, values: Array, scale: float | None = None, least: float = 0) -> Self:
        """Without a `scale`, each picture gets its largest size, or `least` if that is more."""
        values = finite(values)
        largest = np.maximum(np.abs(values).max(axis=(1, 2, 3)), least)
        scales = largest if scale is None else np.full(len(values), scale)
        values *= 127 / np.where(scales > 0, scales, 1)[:, None, None, None]
        values += 128
        return cls._of(values.clip(1, 255, out=values), scales.tolist())

    @classmethod
    def _of(cls, levels: Array, scales: list[float] | None) -> Self:
        n, h, w, c = levels.shape
        return cls(count=n, height=h, width=w, channels=c, data=packed(levels), scales=scales)


def packed(values: Array) -> str:
    return b64encode(np.rint(values).astype(np.uint8).tobytes()).decode()


def finite(values: ArrayLike) -> Array:
    """A copy in float64, fit for JSON: a diverged net overflows even with finite weights."""
    if np.isfinite(numbers := np.array(values, np.float64)).all():
        return numbers
    largest = float(np.finfo(np.float32).max)
    return np.nan_to_num(numbers, posinf=largest, neginf=-largest)


def shrunk(images: Array, side: int) -> Array:
    """Every so many pixels of (N, H, W, C), so that at most `side` are left each way."""
    stride = math.ceil(max(images.shape[1:3]) / side)
    return images[:, ::stride, ::stride]
