"""Using a run's net."""

import gc
import io
import json
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field, SkipValidation, StrictInt, ValidationError

from nablab import work
from nablab.data.encoding import as_image_array, from_bytes_scale, items
from nablab.data.reading.table import Choices, Remarks, Table
from nablab.data.uploads.new_inputs import (
    NewTable,
    new_images,
    unknown_categories,
    unlabelled_images,
)
from nablab.export.csv_files import MOST_OUTPUTS, predictions_csv, require_few_outputs, require_rows
from nablab.export.errors import CannotExport
from nablab.export.formats import file_name
from nablab.runs.history import to_json
from nablab.server.dependencies import RunService
from nablab.server.downloads import A_FILE, download
from nablab.server.errors import Invalid
from nablab.server.problems import Problem, json_problem, validation_problems
from nablab.tasks.generative import Generative, multiplications
from nablab.tasks.task import Prediction
from nablab.training import Model
from nablab.views.future import own_future

_NPY = "application/x-npy"
_LONGEST_NOTES, _LONGEST_OFFERS = 2_200, 1_200  # bytes: proxies refuse long headers
_IMAGES_AT_ONCE = 1_000
_BYTES_PER_BYTE, _BYTES_PER_LIST = 14, 80  # of memory, once a body is parsed
_BYTES_PER_OUTPUT = 36  # as an array, and twice as text
_BYTES_PER_ANSWER = 160  # its label, and a list for its outputs
MAX_SAMPLES = 10_000
MAX_NUMBERS_MADE = 2**23
MAX_SAMPLING_WORK = 2**39  # multiplications: about a quarter of a minute

router = APIRouter(tags=["runs"])


class PredictRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    # The run's data set checks it, and names any fault.
    inputs: SkipValidation[list[Any]] = Field(
        description="Raw: [x, y], a row as an object, H×W×C pixels from 0 to 255, or a string.",
        examples=[[[0.5, -0.2]]],
    )


class Predictions(BaseModel):
    outputs: list[list[float | None] | list[list[float | None]]] = Field(
        description="The output layer, for each input; in tagging, for each of its steps. An"
        " autoencoder gives each input back, in the form that it came in."
    )
    labels: list[int | float | str | list[int | float | str | None] | None] = Field(
        description="The answer, for each input."
    )
    errors: list[float | None] = Field([], description="An autoencoder's mean squared errors.")
    notes: list[str] = Field([], description="Given if something in the inputs is in doubt.")


class ImagePredictions(Predictions):
    names: list[str] = Field(description="Each image's path in the zip, or its row in the table.")


class SampleRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    count: int = Field(16, ge=1, le=MAX_SAMPLES)
    seed: int = Field(0, ge=0, lt=2**53, description="The same seed gives the same samples.")
    label: StrictInt | str | None = Field(
        None, description="The class to ask a conditional net for. Left empty, each in turn."
    )


class Outputs(BaseModel):
    outputs: list[list[Any]] = Field(description="Codes, or examples in the form of raw inputs.")


class Samples(Outputs):
    labels: list[int | str | None] = Field(description="The class that each was asked to be.")


class TableUpload(Choices):
    file: UploadFile | None = None


async def _body(request: Request) -> bytes:
    return await request.body()


def _inputs(
    id: str, runs: RunService, request: Request, body: Annotated[bytes, Depends(_body)]
) -> object:
    """FastAPI would parse a large body on the event loop, and more slowly."""
    parsed = _BYTES_PER_BYTE * len(body) + _BYTES_PER_LIST * body.count(b"[")
    runs.reserve_look(id, parsed)
    inputs = _parsed(request, body)
    count = len(inputs) if isinstance(inputs, list | np.ndarray) else 0
    if (outputs := count * runs.footprint(id).outputs) > MOST_OUTPUTS:
        most = max(count * MOST_OUTPUTS // outputs, 1)
        message = f"This net answers up to {most:,} inputs at a time. Send fewer."
        raise Invalid([Problem.at(("inputs",), message)])
    runs.reserve_look(id, parsed + _BYTES_PER_OUTPUT * outputs + _BYTES_PER_ANSWER * count)
    return inputs


def _parsed(request: Request, body: bytes) -> object:
    if request.headers.get("content-type") == _NPY:
        try:
            return np.atleast_1d(np.lib.format.read_array(io.BytesIO(body), allow_pickle=False))
        except Exception as error:  # a damaged header fails in many ways
            raise Invalid([Problem.at((), f"This can't be read as .npy ({error}).")]) from None
    gc.disable()  # 1,000 images are 800,000 new lists, which it would walk again and again
    try:
        return as_image_array(PredictRequest.model_validate(orjson.loads(body)).inputs)
    except orjson.JSONDecodeError as error:
        raise Invalid([json_problem(error)]) from None
    except ValidationError as error:
        raise Invalid(validation_problems(error.errors(), PredictRequest)) from None
    finally:
        gc.enable()


_BODIES = {
    "application/json": {"schema": PredictRequest.model_json_schema()},
    _NPY: {"schema": {"type": "string", "format": "binary"}},
}
_TAKES_INPUTS = {"requestBody": {"required": True, "content": _BODIES}}


def _json(**answer: object) -> Response:
    """orjson writes arrays of numbers by itself, but not those that hold a table's categories."""
    for name, value in answer.items():
        if isinstance(value, np.ndarray):
            answer[name] = value.tolist() if value.dtype == object else np.ascontiguousarray(value)
    return Response(to_json(answer), media_type="application/json")


@router.post("/runs/{id}/predict", response_model=Predictions, openapi_extra=_TAKES_INPUTS)
def predict(id: str, inputs: Annotated[object, Depends(_inputs)], runs: RunService) -> Response:
    """With the latest weights, whether the run is live, paused or over.

    Many images or points are read faster as one array, in the format that `numpy.save` writes.
    """
    model = runs.model(id)
    prediction = model.predict(inputs)
    answer = {"outputs": prediction.outputs, "labels": prediction.labels}
    if prediction.errors is not None:
        answer["errors"] = prediction.errors
    if notes := unknown_categories(model.dataset, model.spec.data.id, inputs):
        answer["notes"] = notes
    return _json(**answer)


@router.post("/runs/{id}/sample", response_model=Samples)
def sample(id: str, body: SampleRequest, runs: RunService) -> Response:
    """New examples from a GAN, a diffusion model or a variational autoencoder."""
    model = runs.model(id)
    _require_few(model, body.count, "count")
    runs.reserve_look(id, _BYTES_PER_OUTPUT * body.count * model.network.input.size)
    samples = model.sample(body.count, body.seed, body.label)
    return _json(outputs=samples.outputs, labels=samples.labels)


@router.post("/runs/{id}/encode", response_model=Outputs, openapi_extra=_TAKES_INPUTS)
def encode(id: str, inputs: Annotated[object, Depends(_inputs)], runs: RunService) -> Response:
    """An autoencoder's code for each input. Of a variational one, it is the mean."""
    return _json(outputs=runs.model(id).encode(inputs))


@router.post("/runs/{id}/decode", response_model=Outputs, openapi_extra=_TAKES_INPUTS)
def decode(id: str, inputs: Annotated[object, Depends(_inputs)], runs: RunService) -> Response:
    """The example that an autoencoder makes of each code, or a GAN of each row of noise."""
    model = runs.model(id)
    _require_few(model, len(items(inputs)), "inputs")
    return _json(outputs=model.decode(inputs))


def _require_few(model: Model, count: int, field: str) -> None:
    """A short request can ask for a long answer, or for much work."""
    if not isinstance(model.task, Generative):
        return
    effort = model.task.passes_per_sample * multiplications(model.network.head.output)
    most = max(min(MAX_NUMBERS_MADE // model.network.input.size, MAX_SAMPLING_WORK // effort), 1)
    if count > most:
        message = f"This net makes up to {most:,} examples at a time. Ask for fewer."
        raise Invalid([Problem.at((field,), message)])


@router.post("/runs/{id}/table/predict", response_class=Response, responses=A_FILE)
def predict_table(
    id: str,
    body: Annotated[TableUpload, Form(media_type="multipart/form-data")],
    runs: RunService,
) -> Response:
    """The table as CSV, with a prediction for each row. For a series, a table of its future.

    A series needs no file: it then goes on from the end of its own data.
    The header `Nablab-Notes` is a JSON list of whatever was skipped or guessed in reading it, and
    `Nablab-Alternatives` one of other ways to read it.
    """
    model, name = runs.model(id), file_name(runs.get(id), "_predictions.csv")
    dataset, data_id, file = model.dataset, model.spec.data.id, body.file
    require_rows(dataset.outline)
    new = file and NewTable(dataset, data_id, file.file.read(), file.filename or "", body)
    if dataset.outline.series:
        inputs, table = new.future() if new else own_future(dataset)
    elif new:
        require_few_outputs(dataset.outline, rows := len(new.as_read.lines))
        numbers = rows * (runs.footprint(id).outputs + model.network.input.size // 4)
        work.reserve(_BYTES_PER_OUTPUT * numbers, "Predicting this table", bounded=True)
        inputs, table = new.conformed(), new.as_read
    else:
        raise Invalid([Problem.at(("file",), "Send the table to predict from, as `file`.")])
    content = predictions_csv(model.task, table, model.predict(inputs))
    notes = [*unknown_categories(dataset, data_id, inputs), *table.notes]
    return _with_remarks(content, name, Remarks(notes, table.remarks.alternatives))


@router.post("/runs/{id}/images/predict", response_model=ImagePredictions)
def predict_images(
    id: str,
    runs: RunService,
    file: UploadFile | None = None,
    format: Literal["json", "csv"] = "json",
) -> Response:
    """For an image, a zip of any sizes or a table of pixels. With no file, the unlabelled ones."""
    model = runs.model(id)
    outline, data_id = model.dataset.outline, model.spec.data.id
    if outline.kind != "image":
        raise CannotExport("This net doesn't read images.")
    if format == "csv" and model.task.embeds:
        raise CannotExport("This net compares images, and has no classes to list.")
    names, pixels, remarks = (
        new_images(outline.shape, data_id, file.file.read(), file.filename or "")
        if file
        else unlabelled_images(outline.shape, data_id)
    )
    if isinstance(model.task, Generative):
        raise CannotExport("This net has no classes to list. Use predict or sample.")
    require_few_outputs(outline, len(names))
    outputs_size = _BYTES_PER_OUTPUT * len(names) * runs.footprint(id).outputs
    work.reserve(pixels.nbytes + outputs_size, "Predicting these images", bounded=True)
    starts = range(0, len(names), _IMAGES_AT_ONCE)
    span = model.dataset.recipe.get("pixel_range")
    pieces = (from_bytes_scale(pixels[start : start + _IMAGES_AT_ONCE], span) for start in starts)
    batches = [model.predict(piece) for piece in pieces]
    outputs = np.concatenate([batch.outputs for batch in batches])
    labels = [label for batch in batches for label in batch.labels]
    if format == "json":
        answer = {"names": names, "outputs": outputs, "labels": labels, "notes": remarks.notes}
        return Response(to_json(answer), media_type="application/json")
    table = Table.of(["image"], [names], remarks)
    content = predictions_csv(model.task, table, Prediction(outputs, labels))
    return _with_remarks(
        content, file_name(runs.get(id), "_predictions.csv"), Remarks(remarks.notes)
    )


def _with_remarks(content: bytes, name: str, remarks: Remarks) -> Response:
    response = download(content, name, "text/csv")
    notes = _fitting(remarks.notes, _LONGEST_NOTES)
    if more := len(remarks.notes) - len(notes):
        notes.append(f"And {more:,} more.")
    offers = [
        one.model_dump(exclude={"preview"}, exclude_none=True) for one in remarks.alternatives
    ]
    response.headers["Nablab-Notes"] = json.dumps(notes)
    response.headers["Nablab-Alternatives"] = json.dumps(_fitting(offers, _LONGEST_OFFERS))
    return response


def _fitting(items: list[Any], size: int) -> list[Any]:
    shown = list(items)
    while len(json.dumps(shown)) > size:
        shown.pop()
    return shown
