"""From a net's own numbers back to raw inputs: the reverse of `encoding.py`."""

from itertools import compress, groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import Dataset
from nablab.data.recipe import Ingredient, offset_and_scale
from nablab.data.scaling import Floats

_MINUTES_A_DAY, _FARTHEST_DAY = 1_440, 700_000  # about the year 50, and 3900


def as_raw(dataset: Dataset, scaled: NDArray[Any]) -> NDArray[Any]:
    """Points, rows or images as `predict` takes them.

    A table with categories or dates gives an array of objects, with its likeliest categories.
    """
    inputs = dataset.recipe["inputs"]
    offset, scale = offset_and_scale(inputs)
    values: Floats = scaled / np.where(scale > 0, scale, np.inf) + offset
    if dataset.outline.kind == "image":
        return values.clip(*dataset.recipe.get("pixel_range", (0, 255))).astype(np.float32)
    if all(one["kind"] in ("number", "feature") for one in inputs):
        return values
    columns = [list(own) for _, own in groupby(inputs, lambda one: one["column"])]
    blocks = np.split(values, np.cumsum([len(own) for own in columns])[:-1], axis=1)
    return np.array(list(map(_cells, columns, blocks)), object).T


def _cells(inputs: list[Ingredient], values: Floats) -> list[Any]:
    if inputs[0]["kind"] == "number":
        return list(values[:, 0].tolist())
    if inputs[0]["kind"] == "date":
        return _dates({one["part"]: column for one, column in zip(inputs, values.T, strict=True)})
    if inputs[0]["kind"] == "token":
        names = [one["category"] for one in inputs]
        return ["; ".join(filter(None, compress(names, row > 0.5))) for row in values]
    if any(one["kind"] == "token" for one in inputs):  # tags, or the words of a text
        tokens = np.array([one["category"] or "" for one in inputs])
        return ["; ".join(filter(None, tokens[row > 0.5])) for row in values]
    known = [one["category"] is not None for one in inputs]
    return [inputs[slot]["category"] for slot in np.where(known, values, -np.inf).argmax(1)]


def _dates(parts: dict[str | None, Floats]) -> list[str]:
    """The day comes from the count of days, and any time of day from its two waves."""
    timed, dated = "day_sin" in parts, "days" in parts
    days = np.nan_to_num(parts.get("days", 0)).clip(-_FARTHEST_DAY, _FARTHEST_DAY)
    if not timed:
        return [str(day) for day in days.round().astype("datetime64[D]")]
    time = np.nan_to_num(np.arctan2(parts["day_sin"], parts["day_cos"]) / (2 * np.pi) % 1)
    minutes = ((dated * np.round(days - time) + time) * _MINUTES_A_DAY).round()
    texts = [str(minute).replace("T", " ") for minute in minutes.astype("datetime64[m]")]
    return texts if dated else [text.split()[1] for text in texts]
