"""How a net does on held-out examples: where it is right, and what it gets wrong."""

from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import Dataset, Split
from nablab.engine.native import Array
from nablab.training import Model
from nablab.views.budget import Budget, affordable
from nablab.views.errors import Unsuitable, require_kind
from nablab.views.pictures import Pictures, finite
from nablab.views.plane import MOST_POINTS

GALLERY_SIZE = 30
_MOST_WHILE_TRAINING = 1000
_MOST_COUNTED = 100  # classes: beyond, the matrix is too large to send whole
_WORST = 20


class Subset(BaseModel):
    split: Literal["validation", "training"] = Field(description="Training if none is held out.")
    examples: int = Field(description="How many were tried: the first of the split.")
    total: int = Field(description="How many the split has.")


class Mistake(BaseModel):
    truth: int = Field(description="The index of a class.")
    predicted: int
    count: int


class Confusion(Subset):
    right: int
    counts: list[list[int]] | None = Field(
        description=f"By true class, then by predicted class. Null past {_MOST_COUNTED} classes."
    )
    heat: Pictures = Field(
        description=f"The matrix in at most {_MOST_COUNTED} rows, which neighbouring classes share."
        " The diagonal is minus the share that is right. The rest is the root of a cell's"
        " mistakes over those of the worst cell."
    )
    worst: list[Mistake] = Field(description="The commonest mistakes, in order.")


class Classified(BaseModel):
    example: int = Field(description="Its place in the split, from 0.")
    truth: int = Field(description="The index of its class.")
    predicted: int
    confidence: float = Field(description="The output for the predicted class.")


class Gallery(Subset):
    matches: int = Field(description="How many of those tried belong here, shown or not.")
    verdicts: list[Classified]
    pictures: Pictures


class Fit(Subset):
    truth: list[float]
    predicted: list[float | None] = Field(description="Null where the net overflows.")


@dataclass(frozen=True)
class _Predictions:
    split: Split
    subset: Subset
    truth: Array
    predicted: Array
    confidence: Array


_cached: WeakKeyDictionary[Model, _Predictions] = WeakKeyDictionary()


def held_out(dataset: Dataset) -> Split:
    return dataset.validation if len(dataset.validation.rows) else dataset.train


def held_out_example(dataset: Dataset, example: int) -> tuple[Array, Array]:
    """Its input, as a batch of one, and its target."""
    split = held_out(dataset)
    if example >= len(split.rows):
        raise Unsuitable(f"Examples are numbered from 0 to {len(split.rows) - 1:,}.")
    row = split.rows[example]
    return split.inputs[row : row + 1], np.asarray(split.targets[row])


def class_outputs(outputs: Array) -> Array:
    """One column for each class, also where a lone unit stands for the second of two."""
    outputs = finite(outputs)
    return np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs


def confusion(model: Model, budget: Budget) -> Confusion:
    require_kind(model.dataset.outline, "points", "table", "image", "sequence", "text")
    classes = len(model.dataset.outline.classes)
    if not classes:
        raise Unsuitable("A confusion matrix needs classes, but this run predicts a number.")
    tried = _predictions(model, how_many(model, budget))
    pairs = np.column_stack([tried.truth, tried.predicted])
    right = tried.truth == tried.predicted
    side = min(classes, _MOST_COUNTED)
    hits, misses = (_counts(pairs[some] * side // classes, side) for some in (right, ~right))
    heat = np.sqrt(misses / max(misses.max(), 1))
    np.fill_diagonal(heat, -hits.diagonal() / np.maximum((hits + misses).sum(axis=1), 1))
    cells, times = np.unique(pairs[~right], axis=0, return_counts=True)
    return Confusion(
        **dict(tried.subset),
        right=right.sum(),
        counts=(hits + misses).tolist() if side == classes else None,
        heat=Pictures.of_signed(heat[None, :, :, None], scale=1),
        worst=[
            Mistake(truth=cells[n, 0], predicted=cells[n, 1], count=times[n])
            for n in np.argsort(-times, kind="stable")[:_WORST]
        ],
    )


def _counts(pairs: Array, side: int) -> Array:
    return np.bincount(pairs[:, 0] * side + pairs[:, 1], minlength=side**2).reshape(side, side)


def samples(model: Model) -> Gallery:
    """Always the same images, so that the eye can follow their labels."""
    require_kind(model.dataset.outline, "image")
    tried = _predictions(model, GALLERY_SIZE)
    return _gallery(tried, np.arange(len(tried.truth)))


def mistakes(model: Model, budget: Budget, cell: tuple[int, int] | None = None) -> Gallery:
    """The most confident first: of all mistakes, or of one (true, predicted) cell of the matrix."""
    require_kind(model.dataset.outline, "image")
    tried = _predictions(model, how_many(model, budget))
    if cell is None:
        found = np.flatnonzero(tried.truth != tried.predicted)
    else:
        found = np.flatnonzero((tried.truth == cell[0]) & (tried.predicted == cell[1]))
    return _gallery(tried, found[np.argsort(-tried.confidence[found], kind="stable")])


def fit(model: Model, budget: Budget, output: int = 0, among: Array | None = None) -> Fit:
    """Of one of the net's outputs, on the first held-out rows, or the first `among` some."""
    dataset = model.dataset
    require_kind(dataset.outline, "points", "table", "sequence", "text", "image")
    if dataset.outline.classes:
        raise Unsuitable("Predicted against true needs a number, but this run predicts classes.")
    if output >= (count := len(dataset.outline.targets) or 1):
        raise Unsuitable(f"Outputs are numbered from 0 to {count - 1:,}.")
    split = held_out(dataset)
    rows = (split.rows if among is None else among)[: min(MOST_POINTS, how_many(model, budget))]
    [outputs] = model.compute([model.network.head.output], split.inputs, rows)
    predicted = dataset.predictions_of(split, rows, outputs)[:, output]
    return Fit(
        **dict(subset(dataset, rows)),
        truth=dataset.targets_of(split, rows).reshape(len(rows), -1)[:, output].tolist(),
        predicted=[y if np.isfinite(y) else None for y in predicted.tolist()],
    )


def how_many(model: Model, budget: Budget) -> int:
    examples = affordable(model.network, budget, kept=1)
    if budget is Budget.FULL:
        return examples
    # A matrix of few examples is mostly noise, so it takes several budgets' worth, less often.
    return min(4 * examples // 50 * 50, _MOST_WHILE_TRAINING)


def subset(dataset: Dataset, rows: Array) -> Subset:
    split = held_out(dataset)
    name: Literal["validation", "training"] = "training" if split is dataset.train else "validation"
    return Subset(split=name, examples=len(rows), total=len(split.rows))


def _predictions(model: Model, examples: int) -> _Predictions:
    """Kept while the model lives, so that a click on a cell needs no second pass."""
    split = held_out(model.dataset)
    rows = split.rows[:examples]
    tried = _cached.get(model)
    if tried is None or len(tried.truth) != len(rows):
        outputs, predicted = model.classify(split.inputs, rows)
        confidence = class_outputs(outputs)[np.arange(len(rows)), predicted]
        some = subset(model.dataset, rows)
        tried = _Predictions(split, some, split.targets[rows], predicted, confidence)
        if examples > GALLERY_SIZE:
            _cached[model] = tried
    return tried


def _gallery(tried: _Predictions, found: Array) -> Gallery:
    shown = found[:GALLERY_SIZE]
    verdicts = [
        Classified(
            example=n,
            truth=tried.truth[n],
            predicted=tried.predicted[n],
            confidence=tried.confidence[n],
        )
        for n in shown
    ]
    pictures = Pictures.of_pixels(tried.split.inputs[tried.split.rows[shown]])
    return Gallery(**dict(tried.subset), matches=len(found), verdicts=verdicts, pictures=pictures)
