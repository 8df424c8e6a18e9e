"""A table whose cells are still text."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from nablab.data.errors import InputError

Row = tuple[int, list[str]]  # its line in the file, counting from 1, and its cells
Decimal = Literal["point", "comma"]
DateOrder = Literal["day_first", "month_first"]

JOINT = "\0"  # no cell has one
MISSING = frozenset(["", "?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", r"\N"])
# Among categories, these may well be meant. Among numbers or dates, they can't be.
NO_NUMBER = MISSING | {
    *("-", "--", "–", "—", ".", "..", "na", "n.a.", "None", "none", "nil", "missing", "NaT"),
    *("<NA>", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
}


class Choices(BaseModel):
    """Answers to what a file leaves open. Each is worked out when left out."""

    form: Literal["table", "text"] | None = Field(None, description="What a text file holds.")
    header: bool | None = Field(None, description="Whether the first row names the columns.")
    decimal: Decimal | None = Field(None, description="What the mark in 1,234 or 1.234 can be.")
    dates: DateOrder | None = Field(None, description="How to read 01/02/2024.")
    sheet: str | None = Field(None, description="The name of a workbook's sheet.")


class Alternative(BaseModel):
    """Another way to read an ambiguous file: upload it again with these choices."""

    label: str
    choices: Choices


@dataclass
class Remarks:
    """Everything that was skipped, guessed or mended."""

    notes: list[str] = field(default_factory=list)
    alternatives: list[Alternative] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.notes.append(text)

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
    separator: str | None  # None in a workbook
    remarks: Remarks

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
    return [table.column(name) for name in found if name]


def cell_error(table: Table, row: int, column: str, cause: str) -> InputError:
    return InputError((row, column), f"On line {table.lines[row]}, in {quoted(column)}, {cause}.")
