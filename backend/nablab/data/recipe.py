"""How raw columns or text become a net's inputs, as plain JSON for exports to carry."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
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
    composed: NotRequired[bool]  # whether a letter and its accent are joined, as in Unicode's NFKC
    longest: NotRequired[int]  # a text is cut to so many tokens, and an empty one is `unknown`


class Recipe(TypedDict):
    columns: list[str]  # the raw columns that are needed, in the order of a row given as a list
    inputs: list[Ingredient]  # none for text
    tokenizer: Tokenizer | None
    target: str | None  # the column that is predicted, in a user's table
    relative: NotRequired[bool]  # a window's last value is taken from it, and added to the answer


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


WORD = re.compile(r"\w+(?:'\w+)*|[!?]")
TYPEWRITER = str.maketrans("‘’ʼ´`“”‐‑–—\t", "'''''\"\"---- ")


def plain(text: str) -> str:
    """Without accents, curly quotes, long dashes, odd spaces or invisible marks."""
    text = text.replace("\r\n", "\n").translate(TYPEWRITER)
    if text.isascii():
        return text
    parts = unicodedata.normalize("NFKD", text)
    return "".join(part for part in parts if unicodedata.category(part) not in ("Mn", "Cf"))


def pieces(text: str, how: Tokenizer) -> list[str]:
    """A text's words or characters."""
    text = plain(text) if how["plain"] else text
    text = unicodedata.normalize("NFKC", text) if how.get("composed") else text
    if how["case"] != "kept":
        text = text.casefold() if how["case"] == "lower" else text.upper()
    return (WORD.findall(text) if how["unit"] == "word" else list(text))[: how.get("longest")]


def token_ids(text: str, how: Tokenizer, index: Mapping[str, int]) -> list[int]:
    """`index` gives each known token's place in the vocabulary."""
    if "unknown" in how:
        ids = [index.get(token, how["unknown"]) for token in pieces(text, how)]
    else:
        ids = [index[token] for token in pieces(text, how)]
    if "longest" in how:
        return ids or [how["unknown"]]
    return [how["start"], *ids] if "start" in how else ids
