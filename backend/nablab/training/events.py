"""What a trainer reports. The models are also what the API sends."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

TensorKind = Literal["weights", "biases", "gradients", "activations"]
Measure = Literal["size", "update_ratio", "near_zero", "variance", "dead", "saturated", "reach"]


class Scores(BaseModel):
    """Accuracy runs from 0 to 1; for regression it is R². A number that isn't finite is null."""

    cost: float | None
    accuracy: float | None
    series: dict[str, float | None] = Field(
        {}, description="The task's own measures.", exclude_if=lambda series: not series
    )


class Validation(Scores):
    step: int


class Histogram(BaseModel):
    """Counts in equal bins from `min` to `max`. A measure that isn't finite is null."""

    name: str = Field(description="The layer and its array, such as `1.W` or `1.A`.")
    kind: TensorKind
    min: float
    max: float
    counts: list[int]
    measures: dict[Measure, float | None] = Field(
        {},
        description="Weights have `size` (the root mean square), `near_zero` and `update_ratio`."
        " Gradients have `size` and maybe `reach`. Activations have `variance`, and maybe `dead`"
        " or `saturated`.",
    )


class Histograms(BaseModel):
    step: int
    tensors: list[Histogram]


@dataclass(frozen=True)
class Progress:
    """What happened in some steps. The arrays have one entry for each, from `first_step` on."""

    first_step: int
    series: dict[str, NDArray[np.float32]]  # those of `measures.SERIES`, then the task's own
    validations: list[Validation]
    histograms: list[Histograms]

    @property
    def cost(self) -> NDArray[np.float32]:
        return self.series["cost"]


@dataclass(frozen=True)
class Ending:
    status: Literal["finished", "diverged"]
    message: str | None = None
    kept_step: int | None = None  # whose weights early stopping kept
