"""Using a run's net."""

import io
import json
from typing import Annotated, Any

import numpy as np
import orjson
from fastapi import APIRouter, Depends, Request, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field, SkipValidation, ValidationError

from nablab.data.reading.files import read_table
from nablab.export.csv_files import predictions_csv
from nablab.export.formats import file_name
from nablab.runs.history import to_json
from nablab.server.dependencies import RunService
from nablab.server.downloads import A_FILE, download
from nablab.server.errors import Invalid
from nablab.server.problems import Problem, json_problem, validation_problems

_NPY = "application/x-npy"
_LONGEST_NOTES = 3000  # bytes: proxies refuse long headers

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
        description="The output layer, for each input; in tagging, for each of its steps."
    )
    labels: list[int | float | str | list[int | str] | None] = Field(
        description="The answer, for each input."
    )


async def _body(request: Request) -> bytes:
    return await request.body()


def _inputs(request: Request, body: Annotated[bytes, Depends(_body)]) -> object:
    """FastAPI would parse a large body on the event loop, and more slowly."""
    if request.headers.get("content-type") == _NPY:
        try:
            return np.atleast_1d(np.lib.format.read_array(io.BytesIO(body), allow_pickle=False))
        except Exception as error:  # a damaged header fails in many ways
            raise Invalid([Problem.at((), f"This can't be read as .npy ({error}).")]) from None
    try:
        return PredictRequest.model_validate(orjson.loads(body)).inputs
    except orjson.JSONDecodeError as error:
        raise Invalid([json_problem(error)]) from None
    except ValidationError as error:
        raise Invalid(validation_problems(error.errors(), PredictRequest)) from None


_BODIES = {
    "application/json": {"schema": PredictRequest.model_json_schema()},
    _NPY: {"schema": {"type": "string", "format": "binary"}},
}


@router.post(
    "/runs/{id}/predict",
    response_model=Predictions,
    openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
)
def predict(id: str, inputs: Annotated[object, Depends(_inputs)], runs: RunService) -> Response:
    """With the latest weights, whether the run is live, paused or over.

    Many images or points are read faster as one array, in the format that `numpy.save` writes.
    """
    prediction = runs.model(id).predict(inputs)
    answer = {"outputs": prediction.outputs, "labels": prediction.labels}
    return Response(to_json(answer), media_type="application/json")


@router.post("/runs/{id}/table/predict", response_class=Response, responses=A_FILE)
def predict_table(id: str, file: UploadFile, runs: RunService) -> Response:
    """The table as CSV, with a prediction for each row.

    The header `Nablab-Notes` is a JSON list of whatever was skipped or guessed in reading it.
    """
    name = file_name(runs.get(id), "_predictions.csv")
    table = read_table(file.file.read(), file.filename or "")
    response = download(predictions_csv(runs.model(id), table), name, "text/csv")
    response.headers["Nablab-Notes"] = _within_a_header(table.notes)
    return response


def _within_a_header(notes: list[str]) -> str:
    shown = list(notes)
    while len(json.dumps(shown)) > _LONGEST_NOTES:
        shown.pop()
    more = len(notes) - len(shown)
    return json.dumps([*shown, f"And {more:,} more."] if more else shown)
