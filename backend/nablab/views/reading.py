"""What a net answers as it reads a sequence, and its forecast of a series."""

import math

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import PADDING
from nablab.engine.native import Array
from nablab.training import Model
from nablab.views.effort import Effort, affordable
from nablab.views.errors import Unsuitable, require_sequences
from nablab.views.pictures import finite
from nablab.views.results import Fit, class_outputs, fit, held_out
from nablab.views.steps import Transcript, chosen, steps_of

_MOST_PREFIXES = 200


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


def reading(model: Model, effort: Effort, subject: int | str) -> Reading:
    dataset, task = model.dataset, model.dataset.outline.task
    require_sequences(dataset.outline)
    one = chosen(dataset, subject)
    model, steps = model.fitted_to(one.inputs), steps_of(dataset, one.inputs[0])
    if task == "regression":
        [number] = finite(dataset.unscale(model.classify(one.inputs)[0]))
        truth = None if one.target is None else dataset.unscale(one.target[None]).item()
        return Reading(steps=steps, answers=[], outputs=number.tolist(), truth=truth)
    at = np.arange(one.inputs.shape[1])
    if task == "classification":
        most = min(_MOST_PREFIXES, affordable(model.network, effort, kept=len(at)))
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
    ]
    return Reading(steps=steps, answers=answers, outputs=outputs[-1].tolist(), truth=None)


def _prefixes(tokens: Array, ends: Array) -> Array:
    return np.where(np.arange(tokens.shape[1]) <= ends[:, None], tokens, np.int32(PADDING))


def forecast(model: Model, effort: Effort) -> Forecast:
    dataset, outline = model.dataset, model.dataset.outline
    if outline.kind != "sequence" or len(outline.features) != 1:
        raise Unsuitable("A forecast needs one series of measurements, such as sunspots.")
    fitted, split = fit(model, effort), held_out(dataset)
    rows = split.rows[: fitted.examples]
    series = {
        "truth": fitted.truth,
        "predicted": fitted.predicted,
        "repeated": dataset.unscale_inputs(split.inputs[rows, -1])[:, 0].tolist(),
    }
    in_time = {name: [values[n] for n in rows.argsort()] for name, values in series.items()}
    return Forecast.model_validate(dict(fitted) | in_time)
