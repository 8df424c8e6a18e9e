"""Using a run's net."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from nablab.runs.messages import to_json
from nablab.server.dependencies import RunService

router = APIRouter(tags=["runs"])


class PredictRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    inputs: list[Any] = Field(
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
    answer = {"outputs": list(prediction.outputs), "labels": prediction.labels}
    return Response(to_json(answer), media_type="application/json")
