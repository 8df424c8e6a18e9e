"""Resizing an image by bilinear interpolation."""

import numpy as np

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, matmul, temporary
from nablab.engine.ops.windows import as_rows


def blend(outputs: int, inputs: int) -> Array:
    """(outputs, inputs): how much each new pixel takes of the two old ones nearest its centre."""
    centres = ((np.arange(outputs) + 0.5) * inputs / outputs - 0.5).clip(0, inputs - 1)
    return np.asarray(np.maximum(1 - abs(centres[:, None] - np.arange(inputs)), 0), np.float32)


class Resize(Operation):
    """Y = R X Cᵀ for each channel, where R blends rows and C columns. So dX = Rᵀ dY C."""

    formula = Formula(
        "U", "Resize", (r"$y = R \, $a \, C^\top",), (r"R^\top d$y \, C",),
        "Each new pixel blends the four nearest old ones: R blends rows, and C columns.",
        "Each old pixel gets the gradient of the new ones, by its share in them.",
    )  # fmt: skip

    def __init__(self, x: Node, height: int, width: int) -> None:
        super().__init__((height, width, x.shape[-1]), x)
        self.x = x

    @property
    def memory(self) -> int:
        return super().memory + 2 * max(self.size, self.x.size)

    def _blends(self) -> tuple[Array, Array]:
        return blend(self.shape[0], self.x.shape[0]), blend(self.shape[1], self.x.shape[1])

    def forward(self, run: Pass) -> Array:
        y = run.buffer(self.shape)
        _apply(y, run[self.x], *self._blends())
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        rows, columns = self._blends()
        _apply(run.gradient_buffer(self.x), dy, rows.T, columns.T)


def _apply(y: Array, x: Array, rows: Array, columns: Array) -> None:
    between = temporary((len(rows), *x.shape[1:]))
    matmul(between.reshape(len(rows), -1), rows, x.reshape(len(x), -1))
    matmul(as_rows(y), columns, as_rows(between))
