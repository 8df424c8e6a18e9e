"""An uploaded table as rows to learn from, as sentences to judge, or as a series to forecast."""

from collections import Counter
from dataclasses import replace
from functools import cache, lru_cache, partial, reduce
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import (
    Dataset,
    Division,
    Future,
    Outline,
    ProgressCallback,
    Rows,
    Split,
    Task,
)
from nablab.data.limits import MAX_CLASSES, MAX_INPUT_NUMBERS
from nablab.data.reading.cells import Categories, of_text
from nablab.data.reading.table import MISSING, Remarks, Table, quoted, some
from nablab.data.recipe import Timeline, pieces, tags_in, token_ids
from nablab.data.scaling import Floats, Scaling
from nablab.data.sequences import Further, Windows, series_dataset, series_outline
from nablab.data.source import MOST_STEPS, About, Source, require_steps, require_windows
from nablab.data.splitting import (
    Examples,
    held_out,
    split_rows,
    upload_defaults,
)
from nablab.data.texts import Vocabulary, padded, token_dataset
from nablab.data.uploads.examples import (
    date_columns,
    first_seen,
    in_time_order,
    moments,
    numbered,
    part_numbers,
    row_copies,
    series_keys,
    series_rows,
)
from nablab.data.uploads.future import future_of
from nablab.data.uploads.plan import (
    TOKENIZERS,
    Field,
    Plan,
    is_target_name,
    make_plan,
    prompt_and_answer,
)
from nablab.data.uploads.prompts import PromptTable
from nablab.data.uploads.rows import RowEncoder, input_names
from nablab.data.uploads.storage import Part, Upload
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError

MOST_TOKENS = 5_000
_WINDOW = 12
_SAMPLED_TEXTS = 2_000
_LONGEST_WORD = 15  # characters between spaces, on average


class Targets(NamedTuple):
    rows: Rows  # those of the table that have one
    values: NDArray[Any]  # for each of those rows
    task: Task
    classes: tuple[int | str, ...] = ()
    names: tuple[str, ...] = ()  # of several numbers, or of tags


class _Use(NamedTuple):
    """A plan, with all else that decides what the examples are."""

    fields: tuple[Field, ...]
    targets: tuple[Field, ...]
    inputs: tuple[Field, ...]  # or the one column of text
    group: Field | None
    parts: tuple[tuple[Part, int], ...]
    rows: int


class UploadedTable(Source):
    origin = "upload"

    def __init__(self, about: About, folder: Path, upload: Upload) -> None:
        choices = ("target", "inputs", "ignore", "types", "missing", "text", "length", "horizon")
        unset = dict.fromkeys((*choices, "series_by", "group", "prompt", "answer"))
        super().__init__(about, 0.2, **unset, tokens="auto", forecast="auto")
        self._folder, self._upload = folder, upload

    def _plan(self, data: DataSpec) -> tuple[Plan, _Use]:
        plan = make_plan(self._folder, self._upload.columns, data)
        group = next((field for field in plan.fields if field.name == data.group), None)
        if data.split == "group" and not group:
            raise SpecError(("data", "group"), "Choose the column whose rows belong together.")
        if group and group.name in [field.name for field in plan.targets]:
            message = "The target can't also be the group."
            raise SpecError(("data",), message, {"group": None, "split": "auto"})
        # A group that is held out is one that the net has never met, so its name says nothing.
        by_group = data.split in ("auto", "group")
        inputs = [one for one in plan.inputs if not (by_group and one == group)]
        inputs = inputs if inputs or plan.series else plan.inputs
        read = (plan.text,) if plan.text else tuple(_with_tokens(one, data) for one in inputs)
        parts = tuple(self._upload.parts.items())
        return plan, _Use(tuple(plan.fields), plan.targets, read, group, parts, self._upload.rows)

    def without_guessed_target(self, data: DataSpec) -> DataSpec:
        columns = [one.name for one in self._upload.columns if not one.left_out]
        named = any(is_target_name(name) for name in columns if name not in (data.ignore or ()))
        chosen = data.target is not None or data.text or data.length or data.prompt
        return data if named or chosen else data.model_copy(update={"target": ()})

    def rows_with_answers(self, data: DataSpec) -> Rows:
        """The table's row for each example, where each row is one."""
        return _answers(self._plan(data)[1]).rows

    def _prompts(self, data: DataSpec) -> PromptTable | None:
        columns = prompt_and_answer(self._folder, self._upload.columns, data)
        return PromptTable(*columns, tuple(self._upload.parts.items())) if columns else None

    def defaults_for(self, data: DataSpec) -> dict[str, Any]:
        if prompts := self._prompts(data):
            return self.defaults | prompts.defaults_for(data)
        (plan, use), rows = self._plan(data), self._upload.rows
        defaults = self.defaults | {"target": plan.targets[0].name if plan.targets else ()}
        if plan.series:
            keys = data.series_by
            if keys is None:
                keys = (data.group,) if data.group else _series_keys(use)
            longest = _longest_series(use, keys)
            length = data.length or max(1, min(_WINDOW, longest // 4))
            require_windows(longest - 2, data.model_copy(update={"length": length}))
            defaults |= {"length": length, "forecast": "change", "series_by": keys}
            return defaults | upload_defaults(
                _windows(use, keys, length, data.horizon or 1)[1], data, 0.2
            )
        if plan.text:
            tokens = _natural_tokens(plan.text) if data.tokens == "auto" else data.tokens
            length = min(_text_size(plan.text, tokens).length, MOST_STEPS // rows)
            defaults |= {"text": plan.text.name, "tokens": tokens, "length": length}
        return defaults | upload_defaults(_examples(use), data, 0.2)

    def outline(self, data: DataSpec) -> Outline:
        if prompts := self._prompts(data):
            return prompts.outline(data)
        plan, use = self._plan(data)
        if plan.series:
            assert data.length
            examples = _windows(use, data.series_by or (), data.length, data.horizon or 1)[1]
            forecast = tuple(field.name for field in use.targets)
            outline = series_outline(forecast, examples, data, _input_names(use))
            if not data.series_by:
                return outline
            apart = f" Each {some([*map(quoted, data.series_by)])} is a series of its own."
            return replace(outline, split_reason=outline.split_reason + apart)
        rows, _, task, classes, targets = _answers(use)
        if plan.text:
            steps, size = require_steps(len(rows), data), _text_size(plan.text, data.tokens)
            whole = Outline(
                "text", task, (steps,), classes, (), len(rows), 0, 0, size.vocabulary, padded=True
            )
            whole = replace(whole, words=data.tokens == "words", targets=targets)
            return held_out(whole, data, _examples(use))
        names = _input_names(use)
        if len(rows) * len(names) > MAX_INPUT_NUMBERS:
            raise SpecError(
                ("data", "ignore"),
                f"{len(rows):,} rows of {len(names):,} inputs are over the limit of "
                f"{MAX_INPUT_NUMBERS:,} numbers. Ignore columns that have many categories.",
            )
        whole = Outline(
            "table", task, (len(names),), classes, names, len(rows), 0, 0, targets=targets
        )
        return held_out(whole, data, _examples(use))

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        if prompts := self._prompts(data):
            return prompts.load(data, seed)
        (plan, use), outline = self._plan(data), self.outline(data)
        if plan.series:
            dataset = _forecasts(use, outline, data, seed)
        else:
            dataset = _rows(use, outline, data, split_rows(_examples(use), data, seed))
        recipe = dataset.recipe.copy()
        names = [field.name for field in plan.targets]
        recipe["target"] = names[0] if len(names) == 1 else names or None
        return replace(dataset, recipe=recipe)


def _input_names(use: _Use) -> tuple[str, ...]:
    return tuple(name for field in use.inputs for name in input_names(field))


def _answers(use: _Use) -> Targets:
    """With no target, every row counts, and has a zero in its place."""
    if use.targets:
        return _targets(use.targets)
    return Targets(np.arange(use.rows), np.zeros(use.rows), "regression")


@lru_cache(maxsize=32)
def _targets(fields: tuple[Field, ...]) -> Targets:
    if len(fields) == 1:
        return _tags(fields[0]) if fields[0].type == "tags" else _target(fields[0])
    rows = reduce(np.intersect1d, [_target(field).rows for field in fields])
    if len(rows) < 2:
        message = "Fewer than two rows have a value in all of these columns. Predict fewer."
        raise SpecError(("data", "target"), message)
    names = tuple(field.name for field in fields)
    return Targets(rows, _side_by_side(fields)[rows], "regression", names=names)


def _side_by_side(fields: tuple[Field, ...]) -> Floats:
    return np.column_stack([field.values() for field in fields])


def _target(field: Field) -> Targets:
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
    return Targets(rows, values[rows], "classification" if classes else "regression", classes)


def _tags(field: Field) -> Targets:
    """A 0 or 1 for each tag. An empty cell has none of them, while one such as NA is unknown."""
    cells = field.cells()
    rows = np.flatnonzero([not cell or cell not in MISSING for cell in cells])
    lists = [tags_in(cells[row]) for row in rows]
    names, codes = of_text([tag for tags in lists for tag in tags])
    most = min(MAX_CLASSES, MAX_INPUT_NUMBERS // len(cells))
    if not 2 <= len(names) <= most:
        raise SpecError(
            ("data", "target"),
            f"A net predicts from 2 to {most:,} different tags, and {quoted(field.name)} has "
            f"{len(names):,}. In a cell, they are parted by semicolons, commas or bars.",
        )
    values = np.zeros((len(rows), len(names)), np.float32)
    values[np.repeat(np.arange(len(rows)), [*map(len, lists)]), codes] = 1
    return Targets(rows, values, "multilabel", names=tuple(names))


@lru_cache(maxsize=32)
def _examples(use: _Use) -> Examples:
    rows, targets, _, classes, _ = _answers(use)
    labels = targets if classes else np.zeros(len(rows), np.int32)
    copies, dates = row_copies(use.inputs, rows, labels), date_columns(use.fields)
    parts = part_numbers(dict(use.parts))
    return Examples(
        labels,
        ways=("given",) * (parts is not None) + ("time", "group", "distinct", "random"),
        parts=None if parts is None else parts[rows],
        times=first_seen(moments(dates)[rows], copies, targets) if dates else None,
        dated_by=quoted(dates[0].name) if dates else None,
        groups=numbered(use.group, rows) if use.group else None,
        copies=copies,
    )


def _rows(use: _Use, outline: Outline, data: DataSpec, division: Division) -> Dataset:
    rows, targets, task, _, names = _answers(use)
    scaling = Scaling.identity(len(names) or 1)
    if task == "regression":
        scaling = Scaling.of_targets(data.normalize, targets.reshape(len(rows), -1)[division.train])
        targets = scaling.apply(targets)
    if outline.kind == "text":
        dataset = _sentences(use.inputs[0], data.tokens, outline, rows, targets, division)
        return replace(dataset, target_scaling=scaling)
    layout = [field.name for field in use.fields]
    encoder = RowEncoder(list(use.inputs), layout, rows[division.train], data.normalize)
    return Dataset(
        replace(outline, features=tuple(one["name"] for one in encoder.recipe["inputs"])),
        *Split.each(encoder.stored(rows), targets, division),
        encoder=encoder,
        target_scaling=scaling,
        recipe=encoder.recipe,
    )


# A column of text


class _TextSize(NamedTuple):
    vocabulary: int
    length: int


def _sample(cells: list[str]) -> list[str]:
    return [cell[:5_000] for cell in cells[:: len(cells) // _SAMPLED_TEXTS + 1]]


@lru_cache(maxsize=32)
def _natural_tokens(field: Field) -> str:
    """Characters, for single words and for languages that are written without spaces."""
    spaced = [words for cell in _sample(field.cells()) if (words := cell.split())] or [[""]]
    run = fmean(len(word) for words in spaced for word in words)
    return "characters" if median(map(len, spaced)) <= 1 or run > _LONGEST_WORD else "words"


def _with_tokens(field: Field, data: DataSpec) -> Field:
    if field.type != "text":
        return field
    tokens = _natural_tokens(field) if data.tokens == "auto" else data.tokens
    return field._replace(tokens=tokens, longest=data.length)


@lru_cache(maxsize=32)
def _text_size(field: Field, tokens: str) -> _TextSize:
    """Room for the tokens that recur, so that the token for rarer ones is learned too."""
    cells = field.cells()
    sample = [pieces(cell, TOKENIZERS[tokens]) for cell in _sample(cells)]
    counts = Counter(token for sentence in sample for token in sentence)
    recurring = sum(count > 1 for count in counts.values()) * len(cells) // len(sample)
    usual = int(np.percentile([len(sentence) for sentence in sample], 95))
    if tokens == "characters":  # more text brings more words, but hardly more characters
        recurring = min(recurring, len(counts))
    return _TextSize(min(max(recurring + 1, 50), MOST_TOKENS), min(max(usual, 20), 200))


def _sentences(
    field: Field,
    tokens: str,
    outline: Outline,
    rows: Rows,
    targets: NDArray[Any],
    division: Division,
) -> Dataset:
    (length,), cells = outline.shape, field.cells()
    how = TOKENIZERS[tokens].copy()
    how["longest"] = length
    known = Vocabulary.fit(
        (pieces(cells[rows[n]], how) for n in division.train), outline.vocabulary
    )
    read = partial(token_ids, how=how, index=known.index)
    inputs = padded([read(cells[row]) for row in rows], length)
    return token_dataset(outline, inputs, targets, division, known.tokens, read, how, field.name)


# A series


@lru_cache(maxsize=32)
def _series_keys(use: _Use) -> tuple[str, ...]:
    others = [field for field in use.fields if field not in use.targets]
    return series_keys(others, date_columns(use.fields), len(use.targets[0].values()))


@lru_cache(maxsize=8)
def _series(use: _Use, keys: tuple[str, ...]) -> list[Rows]:
    rows = np.arange(len(use.targets[0].values()))
    order = in_time_order([field.values() for field in date_columns(use.fields)], len(rows))
    return series_rows([numbered(field, rows) for field in use.fields if field.name in keys], order)


def _longest_series(use: _Use, keys: tuple[str, ...]) -> int:
    known = np.zeros(len(use.targets[0].values()), bool)
    known[_targets(use.targets).rows] = True
    return max(int(known[rows].sum()) for rows in _series(use, keys))


@lru_cache(maxsize=8)
def _windows(
    use: _Use, keys: tuple[str, ...], length: int, horizon: int
) -> tuple[Windows, Examples]:
    series, dates, values = _series(use, keys), date_columns(use.fields), _side_by_side(use.targets)
    windows, order = (
        Windows.of([values[rows] for rows in series], length, horizon),
        np.hstack(series),
    )
    groups = numbered(use.group, order) if use.group else None
    if groups is not None:  # a window's targets must all be on one side
        windows = windows.only(np.ptp(groups[windows.ahead], axis=1) == 0)
    if dates and (keys or horizon > 1):
        times = moments(dates)[order]
    else:  # each series is taken to run over the same time
        shares = np.concatenate([np.arange(len(rows)) / len(rows) for rows in series])
        times = np.unique(shares, return_inverse=True)[1]
    return windows, Examples.unlabelled(
        len(windows.ends),
        ways=("time", "group"),
        windows=True,
        times=times[windows.ends],
        until=times[windows.ends + horizon - 1],
        dated_by=quoted(dates[0].name) if dates else None,
        groups=None if groups is None else groups[windows.ends],
    )


def _forecasts(use: _Use, outline: Outline, data: DataSpec, seed: int) -> Dataset:
    keys, layout = data.series_by or (), [field.name for field in use.fields]
    windows, examples = _windows(use, keys, outline.shape[0], outline.horizon)
    division, further = split_rows(examples, data, seed), None
    targets = {field.name: field.spelling for field in use.targets}
    if use.inputs:
        order = np.hstack(_series(use, keys))
        seen = order[windows.seen_by(division.train)]
        encoder = RowEncoder(list(use.inputs), layout, seen, data.normalize)
        encoder.recipe["spellings"] = targets | encoder.recipe["spellings"]
        further = Further(encoder.stored(order), encoder.recipe)
    dataset = series_dataset(outline, data, windows, division, further)
    dates = {field.name: field.spelling for field in date_columns(use.fields)}
    recipe = dataset.recipe.copy()
    recipe["timeline"] = Timeline(targets=targets, keys=list(keys), dates=dates)

    @cache
    def future() -> Future:
        read = [one for one in use.fields if one.name in (*recipe["columns"], *keys, *dates)]
        table = Table.of([one.name for one in read], (one.cells() for one in read), Remarks())
        return future_of(table, outline, recipe, layout)

    if keys:
        cells = [field.cells() for field in use.fields if field.name in keys]
        names = [", ".join(one[rows[0]] for one in cells) for rows in _series(use, keys)]
        owners = windows.series[windows.ends].astype(np.int32)
        dataset = replace(dataset, several_series=Categories(names, owners))
    return replace(dataset, recipe=recipe, future=future)
