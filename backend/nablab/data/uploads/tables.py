"""An uploaded table as rows to learn from, as sentences to judge, or as a series to forecast."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nablab.data.dataset import Dataset, Outline, ProgressCallback, Split, Task
from nablab.data.limits import MAX_INPUT_NUMBERS
from nablab.data.reading.table import quoted
from nablab.data.recipe import Recipe
from nablab.data.scaling import Scaling
from nablab.data.sequences import steps_dataset
from nablab.data.source import MOST_STEPS, About, Source, held_out, require_steps, require_windows
from nablab.data.splitting import Rows, split_by_time, split_rows
from nablab.data.texts import BY_WORD, Vocabulary, padded, token_dataset, words
from nablab.data.uploads.plan import Field, Plan, make_plan
from nablab.data.uploads.rows import RowEncoder, input_names
from nablab.data.uploads.storage import Upload
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError

_WINDOW = 12


class Targets(NamedTuple):
    rows: Rows  # those of the table that have one
    values: NDArray[Any]  # for each of those rows
    classes: tuple[int | str, ...]


class UploadedTable(Source):
    origin = "upload"

    def __init__(self, about: About, folder: Path, upload: Upload) -> None:
        choices = dict.fromkeys(("target", "ignore", "types", "missing", "text", "length"))
        super().__init__(about, 0.2, **choices)
        self._folder, self._upload = folder, upload

    def _plan(self, data: DataSpec) -> Plan:
        return make_plan(self._folder, self._upload.columns, data)

    def defaults_for(self, data: DataSpec) -> dict[str, Any]:
        plan, rows = self._plan(data), self._upload.rows
        length = max(1, min(_WINDOW, rows // 4)) if plan.series else None
        if plan.text:
            length = min(text_size(plan.text).length, MOST_STEPS // rows)
        text = plan.text.name if plan.text else None
        return self.defaults | {"target": plan.target.name, "text": text, "length": length}

    def outline(self, data: DataSpec) -> Outline:
        plan = self._plan(data)
        if plan.series:
            length = require_windows(len(_targets(plan.target).rows) - 2, data)
            examples = len(_targets(plan.target).rows) - length
            shape, features = (require_steps(examples, data), 1), (plan.target.name,)
            whole = Outline("sequence", "regression", shape, (), features, examples, 0, 0)
            return held_out(whole, data)
        rows, _, classes = _targets(plan.target)
        task: Task = "classification" if classes else "regression"
        if plan.text:
            steps, size = (require_steps(len(rows), data),), text_size(plan.text).vocabulary
            whole = Outline("text", task, steps, classes, (), len(rows), 0, 0, size, padded=True)
            return held_out(whole, data)
        names = tuple(name for field in plan.inputs for name in input_names(field))
        if len(rows) * len(names) > MAX_INPUT_NUMBERS:
            raise SpecError(
                ("data", "ignore"),
                f"{len(rows):,} rows of {len(names):,} inputs are over the limit of "
                f"{MAX_INPUT_NUMBERS:,} numbers. Ignore columns that have many categories.",
            )
        return held_out(
            Outline("table", task, (len(names),), classes, names, len(rows), 0, 0), data
        )

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        plan, outline = self._plan(data), self.outline(data)
        dataset = (
            series_dataset(plan, outline, data) if plan.series else _rows(plan, outline, data, seed)
        )
        recipe = dataset.recipe.copy()
        recipe["target"] = plan.target.name
        return replace(dataset, recipe=recipe)


@lru_cache(maxsize=32)
def _targets(field: Field) -> Targets:
    classes: tuple[int | str, ...] = ()
    values: NDArray[Any]
    if field.type == "number":
        rows = np.flatnonzero(~np.isnan(values := field.values()))
    else:
        labels, values = field.categories()
        whole = field.measured_as == "number" and all(one.lstrip("-").isdecimal() for one in labels)
        rows, classes = np.flatnonzero(values >= 0), tuple(map(int, labels) if whole else labels)
    if len(np.unique(values[rows])) < 2:
        message = (
            f"{quoted(field.name)} has fewer than two different values. Predict another column."
        )
        raise SpecError(("data", "target"), message)
    return Targets(rows, values[rows], classes)


def _rows(plan: Plan, outline: Outline, data: DataSpec, seed: int) -> Dataset:
    rows, targets, classes = _targets(plan.target)
    split = split_rows(targets if classes else np.zeros(len(rows), np.int32), outline, seed)
    scaling = Scaling.identity(1)
    if not classes:
        scaling = Scaling.of_targets(data.normalize, targets[split[0], None])
        targets = scaling.apply(targets)
    if plan.text:
        dataset = sentences_dataset(plan.text, outline, rows, targets, split)
        return replace(dataset, target_scaling=scaling)
    layout = [field.name for field in plan.fields]
    encoder = RowEncoder(plan.inputs, layout, rows[split[0]], data.normalize)
    return Dataset(
        replace(outline, features=tuple(one["name"] for one in encoder.ingredients)),
        *Split.without_test(encoder.stored(rows), targets, *split),
        encoder=encoder,
        target_scaling=scaling,
        recipe=Recipe(
            columns=encoder.names, inputs=encoder.ingredients, tokenizer=None, target=None
        ),
    )


MOST_WORDS = 5_000
_SAMPLED_TEXTS = 2_000


class TextSize(NamedTuple):
    vocabulary: int
    length: int


@lru_cache(maxsize=32)
def text_size(field: Field) -> TextSize:
    """Room for the words that recur, so that the token for rarer ones is learned too."""
    cells = field.cells()
    sample = [words(cell[:5_000]) for cell in cells[:: len(cells) // _SAMPLED_TEXTS + 1]]
    counts = Counter(word for sentence in sample for word in sentence)
    recurring = sum(count > 1 for count in counts.values()) * len(cells) // len(sample)
    usual = int(np.percentile([len(sentence) for sentence in sample], 95))
    return TextSize(min(max(recurring + 1, 50), MOST_WORDS), min(max(usual, 20), 200))


def sentences_dataset(
    field: Field, outline: Outline, rows: Rows, targets: NDArray[Any], split: tuple[Rows, Rows]
) -> Dataset:
    (length,), cells = outline.shape, field.cells()
    sentences = [words(cells[row])[:length] for row in rows]
    known = Vocabulary.fit((sentences[row] for row in split[0]), outline.vocabulary)

    def ids(sentence: list[str]) -> list[int]:
        return known.ids(sentence[:length]) or [0]  # an empty cell is one unknown word

    inputs = padded([ids(sentence) for sentence in sentences], length)
    return token_dataset(
        outline, inputs, targets, split, known.tokens, lambda t: ids(words(t)), BY_WORD, field.name
    )


def series_dataset(plan: Plan, outline: Outline, data: DataSpec) -> Dataset:
    """A gap in a window repeats the value before it, and is never itself a target."""
    values, length = plan.target.values()[_in_time_order(plan)], outline.shape[0]
    known = np.flatnonzero(~np.isnan(values))
    filled = values[known[np.searchsorted(known, np.arange(len(values)), "right").clip(1) - 1]]
    ends = known[length:]
    windows = sliding_window_view(filled, length)[ends - length, :, None]
    trained_on = values[known[: length + outline.train_examples], None]
    scaling = Scaling.of_targets(data.normalize, trained_on)
    rows = split_by_time(len(ends), outline)
    return steps_dataset(outline, windows, values[ends], rows, scaling, scaling)


def _in_time_order(plan: Plan) -> Rows:
    """By the first date column, then by the next. With none, the file's own order."""
    dates = [field.values() for field in plan.fields if field.type == "date"]
    # Times of day alone go round and round, so they can only refine a date.
    if not any(field.type == "date" and "days" in field.column.parts for field in plan.fields):
        return np.arange(len(plan.target.values()), dtype=np.int64)
    dates.sort(key=lambda days: bool(np.nanmax(np.abs(days)) <= 1))
    rows = np.arange(len(dates[0]))
    keys = [np.interp(rows, rows[~np.isnan(days)], days[~np.isnan(days)]) for days in dates]
    return np.lexsort(keys[::-1]).astype(np.int64)
