"""One-shot splits: whole identities are held out, then matched from one picture each."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import Rows, Split, Trials
from nablab.data.formats import Labelled
from nablab.data.splitting import interleaved, trained_on
from nablab.engine.randomness import generator
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError

MOST_WAYS = 20
TRIALS = 2_000
# Each validation embeds every picture in the trials, so they draw on a limited pool.
POOL_PICTURES = 1_500
POOL_IDENTITIES = 150

Counts = NDArray[np.int64]  # (2, classes): how many training and test pictures each class has
Identities = NDArray[np.int64]


class HeldIdentities(NamedTuple):
    trained: Identities
    validated: Identities
    tested: Identities


def divide(counts: Counts, data: DataSpec, seed: int) -> HeldIdentities:
    """Hold out the identities with the fewest pictures, the seed choosing among equals.

    That way no picture is wasted, and the splits' sizes are known before the seed is.
    """
    train, test = counts
    order = np.lexsort((generator(seed, "identities").permutation(len(train)), test, train))
    matchable = train[order] >= 2
    held, trained = np.split(order[matchable], [_number_held(int(matchable.sum()), data)])
    tested = held[test[held] >= 2]
    return HeldIdentities(
        np.append(trained, order[~matchable]), held, tested if len(tested) > 1 else held[:0]
    )


def sizes(counts: Counts, data: DataSpec) -> tuple[int, int, int]:
    """How many training, validation and test pictures there are, whatever the seed."""
    trained, validated, tested = divide(counts, data, seed=0)
    if data.train_examples is not None and data.train_examples < 4:
        raise SpecError(
            ("data",),
            "One-shot training needs two pictures each of two identities: make train_examples 4 "
            "or more.",
            {"train_examples": 4},
        )
    left, validation = int(counts[0, trained].sum()), int(counts[0, validated].sum())
    return trained_on(left, validation, data), validation, int(counts[1, tested].sum())


def _number_held(identities: int, data: DataSpec) -> int:
    held = round((data.validation or 0) * identities)
    if identities < 2:
        raise SpecError(
            ("data", "id"),
            "One-shot training needs two pictures each of two identities, which this data "
            "doesn't have.",
        )
    if data.validation and not 2 <= held <= identities - 2:
        nearest = min(max(held, 2), identities - 2) if identities >= 4 else 0
        raise SpecError(
            ("data",),
            f"A validation share of {data.validation:.3g} holds out {held} of {identities} "
            f"identities, but one-shot recognition needs at least 2 on each side. Use "
            f"{nearest / identities:.3g}.",
            {"validation": nearest / identities},
        )
    return held


def in_pairs(labels: NDArray[np.int32], identities: Identities, seed: int) -> Rows:
    """Their rows, two of each identity in turn, so that even the first few hold matches."""
    rows = generator(seed, "split").permutation(len(labels))
    members = [rows[labels[rows] == identity] for identity in identities]
    turns = np.concatenate([np.arange(len(own)) // 2 for own in members])
    paired: Rows = np.concatenate(members)[np.argsort(turns, kind="stable")]
    return paired


def unseen(pictures: Labelled, identities: Identities, seed: int) -> Split:
    """All the pictures of these identities, with trials among them."""
    labels = pictures.labels
    random = generator(seed, "trials")
    rows = interleaved(labels, random.permutation(np.flatnonzero(np.isin(labels, identities))))
    if not len(rows):
        return Split(*pictures, rows)
    pooled = random.permutation(identities)[:POOL_IDENTITIES]
    pool = [rows[labels[rows] == identity][: POOL_PICTURES // len(pooled)] for identity in pooled]
    return Split(*pictures, rows, _trials(pool, random))


def _trials(pool: list[Rows], random: np.random.Generator) -> Trials:
    """In each round, one picture of each of some identities is matched to another of each."""
    ways = min(len(pool), MOST_WAYS)
    rounds = math.ceil(TRIALS / ways)
    chosen = random.random((rounds, len(pool))).argsort(axis=1)[:, :ways]
    lengths = np.array([len(own) for own in pool])
    start, size = (lengths.cumsum() - lengths)[chosen], lengths[chosen]
    first = random.integers(size)
    second = (first + random.integers(1, size)) % size
    answers = random.permuted(np.tile(np.arange(ways), (rounds, 1)), axis=1)
    rows = np.concatenate(pool)
    return Trials(
        rows[start + first], np.take_along_axis(rows[start + second], answers, 1), answers
    )
