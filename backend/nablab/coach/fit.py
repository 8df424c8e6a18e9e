"""How well a net fits its training examples, and how well they could be fitted."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nablab.data import Split
from nablab.engine.native import Array, matmul, zeros
from nablab.spec.losses import Quadratic
from nablab.tasks.one_shot import Pair, Triplet
from nablab.training import Model

_MOST_EXAMPLES, _FEWEST_EXAMPLES, _NUMBERS = 512, 64, 2**24
_NEIGHBOURS = 5


@dataclass(frozen=True)
class Fit:
    """Errors are squared, and given as shares of a blind guess's: 0 is perfect and 1 is chance."""

    error: float
    attainable: float | None  # by averaging each example's nearest neighbours
    chance: float  # the cost of a blind guess
    mistakes: float = math.inf  # with classes: wrong answers, as a share of a blind guess's


def sample(model: Model, split: Split, label: int | None = None) -> Split:
    """As much of a split, or of one of its classes, as is quick to run the net on."""
    count = max(_NUMBERS // model.network.numbers_per_example, _FEWEST_EXAMPLES)
    rows = split.rows if label is None else split.rows[split.targets[split.rows] == label]
    return replace(split, rows=rows[: min(count, _MOST_EXAMPLES)])


def fed(model: Model, split: Split) -> Array:
    """The numbers that the net is given, a row for each example."""
    scaled = (split.inputs[split.rows] - model.dataset.offset) * model.dataset.scale
    return np.asarray(scaled, np.float32).reshape(len(split.rows), -1)


def measure_fit(model: Model, late_cost: float) -> Fit:
    loss, outline = model.spec.loss, model.dataset.outline
    if isinstance(loss, Triplet | Pair):
        chance = loss.margin if isinstance(loss, Triplet) else math.log(2)
        return Fit(late_cost / chance if chance else 0.0, None, chance)
    split = _as_trained_on(model)
    outputs, answers = model.classify(split.inputs, split.rows)
    targets, units, mistakes = split.targets[split.rows], outputs.shape[-1], math.inf
    if outline.classes:
        outputs, labels = outputs[targets >= 0], targets[targets >= 0]  # without padding
        y = (labels[:, None] == np.arange(len(outline.classes))[-units:]).astype(np.float32)
        shares = np.unique(labels, return_counts=True)[1] / len(labels)
        chance = -float((shares * np.log(shares)).sum())
        mistakes = float((answers[targets >= 0] != labels).mean() / (1 - shares @ shares or 1))
    else:
        y = targets.reshape(outputs.shape)
    spread = float(y.var(0, dtype=float).sum())
    if isinstance(loss, Quadratic) or not outline.classes:
        chance = spread
    if not spread:
        return Fit(0.0, None, chance)

    def error_of(guesses: Array) -> float:
        error = float(np.square(guesses - y, dtype=float).sum(1).mean()) / spread
        return error if math.isfinite(error) else math.inf

    comparable = outline.kind in ("points", "table", "image") and len(y) > 4 * _NEIGHBOURS
    attainable = min(error_of(_by_neighbours(fed(model, split), y)), 1) if comparable else None
    return Fit(error_of(outputs), attainable, chance, mistakes)


def _as_trained_on(model: Model) -> Split:
    """A net that was told to weigh all classes alike is judged on as many of each."""
    train = model.dataset.train
    if not model.spec.training.balance_classes:
        return sample(model, train)
    classes = [sample(model, train, label).rows for label in np.unique(train.targets[train.rows])]
    fewest = min(map(len, classes))
    return sample(model, replace(train, rows=np.stack([c[:fewest] for c in classes], 1).ravel()))


def _by_neighbours(x: Array, y: Array) -> Array:
    """For each example, the mean target of the others that are nearest."""
    x = x - x.mean(0)
    if x.shape[1] < 64:  # columns may be in any units, while pixels share theirs
        x = x / np.maximum(x.std(0), np.finfo(np.float32).tiny)
    products = zeros((len(x), len(x)))
    matmul(products, x, np.ascontiguousarray(x.T))
    distances = products.diagonal() - 2 * products  # squared, less what is constant in a row
    np.fill_diagonal(distances, np.inf)
    return np.asarray(y[distances.argpartition(_NEIGHBOURS)[:, :_NEIGHBOURS]].mean(1))
