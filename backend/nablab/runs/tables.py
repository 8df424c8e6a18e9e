"""The tables of the runs' database."""

import sqlite3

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
]


def migrate(db: sqlite3.Connection) -> None:
    [(version,)] = db.execute("PRAGMA user_version")
    if version > len(_MIGRATIONS):
        raise sqlite3.DatabaseError("a newer version of nablab wrote it, so upgrade nablab")
    for number, script in enumerate(_MIGRATIONS[version:], version + 1):
        db.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
