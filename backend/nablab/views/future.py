"""A series' forecast beyond the end of its data."""

import math

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import Dataset
from nablab.data.dataset import Future
from nablab.training import Model
from nablab.views.budget import Budget, affordable
from nablab.views.errors import Unsuitable

_MOST_ROWS = 400


class FutureTable(BaseModel):
    columns: list[str] = Field(description="Those that say which series and step a row is for.")
    rows: list[list[str]]
    predicted: list[list[float | None]] = Field(description="For each row and forecast column.")
    total: int = Field(description="How many rows there are, shown or not.")


def own_future(dataset: Dataset) -> Future:
    if not dataset.future:
        raise Unsuitable("Only a series has a future, and only while its data is at hand.")
    return dataset.future()


def future(model: Model, budget: Budget) -> FutureTable:
    (windows, table), outline = own_future(model.dataset), model.dataset.outline
    count = min(_MOST_ROWS // outline.horizon, affordable(model.network, budget, kept=1))
    outputs = np.reshape(model.predict(windows[:count]).outputs, (-1, outline.columns_forecast))
    return FutureTable(
        columns=list(table.columns),
        rows=table.rows[: len(outputs)],
        predicted=[[x if math.isfinite(x) else None for x in row] for row in outputs.tolist()],
        total=len(table.lines),
    )
