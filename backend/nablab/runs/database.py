"""One SQLite connection for all threads, with room set aside for when the disk is full.

A commit survives the process being killed. It isn't flushed to the disk each time, so a power
cut may take back the last ones, but leaves the database whole.
"""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from nablab.data import as_released
from nablab.machine import is_on_network
from nablab.runs.failures import STORAGE_ERRORS

_OF_RUN = "run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE, step INTEGER NOT NULL"
# Append only: `user_version` counts how many of these a database has had.
_MIGRATIONS = [
    f"""
    -- An `owner` is a student's id, or null for the server's owner.
    CREATE TABLE sweeps (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, record TEXT NOT NULL, owner TEXT
    );
    -- A fork is `hidden` until it has all of its parent's history, and a run as it is deleted.
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, record TEXT NOT NULL,
        sweep TEXT REFERENCES sweeps (id), hidden INTEGER NOT NULL, owner TEXT
    );
    CREATE INDEX runs_by_sweep ON runs (sweep);
    CREATE INDEX runs_by_owner ON runs (owner);
    -- The spec that a run began with, whose `settings` are null, and the spec after each change.
    CREATE TABLE revisions (
        number INTEGER PRIMARY KEY, {_OF_RUN}, settings TEXT, spec TEXT NOT NULL
    );
    CREATE INDEX revisions_by_run ON revisions (run);
    -- A block of steps up to `step`: for each, a little-endian float32 per series.
    CREATE TABLE metrics ({_OF_RUN}, block BLOB NOT NULL, UNIQUE (run, step));
    CREATE TABLE validations (
        {_OF_RUN}, cost REAL, accuracy REAL, PRIMARY KEY (run, step)
    ) WITHOUT ROWID;
    CREATE TABLE histograms ({_OF_RUN}, tensors BLOB NOT NULL, UNIQUE (run, step));
    -- The later revisions of a fork's parent, which the fork takes up as it comes to their steps.
    CREATE TABLE upcoming (number INTEGER PRIMARY KEY, {_OF_RUN}, spec TEXT NOT NULL);
    CREATE INDEX upcoming_by_run ON upcoming (run);
    """,
    """
    UPDATE runs SET record = as_released(record);
    UPDATE sweeps SET record = as_released(record);
    UPDATE revisions SET spec = as_released(spec);
    UPDATE upcoming SET spec = as_released(spec);
    """,
    """
    -- Only the message said which step's weights early stopping had kept.
    UPDATE runs SET record = json_set(record, '$.kept_step', CAST(replace(substr(
        json_extract(record, '$.message'), instr(json_extract(record, '$.message'), 'of step ') + 8
    ), ',', '') AS INTEGER))
    WHERE json_extract(record, '$.message') LIKE '%Kept the best weights, of step %';
    -- How often a person has opened a run's test scores, and last at which step. It outlasts the
    -- run, since what was seen can't be unseen. The server's owner is ''.
    CREATE TABLE test_openings (
        person TEXT NOT NULL, data TEXT NOT NULL, run TEXT NOT NULL, step INTEGER NOT NULL,
        times INTEGER NOT NULL, PRIMARY KEY (person, data, run)
    ) WITHOUT ROWID;
    """,
    """
    -- How far a person has come in a lesson or challenge. The server's owner is ''.
    CREATE TABLE progress (
        person TEXT NOT NULL, entry TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (person, entry)
    ) WITHOUT ROWID;
    """,
    """
    -- A task's own series. A block's columns past the fourth are the first of its run's `series`.
    ALTER TABLE metrics ADD COLUMN width INTEGER NOT NULL DEFAULT 4;
    ALTER TABLE validations ADD COLUMN series TEXT;
    """,
    """
    -- Apart from a run's record, which is rewritten at every turn and must stay small.
    CREATE TABLE annotations (
        run TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
        starred INTEGER NOT NULL, note TEXT NOT NULL
    );
    """,
]


Result = TypeVar("Result")

# Even deleting needs space: for a piece of it in the log, and for the log's 4 MB in the database.
RESERVE = 8 << 20
_KEPT_FOR_DELETING = 7 << 20
_SMALL_WRITE = 64 << 10


def migrate(db: sqlite3.Connection, scripts: Sequence[str]) -> None:
    [(version,)] = db.execute("PRAGMA user_version")
    if version > len(scripts):
        raise sqlite3.DatabaseError("a newer version of nablab wrote it, so upgrade nablab")
    db.create_function("as_released", 1, as_released)
    for number, script in enumerate(scripts[version:], version + 1):
        db.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")


class Database:
    """That of the runs, unless a subclass has tables and settings of its own."""

    migrations: Sequence[str] = _MIGRATIONS
    pragmas = """
        PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
        PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST;
    """

    def __init__(self, path: Path) -> None:
        self._lock = threading.RLock()
        self._reserve = path.with_suffix(".reserve")
        path.touch(mode=0o600)
        self._db = sqlite3.connect(path, check_same_thread=False)
        self._db.create_function("casefold", 1, str.casefold)  # SQLite's `lower` knows only ASCII
        if is_on_network(path):
            # The log's index then needs no shared memory: https://sqlite.org/wal.html#noshm
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        self.even_if_full(self._prepare)
        self._fill_reserve()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db:
            yield self._db

    def even_if_full(self, write: Callable[[], Result]) -> Result:
        """If it fails, try again in the reserve's place. It must not make the database grow."""
        with self._lock:
            with suppress(*STORAGE_ERRORS):
                return write()
            try:
                # Whatever filled the disk may take all that is let go, so a little is tried first.
                with suppress(*STORAGE_ERRORS):
                    if (rest := self._reserve.stat().st_size - _SMALL_WRITE) >= _KEPT_FOR_DELETING:
                        self._db.rollback()
                        os.truncate(self._reserve, rest)
                        return write()
                self._db.rollback()
                self._reserve.unlink(missing_ok=True)
                result = write()
                with suppress(*STORAGE_ERRORS):
                    self._empty_log()
                return result
            finally:
                self._fill_reserve()

    def shrink(self) -> None:
        """Give back the space of what has been deleted."""
        with self._lock:
            self.even_if_full(self._empty_log)
            self._fill_reserve()

    def _prepare(self) -> None:
        self._db.executescript(self.pragmas)
        migrate(self._db, self.migrations)

    def _empty_log(self) -> None:
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def _fill_reserve(self) -> None:
        """As far as there is room. Zeros would take none on a disk that compresses."""
        with suppress(OSError), self._reserve.open("ab") as file:
            file.write(os.urandom(max(0, RESERVE - file.tell())))
