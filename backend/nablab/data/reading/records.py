"""JSON and JSON Lines into a table."""

import json
import re
from collections.abc import Iterator
from typing import Any

from nablab.data import limits
from nablab.data.errors import Unreadable
from nablab.data.reading.cells import typed_text
from nablab.data.reading.table import Remarks, Table, quoted

ENDINGS = (".json", ".jsonl", ".ndjson")
_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_SPACE = re.compile(r"\s*")


def is_json(filename: str, text: str) -> bool:
    return filename.lower().endswith(ENDINGS) or bool(_START.match(text))


def json_table(text: str, remarks: Remarks) -> Table:
    try:
        documents = list(_documents(text))
        found = documents if len(documents) != 1 else _unwrapped(documents[0], remarks)
        if not found or not all(isinstance(record, dict) for record in found):
            raise Unreadable('Give JSON as a list of records, such as [{"size": 3, "kind": "a"}].')
        records = [dict(_flattened(record)) for record in found]
    except json.JSONDecodeError as error:
        raise Unreadable(f"The JSON is broken on line {error.lineno}: {error.msg}.") from None
    except RecursionError:
        raise Unreadable("The JSON is nested too deeply to be a table.") from None
    names = list(dict.fromkeys(name for record in records for name in record))
    if not names:
        raise Unreadable("The records are empty.")
    limits.require_table_size(len(records), len(names))
    columns = ([typed_text(record.get(name)) for record in records] for name in names)
    return Table.of([*map(typed_text, names)], columns, remarks)


def _documents(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(parse_int=str), 0  # whole numbers are spelt one way anyway
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        document, end = decoder.raw_decode(text, space.end())
        yield document


def _unwrapped(document: Any, remarks: Remarks) -> list[Any]:
    """The records of a list, of an object round one, or of the forms that pandas writes."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else []
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list):
        if not all(isinstance(row, list) and len(row) == len(names) for row in rows):
            raise Unreadable("Each row of “data” needs one value for each of “columns”.")
        return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
    if holders := [name for name, value in lists.items() if isinstance(value[0], dict)]:
        name = max(holders, key=lambda name: len(lists[name]))
        remarks.note(f"Read the records in {quoted(typed_text(name))}.")
        return lists[name]
    if len(lists) == len(document):
        if len(set(map(len, lists.values()))) > 1:
            raise Unreadable("The JSON's columns differ in length. Give null for a missing value.")
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if not all(isinstance(value, dict) for value in document.values()):
        return [document]
    inner = next(iter(document.values()))
    if all(map(str.isdecimal, document)) and not all(map(str.isdecimal, inner)):
        return list(document.values())
    keys = dict.fromkeys(key for column in document.values() for key in column)
    limits.require_table_size(len(keys), len(document))
    return [{name: column.get(key) for name, column in document.items()} for key in keys]


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """{"size": {"x": 1}} has the column size.x."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, ";".join(map(str, value)) if isinstance(value, list) else value
