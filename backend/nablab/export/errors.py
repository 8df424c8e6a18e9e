"""Why something can't be exported."""

from collections.abc import Mapping
from typing import TypeVar

Entry = TypeVar("Entry")


class CannotExport(Exception):
    """This format has no way to say that. The message says what is missing."""


def no_exporter(what: str, format: str) -> CannotExport:
    return CannotExport(f"The {format} export doesn't know {what}. Choose another format.")


def look_up(table: Mapping[str, Entry], name: str, format: str) -> Entry:
    if name not in table:
        raise no_exporter(repr(name), format)
    return table[name]
