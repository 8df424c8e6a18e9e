"""The class on disk: JSON records in SQLite, each flushed before it takes effect."""

import sqlite3
import threading
from collections.abc import Callable
from functools import partial
from operator import call
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

Kind = Literal["door", "student", "shared", "assignment", "mark"]
Record = TypeVar("Record", bound=BaseModel)

_VERSION = 1


class Ledger:
    def __init__(self, path: Path, in_reserve: Callable[[Callable[[], Any]], Any] = call) -> None:
        """`in_reserve` makes room on a full disk for a write, so the class can still be managed."""
        self._lock = threading.Lock()
        self._in_reserve = in_reserve
        path.touch(mode=0o600)
        self._db = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._db.execute("PRAGMA secure_delete = ON")  # an erased name leaves the file too
        [(version,)] = self._db.execute("PRAGMA user_version")
        if version > _VERSION:
            self._db.close()
            raise sqlite3.DatabaseError("a newer version of nablab wrote it, so upgrade nablab")
        if not version:
            self._execute(
                """CREATE TABLE IF NOT EXISTS records
                   (kind TEXT, id TEXT, record TEXT NOT NULL, UNIQUE (kind, id))"""
            )
            self._execute(f"PRAGMA user_version = {_VERSION}")

    def read(self, kind: Kind, model: type[Record]) -> dict[str, Record]:
        """By id, the oldest first."""
        rows = self._execute("SELECT id, record FROM records WHERE kind = ? ORDER BY rowid", kind)
        return {id: model.model_validate_json(record) for id, record in rows}

    def write(self, kind: Kind, id: str, record: BaseModel) -> None:
        self._execute(
            """INSERT INTO records VALUES (?, ?, ?)
               ON CONFLICT (kind, id) DO UPDATE SET record = excluded.record""",
            *(kind, id, record.model_dump_json()),
        )

    def erase(self, kind: Kind, id: str) -> None:
        self._execute("DELETE FROM records WHERE kind = ? AND id = ?", kind, id)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _execute(self, sql: str, *values: str) -> list[tuple[str, str]]:
        with self._lock:
            execute = partial(self._db.execute, sql, values)
            try:
                return execute().fetchall()
            except sqlite3.OperationalError:
                return list(self._in_reserve(execute))
