"""Using a run's net."""

import json
from typing import Any

from fastapi import APIRouter, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from nablab.data.reading.files import read_table
from nablab.export.csv_files import predictions_csv
from nablab.export.formats import file_name
from nablab.runs.history import to_json
from nablab.server.dependencies import RunService
from nablab.server.downloads import A_FILE, download
from nablab.server.large_json import LargeJsonRoute

_LONGEST_NOTES = 3000  # bytes: proxies refuse long headers

router = APIRouter(tags=["runs"], route_class=LargeJsonRoute)


class PredictRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    # It may have been parsed into an array. The run's data set checks it, and names any fault.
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


@router.post("/runs/{id}/predict", response_model=Predictions)
def predict(id: str, body: PredictRequest, runs: RunService) -> Response:
    """With the latest weights, whether the run is live, paused or over."""
    prediction = runs.model(id).predict(body.inputs)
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
