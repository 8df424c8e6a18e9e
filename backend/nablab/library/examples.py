"""What users pass as X and y: arrays, DataFrames, texts, files and ids of the catalogue."""

import io
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Protocol, TypeGuard
from zipfile import ZipFile

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nablab.data import Dataset
from nablab.data.arrays import ArrayKind, ArraySource
from nablab.data.builtin import SOURCES
from nablab.data.dataset import Future
from nablab.data.encoding import from_bytes_scale
from nablab.data.limits import MAX_BYTES, MAX_CLASSES, require_table_size, require_within
from nablab.data.reading.cells import LARGEST, likeness, typed_text
from nablab.data.reading.images import to_bytes
from nablab.data.reading.table import MISSING, Choices, Remarks, Table, quoted, tidy
from nablab.data.recipe import tags_in
from nablab.data.uploads import library, storage
from nablab.data.uploads.future import future_of
from nablab.data.uploads.intake import take_in, take_in_table
from nablab.data.uploads.new_inputs import NewTable, new_images
from nablab.data.uploads.type_inference import FEW_CLASSES, are_codes
from nablab.spec.layers import Layer, walk

Array = NDArray[Any]
Label = bool | int | float | str
FilePath = str | os.PathLike[str]
Goal = Literal["classification", "regression"]


class DataFrame(Protocol):
    """Of pandas or Polars, neither of which is a dependency."""

    @property
    def columns(self) -> Any: ...
    def __getitem__(self, name: Any, /) -> Any: ...


Inputs = ArrayLike | DataFrame | FilePath | Sequence[Any]
Targets = ArrayLike | DataFrame | Sequence[Any]

_LONGEST_FILE_NAME = 255
_GAPS = ("nan", "NaT", "<NA>", "None")  # as the values that mean missing print


@dataclass(frozen=True)
class Given:
    """Examples as a data set, which lasts as long as this does."""

    data: dict[str, Any]  # for the spec
    upload: library.Temporary | None = None
    labels: Sequence[Label] = ()  # the different values of y, if they are classes
    notes: Sequence[str] = ()
    unlabelled: bool = False

    def own_labels(self, classes: Sequence[int | str]) -> list[Label] | None:
        """Each class as the user had it: True or 1.0 has become a name on the way."""
        if not self.labels and self.upload and all(map(_is_integer, classes)):
            return [int(one) for one in classes] or None  # a file's images are filed by name
        if not (self.labels and classes):
            return None
        exact = {_class_cell(label): label for label in self.labels}
        alike = {likeness(text.strip()): label for text, label in exact.items()}
        return [exact.get(str(one), alike.get(likeness(str(one)), one)) for one in classes]


def given(
    X: Inputs,
    y: Targets | None,
    data: dict[str, Any],
    task: Goal | None,
    kind: ArrayKind | None,
    layers: list[Layer],
) -> Given:
    """`data` is what the user has set of the spec's `data`."""
    if task not in (None, "classification", "regression"):
        raise ValueError(f"task is {task!r}, but must be 'classification' or 'regression'.")
    if _names_columns(X, y):
        if task == "classification":
            raise ValueError("Only numbers can be predicted together. Name one column of classes.")
        y, task, data = None, None, data | {"target": y}
    if isinstance(X, str | os.PathLike):
        return _named(X, y, data, task)
    if is_frame(X):
        return _table(_columns(X), y, data, task)
    inputs = _array(X, "X")
    if inputs.ndim == 1 and len(inputs) and all(isinstance(one, str) for one in inputs):
        texts = _table({"text": inputs.tolist()}, y, {"text": "text"} | data, task)
        return replace(texts, notes=[note for note in texts.notes if quoted("text") not in note])
    return _arrays(_numbers(inputs, "X"), y, data, task, kind, layers)


def _names_columns(X: Inputs, y: object) -> TypeGuard[list[str]]:
    """Rather than giving a class for each row."""
    if not (isinstance(y, list) and y and all(isinstance(one, str) for one in y)):
        return False
    if is_frame(X):
        return len(X.columns) > 0 and len(y) != len(X[X.columns[0]]) and y[0] in list(X.columns)
    return isinstance(X, str | os.PathLike)


def _several(y: Any, examples: int, task: Goal | None) -> dict[str, Array]:
    """y's columns by name, if it has more than one number for each example."""
    values = _array(y, "y")
    if values.ndim != 2 or values.shape[1] < 2 or task == "classification":
        return {}
    if not task and np.isin(values, (0, 1)).all() and (values.sum(1) == 1).all():
        return {}  # one-hot classes, which `targets_of` explains
    names = _columns(y) if is_frame(y) else [f"y{n + 1}" for n in range(values.shape[1])]
    return dict(zip(names, amounts_of(values, examples, values.shape[1]).T, strict=True))


# Files, and the catalogue


def _named(X: FilePath, y: object, data: dict[str, Any], task: Goal | None) -> Given:
    if not isinstance(y, str | None):
        raise ValueError("With a file or a data set's id, y can only be the name of a column.")
    data = data | ({"target": y} if y else {})
    if task and not data.get("target"):
        raise ValueError("With a file, task needs the target: give its column's name as y.")
    data = _typed(data, task)
    if isinstance(X, str) and _is_text(X):
        upload = library.Temporary(lambda: take_in(X.encode(), "Text", Choices(form="text")))
    elif isinstance(X, str) and (X in SOURCES or storage.has(X) or _is_word(Path(X))):
        return Given(data | {"id": X})
    else:
        upload = library.Temporary(lambda: take_in(*_read(X)))
    return Given(data | {"id": upload.id}, upload, notes=_notes(upload, data))


def _read(place: FilePath) -> tuple[bytes, str]:
    """A file's content and name. A folder comes as the zip that one would upload."""
    if not (path := Path(place).expanduser()).is_dir():
        return path.read_bytes(), path.name
    files = [one for one in path.rglob("*") if one.is_file()]
    require_within(sum(one.stat().st_size for one in files), MAX_BYTES, "bytes")
    name = path.resolve().name
    with ZipFile(content := io.BytesIO(), "w", strict_timestamps=False) as archive:
        for one in files:
            archive.write(one, one.relative_to(path))
    return content.getvalue(), f"{name}.zip"


def _is_text(X: str) -> bool:
    """Rather than the name of one."""
    return "\n" in X or any(len(part) > _LONGEST_FILE_NAME for part in Path(X).parts)


def _is_word(path: Path) -> bool:
    """Then it is more likely a misspelt id than a missing file."""
    return not (path.suffix or path.parent.name or path.expanduser().exists())


def _typed(data: dict[str, Any], task: Goal | None) -> dict[str, Any]:
    if task is None or not isinstance(data["target"], str):
        return data
    wanted = {data["target"]: "category" if task == "classification" else "number"}
    return data | {"types": wanted | (data.get("types") or {})}


def _notes(upload: library.Temporary, data: dict[str, Any]) -> list[str]:
    """Less the guesses about a target that has since been chosen."""
    record = library.find(upload.id).upload
    settled = record.guesses.values() if data.get("target") else ()
    return [note for note in record.notes if note not in settled]


# DataFrames


def is_frame(X: object) -> TypeGuard[DataFrame]:
    return hasattr(X, "columns")


def _columns(frame: DataFrame) -> dict[str, list[Any]]:
    names = [tidy(str(name)) for name in frame.columns]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"X has several columns named {twice[0]!r}. Give each its own name.")
    if not names:
        raise ValueError("X has no columns.")
    return {name: frame[own].to_list() for name, own in zip(names, frame.columns, strict=True)}


def _cell(value: object) -> str:
    return "" if _is_gap(value) else typed_text(value)


def _class_cell(label: object) -> str:
    """A label such as "NA" is a class like any other, though in a file it would be a gap."""
    return quoted(text) if (text := _cell(label)).strip() in MISSING else text


def _is_integer(name: int | str) -> bool:
    return bool(re.fullmatch(r"0|-?[1-9]\d*", str(name)))


def _is_gap(value: object) -> bool:
    return not isinstance(value, str) and str(value) in _GAPS


def _as_table(columns: dict[str, list[Any]]) -> Table:
    if not (rows := len(next(iter(columns.values())))):
        raise ValueError("X has no rows.")
    require_table_size(rows, len(columns))
    return Table.of(list(columns), ([*map(_cell, one)] for one in columns.values()), Remarks())


def _require_apart(target: str | list[str], columns: dict[str, list[Any]]) -> None:
    for name in [target] if isinstance(target, str) else target:
        if name in columns:
            raise ValueError(
                f"X has a column {name!r}, like y, so the net could just copy the answer. "
                f"Drop or rename it, or pass y={target!r}."
            )


def _table(
    columns: dict[str, list[Any]], y: Targets | None, data: dict[str, Any], task: Goal | None
) -> Given:
    """Read as the server reads an uploaded table."""
    rows, values = len(next(iter(columns.values()))), list[Any]()
    if y is None or isinstance(y, str):
        if (target := y or data.get("target")) is None:
            raise ValueError("y is missing. Give the targets, or the name of X's column of them.")
        values = columns.get(target, []) if isinstance(target, str) else []
    elif several := _several(y, rows, task):
        _require_apart(target := list(several), columns)
        columns = columns | {name: own.tolist() for name, own in several.items()}
    else:
        targets = targets_of(y, rows)
        target, values = tidy(str(getattr(y, "name", None) or "y")), targets.tolist()
        _require_apart(target, columns)
        if (task := task or _goal(targets)) == "regression":
            _numbers(targets, "y")
        columns = columns | {target: [*map(_class_cell, values)]}
    data, table = _typed(data | {"target": target}, task), _as_table(columns)
    upload = library.Temporary(lambda: take_in_table(table, "DataFrame"))
    labels = [*dict.fromkeys(one for one in values if isinstance(one, Label) and not _is_gap(one))]
    few = len(labels) <= 2 * MAX_CLASSES
    return Given(data | {"id": upload.id}, upload, labels if few else (), _notes(upload, data))


# Arrays


def _array(values: object, name: str) -> Array:
    if hasattr(values, "toarray"):
        raise ValueError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"The examples in {name} differ in shape. Make them alike.") from None
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        array = np.asarray(values, object)  # or a number or NaN among strings would become one
    if not array.ndim or not array.size:
        raise ValueError(f"{name} holds no examples: its shape is {array.shape}.")
    return array


def _numbers(array: Array, name: str) -> Array:
    if array.dtype.kind not in "biuf":
        for index, one in np.ndenumerate(array.astype(object)):
            if not isinstance(one, int | float | np.integer | np.floating):
                advice = " For categories, text or dates, pass a DataFrame." * (name == "X")
                raise ValueError(f"{name}{list(index)} is {one!r}, which is no number.{advice}")
        array = array.astype(np.float64)
    if (
        array.dtype.kind == "f"
        and not -LARGEST <= float(array.min()) <= float(array.max()) <= LARGEST
    ):
        wrong = ~(np.abs(array.astype(float)) <= LARGEST)
        first = [*map(int, np.unravel_index(wrong.argmax(), array.shape))]
        value = array[tuple(first)]
        what = "NaN" if np.isnan(value) else "infinite" if np.isinf(value) else "too large"
        raise ValueError(
            f"{name}{first} is {what}, and {name} has {wrong.sum():,} such values in all. "
            "Fill them in, or drop those examples."
        )
    return array


def targets_of(y: Targets, examples: int) -> Array:
    """One for each example, with none missing."""
    targets = _array(y, "y")
    if len(targets) != examples:
        raise ValueError(
            f"X and y differ in length: X has {examples:,} examples, and y has {len(targets):,}."
        )
    if targets.size != examples:
        raise ValueError(
            f"y has the shape {targets.shape}, but needs one target for each example. "
            "If it is one-hot, pass y.argmax(1)."
        )
    targets = targets.ravel()
    if targets.dtype.kind == "O":
        if gaps := [row for row, one in enumerate(targets) if _is_gap(one)]:
            raise ValueError(f"y[{gaps[0]}] is missing (NaN). Fill it in, or drop that example.")
        targets = np.array(targets.tolist())
    if targets.dtype.kind in "biuf":
        return _numbers(targets, "y")
    return targets.astype(str)


def amounts_of(y: Targets, examples: int, columns: int = 0) -> Array:
    """With `columns`, that many for each example."""
    targets = _array(y, "y") if columns else targets_of(y, examples)
    if columns and targets.shape != (examples, columns):
        raise ValueError(f"y has the shape {targets.shape}, but needs {(examples, columns)}.")
    with suppress(ValueError):  # a file's cells are text
        targets = targets.astype(np.float64)
    return _numbers(targets, "y")


def _goal(targets: Array) -> Goal:
    """Whole numbers are classes if they are few, or are integers that count up from 0 or 1."""
    if targets.dtype.kind not in "iuf":
        return "classification"
    distinct = np.unique(targets).astype(float)
    integers = targets.dtype.kind != "f" and len(distinct) <= len(targets) / 2
    counted = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    codes = are_codes(distinct, len(targets))
    classes = codes or (integers and (counted or len(distinct) <= FEW_CLASSES))
    return "classification" if classes else "regression"


def _arrays(
    inputs: Array,
    y: Targets | None,
    data: dict[str, Any],
    task: Goal | None,
    kind: ArrayKind | None,
    layers: list[Layer],
) -> Given:
    if isinstance(y, str):
        raise ValueError("y can be a column's name only if X is a DataFrame or a file.")
    inputs, kind = _shaped(inputs, kind, layers)
    if several := {} if y is None else _several(y, len(inputs), task):
        targets, task = np.column_stack([*several.values()]), "regression"
    else:
        targets = np.zeros(len(inputs)) if y is None else targets_of(y, len(inputs))
    if len(inputs) < 2:
        raise ValueError("X has only 1 sample. A net needs two or more examples.")
    labels: list[Label] = []
    if y is not None and (task or _goal(targets)) == "classification":
        distinct, codes = np.unique(targets, return_inverse=True)
        labels, targets = distinct.tolist(), codes.astype(np.int32)
        if len(labels) < 2:
            raise ValueError(f"y has only one class, {labels[0]!r}, so there is nothing to learn.")
        if len(labels) > MAX_CLASSES:
            raise ValueError(f"y has {len(labels):,} classes, and the limit is {MAX_CLASSES:,}.")
    else:
        targets = _numbers(targets, "y").astype(np.float64)
        if y is not None and not task and targets.min() == targets.max():
            raise ValueError(f"y is always {targets[0]:g}, so there is nothing to learn.")
    names = tuple(map(_cell, labels))
    whole = all(type(one) in (int, float) and float(one).is_integer() for one in labels)
    classes: tuple[int | str, ...] = tuple([int(one) for one in labels]) if whole else names
    upload = library.Temporary.of(
        "Arrays",
        len(inputs),
        lambda about: ArraySource(about, kind, inputs, targets, classes, (*several,)),
    )
    return Given(data | {"id": upload.id}, upload, labels, unlabelled=y is None)


def _shaped(inputs: Array, kind: ArrayKind | None, layers: list[Layer]) -> tuple[Array, ArrayKind]:
    """Three axes are grey images if they are bytes, or square and read by no recurrent layer."""
    shape, axes = inputs.shape, {"table": (2,), "sequence": (2, 3), "image": (3, 4)}
    if not 2 <= len(shape) <= 4:
        raise ValueError(
            f"X has the shape {shape}, but must be rows (N, features), sequences (N, steps, "
            "features) or images (N, height, width, channels)."
            + " For one feature, pass X.reshape(-1, 1)."
            * (len(shape) == 1)
        )
    recurrent = any(layer.recurrent for layer in walk(layers))
    if kind is None and len(shape) == 2:
        kind = "sequence" if recurrent else "table"
    elif kind is None:
        picture = inputs.dtype == np.uint8 or (shape[1] == shape[2] and not recurrent)
        kind = "image" if picture or len(shape) == 4 else "sequence"
    if len(shape) not in axes.get(kind, ()):
        raise ValueError(f"X has the shape {shape}, which isn't that of kind={kind!r}.")
    if len(shape) == 4 and shape[1] in (1, 3) and shape[3] > 4:
        raise ValueError(
            f"X has the shape {shape}, with its channels first. They go last: pass "
            "X.transpose(0, 2, 3, 1)."
        )
    return (inputs if len(shape) == axes[kind][-1] else inputs[..., None]), kind


# New inputs


def raw_inputs(
    X: Inputs, dataset: Dataset, data_id: str, pixel_range: tuple[float, float] | None
) -> tuple[object, list[str]]:
    """In a form that `Dataset.encode` takes, with notes on how a file was read."""
    outline, recipe = dataset.outline, dataset.recipe
    if isinstance(X, str) and recipe["tokenizer"]:
        raise ValueError("Give a list of texts, even for one. For a file, give a pathlib.Path.")
    places = X if isinstance(X, list | tuple) else [X]
    paths = [one for one in places if isinstance(one, str | os.PathLike)]
    if outline.kind == "image" and 0 < len(paths) == len(places):
        found = [new_images(outline.shape, data_id, *_read(path)) for path in paths]
        pixels = np.concatenate([images.pixels for images in found])
        notes = [note for images in found for note in images.remarks.notes]
        return from_bytes_scale(pixels, recipe.get("pixel_range")), notes
    if isinstance(X, str | os.PathLike):
        table = NewTable(dataset, data_id, *_read(X), Choices()).conformed()
        return table, table.notes
    if is_frame(X):
        names = {str(name) for name in X.columns}
        if recipe["target"] or names & set(recipe["columns"]) or recipe["tokenizer"]:
            return _as_table(_columns(X)), []
    if recipe["tokenizer"] or "spellings" in recipe:
        return np.asarray(X, object).tolist(), []
    if isinstance(X, list) and X and isinstance(X[0], dict):
        return X, []
    inputs = _numbers(_array(X, "X"), "X")
    shape = (len(recipe["columns"]),) if len(outline.shape) == 1 else outline.shape
    if shape not in (inputs.shape[1:], (*inputs.shape[1:], 1)) or inputs.ndim == 1:
        alone = shape in (inputs.shape, (*inputs.shape, 1))
        raise ValueError(
            f"X has the shape {inputs.shape}, but this net takes (N, {', '.join(map(str, shape))})."
            + " For one example, pass X[None]." * alone
        )
    if pixel_range:
        return to_bytes(inputs, pixel_range), []
    in_bytes = outline.kind == "image" and "pixel_range" not in recipe
    if in_bytes and inputs.dtype.kind == "f" and 0 < inputs.max() <= 1:
        raise ValueError("This net reads pixels from 0 to 255, but X goes up to 1. Pass X * 255.")
    return (inputs.view(np.uint8) if inputs.dtype == bool else inputs), []


def future_after(X: FilePath | DataFrame, dataset: Dataset, data_id: str) -> Future:
    if isinstance(X, str | os.PathLike):
        return NewTable(dataset, data_id, *_read(X), Choices()).future()
    return future_of(_as_table(_columns(X)), dataset.outline, dataset.recipe, ())


def with_targets(X: Inputs, y: Targets | None, raw: object, target: str | list[str] | None) -> Any:
    """`y`, or the columns of X that it names, or else those that the net was trained on."""
    if isinstance(names := y if _names_columns(X, y) else target if y is None else None, list):
        return list(zip(*(with_targets(X, name, raw, None) for name in names), strict=True))
    if isinstance(target, list) and is_frame(y) and set(target) <= set(y.columns):
        return list(zip(*(y[name].to_list() for name in target), strict=True))
    name = y if isinstance(y, str) else target if y is None else None
    if name is None:
        return y
    if not (isinstance(raw, Table) and name in raw.columns):
        raise ValueError(f"X has no column {name!r} of targets. Give them as y.")
    return _columns(X)[name] if is_frame(X) else raw.column(name)


def tags_of(y: Any, examples: int, tags: Sequence[str]) -> NDArray[np.float32]:
    """Each example's are a list, or written as in a table's cell."""
    if len(y) != examples:
        raise ValueError(f"X has {examples:,} examples, and y has {len(y):,}.")
    targets = np.zeros((examples, len(tags)), np.float32)
    for row, own in zip(targets, y, strict=True):
        row[class_indices(tags_in(_cell(own)), tags)] = 1
    return targets


def class_indices(targets: Sequence[Any], labels: Sequence[Label]) -> NDArray[np.int32]:
    exact = {_cell(label): index for index, label in enumerate(labels)}
    alike = {likeness(text.strip()): index for text, index in exact.items()}
    found = {
        one: exact.get(_cell(one), alike.get(likeness(_cell(one).strip()))) for one in set(targets)
    }
    if unknown := [one for one, index in found.items() if index is None]:
        known = ", ".join(map(repr, labels[:10])) + ", …" * (len(labels) > 10)
        raise ValueError(f"y has {unknown[0]!r}, which isn't among the net's classes: {known}.")
    return np.array([found[one] for one in targets], np.int32)
