"""How raw cells or text become a net's inputs: a recipe in JSON, and the code that follows it.

Training, `predict` and the exported scripts all run this code. A script carries a copy of its
source, so it may use nothing but NumPy and the standard library.
"""

import math
import re
import reprlib
import unicodedata
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from nablab.data.reading.cells import (
    DATE_PARTS,
    LARGEST,
    Categories,
    likeness,
    of_numbers,
    of_text,
    parse_dates,
    parse_numbers,
    spell,
)
from nablab.data.reading.table import MISSING, NO_NUMBER, DateOrder, Decimal, quoted
from nablab.data.scaling import Floats, Scaling


class Ingredient(TypedDict):
    """One input of the net, or one channel of an image: (value − offset) · scale.

    The value of a `number` is its column's, or `fill` where that is missing. That of a `category`
    is 1 where the column (or else `fill`) is `category`, and otherwise 0. A `date` is read as days
    since 1970, filled, and put through its `part` in `DATE_PARTS`. A `feature` is `part` in
    `FEATURES`, of a point's x and y. A `token` is 1 where a cell of text or tags holds `category`.
    An `unused` input is 0: its category or token wasn't trained on.
    """

    name: str
    column: str | None
    kind: Literal["number", "category", "date", "token", "feature", "channel", "unused"]
    category: str | None
    part: str | None
    fill: float | str | None  # None where a missing value is an error
    offset: float
    scale: float


class Spelling(TypedDict):
    """How the cells of a user's column are read."""

    kind: Literal["number", "date", "text", "tags", "tokens"]
    decimal: Decimal
    unit: str
    order: DateOrder
    serial: bool  # whether a date may be a spreadsheet's day number
    marker: float | None  # a number that means missing
    strays: list[str] | None  # unreadable cells that count as missing; None if all do
    tokenizer: NotRequired["Tokenizer"]  # for the kind `tokens`


class _TokenizerOptions(TypedDict, total=False):
    start: int  # put before each text
    end: int  # put after each text
    lengths: list[int]  # the fewest and the most tokens that such a text may have
    unknown: int  # stands for any token that isn't listed
    composed: bool  # whether a letter and its accent are joined, as in Unicode's NFKC
    spaces: Literal["trimmed", "removed"]
    swaps: dict[str, str]  # characters that are read as others
    longest: int  # a text is cut to so many tokens, and an empty one is `unknown`


class Tokenizer(_TokenizerOptions):
    """How text becomes indices into the vocabulary."""

    unit: Literal["character", "word"]
    case: Literal["lower", "upper", "kept"]
    plain: bool  # whether accents are removed, and curly quotes and dashes made straight


class Timeline(TypedDict):
    """The columns that cut a user's table into series, and how each is read."""

    targets: dict[str, Spelling]
    keys: list[str]  # they tell the series apart
    dates: dict[str, Spelling]


class Recipe(TypedDict):
    columns: list[str]  # the raw columns that are needed, in the order of a row given as a list
    inputs: list[Ingredient]  # none for text
    tokenizer: Tokenizer | None
    target: str | list[str] | None  # what is predicted, in a user's table
    spellings: NotRequired[dict[str, Spelling]]  # of each of those columns, in a user's table
    pixel_range: NotRequired[list[float]]  # of images in their own units: what is kept as 0 and 255
    relative: NotRequired[bool]  # a window's last value is taken from it, and added to the answer
    timeline: NotRequired[Timeline]


def offset_and_scale(inputs: list[Ingredient]) -> tuple[Floats, Floats]:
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


# Rows


Bags = list[list[str]]  # each row's tags or tokens
TAG_SEPARATOR = re.compile(r"[;,|]")


class BadCell(ValueError):
    def __init__(self, row: int, column: str, cause: str) -> None:
        super().__init__(f"In row {row}, in {column!r}, {cause}.")
        self.row, self.column, self.cause = row, column, cause


def row_inputs(
    rows: Sequence[Mapping[str, Any]], spellings: dict[str, Spelling], inputs: list[Ingredient]
) -> Floats:
    """Rows by column name as a number for each input, not yet scaled."""
    blocks = []
    for name, how in spellings.items():
        own = [one for one in inputs if one["column"] == name]
        blocks.append(column_inputs(read_column([row[name] for row in rows], how, own), own))
    return np.hstack(blocks)


def read_column(
    cells: list[Any], how: Spelling, inputs: list[Ingredient]
) -> Floats | Categories | Bags:
    """New cells of the column that gives these inputs. Raises BadCell."""
    name = inputs[0]["column"] or ""
    if how["kind"] in ("tags", "tokens"):
        joined = [";".join(map(str, cell)) if isinstance(cell, list) else cell for cell in cells]
        return in_bags(_cell_texts(joined, name), how)
    if how["kind"] == "text":
        return of_text(_cell_texts(cells, name))
    values = cell_values(cells, how, name)
    if inputs[0]["fill"] is None and np.isnan(values).any():
        raise BadCell(int(np.isnan(values).argmax()), name, "a number is missing")
    return values if inputs[0]["kind"] in ("number", "date") else of_numbers(values)


def tags_in(cell: str) -> list[str]:
    """They may also be written as a list, such as ['a', 'b']."""
    parts = TAG_SEPARATOR.split(cell.removeprefix("[").removesuffix("]"))
    return [tag for part in parts if (tag := part.strip().strip("'\"")) not in MISSING]


def in_bags(cells: list[str], how: Spelling) -> Bags:
    if how["kind"] == "tags":
        return [[likeness(tag) for tag in tags_in(cell)] for cell in cells]
    return [[] if cell in MISSING else pieces(cell, how["tokenizer"]) for cell in cells]


def column_inputs(column: Floats | Categories | Bags, inputs: list[Ingredient]) -> Floats:
    """A missing value is filled in. A category that wasn't trained on is all zeros."""
    fill = inputs[0]["fill"]
    if isinstance(column, list):
        places = {one["category"]: n for n, one in enumerate(inputs)}
        held = np.zeros((len(column), len(inputs)))
        for row, bag in zip(held, column, strict=True):
            row[[places[token] for token in bag if token in places]] = 1
        return held
    if isinstance(column, Categories):
        slots = {likeness(one["category"]): n for n, one in enumerate(inputs) if one["category"]}
        # A missing value's code, −1, picks the fill.
        found = np.array([slots.get(likeness(label), -1) for label in (*column.labels, str(fill))])
        return np.asarray(found[column.codes, None] == np.arange(len(inputs)), float)
    values = np.where(np.isnan(column), float(fill or 0), column)
    return np.column_stack(
        [DATE_PARTS[one["part"]](values) if one["part"] else values for one in inputs]
    )


def gaps(spellings: dict[str, Spelling], inputs: list[Ingredient]) -> tuple[Floats, Floats]:
    """For rows that are given as numbers: each input's marker and fill, or NaN if it has none."""
    pairs = [
        (spellings[one["column"] or ""]["marker"], one["fill"])
        if one["kind"] == "number"
        else (None, None)
        for one in inputs
    ]
    markers, fills = np.array(pairs, float).T
    return markers, fills


def parse_cells(cells: list[str], how: Spelling) -> Floats:
    """With the cells' own spelling where they show one, and otherwise with the column's."""
    if how["kind"] == "date":
        return parse_dates(cells, how["serial"]).read_own(how["order"])
    return parse_numbers(cells, how["unit"]).read_own(how["decimal"])


def unmarked(values: Floats, how: Spelling) -> Floats:
    if how["kind"] == "date" or how["marker"] is None:
        return values
    return np.where(values == how["marker"], np.nan, values)


def cell_values(cells: list[Any], how: Spelling, name: str) -> Floats:
    """A cell that can't be read is refused, unless training counted its like as missing."""
    types, typed = set(map(type, cells)), np.full(len(cells), math.nan)
    # What is a number already has no decimal mark to settle, and so is never parsed.
    if how["kind"] == "number" and types != {str}:
        if types <= {int, float} and max(map(abs, cells)) <= LARGEST:
            return unmarked(np.array(cells, float), how)
        exact = [_is_number(cell) and abs(cell) <= LARGEST for cell in cells]
        typed[exact] = [cell for cell, own in zip(cells, exact, strict=True) if own]
        cells = ["" if own else cell for cell, own in zip(cells, exact, strict=True)]
    texts = _cell_texts(cells, name)
    values = parse_cells(texts, how)
    if how["strays"] is not None:
        for row in np.flatnonzero(np.isnan(values)).tolist():
            if texts[row] not in NO_NUMBER and texts[row] not in how["strays"]:
                raise BadCell(row, name, f"expected a {how['kind']}, but got {quoted(texts[row])}")
    return unmarked(np.where(np.isnan(typed), values, typed), how)


def _is_number(cell: object) -> bool:
    return isinstance(cell, Real) and not isinstance(cell, bool)


def _cell_texts(cells: list[Any], name: str) -> list[str]:
    def text(row: int, cell: Any) -> str:
        if isinstance(cell, list | dict) or (_is_number(cell) and abs(cell) > LARGEST):
            raise BadCell(row, name, f"{reprlib.repr(cell)} can't be a cell's value")
        return "" if cell is None else spell(float(cell)) if _is_number(cell) else str(cell)

    return [
        cell.strip() if isinstance(cell, str) else text(row, cell) for row, cell in enumerate(cells)
    ]


# A series


def less_last(windows: Floats, forecast: int) -> Floats:
    """The columns that are forecast come first, and are taken relative to their last values."""
    return windows - windows[:, -1:] * (np.arange(windows.shape[-1]) < forecast)


# Text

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
    if "spaces" in how:
        text = text.strip() if how["spaces"] == "trimmed" else "".join(text.split())
    if "swaps" in how:
        text = text.translate(str.maketrans(how["swaps"]))
    return (WORD.findall(text) if how["unit"] == "word" else list(text))[: how.get("longest")]


def token_ids(text: str, how: Tokenizer, index: Mapping[str, int]) -> list[int]:
    """`index` gives each known token's place in the vocabulary."""
    if "unknown" in how:
        ids = [index.get(token, how["unknown"]) for token in pieces(text, how)]
    else:
        ids = [index[token] for token in pieces(text, how)]
    if "longest" in how:
        return ids or [how["unknown"]]
    if "end" in how:
        fewest, most = how["lengths"]
        if not fewest <= len(ids) <= most:
            wanted = f"exactly {most:,}" if fewest == most else f"from {fewest:,} to {most:,}"
            raise ValueError(f"a prompt has {wanted} characters, but this has {len(ids):,}")
        return [*ids, how["end"]]
    return [how["start"], *ids] if "start" in how else ids
