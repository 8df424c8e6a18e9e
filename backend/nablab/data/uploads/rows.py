"""A table's rows as a net's inputs. Whatever is fitted here is fitted on the training rows."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import Rows
from nablab.data.encoding import input_error, items, row_cells
from nablab.data.errors import InputError
from nablab.data.limits import MAX_INPUT_NUMBERS
from nablab.data.reading.cells import LARGEST, Categories
from nablab.data.reading.table import Table, cell_error, pick
from nablab.data.recipe import (
    BadCell,
    Bags,
    Ingredient,
    Recipe,
    column_inputs,
    in_bags,
    offset_and_scale,
    read_column,
)
from nablab.data.scaling import Floats, Scaling, Statistics
from nablab.data.uploads.plan import MOST_CATEGORIES, Field

Inputs = NDArray[np.float32]

MOST_WORDS = 1_000  # inputs for a column of text beside others
_NUMBERS_OF_A_COLUMN = 20_000_000  # so a long table gets fewer
_SAMPLED = 5_000


@lru_cache(maxsize=4_096)
def input_names(field: Field) -> list[str]:
    """Known before the split is. So a category's slot stays unused if it isn't trained on."""
    if field.type == "category":
        if 0 < len(labels := field.categories().labels) <= MOST_CATEGORIES:
            return [f"{field.name} = {label}" for label in labels]
        return [f"{field.name} #{slot + 1}" for slot in range(MOST_CATEGORIES if labels else 1)]
    if field.in_bags:
        return [f"{field.name} #{slot + 1}" for slot in range(_token_slots(field))]
    if field.type == "date":
        return [f"{field.name}: {part.replace('_', ' ')}" for part in field.column.parts]
    return [field.name]


def _token_slots(field: Field) -> int:
    """Room for each tag, or for each word that recurs."""
    cells, tags = field.cells(), field.type == "tags"
    sample = cells if tags else cells[:: len(cells) // _SAMPLED + 1]
    counts = _rows_with(in_bags(sample, field.spelling))
    wanted = len(counts) if tags else sum(count > 1 for count in counts.values())
    most = MOST_CATEGORIES if tags else min(MOST_WORDS, _NUMBERS_OF_A_COLUMN // len(cells))
    return max(min(wanted, most), 1)


def _rows_with(bags: Bags) -> Counter[str]:
    return Counter(token for bag in bags for token in dict.fromkeys(bag))


def _fit_tokens(field: Field, train: Rows) -> list[Ingredient]:
    """An input for each of the commonest tags or words, which says whether a cell holds it."""
    bags, slots = field.bags(), len(input_names(field))
    used = [token for token, _ in _rows_with([bags[row] for row in train]).most_common(slots)]
    return [
        Ingredient(
            name=f"{field.name} (unused)" if token is None else f"{field.name} has {token}",
            column=field.name,
            kind="unused" if token is None else "token",
            category=token,
            part=None,
            fill="",
            offset=0.0,
            scale=1.0,
        )
        for token in [*used, *[None] * (slots - len(used))]
    ]


def _fit(field: Field, train: Rows, normalize: str) -> list[Ingredient]:
    if field.in_bags:
        return _fit_tokens(field, train)
    if field.type == "category":
        return _fit_categories(field, train)
    return _fit_measure(field, train, normalize)


def _content(field: Field) -> Floats | Categories | Bags:
    if field.in_bags:
        return field.bags()
    return field.categories() if field.type == "category" else field.values()


def _fit_measure(field: Field, train: Rows, normalize: str) -> list[Ingredient]:
    """A number or a date: missing values get the median, and then it is scaled."""
    values, dated = field.values()[train], field.type == "date"
    known = values[~np.isnan(values)]
    inputs = [
        Ingredient(
            name=name,
            column=field.name,
            kind="date" if dated else "number",
            category=None,
            part=field.column.parts[place] if dated else None,
            fill=float(np.median(known)) if len(known) else 0.0,
            offset=0.0,
            scale=1.0,
        )
        for place, name in enumerate(input_names(field))
    ]
    scaling = Scaling.fit(normalize, Statistics.of(column_inputs(values, inputs)))
    for one, offset, scale in zip(inputs, scaling.offset, scaling.scale, strict=True):
        one["offset"], one["scale"] = float(offset), float(scale)
    return inputs


def _fit_categories(field: Field, train: Rows) -> list[Ingredient]:
    """An input for each of the commonest categories. Missing means the commonest of all."""
    (labels, codes), slots = field.categories(), len(input_names(field))
    counts = np.bincount(codes[train] + 1, minlength=len(labels) + 1)[1:]
    commonest = [code for code in np.argsort(-counts, kind="stable") if counts[code]]
    chosen = range(len(labels)) if len(labels) <= slots else commonest[:slots]
    used = [labels[code] if counts[code] else None for code in chosen]
    return [
        Ingredient(
            name=f"{field.name} (unused)" if label is None else f"{field.name} = {label}",
            column=field.name,
            kind="unused" if label is None else "category",
            category=label,
            part=None,
            fill=labels[commonest[0]] if commonest else "",
            offset=0.0,
            scale=1.0,
        )
        for label in used + [None] * (slots - len(used))
    ]


def _scaled(column: Floats | Categories | Bags, inputs: list[Ingredient]) -> Inputs:
    offset, scale = offset_and_scale(inputs)
    scaled = (column_inputs(column, inputs) - offset) * scale
    return scaled.clip(-LARGEST, LARGEST).astype(np.float32)


class RecipeEncoder:
    """Follows a table's recipe a column at a time, to spare memory."""

    def __init__(self, recipe: Recipe, layout: Sequence[str] = ()) -> None:
        self.recipe, self.names, self._layout = recipe, recipe["columns"], layout
        self._by_column: dict[str | None, list[Ingredient]] = {}
        for one in recipe["inputs"]:
            self._by_column.setdefault(one["column"], []).append(one)

    def __call__(self, raw: object) -> Inputs:
        count = len(raw.lines if isinstance(raw, Table) else items(raw))
        if count > (most := MAX_INPUT_NUMBERS // len(self.recipe["inputs"])):
            raise InputError((), f"This net takes up to {most:,} rows at a time. Send fewer.")
        blocks = []
        for name, cells in zip(self.names, self._columns(raw), strict=True):
            spelling, inputs = self.recipe["spellings"][name], self._by_column[name]
            try:
                blocks.append(_scaled(read_column(cells, spelling, inputs), inputs))
            except BadCell as bad:
                if isinstance(raw, Table):
                    raise cell_error(raw, bad.row, bad.column, bad.cause) from None
                raise input_error((bad.row, bad.column), bad.cause) from None
        return np.hstack(blocks)

    def _columns(self, raw: object) -> list[list[Any]]:
        if isinstance(raw, Table):
            return pick(raw, self.names, self._layout)
        rows = [row_cells(row, self.names, (index,)) for index, row in enumerate(items(raw))]
        return [list(cells) for cells in zip(*rows, strict=True)]


class RowEncoder(RecipeEncoder):
    """Fits the recipe that it follows."""

    def __init__(self, fields: list[Field], layout: list[str], train: Rows, normalize: str) -> None:
        """`train` counts rows of the whole table, and `layout` names all its columns."""
        self._inputs = {field: _fit(field, train, normalize) for field in fields}
        recipe = Recipe(
            columns=[field.name for field in fields],
            inputs=[one for inputs in self._inputs.values() for one in inputs],
            tokenizer=None,
            target=None,
            spellings={field.name: field.spelling for field in fields},
        )
        super().__init__(recipe, layout)

    def stored(self, rows: Rows) -> Inputs:
        columns = self._inputs.items()
        return np.hstack([_scaled(_content(field), inputs)[rows] for field, inputs in columns])
