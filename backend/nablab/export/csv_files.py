"""Tables for a spreadsheet: a run's metrics, and its predictions for a new table."""

import csv
import io
import re
from collections.abc import Iterator

import numpy as np

from nablab.data import Outline
from nablab.data.limits import require_total
from nablab.data.reading.table import Table
from nablab.engine.measures import SERIES
from nablab.export.errors import CannotExport
from nablab.runs.history import History, to_json
from nablab.tasks.task import Prediction, Task

_STEPS_AT_ONCE = 8192  # a few milliseconds of writing, during which other requests wait
MOST_OUTPUTS = 20_000_000  # rows × classes
_SCORES = ("cost", "accuracy")
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")
_NUMBER = re.compile(r"[-+][\d.,]*(?:[eE][-+]?\d+)?%?")


def metrics_csv(history: History) -> Iterator[bytes]:
    """A row for each step. The validation columns are empty between validations."""
    validation = history.validation()
    scores = {name: validation[name] for name in _SCORES} | validation.get("series", {})
    validated = np.array(validation["step"], int)
    values = np.array(list(scores.values()), np.float32).T
    names = ["step", *SERIES, *(f"validation_{name}" for name in scores), *history.own]
    header = io.StringIO()
    csv.writer(header).writerow(names)
    yield header.getvalue().encode()
    for piece in history.cursor().pieces(history.until, _STEPS_AT_ONCE):
        steps = piece["step"]
        held_out = np.full((len(steps), len(scores)), np.nan, np.float32)
        here = (validated >= steps[0]) & (validated <= steps[-1])
        held_out[validated[here] - steps[0]] = values[here]
        own = [piece[f"series.{name}"] for name in history.own]
        table = np.column_stack([*(piece[name] for name in SERIES), held_out, *own])
        # JSON's writer is far quicker with numbers than the csv module.
        rows = to_json(table)[2:-2].replace(b"null", b"").split(b"],[")
        yield b"".join([b"%d,%b\r\n" % row for row in zip(steps.tolist(), rows, strict=True)])


def require_rows(outline: Outline) -> None:
    if len(outline.shape) > 1 and not outline.series:
        whole = "images" if outline.kind == "image" else "sequences of numbers"
        raise CannotExport(f"This net reads {whole}, not the rows of a table.")


def require_few_outputs(outline: Outline, rows: int) -> None:
    require_total(
        rows, "rows", rows * len(outline.classes or outline.targets), MOST_OUTPUTS, "outputs"
    )


def predictions_csv(task: Task, table: Table, prediction: Prediction) -> bytes:
    """The table as it was read, with the task's answers beside every row."""
    added = task.columns(prediction)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(inert, [*table.columns, *(_unused(name, table) for name in added)]))
    for cells, *answers in zip(table.rows, *added.values(), strict=True):
        writer.writerow(map(inert, [*cells, *answers]))
    written = text.getvalue()
    return written.encode("ascii" if written.isascii() else "utf-8-sig")  # Excel needs the mark


def inert(cell: str) -> str:
    """With an apostrophe first, if a spreadsheet would take it for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _unused(name: str, table: Table) -> str:
    while name in table.columns:
        name = f"new {name}"
    return name
