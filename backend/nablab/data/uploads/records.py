"""What is kept about an upload. It never changes: a spec says how the data is to be used."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from nablab.data.reading.table import Alternative, DateOrder, Decimal
from nablab.spec.data import ColumnType

Form = Literal["table", "images", "text", "points"]


class Column(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    type: ColumnType
    can_be: tuple[ColumnType, ...] = Field(description="What `data.types` may make it.")
    missing: int
    distinct: int = Field(description="How many categories it has, or would have.")
    examples: tuple[str, ...] = Field(description="Its first cells.")
    left_out: str | None = Field(description="Why it is no input, unless `data.types` names it.")
    codes: bool = Field(description="Whether its numbers, as a target, are taken for classes.")
    marker: float | None = Field(description="A number that may mean missing: see `data.missing`.")
    decimal: Decimal
    unit: str
    order: DateOrder
    parts: tuple[str, ...] = Field(description="The inputs that it gives as a date.")
    strays: tuple[str, ...] = Field(description="Cells that don't fit its type: counted missing.")


class Upload(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    form: Form
    title: str
    rows: int  # or images, characters or points
    notes: tuple[str, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    columns: tuple[Column, ...] = ()
    classes: dict[str, int] = {}  # how many images each has
    shape: tuple[int, ...] = ()  # of an image
    alphabet: int = 0  # how many different characters a text has
