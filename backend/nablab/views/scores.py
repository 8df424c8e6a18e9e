"""A net's scores on a split. This is where the task decides what an answer and a baseline are."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from nablab import metrics
from nablab.data import Split, Trials
from nablab.metrics import Metrics
from nablab.training import Model
from nablab.training.evaluation import one_shot_accuracy
from nablab.views.budget import Budget
from nablab.views.errors import Unsuitable
from nablab.views.pictures import finite
from nablab.views.results import how_many
from nablab.views.siamese import affordable_trials, embed

Baseline = Literal["commonest class", "training mean", "last value", "random choice"]

_OUTPUTS_AT_ONCE = 2**22


class Evaluation(Metrics):
    examples: int = Field(description="How many were scored.")
    answers: int = Field(description="One for each example, or each step, or each one-shot trial.")
    baseline_is: Baseline


def evaluate(model: Model, split: Split) -> Evaluation:
    """On all of the split's rows."""
    found, answers, baseline = _BY_TASK[model.dataset.outline.task](model, split)
    examples = len(split.rows)
    return Evaluation(**dict(found), examples=examples, answers=answers, baseline_is=baseline)


def split_named(model: Model, name: Literal["validation", "test"]) -> Split:
    split: Split = getattr(model.dataset, name)
    if not len(split.rows):
        raise Unsuitable(f"This run has no {name} set, so it has no {name} scores.")
    return split


def scores(model: Model, budget: Budget) -> Evaluation:
    """On validation. While the net trains, on as much of it as the budget allows."""
    split = split_named(model, "validation")
    if split.trials:
        return evaluate(
            model, replace(split, trials=affordable_trials(model, budget, split.trials))
        )
    most = None if budget is Budget.FULL else how_many(model, budget)
    return evaluate(model, replace(split, rows=split.rows[:most]))


def _classes(model: Model, split: Split) -> tuple[Metrics, int, Baseline]:
    """One class for each example, or for each step that isn't padding."""
    train, labels = model.dataset.train, model.dataset.outline.classes
    predicted, second = [], []
    size = max(_OUTPUTS_AT_ONCE // model.network.head.output.size, 1)
    for start in range(0, len(split.rows), size):
        outputs, indices = model.classify(split.inputs, split.rows[start : start + size])
        predicted.append(indices)
        second.append(finite(outputs[..., -1]))
    truth, trained_on = split.targets[split.rows], train.targets[train.rows]
    real = truth >= 0
    found = metrics.of_classes(
        truth[real],
        np.concatenate(predicted)[real],
        labels,
        trained_on[trained_on >= 0],
        np.concatenate(second)[real],
        groups=real.nonzero()[0] if real.ndim > 1 else None,
    )
    return found, int(real.sum()), "commonest class"


def _numbers(model: Model, split: Split) -> tuple[Metrics, int, Baseline]:
    """A series' R² is that of its change, since a trend gives any forecast one near 1."""
    dataset, rows = model.dataset, split.rows
    [outputs] = model.compute([model.network.head.output], split.inputs, rows)
    truth = dataset.targets_of(split, rows)
    predicted = dataset.predictions_of(split, rows, outputs)[:, 0]
    if (last := dataset.last_values(split, rows)) is None:
        mean = float(dataset.targets_of(dataset.train, dataset.train.rows).mean())
        return metrics.of_numbers(truth, predicted, mean), len(rows), "training mean"
    stretches = rows.argsort().argsort() // math.isqrt(len(rows))  # errors come in runs
    return metrics.of_numbers(truth - last, predicted - last, 0, stretches), len(rows), "last value"


def _one_shot(model: Model, split: Split) -> tuple[Metrics, int, Baseline]:
    """Trials share their pictures, so those about one identity count as a group."""
    trials = split.trials
    assert trials
    pictures = np.union1d(trials.support, trials.queries)
    embeddings = embed(model, split.inputs[pictures])

    def hit(turn: int, query: int) -> float:
        at = np.ix_([turn], [query])
        one = Trials(trials.support[[turn]], trials.queries[at], trials.answers[at])
        return one_shot_accuracy(
            one, lambda rows: embeddings[np.searchsorted(pictures, rows)], model.similarity
        )

    hits = np.array([hit(*place) for place in np.ndindex(trials.answers.shape)])
    identities, ways = split.targets[trials.queries.ravel()], trials.support.shape[1]
    return metrics.of_hits(hits, 1 / ways, identities), hits.size, "random choice"


_BY_TASK: dict[str, Callable[[Model, Split], tuple[Metrics, int, Baseline]]] = {
    "classification": _classes,
    "next_token": _classes,
    "tagging": _classes,
    "regression": _numbers,
    "one_shot": _one_shot,
}
