"""A net's cost and accuracy on a whole split."""

from collections.abc import Callable

import numpy as np

from nablab.data import Split
from nablab.data.dataset import Trials
from nablab.engine.measures import ACCURACY, COST
from nablab.engine.native import Array, zeros
from nablab.engine.ops.similarity import Similarity
from nablab.engine.weights import Weights
from nablab.training.events import Scores
from nablab.training.feed import Feed
from nablab.training.loop import Loop
from nablab.training.probe import Probe, values_of


class Evaluation:
    """Recorded once; `scores` reads the weights as they are at the time."""

    def __init__(self, feed: Feed, split: Split, weights: Weights) -> None:
        head, self._weights, self._trials = feed.network.head, weights, split.trials
        self._similarity = head.similarity
        batch = head.similarity.size if head.similarity else feed.network.evaluation_batch
        self._loop = Loop(feed, split, weights, batch)
        if split.trials:
            self._embed = Probe(
                feed, weights, values_of([head.output]), split.inputs, len(split.rows)
            )

    def scores(self, threads: int = 1) -> Scores:
        counts = self._loop.sampler.counts  # a short batch counts for less
        log = self._loop.run(0, np.zeros(len(counts)), threads)
        cost, accuracy = (log[[COST, ACCURACY]] * counts).sum(1) / counts.sum()
        if self._trials and (similarity := self._similarity):
            accuracy = one_shot_accuracy(
                self._trials,
                lambda rows: self._embed(rows)[0],
                lambda these, those: compare(similarity, self._weights, these, those),
            )
        return Scores(cost=_finite(cost), accuracy=_finite(accuracy))


def compare(similarity: Similarity, weights: Weights, these: Array, those: Array) -> Array:
    """How alike each of these embeddings (rows) is to each of those (columns)."""
    z, w, b = (
        zeros((len(these), len(those))),
        weights.arrays[similarity.w],
        weights.arrays[similarity.b],
    )
    similarity.distance.compare(range(len(z)), z, these.T.copy(), those.T.copy(), w, b)
    return z


def one_shot_accuracy(
    trials: Trials, embed: Callable[[Array], Array], alike: Callable[[Array, Array], Array]
) -> float:
    """The share of queries that are most like the right support picture. A tie is wrong."""
    rows = np.union1d(trials.support, trials.queries)
    embeddings, right = embed(rows), 0
    for support, queries, answers in zip(
        trials.support, trials.queries, trials.answers, strict=True
    ):
        z = alike(*(embeddings[np.searchsorted(rows, some)] for some in (queries, support)))
        beaten = z < np.take_along_axis(z, answers[:, None], axis=1)
        right += int((beaten.sum(1) == len(support) - 1).sum())
    return right / trials.answers.size


def _finite(number: float) -> float | None:
    """With no more digits than the float32 sums had, so that 97 right of 100 reads as 0.97."""
    return float(f"{number:.6g}") if np.isfinite(number) else None
