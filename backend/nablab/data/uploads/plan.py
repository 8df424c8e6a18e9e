"""Which of a table's columns a spec predicts, and from which others."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from nablab.data.limits import MAX_CLASSES
from nablab.data.reading.table import quoted, some
from nablab.data.uploads.storage import Column
from nablab.data.uploads.values import Field
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError

_TARGET_NAMES = ("target", "label", "class", "classes", "outcome", "species", "sentiment")


@dataclass(frozen=True)
class Plan:
    fields: list[Field]  # every column
    target: Field
    inputs: list[Field]  # the numbers, categories and dates that are used
    text: Field | None  # read instead of them
    series: bool  # whether the target is forecast from its own past instead


def make_plan(folder: Path, columns: tuple[Column, ...], data: DataSpec) -> Plan:
    """Raises SpecError, saying what to add or change."""
    _require_names(columns, data)
    types, markers = data.types or {}, data.missing or {}
    fields = [
        Field(folder, place, one, types.get(one.name, one.type), markers.get(one.name))
        for place, one in enumerate(columns)
    ]
    for field in fields:
        if field.type not in field.column.can_be:
            message = f"Most of {quoted(field.name)} isn't {field.type}s."
            options = " or ".join(field.column.can_be)
            raise SpecError(("data", "types"), f"{message} Make it {options}.")
    used = [
        field
        for field in fields
        if field.name not in (data.ignore or ())
        and (field.name in types or not field.column.left_out)
    ]
    target = _target(fields, used, data)
    others = [field for field in used if field.name != target.name]
    inputs = [field for field in others if field.type != "text"]
    text = next((field for field in fields if field.name == data.text), None)
    if text and text.name == target.name:
        raise SpecError(("data",), "The target can't also be the text to read.", {"text": None})
    # Dates alone say less than the text beside them, or than the target's own past.
    if not text and all(field.type == "date" and field.name not in types for field in inputs):
        phrases = [one for one in fields if " " in "".join(one.column.examples)]
        allowed = [one for one in others + phrases if one.name not in (data.ignore or ())]
        text = next((field for field in allowed if field.type == "text"), None)
        wanted = target.type == "number"
    else:
        wanted = False
    series = not text and (wanted or data.length is not None)
    if series and target.type != "number":
        message = f"`length` asks for a forecast, but {quoted(target.name)} isn't numbers."
        raise SpecError(("data",), f"{message} Remove it, or add `text`.", {"length": None})
    if target.type == "number" and target.column.codes and not series and target.name not in types:
        target = target._replace(type="category")
    if not (inputs or text or series):
        raise SpecError(
            ("data", "ignore"),
            f"No column is left to predict {quoted(target.name)} from. Ignore fewer, or name one "
            "in `types` to use it even though it looks like an id.",
        )
    if target.type == "category" and target.column.distinct > MAX_CLASSES:
        raise SpecError(
            ("data", "target"),
            f"{quoted(target.name)} has {target.column.distinct:,} different values, and the limit "
            f"is {MAX_CLASSES:,} classes. Predict another column.",
        )
    return Plan(fields, target, inputs, text, series)


def _target(fields: list[Field], used: list[Field], data: DataSpec) -> Field:
    """The one that is asked for, or has a target's name, or else comes last."""
    if data.target is not None:
        target = next(field for field in fields if field.name == data.target)
        if target.name in (data.ignore or ()):
            raise SpecError(("data", "ignore"), f"The target, {quoted(target.name)}, is ignored.")
        if target.type in ("date", "text"):
            raise SpecError(
                ("data", "target"),
                f"{quoted(target.name)} is of type {target.type}, and a net predicts a number or a "
                "category. Choose another column, or make this one a category in `types`.",
            )
        return target
    fit = [one for one in used if one.type in ("number", "category") and one.name != data.text]
    if not fit:
        raise SpecError(
            ("data", "target"),
            "No column holds numbers or categories to predict. Name one as `target` and give its "
            "type in `types`, or upload the file as .txt to learn it letter by letter.",
        )
    return next((one for one in fit if one.name.lower() in _TARGET_NAMES), fit[-1])


def _require_names(columns: tuple[Column, ...], data: DataSpec) -> None:
    names = dict.fromkeys(column.name for column in columns)
    for setting in ("target", "text", "ignore", "types", "missing"):
        given = getattr(data, setting)
        for name in [given] if isinstance(given, str) else given or ():
            if name not in names:
                close = get_close_matches(name, names, n=1)
                advice = f"The table has {some([*map(quoted, names)], 20)}."
                advice = f"Did you mean {quoted(close[0])}?" if close else advice
                raise SpecError(("data", setting), f"There is no column {quoted(name)}. {advice}")
