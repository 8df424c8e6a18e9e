"""Nets that give any number of tags: what they make of some held-out examples."""

from pydantic import BaseModel, Field

from nablab.tasks.multilabel import Multilabel
from nablab.training import Model
from nablab.views.errors import Unsuitable
from nablab.views.pictures import finite
from nablab.views.results import GALLERY_SIZE, Subset, held_out, subset


class Tag(BaseModel):
    name: str
    probability: float
    given: bool
    true: bool


class Tagged(Subset):
    tags: list[list[Tag]] = Field(description="For each example: its own, and those it is given.")


def tagged(model: Model) -> Tagged:
    if not isinstance(model.task, Multilabel):
        raise Unsuitable("This view is for a net that predicts a column of tags.")
    split, names = held_out(model.dataset), model.dataset.outline.targets
    rows = split.rows[:GALLERY_SIZE]
    outputs, given = model.task.tagged(model, split.inputs, rows)
    truth, outputs = split.targets[rows] > 0, finite(outputs)
    tags = [
        [
            Tag(name=names[k], probability=outputs[n, k], given=given[n, k], true=truth[n, k])
            for k in (given[n] | truth[n]).nonzero()[0]
        ]
        for n in range(len(rows))
    ]
    return Tagged(**dict(subset(model.dataset, rows)), tags=tags)
