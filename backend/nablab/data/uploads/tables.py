"""An uploaded table as rows to learn from, as sentences to judge, or as a series to forecast."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import Dataset, Outline, ProgressCallback, Split, Task
from nablab.data.limits import MAX_INPUT_NUMBERS
from nablab.data.reading.table import quoted
from nablab.data.recipe import Recipe
from nablab.data.scaling import Scaling
from nablab.data.source import MOST_STEPS, About, Source, held_out, require_steps, require_windows
from nablab.data.splitting import Rows, split_rows
from nablab.data.uploads.inputs import input_names
from nablab.data.uploads.plan import Plan, make_plan
from nablab.data.uploads.rows import RowEncoder
from nablab.data.uploads.sentences import sentences_dataset, text_size
from nablab.data.uploads.series import series_dataset
from nablab.data.uploads.storage import Upload
from nablab.data.uploads.values import Field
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
