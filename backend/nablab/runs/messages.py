"""The shapes of a run's history on the wire.

These models are the schema. The bulky ones are written straight from arrays by `to_json`,
because a Python object per step would cost more than the step did.
"""

from typing import Annotated, Literal

import orjson
from pydantic import BaseModel, Field

from nablab.runs.records import RunState
from nablab.training.events import Histograms


def to_json(value: object) -> bytes:
    """Strict JSON: a float32 gets its shortest text, and NaN and infinity become null."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


class Curves(BaseModel):
    step: list[int]
    cost: list[float]
    accuracy: list[float | None] = Field(description="From 0 to 1; for regression, R².")


class TrainingCurves(Curves):
    smooth_cost: list[float] | None = Field(None, description="Only with `smoothing`.")
    smooth_accuracy: list[float | None] | None = Field(None, description="Only with `smoothing`.")


class Metrics(TrainingCurves):
    penalty: list[float] = Field(description="The L1 and L2 terms, which `cost` leaves out.")
    learning_rate: list[float] = Field(description="With the schedule applied.")
    validation: Curves


class HistogramList(BaseModel):
    histograms: list[Histograms]


class MetricsMessage(TrainingCurves):
    type: Literal["metrics"]
    penalty: float | list[float] = Field(description="One number if all these steps share it.")
    learning_rate: float | list[float] = Field(
        description="One number if all these steps share it."
    )


class ValidationMessage(Curves):
    type: Literal["validation"]


class HistogramsMessage(Histograms):
    type: Literal["histograms"]


class StatusMessage(RunState):
    type: Literal["status"]


StreamMessage = Annotated[
    MetricsMessage | ValidationMessage | HistogramsMessage | StatusMessage,
    Field(discriminator="type"),
]
