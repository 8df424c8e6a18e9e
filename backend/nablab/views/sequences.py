"""Nets on sequences: the answer at each step, and a series' forecast."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import PADDING, Dataset, InputError, Split
from nablab.engine.native import Array
from nablab.training import Model
from nablab.views.budget import Budget, affordable
from nablab.views.errors import Unsuitable, require_sequences
from nablab.views.pictures import finite
from nablab.views.results import Fit, class_outputs, fit, held_out, held_out_example


class Transcript(BaseModel):
    """A sequence as people read it."""

    tokens: list[str] | None = Field(description="The word or character at each step.")
    values: list[list[float]] | None = Field(description="Or each feature's number at each step.")


@dataclass(frozen=True)
class Chosen:
    inputs: Array  # a batch of one, with no padding
    target: Array | None  # typed text has none
    rows: Array | None = None  # its one row of the held-out split


def chosen(dataset: Dataset, subject: int | str) -> Chosen:
    if isinstance(subject, str):
        return Chosen(typed(dataset, subject), None)
    inputs, target = held_out_example(dataset, subject)
    rows = held_out(dataset).rows[[subject]]
    return Chosen(inputs[:, : lengths(dataset, inputs)[0]].copy(), target, rows)


def typed(dataset: Dataset, text: str) -> Array:
    if not dataset.tokens:
        raise Unsuitable("This run's data is numbers, not text. Pick an example instead.")
    try:
        return dataset.encode([text])
    except InputError as error:
        cause = error.msg.removeprefix("In inputs[0], ")
        raise Unsuitable(f"The net can't read that: {cause}") from None


_MOST_PREFIXES = 200
_MOST_SERIES = 200  # to choose from


def lengths(dataset: Dataset, inputs: Array) -> Array:
    real = inputs != PADDING if dataset.tokens else np.ones(inputs.shape[:2], bool)
    return np.asarray(real.sum(axis=1))


def steps_of(dataset: Dataset, one: Chosen) -> Transcript:
    if one.rows is None:
        return _tokens_of(dataset, one.inputs[0])
    return stored_steps(dataset, held_out(dataset), one.rows[0])


def stored_steps(dataset: Dataset, split: Split, row: int) -> Transcript:
    if dataset.tokens:
        return _tokens_of(dataset, split.inputs[row])
    [steps] = dataset.inputs_of(split, np.array([row]))
    return Transcript(tokens=None, values=steps.T.round(4).tolist())


def _tokens_of(dataset: Dataset, sequence: Array) -> Transcript:
    return Transcript(tokens=[dataset.tokens[t] for t in sequence if t != PADDING], values=None)


class Answer(BaseModel):
    step: int = Field(description="Of the sequence, from 0.")
    predicted: int = Field(description="The index of a class.")
    confidence: float = Field(description="The output for that class.")
    truth: int | None = Field(description="Null for typed text.")


class Reading(BaseModel):
    steps: Transcript
    answers: list[Answer] = Field(
        description="Each step's own, or the verdict if the sequence ended at that step."
        " Empty where a number is predicted."
    )
    outputs: list[float] = Field(description="At the end: for each class, or the one number.")
    truth: float | None = Field(description="The number to predict, if there is one.")


class Forecast(Fit):
    repeated: list[float] = Field(description="The forecast that repeats the last value.")
    series: list[str] = Field(description="The names of those to choose from, if it has several.")


def reading(model: Model, budget: Budget, subject: int | str) -> Reading:
    dataset = model.dataset
    require_sequences(dataset.outline)
    if dataset.outline.targets:
        raise Unsuitable("This view is for a net with one answer, and this one gives several.")
    one = chosen(dataset, subject)
    model, steps = model.fitted_to(one.inputs), steps_of(dataset, one)
    if model.task.gives_amounts:
        [outputs, _], split = model.classify(one.inputs), held_out(dataset)
        if one.rows is None:
            [number], truth = finite(dataset.unscale(outputs)), None
        else:
            [number] = finite(dataset.predictions_of(split, one.rows, outputs))
            truth = dataset.targets_of(split, one.rows).item()
        return Reading(steps=steps, answers=[], outputs=number.tolist(), truth=truth)
    at = np.arange(one.inputs.shape[1])
    if model.task.has_one_class:
        most = min(_MOST_PREFIXES, affordable(model.network, budget, kept=len(at)))
        stride = math.ceil(len(at) / most)
        at = at[(len(at) - 1) % stride :: stride]  # the last step is always among them
        outputs, predicted = model.classify(_prefixes(one.inputs, at))
    else:
        outputs, predicted = (values[0] for values in model.classify(one.inputs))
    outputs = class_outputs(outputs)
    truths = [None] * len(at) if one.target is None else np.resize(one.target, len(at)).tolist()
    answers = [
        Answer(step=step, predicted=index, confidence=row[index], truth=truth)
        for step, index, row, truth in zip(at, predicted, outputs, truths, strict=True)
        if truth != PADDING  # the steps of a prompt have no answer
    ]
    return Reading(steps=steps, answers=answers, outputs=outputs[-1].tolist(), truth=None)


def _prefixes(tokens: Array, ends: Array) -> Array:
    return np.where(np.arange(tokens.shape[1]) <= ends[:, None], tokens, np.int32(PADDING))


def forecast(model: Model, budget: Budget, output: int = 0, series: int = 0) -> Forecast:
    """Of one series, which is counted among those that are held out."""
    dataset, outline = model.dataset, model.dataset.outline
    if not outline.series:
        raise Unsuitable("A forecast needs one series of measurements, such as sunspots.")
    split, names = held_out(dataset), []
    rows = np.sort(split.rows)  # in order of time
    if several := dataset.several_series:
        held = np.unique(several.codes[rows])[:_MOST_SERIES]
        if series >= len(held):
            raise Unsuitable(f"Series are numbered from 0 to {len(held) - 1:,}.")
        names, rows = [several.labels[n] for n in held], rows[several.codes[rows] == held[series]]
    fitted = fit(model, budget, output, rows)
    last = np.asarray(dataset.last_values(split, rows[: fitted.examples]))
    repeated = last.reshape(len(last), -1)[:, output].tolist()
    return Forecast(**dict(fitted), repeated=repeated, series=names)
