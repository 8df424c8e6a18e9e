"""Siamese nets: how alike they find pictures of unseen identities, and whom a picture shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import Dataset, Trials
from nablab.engine.native import Array
from nablab.tasks.one_shot import Triplet, one_shot_hits
from nablab.training import Model
from nablab.views.budget import Budget, affordable
from nablab.views.drawing import Source, image_of
from nablab.views.errors import Unsuitable, require_one_shot
from nablab.views.pictures import Pictures, finite, shrunk
from nablab.views.results import held_out

_ALBUM_SIZE, _SIDE = 60, 64
_IDENTITIES, _THUMBNAIL = 10, 32
_POOLS = {Budget.LIVE: 100, Budget.FULL: 400}
_BINS, _TRIPLETS = 30, 8


class Album(BaseModel):
    """Always the same held-out pictures: a few each of a few identities."""

    examples: list[int] = Field(description="Each one's place in the split.")
    identities: list[int] = Field(description="The index of each one's class.")
    pictures: Pictures


class EmbeddingMap(Album):
    distances: list[list[float]] = Field(description="Euclidean, between their embeddings.")


class OneShot(BaseModel):
    ways: int = Field(description="Among how many identities each trial chooses.")
    trials: int
    accuracy: float
    raw_pixels: float = Field(description="What the nearest picture gets on the same trials.")


class Pairs(BaseModel):
    """A distance is the squared one between embeddings, or minus the pair head's score z."""

    edges: list[float] = Field(description="Of the bins.")
    same: list[int] = Field(description="How many pairs of one identity each bin holds.")
    different: list[int]
    threshold: float = Field(
        description="A pair head's own, 0. For triplet loss, the one that best parts these pairs."
    )
    same_accepted: float = Field(description="The share of same pairs below the threshold.")
    different_rejected: float


class Triplets(BaseModel):
    pictures: Pictures = Field(description="Anchor, positive and negative of each in turn.")
    distances: list[tuple[float, float]] = Field(description="To the positive and the negative.")


@dataclass(frozen=True)
class _Pool:
    images: Array
    distances: Array
    same: Array  # whether two show the same identity


def album(dataset: Dataset, side: int = _SIDE) -> Album:
    split, examples = held_out(dataset), _examples(dataset, _ALBUM_SIZE, _IDENTITIES)
    rows = split.rows[examples]
    return Album(
        examples=examples.tolist(),
        identities=split.targets[rows].tolist(),
        pictures=Pictures.of_pixels(shrunk(split.inputs[rows], side)),
    )


def embedding(model: Model) -> EmbeddingMap:
    require_one_shot(model.dataset.outline)
    shown, split = album(model.dataset, _THUMBNAIL), held_out(model.dataset)
    points = finite(embed(model, split.inputs[split.rows[shown.examples]]))
    distances = np.sqrt(_squared_distances(points, points))
    return EmbeddingMap(**dict(shown), distances=distances.round(4).tolist())


def one_shot(model: Model, budget: Budget) -> OneShot:
    require_one_shot(model.dataset.outline)
    split = model.dataset.validation
    if not (trials := split.trials):
        raise Unsuitable("One-shot accuracy needs identities that are held out of training.")
    trials = affordable_trials(model, budget, trials)
    return OneShot(
        ways=trials.support.shape[1],
        trials=trials.answers.size,
        accuracy=one_shot_hits(
            trials, lambda rows: embed(model, split.inputs[rows]), model.similarity
        ).mean(),
        raw_pixels=one_shot_hits(
            trials,
            lambda rows: split.inputs[rows].reshape(len(rows), -1).astype(np.float32),
            lambda these, those: -_squared_distances(these, those),
        ).mean(),
    )


def affordable_trials(model: Model, budget: Budget, trials: Trials) -> Trials:
    if budget is Budget.FULL:
        return trials
    most = min(2 * affordable(model.network, budget, kept=1), 200)
    rounds = max(most // trials.support.shape[1], 1)
    return Trials(trials.support[:rounds], trials.queries[:rounds], trials.answers[:rounds])


def pairs(model: Model, budget: Budget) -> Pairs:
    pool = _pool(model, budget)
    same, different = (pool.distances[np.triu(mask, 1)] for mask in (pool.same, ~pool.same))
    threshold = _best_threshold(same, different) if isinstance(model.spec.loss, Triplet) else 0.0
    everything = np.concatenate([same, different, [threshold]])
    low, high = everything.min(), everything.max()
    edges = np.linspace(low, max(high, low + 1e-6 * (1 + abs(low))), _BINS + 1)
    return Pairs(
        edges=edges.tolist(),
        same=np.histogram(same, edges)[0].tolist(),
        different=np.histogram(different, edges)[0].tolist(),
        threshold=threshold,
        same_accepted=(same < threshold).mean(),
        different_rejected=(different >= threshold).mean(),
    )


def triplets(model: Model, budget: Budget) -> Triplets:
    """Each anchor's farthest positive and nearest negative; the worst anchor of each identity."""
    pool = _pool(model, budget)
    others = pool.same & ~np.eye(len(pool.same), dtype=bool)
    far = np.where(others, pool.distances, -np.inf)
    near = np.where(pool.same, np.inf, pool.distances)
    anchors: list[int] = []
    for anchor in np.argsort(near.min(axis=1) - far.max(axis=1), kind="stable"):
        if others[anchor].any() and not pool.same[anchor, anchors].any():
            anchors.append(anchor)
    found = [(a, far[a].argmax(), near[a].argmin()) for a in anchors[:_TRIPLETS]]
    return Triplets(
        pictures=Pictures.of_pixels(shrunk(pool.images[np.ravel(found)], _SIDE)),
        distances=[(far[a, positive], near[a, negative]) for a, positive, negative in found],
    )


def embed(model: Model, images: Array) -> Array:
    return model.compute([model.network.head.output], images)[0]


def _examples(dataset: Dataset, most: int, identities: int) -> Array:
    """Places in the held-out split: as many of each of its first identities, by identity."""
    split = held_out(dataset)
    labels = split.targets[split.rows]
    first = labels[np.sort(np.unique(labels, return_index=True)[1])[:identities]]
    return np.concatenate([np.flatnonzero(labels == one)[: most // len(first)] for one in first])


def _pool(model: Model, budget: Budget) -> _Pool:
    require_one_shot(model.dataset.outline)
    most = min(_POOLS[budget], affordable(model.network, budget, kept=1))
    split = held_out(model.dataset)
    rows = split.rows[_examples(model.dataset, most, identities=most // 5)]
    images, labels = split.inputs[rows], split.targets[rows]
    points = embed(model, images)
    return _Pool(images, -finite(model.similarity(points, points)), labels[:, None] == labels)


def _best_threshold(same: Array, different: Array) -> float:
    """Same and different pairs weigh half each. It lies midway between two of the distances."""
    values = np.unique(np.concatenate([same, different]))
    cuts = np.append((values[:-1] + values[1:]) / 2, values[0])
    accepted = [np.searchsorted(np.sort(some), cuts) / len(some) for some in (same, different)]
    return float(cuts[np.argmax(accepted[0] - accepted[1])])


def _squared_distances(these: Array, those: Array) -> Array:
    return np.array([np.square(those - one).sum(axis=1) for one in these])


class Recognition(BaseModel):
    pictures: Pictures = Field(description="As the net saw them: those enrolled, then the query.")
    distances: list[float] = Field(description="From the query to each one enrolled.")
    threshold: float = Field(description="As for pairs. Below it, two show the same identity.")


def recognition(model: Model, budget: Budget, photos: Sequence[Source]) -> Recognition:
    """The last photo is the query."""
    require_one_shot(model.dataset.outline)
    images = np.concatenate([image_of(model.dataset, photo)[0] for photo in photos])
    points = embed(model, images)
    return Recognition(
        pictures=Pictures.of_pixels(shrunk(images, _SIDE)),
        distances=(-finite(model.similarity(points[-1:], points)))[0, :-1].tolist(),
        threshold=pairs(model, budget).threshold,
    )
