"""One sequence to look at: a held-out example, or some typed text."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import PADDING, Dataset, InputError
from nablab.engine.native import Array
from nablab.views.errors import Unsuitable
from nablab.views.results import held_out_example


class Transcript(BaseModel):
    """A sequence as people read it."""

    tokens: list[str] | None = Field(description="The word or character at each step.")
    values: list[list[float]] | None = Field(description="Or each feature's number at each step.")


@dataclass(frozen=True)
class Chosen:
    inputs: Array  # a batch of one, with no padding
    target: Array | None  # typed text has none


def chosen(dataset: Dataset, subject: int | str) -> Chosen:
    if isinstance(subject, str):
        return Chosen(typed(dataset, subject), None)
    inputs, target = held_out_example(dataset, subject)
    return Chosen(inputs[:, : lengths(dataset, inputs)[0]].copy(), target)


def typed(dataset: Dataset, text: str) -> Array:
    if not dataset.tokens:
        raise Unsuitable("This run's data is numbers, not text. Pick an example instead.")
    try:
        return dataset.encode([text])
    except InputError as error:
        cause = error.msg.removeprefix("In inputs[0], ")
        raise Unsuitable(f"The net can't read that: {cause}") from None


def lengths(dataset: Dataset, inputs: Array) -> Array:
    real = inputs != PADDING if dataset.tokens else np.ones(inputs.shape[:2], bool)
    return np.asarray(real.sum(axis=1))


def steps_of(dataset: Dataset, sequence: Array) -> Transcript:
    if dataset.tokens:
        return Transcript(tokens=[dataset.tokens[t] for t in sequence if t != PADDING], values=None)
    return Transcript(tokens=None, values=dataset.unscale_inputs(sequence).T.round(4).tolist())
