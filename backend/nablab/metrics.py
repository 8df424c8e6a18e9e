"""Scores of predictions against their targets, with a 95% interval and a baseline.

These are functions of arrays alone: they know nothing of nets, data sets or tasks. Answers that
stand or fall together, such as the steps of one sentence, are given the same number in `groups`,
and then count for less in the interval.
"""

import math
from collections.abc import Sequence
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

Array = NDArray[Any]

_Z = 1.959964  # 95% of a normal distribution lies within so many deviations of its mean
_ROC_POINTS = 200
_THRESHOLDS = np.arange(101) / 100


class ClassScores(BaseModel):
    """A share of nothing, such as the precision of a class that is never predicted, is 0."""

    label: int | str
    precision: float = Field(description="The share of those taken for this class that are.")
    recall: float = Field(description="The share of this class that is found.")
    f1: float
    examples: int


class TargetScores(BaseModel):
    """One of several numbers that are predicted at once. Its errors are in its own units."""

    name: str
    r2: float | None
    mae: float | None
    rmse: float | None
    baseline_rmse: float | None


class Roc(BaseModel):
    false_positive_rate: list[float]
    true_positive_rate: list[float]


class Threshold(BaseModel):
    """What follows from choosing the second class wherever its output is above `threshold`."""

    threshold: float
    true_positives: int
    false_positives: int


class Metrics(BaseModel):
    """What doesn't apply, or isn't finite, is null."""

    answers: int = Field(description="One for each example, or each step, or each one-shot trial.")
    accuracy: float | None = Field(description="From 0 to 1; for a number, R².")
    interval: list[float] | None = Field(description="The ends of `accuracy`'s 95% interval.")
    baseline: float | None = Field(description="The `accuracy` of a guess that needs no net.")
    classes: list[ClassScores] | None = Field(None, description="Of each class, or each tag.")
    targets: list[TargetScores] | None = None
    auc: float | None = Field(None, description="For two classes: the area under `roc`.")
    roc: Roc | None = None
    thresholds: list[Threshold] | None = Field(None, description="From 0 to 1, by 0.01.")
    mae: float | None = Field(None, description="In the target's units, as is `rmse`.")
    rmse: float | None = None
    baseline_rmse: float | None = None


def of_classes(
    truth: Array,
    predicted: Array,
    labels: Sequence[int | str],
    trained_on: Array,
    scores: Array | None = None,
    groups: Array | None = None,
) -> Metrics:
    """Classes are indices into `labels`. With two, `scores` are the outputs for the second.

    The baseline always gives the commonest class of `trained_on`: of several, the luckiest.
    """
    hits = truth == predicted
    seen, examples, chosen, found = (
        np.bincount(indices, minlength=len(labels))
        for indices in (trained_on, truth, predicted, truth[hits])
    )
    metrics = of_hits(hits, examples[seen == seen.max()].max() / len(truth), groups)
    metrics.classes = _class_scores(labels, examples, chosen, found)
    if scores is not None and len(labels) == 2 and examples.all():
        metrics.auc, metrics.roc = roc(truth == 1, scores)
        counts = zip(_THRESHOLDS, *_above(truth == 1, scores, _THRESHOLDS), strict=True)
        metrics.thresholds = [
            Threshold(threshold=t, true_positives=tp, false_positives=fp) for t, tp, fp in counts
        ]
    return metrics


def of_tags(truth: Array, predicted: Array, labels: Sequence[str], trained_on: Array) -> Metrics:
    """Booleans, with a column for each tag. An example is right only if all its tags are.

    The baseline always gives the commonest set of tags in `trained_on`.
    """
    sets, counts = np.unique(trained_on, axis=0, return_counts=True)
    metrics = of_hits((truth == predicted).all(1), (truth == sets[counts.argmax()]).all(1).mean())
    found = (truth & predicted).sum(0)
    metrics.classes = _class_scores(labels, truth.sum(0), predicted.sum(0), found)
    return metrics


def _class_scores(
    labels: Sequence[int | str], examples: Array, chosen: Array, found: Array
) -> list[ClassScores]:
    precision, recall = found / np.maximum(chosen, 1), found / np.maximum(examples, 1)
    f1 = 2 * found / np.maximum(chosen + examples, 1)
    return [
        ClassScores(label=label, precision=p, recall=r, f1=f, examples=n)
        for label, p, r, f, n in zip(labels, precision, recall, f1, examples, strict=True)
    ]


def of_hits(hits: Array, baseline: float, groups: Array | None = None) -> Metrics:
    """The share of answers that are right, with Wilson's interval."""
    p, n, z = float(hits.mean()), float(len(hits)), _Z
    if groups is not None:  # as many independent answers as would give the same standard error
        error, count = _standard_error(hits - p, groups)
        if count < 2:
            return Metrics(answers=len(hits), accuracy=p, interval=None, baseline=baseline)
        n, z = min(n, p * (1 - p) / error**2) if error else count, _student(count - 1)
    middle = (p + z**2 / (2 * n)) / (1 + z**2 / n)
    half = z * math.sqrt(p * (1 - p) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    interval = [min(max(middle - half, 0), p), max(min(middle + half, 1), p)]
    return Metrics(answers=len(hits), accuracy=p, interval=interval, baseline=baseline)


def of_numbers(
    truth: Array, predicted: Array, guess: Array | float, groups: Array | None = None
) -> Metrics:
    """`guess` is the baseline's prediction: one for all, or one for each.

    With a column for each of several targets, R² is the mean of those of the columns that vary.
    """
    guess = np.broadcast_to(guess, truth.shape).reshape(len(truth), -1)
    truth, predicted = truth.reshape(guess.shape), predicted.reshape(guess.shape)
    with np.errstate(all="ignore"):  # a diverged net overflows, and equal targets have no R²
        errors, spread = np.square(predicted - truth), np.square(truth - truth.mean(0))
        missed, varies = np.square(guess - truth), np.ptp(truth, axis=0) > 0
        weights = np.where(varies, 1 / spread.mean(0), 0) / varies.sum()
        unexplained = errors.mean(0) @ weights  # 1 − R²
        # The delta method, on the logarithm of that ratio, so that the interval ends below 1.
        ratios = errors.mean(0) * weights * varies.sum()
        influence = (errors - ratios * spread) @ weights / (unexplained or 1)
        error, count = _standard_error(influence, groups)
        factor = np.exp(_student(count - 1) * error) if count > 2 else np.nan
        low, high = _finite(1 - unexplained * factor), _finite(1 - unexplained / factor)
        return Metrics(
            answers=len(truth),
            accuracy=_finite(1 - unexplained),
            interval=None if low is None or high is None else [low, high],
            baseline=_finite(1 - missed.mean(0) @ weights),
            mae=_finite(np.abs(predicted - truth).mean()),
            rmse=_finite(np.sqrt(errors.mean())),
            baseline_rmse=_finite(np.sqrt(missed.mean())),
        )


def of_errors(errors: Array, baseline: float) -> Metrics:
    """The mean of each example's error, in the place of an accuracy."""
    with np.errstate(all="ignore"):  # a diverged net overflows
        mean = errors.mean(dtype=float)
        error, count = _standard_error(errors - mean, None)
    half = _student(count - 1) * error if count > 1 else math.nan
    interval = [max(mean - half, 0), mean + half] if math.isfinite(half) else None
    return Metrics(
        answers=count, accuracy=_finite(mean), interval=interval, baseline=_finite(baseline)
    )


def of_each_target(
    truth: Array, predicted: Array, guess: Array, names: Sequence[str]
) -> list[TargetScores]:
    columns = zip(truth.T, predicted.T, np.broadcast_to(guess, truth.shape).T, strict=True)
    return [
        TargetScores(name=name, r2=one.accuracy, **dict(one))
        for name, one in zip(names, starmap(of_numbers, columns), strict=True)
    ]


def roc(positive: Array, scores: Array) -> tuple[float, Roc]:
    """The exact area under the ROC curve, and enough of its points to draw it."""
    true, false = _above(positive, scores, np.append(np.unique(scores)[::-1], -np.inf))
    x, y = false / false[-1], true / true[-1]
    area = (np.diff(x) * (y[1:] + y[:-1]) / 2).sum()
    shown = np.unique(np.searchsorted(x + y, np.linspace(0, 2, _ROC_POINTS)))  # evenly along it
    return float(area), Roc(
        false_positive_rate=x[shown].tolist(), true_positive_rate=y[shown].tolist()
    )


def _above(positive: Array, scores: Array, thresholds: Array) -> list[Array]:
    """How many positives, and how many negatives, score above each threshold."""
    sides = np.sort(scores[positive]), np.sort(scores[~positive])
    return [len(side) - np.searchsorted(side, thresholds, "right") for side in sides]


def _standard_error(deviations: Array, groups: Array | None) -> tuple[float, int]:
    """Of a mean, from each value's deviation from it; and how many independent groups there are."""
    totals = deviations
    if groups is not None:
        totals = np.bincount(np.unique(groups, return_inverse=True)[1], deviations)
    count = len(totals)
    return math.sqrt(np.square(totals).sum() * count / max(count - 1, 1)) / len(deviations), count


def _student(freedom: int) -> float:
    """What takes the place of 1.96 when the standard error is itself estimated: Student's t."""
    if freedom <= 2:
        return (12.706, 4.303)[freedom - 1]
    z = _Z  # the Cornish-Fisher series, within 1% from here on
    return (
        z
        + (z**3 + z) / (4 * freedom)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * freedom**3)
    )


def _finite(number: float) -> float | None:
    return float(number) if np.isfinite(number) else None
