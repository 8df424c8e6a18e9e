"""The geometry that convolution and pooling share: a window that slides over a padded image."""

from dataclasses import dataclass
from typing import Literal, Self

from nablab.engine.graph import Shape
from nablab.engine.native import Array, inline

PIXEL = r"is + u - p,\ js + v - q,\ c"  # in LaTeX: what output (i, j) sees at (u, v) of its window


@dataclass(frozen=True)
class Window:
    """Output (i, j) looks at `size` × `size` pixels from (i·stride − top, j·stride − left) on."""

    size: int
    stride: int
    top: int
    left: int
    height: int  # of the output
    width: int

    @property
    def formula(self) -> str:
        settings = f"0 \\le u, v < {self.size}", f"s = {self.stride}", f"p = {self.top}"
        return r", \quad ".join([*settings, f"q = {self.left}"])

    @classmethod
    def over(
        cls, image: Shape, size: int, stride: int, padding: Literal["same", "valid"] | int
    ) -> Self:
        """n′ = ⌊(n + 2p − f)/s⌋ + 1. Where 2p is odd, the bottom and right get the extra pixel."""
        height, width = image[:2]
        rows, columns = (total_padding(n, size, stride, padding) for n in (height, width))
        down, across = (height + rows - size) // stride + 1, (width + columns - size) // stride + 1
        return cls(size, stride, rows // 2, columns // 2, down, across)


def total_padding(n: int, size: int, stride: int, padding: Literal["same", "valid"] | int) -> int:
    if padding == "same":
        return max((-(-n // stride) - 1) * stride + size - n, 0)
    return 0 if padding == "valid" else 2 * padding


def as_rows(image: Array) -> Array:
    """(H, W, channels · N): each pixel is one row of numbers."""
    return image.reshape(*image.shape[:2], -1)


@inline
def seen_by(i: int, size: int, stride: int, pad: int, inputs: int) -> tuple[int, int, int]:
    """Along one axis, output i sees inputs first to last − 1, starting with its window's `tap`."""
    start = i * stride - pad
    first = min(max(start, 0), inputs)
    return first, max(first, min(start + size, inputs)), max(first - start, 0)


@inline
def seeing(h: int, size: int, stride: int, pad: int, outputs: int) -> tuple[int, int, int]:
    """Along one axis, input h is seen by outputs first to last − 1; by the first, at `tap`."""
    first = min(max((h + pad - size) // stride + 1, 0), outputs)
    return first, max(first, min((h + pad) // stride + 1, outputs)), h + pad - first * stride
