"""How a spec uses a table: each column's values, which is predicted, and from which others."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import orjson

from nablab.data.limits import MAX_CLASSES
from nablab.data.reading.cells import Categories, of_numbers, of_text
from nablab.data.reading.table import Remarks, quoted, some
from nablab.data.recipe import Spelling, parse_cells, unmarked
from nablab.data.scaling import Floats
from nablab.data.uploads import storage
from nablab.data.uploads.storage import Column, Guess, column_file
from nablab.spec.data import ColumnType, DataSpec
from nablab.spec.errors import SpecError


class Field(NamedTuple):
    """A column as one spec uses it."""

    folder: Path
    place: int
    column: Column
    type: ColumnType
    marker: float | None

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def measured_as(self) -> ColumnType | None:
        """Numbers and dates are parsed even to be categories, so that 1 and 1.0 are one."""
        if self.column.spelt and self.type == "category":
            return None
        return next((one for one in (self.type, self.column.type) if one in _MEASURED), None)

    def cells(self) -> list[str]:
        cells: list[str] = orjson.loads(storage.read(self.folder, column_file(self.place)))
        return cells

    @property
    def spelling(self) -> Spelling:
        column, kind = self.column, self.measured_as
        lenient = kind != column.type or len(column.strays) == MOST_STRAYS
        return Spelling(
            kind=kind if kind == "number" or kind == self.type == "date" else "text",
            decimal=column.decimal,
            unit=column.unit,
            order=column.order,
            serial=column.serial,
            marker=self.marker,
            strays=None if lenient else list(column.strays),
        )

    def values(self) -> Floats:
        """Shared between runs: never write to them."""
        return _values(self)

    def categories(self) -> Categories:
        return _categories(self)


_MEASURED = ("number", "date")


@lru_cache(maxsize=64)
def _values(field: Field) -> Floats:
    return unmarked(parse_cells(field.cells(), field.spelling), field.spelling)


@lru_cache(maxsize=64)
def _categories(field: Field) -> Categories:
    if field.measured_as == "number":
        return of_numbers(field.values())
    return of_text(field.cells())


MOST_CATEGORIES = 100  # inputs for one column
MOST_STRAYS = 100  # unreadable cells of one column that are kept by name
_TARGET_NAMES = ("target", "label", "class", "classes", "outcome", "species", "sentiment")
_SURE_NAMES = ("target", "label")  # a class or a species may be an input


@dataclass(frozen=True)
class Plan:
    fields: list[Field]  # every column
    target: Field
    inputs: list[Field]  # the numbers, categories and dates that are used
    text: Field | None  # read instead of them
    series: bool  # whether the target is forecast from its own past instead


def prompt_and_answer(
    folder: Path, columns: tuple[Column, ...], data: DataSpec
) -> tuple[Field, Field] | None:
    """The two columns that the spec names or, if it asks for nothing else, that have such names."""
    _require_names(columns, data)
    fields = {one.name: Field(folder, n, one, one.type, None) for n, one in enumerate(columns)}
    usual = {name.lower(): name for name in fields}
    prompt, answer = data.prompt or usual.get("prompt"), data.answer or usual.get("answer")
    others = [name for name in ("target", "text") if getattr(data, name) is not None]
    if data.prompt is None and data.answer is None and (others or not (prompt and answer)):
        return None
    if others:
        message = f"A net that answers prompts has no {' or '.join(others)}."
        raise SpecError(("data",), message, dict.fromkeys(others))
    if not prompt or not answer or prompt == answer:
        raise SpecError(("data", "answer"), "Name one column as `prompt`, and another as `answer`.")
    return fields[prompt], fields[answer]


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
    if not any(is_target_name(one.name) for one in fit):
        for field in fields:
            meant = field.name.lower() in _SURE_NAMES and field.name not in (data.ignore or ())
            if meant and field.column.distinct < 2:
                raise SpecError(
                    ("data", "target"),
                    f"{quoted(field.name)} {field.column.left_out}, so there is nothing to learn. "
                    "Upload a table in which it varies, or predict another column.",
                )
    if not fit:
        raise SpecError(
            ("data", "target"),
            "No column holds numbers or categories to predict. Name one as `target` and give its "
            "type in `types`, name a `prompt` column and an `answer` column, or upload the file "
            "as .txt to learn it letter by letter.",
        )
    return next((one for one in fit if is_target_name(one.name)), fit[-1])


def is_target_name(name: str) -> bool:
    return name.lower() in _TARGET_NAMES


def note_guesses(columns: tuple[Column, ...], remarks: Remarks) -> dict[Guess, str]:
    """Says what a spec that names no column would do, where that isn't plain."""
    if prompt_and_answer(Path(), columns, DataSpec(id="")):
        return {}
    try:
        plan = make_plan(Path(), columns, DataSpec(id=""))
    except SpecError as error:
        remarks.note(error.msg)
        return {"target": error.msg}
    many = [one for one in plan.inputs if one.column.distinct > MOST_CATEGORIES]
    if names := [quoted(one.name) for one in many if one.type == "category"]:
        remarks.note(f"Only the {MOST_CATEGORIES} commonest categories of {some(names)} count.")
    target, name = plan.target, quoted(plan.target.name)
    others = [field.name for field in plan.inputs if field.type != "date"]
    at_an_end = target.name in (columns[0].name, columns[-1].name)
    named = target.name.lower() in _SURE_NAMES or (at_an_end and is_target_name(target.name))
    guesses: dict[Guess, str] = {}
    if others and (not named or any(map(is_target_name, others))):
        guesses["target"] = f"The target is a guess: {name} is predicted unless you choose another."
    if plan.series:
        guesses["task"] = f"With no other column to go on, {name} is forecast from its own past."
    elif target.column.may_be_codes:
        taken, other = ("amounts", "category") if target.type == "number" else ("classes", "number")
        guesses["task"] = (
            f"The whole numbers in {name} could be classes or amounts. They are taken for "
            f"{taken}, unless you give it the type {other}."
        )
    remarks.notes += guesses.values()
    return guesses


def _require_names(columns: tuple[Column, ...], data: DataSpec) -> None:
    names = dict.fromkeys(column.name for column in columns)
    single = ("target", "text", "prompt", "answer", "group")
    for setting in (*single, "ignore", "types", "missing", "series_by"):
        given = getattr(data, setting)
        for name in [given] if isinstance(given, str) else given or ():
            if name not in names:
                close = get_close_matches(name, names, n=1)
                advice = f"The table has {some([*map(quoted, names)], 20)}."
                advice = f"Did you mean {quoted(close[0])}?" if close else advice
                raise SpecError(("data", setting), f"There is no column {quoted(name)}. {advice}")
