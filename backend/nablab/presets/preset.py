"""What a preset is, and shorthands for writing one."""

from typing import Any

from pydantic import BaseModel, Field

from nablab.spec import RunSpec

Json = dict[str, Any]


class Preset(BaseModel):
    id: str
    title: str
    description: str
    spec: RunSpec
    accuracy: float = Field(
        description="Reached on the test set, or else on the validation set. Where the task's"
        " measure is an error or a distance, the net stays under it."
    )


def preset(id: str, title: str, description: str, accuracy: float, **spec: Any) -> Preset:
    run = RunSpec.model_validate({"name": title, **spec})
    return Preset(id=id, title=title, description=description, spec=run, accuracy=accuracy)


def adam(learning_rate: float, schedule: str = "cosine") -> Json:
    return {"type": "adam", "learning_rate": learning_rate, "schedule": {"type": schedule}}


def batches(size: int, epochs: int, pace: int | None = None) -> Json:
    return {"batch_size": size, "epochs": epochs, "steps_per_second": pace}


def dense(units: int, activation: str = "relu") -> Json:
    return {"type": "dense", "units": units, "activation": activation}


def dropout(rate: float) -> Json:
    return {"type": "dropout", "rate": rate}
