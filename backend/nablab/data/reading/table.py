"""A table whose cells are still text."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from nablab.data.errors import InputError

Row = tuple[int, list[str]]  # its line in the file, counting from 1, and its cells
Decimal = Literal["point", "comma"]
DateOrder = Literal["day_first", "month_first"]
Encoding = Literal[
    "utf-8", "windows-1252", "windows-1250", "windows-1251", "windows-1253", "windows-1254",
    "windows-1255", "windows-1256", "windows-1257", "cp874", "gb18030", "big5", "cp932", "cp949",
    "mac-roman", "cp850", "cp866",
]  # fmt: skip

MOST_OFFERED = 500  # lines in an alternative: a form may have 1,000 fields
JOINT = "\0"  # no cell has one
MISSING = frozenset(["", "?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", r"\N"])
# Among categories, these may well be meant. Among numbers or dates, they can't be.
NO_NUMBER = MISSING | {
    *("-", "--", "–", "—", ".", "..", "na", "n.a.", "None", "none", "nil", "missing", "NaT"),
    *("<NA>", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
}


class Choices(BaseModel):
    """Answers to what a file leaves open. Each is worked out when left out."""

    form: Literal["table", "text", "images"] | None = Field(None, description="What it holds.")
    encoding: Encoding | None = Field(None, description="Of text that isn't UTF-8.")
    header: bool | None = Field(None, description="Whether the first row names the columns.")
    decimal: Decimal | None = Field(None, description="What the mark in 1,234 or 1.234 can be.")
    dates: DateOrder | None = Field(None, description="How to read 01/02/2024.")
    sheet: str | None = Field(None, description="The name of a workbook's sheet.")
    keep: list[int] | None = Field(None, description="Lines to read as data, whatever they hold.")
    skip: list[int] | None = Field(None, description="Lines to leave out.")


class Alternative(BaseModel):
    """Another way to read an ambiguous file: upload it again with these choices."""

    label: str
    choices: Choices
    preview: str | None = Field(None, description="Some of the text, in that encoding.")


@dataclass
class Remarks:
    """Everything that was skipped, guessed or mended."""

    notes: list[str] = field(default_factory=list)
    alternatives: list[Alternative] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def skipped(self, lines: list[int], note: str) -> None:
        self.note(note)
        self.offer(f"Put back {on_lines(lines[:MOST_OFFERED])}", keep=lines[:MOST_OFFERED])

    def offer(self, label: str, **choices: Any) -> None:
        if all(label != other.label for other in self.alternatives):
            self.alternatives.append(Alternative(label=label, choices=Choices(**choices)))


@dataclass(frozen=True)
class Table:
    """`Dataset.encode` takes one whole, and finds the columns that it needs by name."""

    columns: tuple[str, ...]
    joined: tuple[str, ...]  # each column's stripped cells as one string, a tenth of a list's size
    lines: NDArray[np.int64]  # where each row is in the file
    has_header: bool
    separator: str | None  # None where cells have types, as in a workbook
    remarks: Remarks
    percent: frozenset[str] = frozenset()  # columns in which a workbook shows 0.4 as 40%

    @classmethod
    def of(cls, names: list[str], columns: Iterable[list[str]], remarks: Remarks) -> "Table":
        """Its lines are its rows, counted from 1."""
        joined = tuple(JOINT.join(map(str.strip, cells)) for cells in columns)
        lines = np.arange(joined[0].count(JOINT) + 1) + 1
        return cls(distinct_names(names, remarks), joined, lines, True, None, remarks)

    @property
    def rows(self) -> list[list[str]]:
        return [list(row) for row in zip(*map(self.column, self.columns), strict=True)]

    @property
    def notes(self) -> list[str]:
        return self.remarks.notes

    def column(self, name: str) -> list[str]:
        return self.joined[self.columns.index(name)].split(JOINT)


def quoted(text: str) -> str:
    return f"“{text if len(text) <= 60 else text[:59] + '…'}”"


def some(things: Sequence[object], most: int = 5) -> str:
    """As in “1, 2 and 7 more”."""
    shown = [str(thing) for thing in things[:most]]
    if len(things) > most:
        shown.append(f"{len(things) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def on_lines(lines: Sequence[int]) -> str:
    return f"line{'s' * (len(lines) > 1)} {some(lines)}"


def tidy(text: str) -> str:
    """With single spaces, and each accented letter spelled one way."""
    return unicodedata.normalize("NFC", " ".join(text.replace("\u200b", "").split()))


def pick(table: Table, needed: Sequence[str], layout: Sequence[str] = ()) -> list[list[str]]:
    return [table.column(name) for name in match_columns(table, needed, layout)]


def match_columns(table: Table, needed: Sequence[str], layout: Sequence[str] = ()) -> list[str]:
    """By name or, with no header, by place: among those needed, or the training table's."""
    by_name = {name.casefold(): name for name in table.columns}
    by_name |= {name: name for name in table.columns}
    if not table.has_header:
        for order in (layout, needed):
            if len(order) == len(table.columns):
                by_name = dict(zip(order, table.columns, strict=True))
    found = [by_name.get(name) or by_name.get(name.casefold()) for name in needed]
    if absent := [quoted(name) for name, own in zip(needed, found, strict=True) if not own]:
        has = some([quoted(name) for name in table.columns], 12)
        raise InputError((), f"The table has no column {some(absent, 12)}. It has {has}.")
    return [name for name in found if name]


def cell_error(table: Table, row: int, column: str, cause: str) -> InputError:
    return InputError((row, column), f"On line {table.lines[row]}, in {quoted(column)}, {cause}.")


def distinct_names(names: list[str], remarks: Remarks) -> tuple[str, ...]:
    wanted = [tidy(name)[:200] or f"column {place}" for place, name in enumerate(names, 1)]
    given: dict[str, None] = {}
    for name in wanted:
        copy, number = name, 1
        while copy in given or (number > 1 and copy in wanted):
            number += 1
            copy = f"{name} ({number})"
        given[copy] = None
    if renamed := [quoted(name) for name in given if name not in wanted]:
        remarks.note(f"Columns that share a name are told apart as {some(renamed)}.")
    return tuple(given)
