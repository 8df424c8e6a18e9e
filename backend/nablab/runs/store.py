"""Runs and their histories in SQLite."""

import json
import sqlite3
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nablab.runs.database import Database
from nablab.runs.errors import UnknownRun
from nablab.runs.records import Run
from nablab.runs.saved import SERIES, Saved, Scored
from nablab.spec import RunSpec
from nablab.training.events import Histograms, Progress

MAX_HISTOGRAMS = 5_000

PROVISIONAL = "json_extract(record, '$.provisional') IS TRUE"
_LISTED = f"WHERE owner IS ? AND sweep IS NULL AND NOT hidden AND NOT {PROVISIONAL}"
_IN_RANGE = "WHERE run = ? AND step > ? AND step <= ? ORDER BY step"

# Parsing is most of the cost of a list, and few of its runs change before it is asked for again.
_remembered = lru_cache(2_500)(Run.model_validate_json)
_USUAL_TEXT = 4_000  # characters: longer records aren't remembered, which bounds the memory


class Revision(NamedTuple):
    """A spec, in force for the steps after `step`."""

    step: int
    spec: RunSpec


class Store(Database):
    """For use from any thread. A range of steps leaves out `after` and includes `until`."""

    def add(self, run: Run) -> None:
        with self.transaction() as db:
            self.add_all([run], db)

    def add_all(self, runs: Sequence[Run], db: sqlite3.Connection) -> None:
        """Within a transaction."""
        for run in runs:
            _insert(db, run)
            _add_revision(db, run, None)

    def begin_fork(self, run: Run, shared: int, upcoming: list[Revision]) -> None:
        """Add it, with its parent's first `shared` changes. It is unlisted until `finish_fork`."""
        assert run.parent
        with self.transaction() as db:
            _insert(db, run, hidden=True)
            db.execute(
                """INSERT INTO revisions SELECT NULL, ?, step, settings, spec FROM revisions
                   WHERE run = ? ORDER BY number LIMIT ?""",
                (run.id, run.parent.id, shared + 1),
            )
            if len(run.changes) > shared:
                _add_revision(db, run, json.dumps(run.changes[-1].settings))
            db.executemany(
                "INSERT INTO upcoming VALUES (NULL, ?, ?, ?)",
                [(run.id, step, spec.model_dump_json()) for step, spec in upcoming],
            )

    def finish_fork(self, run: Run) -> None:
        assert run.parent
        with self.transaction() as db:
            self.run(run.parent.id)  # if it has been deleted meanwhile, the copy has gaps
            db.execute("UPDATE runs SET hidden = FALSE WHERE id = ?", (run.id,))

    def revise(self, run: Run, upcoming: int = 0) -> None:
        """Save a run together with the last of its changes, and keep so many upcoming ones."""
        with self.transaction() as db:
            _update(db, run)
            db.execute(
                """DELETE FROM upcoming WHERE number IN (SELECT number FROM upcoming
                   WHERE run = ? ORDER BY number DESC LIMIT -1 OFFSET ?)""",
                (run.id, upcoming),
            )
            _add_revision(db, run, json.dumps(run.changes[-1].settings))

    def save(
        self, run: Run, progress: Progress | None = None, histograms: Sequence[Histograms] = ()
    ) -> Saved:
        """Save a run together with what has happened since it was last saved."""
        saved = Saved.of(run.step, progress, histograms)
        with self.transaction() as db:
            _update(db, run)
            _add_history(db, run.id, saved)
            if saved.histograms and run.step >= MAX_HISTOGRAMS:
                self._thin_histograms(run)
        return saved

    def save_halt(self, run: Run) -> None:
        """Save why a run has broken off, which may be that the disk is full."""
        self.even_if_full(lambda: self.save(run))

    def run(self, run_id: str) -> Run:
        found = self._texts("WHERE id = ? AND NOT hidden", run_id)
        if not found:
            raise UnknownRun
        return Run.model_validate_json(found[0])

    def newest_runs(self, limit: int, offset: int, owner: str | None = None) -> list[Run]:
        return self._runs(f"{_LISTED} ORDER BY number DESC LIMIT ? OFFSET ?", owner, limit, offset)

    def runs_on(self, data_id: str) -> list[Run]:
        """Those in sweeps too."""
        chosen = "WHERE json_extract(record, '$.spec.data.id') = ? AND NOT hidden"
        return self._runs(f"{chosen} ORDER BY number DESC", data_id)

    def count_runs(self, owner: str | None = None) -> int:
        return int(self.query(f"SELECT count(*) FROM runs {_LISTED}", owner)[0][0])

    def revisions(self, run_id: str, skip: int = 0) -> list[Revision]:
        return self._specs("revisions", run_id, skip)

    def upcoming(self, run_id: str) -> list[Revision]:
        return self._specs("upcoming", run_id, 0)

    def _specs(self, table: str, run_id: str, skip: int) -> list[Revision]:
        rows = self.query(
            f"SELECT step, spec FROM {table} WHERE run = ? ORDER BY number LIMIT -1 OFFSET ?",
            run_id,
            skip,
        )
        return [Revision(step, RunSpec.model_validate_json(spec)) for step, spec in rows]

    def metrics(self, run_id: str, after: int, until: int) -> NDArray[np.float32]:
        """A row for each step and a column for each of `SERIES`. All the steps must exist."""
        rows = self.query(
            """SELECT step, block FROM metrics WHERE run = ? AND step > ? AND step <=
               (SELECT min(step) FROM metrics WHERE run = ? AND step >= ?) ORDER BY step""",
            *(run_id, after, run_id, until),
        )
        if not rows:
            raise UnknownRun
        table = np.frombuffer(b"".join([block for _, block in rows]), "<f4")
        table = table.reshape(-1, len(SERIES))
        start = rows[-1][0] - len(table)
        return table[after - start : until - start]

    def validations(self, run_id: str, after: int, until: int) -> list[Scored]:
        return self.query(
            f"SELECT step, cost, accuracy FROM validations {_IN_RANGE}", run_id, after, until
        )

    def histogram_steps(self, run_id: str, after: int, until: int) -> list[int]:
        rows = self.query(f"SELECT step FROM histograms {_IN_RANGE}", run_id, after, until)
        return [step for (step,) in rows]

    def histogram_tensors(self, run_id: str, step: int) -> bytes | None:
        """The JSON list of that step's histograms, unless it has been thinned away."""
        rows = self.query("SELECT tensors FROM histograms WHERE run = ? AND step = ?", run_id, step)
        return rows[0][0] if rows else None

    def _thin_histograms(self, run: Run) -> None:
        """Past the limit, keep the newest fifth whole, and older sets evenly spaced."""
        [(count,)] = self.query("SELECT count(*) FROM histograms WHERE run = ?", run.id)
        if count <= MAX_HISTOGRAMS:
            return
        older = self.histogram_steps(run.id, -1, run.step)[: -MAX_HISTOGRAMS // 5]
        # A power of two, so that each thinning keeps a subset of the one before.
        spacing = 1 << (older[-1] // (MAX_HISTOGRAMS * 3 // 5)).bit_length()
        kept = {step // spacing: step for step in reversed(older)}
        self._db.executemany(
            "DELETE FROM histograms WHERE run = ? AND step = ?",
            [(run.id, step) for step in older if kept[step // spacing] != step],
        )

    def _runs(self, clause: str, *values: object) -> list[Run]:
        return [
            _remembered(text) if len(text) <= _USUAL_TEXT else Run.model_validate_json(text)
            for text in self._texts(clause, *values)
        ]

    def _texts(self, clause: str, *values: object) -> list[str]:
        rows = self.query(
            f"""SELECT record, (
                    SELECT json_group_array(json_object('step', step, 'settings', json(settings)))
                    FROM (SELECT * FROM revisions WHERE run = runs.id ORDER BY number)
                    WHERE settings NOT NULL
                ) FROM runs {clause}""",
            *values,
        )
        return [f'{record[:-1]},"changes":{changes}}}' for record, changes in rows]


def _record(run: Run) -> str:
    # The changes have their own table: the record is rewritten often, and must stay small.
    return run.model_dump_json(exclude={"changes"})


def _insert(db: sqlite3.Connection, run: Run, hidden: bool = False) -> None:
    values = run.id, _record(run), run.sweep, hidden, run.owner
    db.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?)", values)


def _update(db: sqlite3.Connection, run: Run) -> None:
    db.execute("UPDATE runs SET record = ? WHERE id = ?", (_record(run), run.id))


def _add_revision(db: sqlite3.Connection, run: Run, settings: str | None) -> None:
    db.execute(
        "INSERT INTO revisions VALUES (NULL, ?, ?, ?, ?)",
        (run.id, run.step, settings, run.spec.model_dump_json()),
    )


def _add_history(db: sqlite3.Connection, run_id: str, saved: Saved) -> None:
    if len(saved.metrics):
        db.execute("INSERT INTO metrics VALUES (?, ?, ?)", (run_id, saved.step, saved.metrics.data))
    if saved.validations:
        rows = [(run_id, *row) for row in saved.validations]
        db.executemany("INSERT OR REPLACE INTO validations VALUES (?, ?, ?, ?)", rows)
    if saved.histograms:
        sets = [(run_id, *each) for each in saved.histograms.items()]
        db.executemany("INSERT OR IGNORE INTO histograms VALUES (?, ?, ?)", sets)
