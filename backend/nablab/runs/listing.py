"""Which of a person's runs are listed, and in what order. SQLite does it without parsing a spec."""

import json
from contextlib import suppress
from typing import Literal, NamedTuple

from nablab.data import DataUnavailable
from nablab.data.builtin import SOURCES
from nablab.data.uploads import library
from nablab.registry import LAYERS, OPTIMIZERS
from nablab.runs.database import Database
from nablab.runs.store import PROVISIONAL

SortKey = Literal["created", "name", "steps", "cost", "score"]
Order = Literal["ascending", "descending"]


class Selection(NamedTuple):
    search: str = ""
    starred: bool = False  # only those with a star
    sort: SortKey = "created"
    order: Order = "descending"


_ALL = Selection()


def _field(path: str) -> str:
    return f"json_extract(record, '$.{path}')"


def _title(kind: str, name: str) -> str:
    """What the page calls a part, looked up in the parameter ?2."""
    return f"""ifnull(json_extract(?2, '$.{kind}."' || {name} || '"'), {name})"""


_LISTED = f"""FROM runs LEFT JOIN annotations ON run = id
    WHERE owner IS ?1 AND sweep IS NULL AND NOT hidden AND NOT {PROVISIONAL}"""
_DATA = _field("spec.data.id")
_KEYS: dict[SortKey, str] = {
    "created": "number",
    "name": f"casefold(ifnull(nullif({_field('spec.name')}, ''), {_title('data', _DATA)}))",
    "steps": _field("step"),
    "cost": _field("validation.cost"),
    "score": _field("validation.accuracy"),
}
_SEARCHED = f"""printf('%s %s %s %s %s %s %s', {_field("spec.name")}, {_field("status")}, {_DATA},
    {_title("data", _DATA)}, {_title("optimizers", _field("spec.optimizer.type"))},
    (SELECT group_concat({_title("layers", "atom")}, ' ')
     FROM json_tree({_field("spec.layers")}) WHERE key = 'type'), note)"""


def listed(store: Database, owner: str | None = None, selection: Selection = _ALL) -> list[str]:
    """Their ids. Runs that lack what is sorted by come last, and of equals the newest first."""
    words = set(selection.search.casefold().split())
    key, direction = _KEYS[selection.sort], "ASC" if selection.order == "ascending" else "DESC"
    rows = store.query(
        f"""SELECT id, {_SEARCHED if words else "''"} {_LISTED} AND (starred OR NOT ?3)
            ORDER BY {key} {direction} NULLS LAST, number DESC""",
        owner,
        _titles(store, owner) if words or selection.sort == "name" else None,
        selection.starred,
    )
    texts = ((run_id, text.casefold()) for run_id, text in rows)
    return [run_id for run_id, text in texts if all(word in text for word in words)]


def _titles(store: Database, owner: str | None) -> str:
    data = {}
    for (name,) in store.query(f"SELECT DISTINCT {_DATA} {_LISTED}", owner):
        with suppress(DataUnavailable):  # its runs outlast an upload
            data[name] = (SOURCES.get(name) or library.find(name).source).about.title
    parts = {
        kind: {name: part.model_config.get("title") for name, part in registry.items()}
        for kind, registry in (("layers", LAYERS), ("optimizers", OPTIMIZERS))
    }
    return json.dumps({"data": data, **parts})
