"""Whether the net got an example right. This is only watched, never trained on."""

import numpy as np

from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import (
    LANES,
    Array,
    Cube,
    Flat,
    Labels,
    Matrix,
    Part,
    kernel,
    load,
    splat,
    store,
    where,
)
from nablab.engine.ops.softmax import steps


class Hits(Operation):
    """1 where the top score is the target's class. A lone score is compared with `threshold`."""

    def __init__(self, z: Node, y: Node, threshold: float) -> None:
        super().__init__(z.shape[:-1], z, y)
        self.z, self.y, self.threshold = z, y, threshold

    def forward(self, run: Pass) -> Array:
        hits = run.buffer(self.shape)
        _hits(steps(self.z), hits, run[self.z], run[self.y], self.threshold)
        return hits

    def backward(self, run: Pass, gradient: Array) -> None:
        """A count is flat wherever it doesn't jump, which is why training needs a loss."""


@kernel
def _hits(part: Part, hits: Matrix, z: Cube, y: Cube, threshold: float) -> None:
    _, classes, batch = z.shape
    for t in part:
        for n in range(0, batch, LANES):
            top = splat(threshold if classes == 1 else np.float32(-np.inf))
            hit = 1.0 - load(y[t, 0], n) if classes == 1 else splat(0.0)
            for k in range(classes):
                score = load(z[t, k], n)
                hit, top = where(score > top, load(y[t, k], n), hit), max(top, score)
            store(hits[t], n, hit)


class WhollyRight(Operation):
    """Its mean over the steps that have a target is the share of sequences with no mistake.

    So a short answer counts for as much as a long one.
    """

    def __init__(self, hits: Node, targets: Node) -> None:
        super().__init__(hits.shape, hits, targets)
        self.hits, self.targets = hits, targets

    def forward(self, run: Pass) -> Array:
        share = run.buffer(self.shape)
        _wholly_right(share, run[self.hits], run[self.targets])
        return share

    def backward(self, run: Pass, gradient: Array) -> None:
        """As flat as any count."""


@kernel
def _wholly_right(share: Matrix, hits: Matrix, targets: Labels) -> None:
    steps, batch = hits.shape
    right = 0
    for n in range(batch):
        mistakes = 0
        for t in range(steps):
            mistakes += 1 if targets[t, n] >= 0 and hits[t, n] < 0.5 else 0
        right += 1 if mistakes == 0 else 0
    share[:] = np.float32(right) / np.float32(batch)


class AllRight(Operation):
    """1 where the tags that are given are exactly the example's own."""

    def __init__(self, z: Node, y: Node) -> None:
        super().__init__((), z, y)
        self.z, self.y = z, y

    def forward(self, run: Pass) -> Array:
        _all_right(hits := run.buffer(self.shape), run[self.z], run[self.y])
        return hits

    def backward(self, run: Pass, gradient: Array) -> None:
        """It is only watched, never trained on."""


@kernel
def _all_right(hits: Flat, z: Matrix, y: Matrix) -> None:
    for n in range(hits.size):
        hits[n] = 1.0
    for tag in range(len(z)):
        for n in range(hits.size):
            hits[n] *= np.float32((z[tag, n] > 0.0) == (y[tag, n] > 0.0))
