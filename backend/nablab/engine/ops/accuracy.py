"""Whether the net got an example right. This is only watched, never trained on."""

import numpy as np

from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, Cube, Matrix, Part, kernel
from nablab.engine.ops.softmax import steps


class Hits(Operation):
    """1 where the top score is the target's class. A lone score is compared with `threshold`."""

    def __init__(self, z: Node, y: Node, threshold: float) -> None:
        super().__init__(z.shape[:-1], z, y)
        self.z, self.y, self.threshold = z, y, threshold

    def forward(self, run: Pass) -> Array:
        hits, top = run.buffer(self.shape), run.buffer(self.shape)
        _hits(steps(self.z), hits, top, run[self.z], run[self.y], self.threshold)
        return hits

    def backward(self, run: Pass, gradient: Array) -> None:
        """A count is flat wherever it doesn't jump, which is why training needs a loss."""


@kernel
def _hits(part: Part, hits: Matrix, top: Matrix, z: Cube, y: Cube, threshold: float) -> None:
    _, classes, batch = z.shape
    for t in part:
        for n in range(batch):
            top[t, n] = threshold if classes == 1 else np.float32(-np.inf)
            hits[t, n] = 1.0 - y[t, 0, n] if classes == 1 else 0.0
        for k in range(classes):
            for n in range(batch):
                leads = np.float32(z[t, k, n] > top[t, n])
                hits[t, n] += leads * (y[t, k, n] - hits[t, n])
                top[t, n] = max(top[t, n], z[t, k, n])
