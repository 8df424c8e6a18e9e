"""A net's scores on held-out examples. Its task says what an answer and a baseline are."""

from dataclasses import replace
from typing import Literal

from nablab.data import Split
from nablab.tasks.task import Evaluation
from nablab.training import Model
from nablab.views.budget import Budget
from nablab.views.errors import Unsuitable
from nablab.views.results import how_many
from nablab.views.siamese import affordable_trials


def evaluation(
    model: Model, name: Literal["validation", "test"], budget: Budget = Budget.FULL
) -> Evaluation:
    """On the whole split or, while the net trains, on as much as the budget allows."""
    split: Split = getattr(model.dataset, name)
    if not len(split.rows):
        raise Unsuitable(f"This run has no {name} set, so it has no {name} scores.")
    if split.trials:
        split = replace(split, trials=affordable_trials(model, budget, split.trials))
    elif budget is Budget.LIVE:
        split = replace(split, rows=split.rows[: how_many(model, budget)])
    if (found := model.task.evaluate(model, split)) is None:
        raise Unsuitable("This kind of net has no right answers to be scored against.")
    return found
