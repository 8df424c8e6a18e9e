"""Making an image larger, with nothing to learn."""

from dataclasses import replace

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, stretch, sum_into


class Upsample(Operation):
    """Each pixel becomes a block of `factor` × `factor` like it."""

    formula = Formula(
        "U", "Upsample", (r"$y_{ijc} = $a_{\lfloor i/s \rfloor,\ \lfloor j/s \rfloor,\ c}",),
        (r"\sum_{\text{its block}} d$y",),
        "Each pixel is repeated s times down and across.",
        "A pixel gets the sum of its copies' gradients.",
    )  # fmt: skip

    def __init__(self, x: Node, factor: int) -> None:
        height, width, channels = x.shape
        super().__init__((height * factor, width * factor, channels), x)
        self.x, self.factor = x, factor

    def explain(self) -> Formula:
        return replace(self.formula, where=(f"s = {self.factor}",))

    def forward(self, run: Pass) -> Array:
        y = run.buffer(self.shape)
        stretch(self._blocks(y), self._blocks(run[self.x]))
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        sum_into(self._blocks(run.gradient_buffer(self.x)), self._blocks(dy))

    def _blocks(self, image: Array) -> Array:
        height, width, _ = self.x.shape
        return image.reshape(height, len(image) // height, width, len(image) // height, -1)
