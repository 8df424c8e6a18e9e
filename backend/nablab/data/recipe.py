"""How raw columns or text become a net's inputs, as plain JSON for exports to carry."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

import numpy as np

from nablab.data.scaling import Floats, Scaling


class Ingredient(TypedDict):
    """One input of the net, or one channel of an image: (value − offset) · scale.

    The value of a `number` is its column's, or `fill` where that is missing. That of a `category`
    is 1 where the column (or else `fill`) is `category`, and otherwise 0. A `date` is read as days
    since 1970, filled, and put through its `part` in `DATE_PARTS`. A `feature` is `part` in
    `FEATURES`, of a point's x and y. An `unused` input is 0: its category wasn't trained on.
    """

    name: str
    column: str | None
    kind: Literal["number", "category", "date", "feature", "channel", "unused"]
    category: str | None
    part: str | None
    fill: float | str | None  # None where a missing value is an error
    offset: float
    scale: float


class Tokenizer(TypedDict):
    """How text becomes indices into `Dataset.tokens`."""

    unit: Literal["character", "word"]
    case: Literal["lower", "upper", "kept"]
    plain: bool  # whether accents are removed, and curly quotes and dashes made straight
    start: NotRequired[int]  # put before each text
    unknown: NotRequired[int]  # stands for any token that isn't listed


class Recipe(TypedDict):
    columns: list[str]  # the raw columns that are needed, in the order of a row given as a list
    inputs: list[Ingredient]  # none for text
    tokenizer: Tokenizer | None
    target: str | None  # the column that is predicted, in a user's table


def offset_and_scale(recipe: Recipe) -> tuple[Floats, Floats]:
    inputs = recipe["inputs"]
    return np.array([one["offset"] for one in inputs]), np.array([one["scale"] for one in inputs])


def scaled(
    names: Sequence[str],
    scaling: Scaling,
    kind: Literal["number", "feature", "channel"] = "number",
) -> Recipe:
    """For inputs that need nothing but scaling."""
    inputs = [
        Ingredient(
            name=name,
            column=name if kind == "number" else None,
            kind=kind,
            category=None,
            part=name if kind == "feature" else None,
            fill=None,
            offset=float(offset),
            scale=float(scale),
        )
        for name, offset, scale in zip(names, scaling.offset, scaling.scale, strict=True)
    ]
    columns = {"number": list(names), "feature": ["x", "y"], "channel": []}[kind]
    return Recipe(columns=columns, inputs=inputs, tokenizer=None, target=None)
