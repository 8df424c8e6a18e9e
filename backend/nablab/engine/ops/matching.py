"""The losses of one-shot learning. Each reads z[a, j], how alike example j is to anchor a."""

from dataclasses import replace
from typing import Any

import numpy as np

from nablab.engine.formula import Formula, loss_formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, Flat, Indices, Labels, Matrix, inline, kernel, sigmoid
from nablab.engine.ops.losses import logistic_loss
from nablab.engine.randomness import subkey, uniform

MININGS = ("random", "semi_hard", "hard")
RANDOM, SEMI_HARD, HARD = range(3)


class Matching(Operation):
    """One number for each anchor. The forward pass works out its slopes too."""

    def __init__(self, z: Node, identities: Node) -> None:
        super().__init__((), z, identities)
        self.z, self.identities = z, identities

    @property
    def memory(self) -> int:
        return 2 * self.z.size + 2

    def backward(self, run: Pass, gradient: Array) -> None:
        _scale_rows(run.gradient_buffer(self.z), run.saved[self], gradient)


@kernel
def _scale_rows(dz: Matrix, slopes: Matrix, gradient: Flat) -> None:
    for a in range(len(dz)):
        for j in range(len(dz)):
            dz[a, j] = gradient[a] * slopes[a, j]


class TripletLoss(Matching):
    """max(‖f(A) − f(P)‖² − ‖f(A) − f(N)‖² + margin, 0), where z = −‖f − f′‖².

    An anchor's loss is the mean over all its positives, each with one mined negative
    (Schroff, Kalenichenko and Philbin 2015).
    """

    formula = loss_formula(
        "Triplet loss",
        r"\operatorname*{mean}_p \max($a_{an} - $a_{ap} + \text{margin},\ 0)",
        r"d$y_a \, w_{aj}",
        "Each anchor a should be more like each positive p than like a negative n, by the margin."
        " In row a of w, each active triplet adds 1 at n and −1 at p, divided by the positives.",
    )

    def __init__(self, z: Node, identities: Node, margin: float, mining: str, key: int) -> None:
        super().__init__(z, identities)
        self.settings = margin, MININGS.index(mining), key

    def explain(self) -> Formula:
        return replace(self.formula, where=(rf"\text{{margin}} = {self.settings[0]:g}",))

    def terms(self, run: Pass) -> dict[str, Array]:
        return {"w": run.saved[self]}

    def forward(self, run: Pass) -> Array:
        loss, run.saved[self] = run.buffer(()), run.buffer(self.z.shape)
        _triplets(
            loss, run.saved[self], run[self.z], run[self.identities], run.step, *self.settings
        )
        return loss


@inline
def _mine(z: Array, who: Array, a: int, p: int, mining: int, key: int) -> int:
    """The negative with the highest rank, or −1 if there is none."""
    chosen, best = -1, 0.0
    for n in range(who.size):
        if mining == RANDOM:
            rank = uniform(key, n)
        elif mining == HARD or z[n] < z[p]:
            rank = z[n]  # the nearest; for semi-hard, the nearest beyond the positive
        else:
            rank = -16.0 - z[n]  # failing that, the farthest: unit vectors have z ≥ −4
        if who[n] != who[a] and (chosen < 0 or rank > best):
            chosen, best = n, rank
    return chosen


@kernel
def _triplets(
    loss: Flat,
    slopes: Matrix,
    z: Matrix,
    identities: Labels,
    step: Indices,
    margin: float,
    mining: int,
    key: int,
) -> None:
    who = identities[0]
    slopes[:] = 0.0
    for a in range(who.size):
        positives, loss[a] = -1.0, 0.0
        for p in range(who.size):
            positives += 1.0 if who[p] == who[a] else 0.0
        for p in range(who.size):
            if p != a and who[p] == who[a]:
                n = _mine(z[a], who, a, p, mining, subkey(subkey(key, step[0]), a * who.size + p))
                excess = z[a, n] - z[a, p] + margin
                if n >= 0 and not excess <= 0.0:  # a NaN must get through
                    loss[a] += excess / positives
                    slopes[a, n] += 1.0 / positives
                    slopes[a, p] -= 1.0 / positives


class PairLoss(Matching):
    """The cross-entropy of σ(z) against "the same identity?", over all pairs.

    In the batch's mean, the same pairs together weigh as much as the different ones
    (Koch, Zemel and Salakhutdinov 2015).
    """

    formula = loss_formula(
        "Pair loss",
        r"-\sum_j q_{ij} \left[ s \log \hat y + (1 - s) \log (1 - \hat y) \right]",
        r"d$y \odot q \, (\hat y - s)",
        "Is it the same identity? The weights q make same and different pairs count half each.",
        r"\hat y = \sigma($a_{ij}), \quad s = [$b_i = $b_j]",
    )

    def terms(self, run: Pass) -> dict[str, Array]:
        who = run[self.identities]
        same, different = who[:, None] == who, who[:, None] != who
        kinds = same & ~np.eye(len(who), dtype=bool), different
        q = sum(pairs * len(who) / 2 / max(pairs.sum(), 1) for pairs in kinds)
        return {"ŷ": 1 / (1 + np.exp(-run[self.z])), "q": np.asarray(q, np.float32)}

    def forward(self, run: Pass) -> Array:
        loss, run.saved[self] = run.buffer(()), run.buffer(self.z.shape)
        _pairs(loss, run.saved[self], run[self.z], run[self.identities])
        return loss


@kernel
def _pairs(loss: Flat, slopes: Matrix, z: Matrix, identities: Labels) -> None:
    who, different = identities[0], 0
    for a in range(who.size):
        for j in range(who.size):
            different += who[a] != who[j]
    same = who.size * (who.size - 1) - different
    weights: Any = (
        np.float32(who.size / 2 / max(different, 1)),
        np.float32(who.size / 2 / max(same, 1)),
    )
    for a in range(who.size):
        total = 0.0
        for j in range(who.size):
            y = 1.0 if who[a] == who[j] else 0.0
            weight = 0.0 if j == a else weights[1] if y else weights[0]
            total += weight * logistic_loss(z[a, j], y)
            slopes[a, j] = weight * (sigmoid(z[a, j]) - y)
        loss[a] = total


class OneShotHits(Matching):
    """1 where the anchor is most like its own identity, among one example of each. A tie fails.

    A batch lists its identities in turn, so the neighbours up to the next match are those examples.
    """

    def forward(self, run: Pass) -> Array:
        hits = run.buffer(())
        _one_shot_hits(hits, run[self.z], run[self.identities])
        return hits

    def backward(self, run: Pass, gradient: Array) -> None:
        """It is only watched, never trained on."""


@kernel
def _one_shot_hits(hits: Flat, z: Matrix, identities: Labels) -> None:
    who = identities[0]
    for a in range(who.size):
        hits[a] = 0.0
        for way in (-1, 1):  # the next match counts if there is one, else the one before
            j, rival = a + way, np.float32(-np.inf)
            while 0 <= j < who.size and who[j] != who[a]:
                j, rival = j + way, max(rival, z[a, j])
            if 0 <= j < who.size:
                hits[a] = z[a, j] > rival
