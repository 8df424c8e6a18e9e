"""How a spec uses a table: each column's values, which is predicted, and from which others."""

import sys
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from threading import Condition
from typing import NamedTuple

import orjson
from cachetools import LRUCache, cached

from nablab.data.limits import MAX_CLASSES
from nablab.data.reading.cells import Categories, of_numbers, of_text
from nablab.data.reading.table import Remarks, quoted, some
from nablab.data.recipe import Bags, Spelling, Tokenizer, in_bags, parse_cells, unmarked
from nablab.data.scaling import Floats
from nablab.data.texts import BY_WORD
from nablab.data.uploads import storage
from nablab.data.uploads.storage import Column, Guess, column_file
from nablab.spec.data import ColumnType, DataSpec
from nablab.spec.errors import SpecError

TOKENIZERS = {
    "words": BY_WORD,
    "characters": Tokenizer(unit="character", case="lower", plain=False, unknown=0, composed=True),
}


class Field(NamedTuple):
    """A column as one spec uses it."""

    folder: Path
    place: int
    column: Column
    type: ColumnType
    marker: float | None
    tokens: str = "words"  # what a text beside other columns is cut into
    longest: int | None = None  # and how many of those are read

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def in_bags(self) -> bool:
        """Whether a cell is read as some tags or words, in no order."""
        return self.type in ("tags", "text")

    @property
    def measured_as(self) -> ColumnType | None:
        """Numbers and dates are parsed even to be categories, so that 1 and 1.0 are one."""
        if self.in_bags or (self.column.spelt and self.type == "category"):
            return None
        return next((one for one in (self.type, self.column.type) if one in _MEASURED), None)

    def cells(self) -> list[str]:
        cells: list[str] = storage.read(self.folder, column_file(self.place), orjson.loads)
        return cells

    @property
    def spelling(self) -> Spelling:
        column, kind = self.column, self.measured_as
        lenient = kind != column.type or len(column.strays) == MOST_STRAYS
        how = Spelling(
            kind=kind if kind == "number" or kind == self.type == "date" else "text",
            decimal=column.decimal,
            unit=column.unit,
            order=column.order,
            serial=column.serial,
            marker=self.marker,
            strays=None if lenient else list(column.strays),
        )
        if self.type == "tags":
            how["kind"] = "tags"
        elif self.type == "text":
            how["kind"], how["tokenizer"] = "tokens", TOKENIZERS[self.tokens].copy()
            if self.longest:
                how["tokenizer"]["longest"] = self.longest
        return how

    def values(self) -> Floats:
        """Shared between runs: never write to them."""
        return _values(self)

    def categories(self) -> Categories:
        return _categories(self)

    def bags(self) -> Bags:
        return _bags(self)


_MOST_PARSED = 200 << 20  # bytes that are kept of numbers, and as many of categories
_MEASURED = ("number", "date")


def _size_of(categories: Categories) -> int:
    return categories.codes.nbytes + sum(map(sys.getsizeof, categories.labels)) + 1024


# Runs that start together wait for one parse of a column.
@cached(LRUCache(_MOST_PARSED, lambda values: values.nbytes + 1024), condition=Condition())
def _values(field: Field) -> Floats:
    return unmarked(parse_cells(field.cells(), field.spelling), field.spelling)


@cached(LRUCache(_MOST_PARSED, _size_of), condition=Condition())
def _categories(field: Field) -> Categories:
    if field.measured_as == "number":
        return of_numbers(field.values())
    return of_text(field.cells())


@lru_cache(maxsize=2)
def _bags(field: Field) -> Bags:
    return in_bags(field.cells(), field.spelling)


MOST_CATEGORIES = 100  # inputs for one column
MOST_STRAYS = 100  # unreadable cells of one column that are kept by name
_TARGET_NAMES = ("target", "label", "class", "classes", "outcome", "species", "sentiment")
_SURE_NAMES = ("target", "label")  # a class or a species may be an input


@dataclass(frozen=True)
class Plan:
    fields: list[Field]  # every column
    targets: tuple[Field, ...]  # one column, several of numbers, or none
    inputs: list[Field]  # read as a row; in a series, beside the targets
    text: Field | None  # read step by step, instead of them
    series: bool  # whether the targets are forecast from their own past


def prompt_and_answer(
    folder: Path, columns: tuple[Column, ...], data: DataSpec
) -> tuple[Field, Field] | None:
    """The two columns that the spec names or, if it asks for nothing else, that have such names."""
    _require_names(columns, data)
    fields = {one.name: Field(folder, n, one, one.type, None) for n, one in enumerate(columns)}
    usual = {name.lower(): name for name in fields}
    prompt, answer = data.prompt or usual.get("prompt"), data.answer or usual.get("answer")
    others = [
        name for name in ("target", "text", "inputs", "horizon") if getattr(data, name) is not None
    ]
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
        if field.type not in (*field.column.can_be, "tags"):  # older uploads don't list it
            message = f"Most of {quoted(field.name)} isn't {field.type}s."
            options = " or ".join(field.column.can_be)
            raise SpecError(("data", "types"), f"{message} Make it {options}.")
    used = [
        field
        for field in fields
        if field.name not in (data.ignore or ())
        and (field.name in types or not field.column.left_out)
    ]
    if data.target == ():
        return _without_target(fields, used, data)
    targets = _targets(fields, used, data)
    target, predicted = targets[0], [field.name for field in targets]
    others = [field for field in used if field.name not in predicted]
    inputs = [field for field in others if field.type != "text"]
    text = next((field for field in fields if field.name == data.text), None)
    if text and text.name in predicted:
        raise SpecError(("data",), "The target can't also be the text to read.", {"text": None})
    if text and data.horizon:
        raise SpecError(("data",), "Only a series has steps ahead.", {"horizon": None})
    wanted = data.horizon is not None
    dates_alone = all(field.type == "date" and field.name not in types for field in inputs)
    # Dates alone say less than the text beside them, or than the target's own past.
    if dates_alone and not (text or wanted or data.inputs):
        phrases = [one for one in fields if " " in "".join(one.column.examples)]
        allowed = [one for one in others + phrases if one.name not in (data.ignore or ())]
        text = next((field for field in allowed if field.type == "text"), None)
        wanted = target.type == "number"
    series = not text and (wanted or data.length is not None)
    if series and target.type != "number":
        setting = "horizon" if data.horizon else "length"
        message = f"`{setting}` asks for a forecast, but {quoted(target.name)} isn't numbers."
        fix = {"length": None} | ({"horizon": None} if data.horizon else {})
        raise SpecError(("data",), f"{message} Remove it, or add `text`.", fix)
    if series or data.inputs:
        inputs = _named_inputs(fields, predicted, series, data)
    if text and data.inputs:
        beside = [field for field in inputs if field.name != text.name]
        inputs, text = [text._replace(type="text"), *beside], None
    coded = target.type == "number" and target.column.codes and target.name not in types
    if coded and len(targets) == 1 and not series:
        targets = (target := target._replace(type="category"),)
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
    return Plan(fields, targets, inputs, text, series)


def _without_target(fields: list[Field], used: list[Field], data: DataSpec) -> Plan:
    """Every column is an input, for a net that needs no labels."""
    if asked := [name for name in ("text", "length", "horizon") if getattr(data, name) is not None]:
        message = "Text and series need a target. Without one, the table is read row by row."
        raise SpecError(("data",), message, dict.fromkeys(asked))
    inputs = _named_inputs(fields, [], False, data) or [one for one in used if one.type != "text"]
    if not inputs:
        raise SpecError(("data", "ignore"), "No column of numbers, categories or dates is left.")
    return Plan(fields, (), inputs, None, False)


def _named_inputs(
    fields: list[Field], predicted: list[str], series: bool, data: DataSpec
) -> list[Field]:
    """A series reads its targets anyway, so naming them does no harm."""
    by_name = {field.name: field for field in fields}
    named = [by_name[name] for name in dict.fromkeys(data.inputs or ())]
    for field in named:
        faults = {
            "is ignored": field.name in (data.ignore or ()),
            "is predicted, so the net could just copy it": field.name in predicted and not series,
            "is text, which a series can't read": field.type == "text" and series,
        }
        if fault := next((fault for fault, found in faults.items() if found), None):
            message = f"{quoted(field.name)} {fault}. Take it out of `inputs`."
            raise SpecError(("data", "inputs"), message)
    return [field for field in named if field.name not in predicted]


def _targets(fields: list[Field], used: list[Field], data: DataSpec) -> tuple[Field, ...]:
    if data.target is None:
        return (_likely_target(fields, used, data),)
    names = [data.target] if isinstance(data.target, str) else data.target
    if len(set(names)) < len(names):
        raise SpecError(("data", "target"), "List the columns to predict, each once.")
    by_name = {field.name: field for field in fields}
    for target in (targets := tuple(by_name[name] for name in names)):
        name = quoted(target.name)
        if target.name in (data.ignore or ()):
            raise SpecError(("data", "ignore"), f"The target, {name}, is ignored.")
        if len(targets) > 1 and target.type != "number":
            message = (
                f"Only numbers can be predicted together, and {name} is of type {target.type}."
            )
            raise SpecError(("data", "target"), f"{message} Predict it by itself.")
        if target.type in ("date", "text"):
            raise SpecError(
                ("data", "target"),
                f"{name} is of type {target.type}, and a net predicts a number, a category or "
                "tags. Choose another column, or give this one such a type in `types`.",
            )
    return targets


def _likely_target(fields: list[Field], used: list[Field], data: DataSpec) -> Field:
    """The one that is given the type tags, or has a target's name, or else comes last."""
    read = (data.text, *(data.inputs or ()))
    fit = [one for one in used if one.type not in ("date", "text") and one.name not in read]
    if tagged := [one for one in fit if (data.types or {}).get(one.name) == "tags"]:
        return tagged[-1]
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
    tags = (one for one in fit if one.type == "tags" and one.name.lower() in ("tags", "labels"))
    return next((one for one in fit if is_target_name(one.name)), next(tags, fit[-1]))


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
    target, name = plan.targets[0], quoted(plan.targets[0].name)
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
    for setting in (*single, "inputs", "ignore", "types", "missing", "series_by"):
        given = getattr(data, setting)
        for name in [given] if isinstance(given, str) else given or ():
            if name not in names:
                close = get_close_matches(name, names, n=1)
                advice = f"The table has {some([*map(quoted, names)], 20)}."
                advice = f"Did you mean {quoted(close[0])}?" if close else advice
                raise SpecError(("data", setting), f"There is no column {quoted(name)}. {advice}")
