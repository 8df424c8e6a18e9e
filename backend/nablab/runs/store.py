"""Runs and their histories in SQLite.

A history is copied or erased in pieces, so that other runs can save their steps in between.
"""

import json
import math
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import lru_cache, partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import TypeAdapter

from nablab.engine.measures import SERIES
from nablab.runs.checkpoints import Checkpoints
from nablab.runs.database import Database
from nablab.runs.failures import STORAGE_ERRORS
from nablab.runs.state import Run, UnknownRun
from nablab.spec import RunSpec
from nablab.spec.plugins import StoredSpec
from nablab.training.events import Histograms, Progress

# A validation: its step, cost and accuracy, and the task's own measures.
Scored = tuple[int, float | None, float | None, dict[str, float | None]]

MAX_HISTOGRAMS = 5_000

PROVISIONAL = "json_extract(record, '$.provisional') IS TRUE"
_IN_RANGE = "WHERE run = ? AND step > ? AND step <= ? ORDER BY step"

# Parsing is most of the cost of a list, and few of its runs change before it is asked for again.
_cached = lru_cache(2_500)(Run.model_validate_json)
_USUAL_TEXT = 4_000  # characters: longer records aren't remembered, which bounds the memory

_SPEC = TypeAdapter[RunSpec](StoredSpec)

_STEPS_IN_A_BLOCK = 4_096
_PIECE = 1 << 20  # bytes
_PER_ROW = 200  # bytes that take as long to copy as a row does, apart from its contents
BREATH = 0.001  # seconds; without it, a lock goes back to the thread that just let go


class Saved(NamedTuple):
    step: int  # its last
    metrics: NDArray[np.float32]  # a row for each step, and a column for each series
    validations: list[Scored]
    histograms: dict[int, bytes]  # by step, the JSON list of tensors
    size: int  # in bytes

    @classmethod
    def of(cls, run: Run, progress: Progress | None, histograms: Sequence[Histograms]) -> Self:
        names = (*SERIES, *run.series)
        metrics = np.empty((len(progress.cost) if progress else 0, len(names)), "<f4")
        validations = (
            [(v.step, v.cost, v.accuracy, v.series) for v in progress.validations]
            if progress
            else []
        )
        if progress:
            for column, name in enumerate(names):
                metrics[:, column] = progress.series.get(name, np.nan)
        sets = {
            one.step: orjson.dumps([vars(tensor) for tensor in one.tensors]) for one in histograms
        }
        return cls(
            run.step, metrics, validations, sets, metrics.nbytes + sum(map(len, sets.values()))
        )


class ShortBatches(NamedTuple):
    """After `step`, the last batch of each epoch holds only this share of a full one."""

    step: int
    steps_per_epoch: int
    share: float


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

    def add_whole(
        self,
        run: Run,
        revisions: Sequence[Revision],
        progress: Progress,
        histograms: Sequence[Histograms],
    ) -> None:
        """A run that was trained elsewhere, with all its steps."""
        settings = [None, *(json.dumps(change.settings) for change in run.changes)]
        whole = Saved.of(run, progress, histograms)
        with self.transaction() as db:
            _insert(db, run)
            for revision, changed in zip(revisions, settings, strict=True):
                _add_revision(db, run.model_copy(update=revision._asdict()), changed)
            for start in range(0, run.step, _STEPS_IN_A_BLOCK):
                block = whole.metrics[start : start + _STEPS_IN_A_BLOCK]
                _add_history(db, run.id, Saved(start + len(block), block, [], {}, 0))
            _add_history(db, run.id, whole._replace(metrics=whole.metrics[:0]))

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
        saved = Saved.of(run, progress, histograms)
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

    def runs(self, run_ids: Sequence[str]) -> list[Run]:
        """In that order, less any that have been deleted."""
        chosen = "WHERE id IN (SELECT value FROM json_each(?)) AND NOT hidden"
        found = {run.id: run for run in self._runs(chosen, json.dumps(run_ids))}
        return [found[run_id] for run_id in run_ids if run_id in found]

    def runs_on(self, data_id: str) -> list[Run]:
        """Those in sweeps too."""
        chosen = "WHERE json_extract(record, '$.spec.data.id') = ? AND NOT hidden"
        return self._runs(f"{chosen} ORDER BY number DESC", data_id)

    def annotate(self, run: Run) -> None:
        """Save its star and its note."""
        with self.transaction() as db:
            values = run.id, run.starred, run.note
            db.execute("INSERT OR REPLACE INTO annotations VALUES (?, ?, ?)", values)

    def note_test_opened(self, person: str, run: Run, step: int) -> None:
        with self.transaction() as db:
            db.execute(
                """INSERT INTO test_openings VALUES (?, ?, ?, ?, 1)
                   ON CONFLICT (person, data, run)
                   DO UPDATE SET times = times + 1, step = excluded.step""",
                (person, run.spec.data.id, run.id, step),
            )

    def test_openings(self, person: str, data_id: str) -> int:
        """How often they have seen test scores on that data, in any run."""
        sql = "SELECT total(times) FROM test_openings WHERE person = ? AND data = ?"
        return int(self.query(sql, person, data_id)[0][0])

    def openings_behind_test(self, run_id: str, step: int) -> int:
        """Likewise for whoever has seen the test scores of this very net. 0 if nobody has."""
        sql = "SELECT person, data FROM test_openings WHERE run = ? AND step = ?"
        return max((self.test_openings(*row) for row in self.query(sql, run_id, step)), default=0)

    def short_batches(self, run_id: str) -> list[ShortBatches]:
        """For each batch size that the run has, or as a fork will have, in order."""
        rows = self.query(
            """SELECT step, json_extract(spec, '$.training.batch_size'),
                      (SELECT json_extract(record, '$.epoch_examples') FROM runs WHERE id = run)
               FROM (SELECT 0 AS later, number, run, step, spec FROM revisions WHERE run = ?
                     UNION ALL SELECT 1, number, run, step, spec FROM upcoming WHERE run = ?)
               ORDER BY later, number""",
            *(run_id, run_id),
        )
        firsts = [next(same) for _, same in groupby(rows, key=lambda row: row[1])]
        return [
            ShortBatches(step, math.ceil(examples / size), ((examples - 1) % size + 1) / size)
            for step, size, examples in firsts
            if examples
        ]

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
        return [Revision(step, _SPEC.validate_json(spec)) for step, spec in rows]

    def metrics(self, run_id: str, after: int, until: int) -> NDArray[np.float32]:
        """A row for each step, all of which must exist. The columns: `SERIES`, then the run's."""
        rows = self.query(
            """SELECT step, width, block FROM metrics WHERE run = ? AND step > ? AND step <=
               (SELECT min(step) FROM metrics WHERE run = ? AND step >= ?) ORDER BY step""",
            *(run_id, after, run_id, until),
        )
        if not rows:
            raise UnknownRun
        tables = [
            np.frombuffer(b"".join([block for _, _, block in alike]), "<f4").reshape(-1, width)
            for width, alike in groupby(rows, itemgetter(1))
        ]
        return rows_between(tables, rows[-1][0], after, until)

    def validations(self, run_id: str, after: int, until: int) -> list[Scored]:
        rows = self.query(
            f"SELECT step, cost, accuracy, series FROM validations {_IN_RANGE}",
            run_id,
            after,
            until,
        )
        return [
            (step, cost, accuracy, json.loads(own) if own else {})
            for step, cost, accuracy, own in rows
        ]

    def histogram_steps(self, run_id: str, after: int, until: int) -> list[int]:
        rows = self.query(f"SELECT step FROM histograms {_IN_RANGE}", run_id, after, until)
        return [step for (step,) in rows]

    def histogram_tensors(self, run_id: str, step: int) -> bytes | None:
        """The JSON list of that step's histograms, unless it has been thinned away."""
        rows = self.query("SELECT tensors FROM histograms WHERE run = ? AND step = ?", run_id, step)
        return rows[0][0] if rows else None

    def _thin_histograms(self, run: Run) -> None:
        """Rewinder the limit, keep the newest fifth whole, and older sets evenly spaced."""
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
            _cached(text) if len(text) <= _USUAL_TEXT else Run.model_validate_json(text)
            for text in self._texts(clause, *values)
        ]

    def _texts(self, clause: str, *values: object) -> list[str]:
        rows = self.query(
            f"""SELECT record, (
                    SELECT json_group_array(json_object('step', step, 'settings', json(settings)))
                    FROM (SELECT * FROM revisions WHERE run = runs.id ORDER BY number)
                    WHERE settings NOT NULL
                ), ifnull(starred, FALSE), json_quote(ifnull(note, ''))
                FROM runs LEFT JOIN annotations ON annotations.run = id {clause}""",
            *values,
        )
        return [
            f'{record[:-1]},"changes":{changes},"starred":{starred},"note":{note}}}'
            for record, changes, starred, note in rows
        ]


def rows_between(
    tables: list[NDArray[np.float32]], last: int, after: int, until: int
) -> NDArray[np.float32]:
    """Of blocks that end at step `last`. A series that began late is NaN before that."""
    width = tables[-1].shape[1]
    whole = np.concatenate([widened(table, width) for table in tables]) if tables[1:] else tables[0]
    start = last - len(whole)
    return whole[after - start : until - start]


def widened(table: NDArray[np.float32], width: int) -> NDArray[np.float32]:
    missing = width - table.shape[1]
    return np.pad(table, ((0, 0), (0, missing)), constant_values=np.nan) if missing > 0 else table


def _record(run: Run) -> str:
    # These have their own tables: the record is rewritten often, and must stay small.
    return run.model_dump_json(exclude={"changes", "starred", "note"})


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
        block = run_id, saved.step, saved.metrics.data, saved.metrics.shape[1]
        db.execute("INSERT INTO metrics VALUES (?, ?, ?, ?)", block)
    if saved.validations:
        rows = [(run_id, *row, json.dumps(own) if own else None) for *row, own in saved.validations]
        db.executemany("INSERT OR REPLACE INTO validations VALUES (?, ?, ?, ?, ?)", rows)
    if saved.histograms:
        sets = [(run_id, *each) for each in saved.histograms.items()]
        db.executemany("INSERT OR IGNORE INTO histograms VALUES (?, ?, ?)", sets)


def copy_history(store: Store, source: str, fork: str, step: int) -> None:
    """All that was measured up to and including `step`."""
    _copy_rows(store, "histograms", ["tensors"], source, fork, step)
    _copy_rows(store, "metrics", ["block", "width"], source, fork, step - 1)
    names = {"source": source, "fork": fork, "step": step}
    with store.transaction() as db:
        # The block that holds the last shared step is cut off there.
        db.execute(
            """INSERT INTO metrics
               SELECT :fork, :step, substr(block, 1, length(block) - 4 * width * (step - :step)),
                   width
               FROM metrics WHERE run = :source AND step >= :step AND :step
               ORDER BY step LIMIT 1""",
            names,
        )
        db.execute(
            """INSERT INTO validations SELECT :fork, step, cost, accuracy, series
               FROM validations WHERE run = :source AND step <= :step""",
            names,
        )


def piece_end(sizes: sqlite3.Cursor) -> int | None:
    """Of rows of a step and a length: the step that completes a piece, if there are enough."""
    size = 0
    with closing(sizes):
        for step, length in sizes:
            if (size := size + length + _PER_ROW) >= _PIECE:
                return int(step)
    return None


def _copy_rows(
    store: Store, table: str, columns: list[str], source: str, fork: str, until: int
) -> None:
    """The first of the columns is the large one."""
    rows = f"FROM {table} WHERE run = ? AND step > ? AND step <= ? ORDER BY step"
    after = -1
    while after < until:
        with store.transaction() as db:
            sizes = db.execute(f"SELECT step, length({columns[0]}) {rows}", (source, after, until))
            if (end := piece_end(sizes)) is None:
                end = until
            db.execute(
                f"INSERT INTO {table} SELECT ?, step, {', '.join(columns)} {rows}",
                (fork, source, after, end),
            )
        after = end
        time.sleep(BREATH)


def hide(store: Store, run_ids: Sequence[str], sweep_id: str | None = None) -> None:
    """From here on they count as deleted, together with the sweep."""

    def write() -> None:
        with store.transaction() as db:
            db.executemany("UPDATE runs SET hidden = TRUE, sweep = NULL WHERE id = ?", zip(run_ids))
            db.execute("DELETE FROM sweeps WHERE id = ?", (sweep_id,))

    store.even_if_full(write)


def erase(store: Store, checkpoints: Checkpoints, run_ids: Sequence[str]) -> None:
    """Free the space of hidden runs."""
    for run_id in run_ids:
        checkpoints.delete(run_id)
        while not store.even_if_full(partial(_erase_piece, store, run_id)):
            time.sleep(BREATH)
        time.sleep(BREATH)
    store.shrink()


def erase_leftovers(store: Store, checkpoints: Checkpoints) -> None:
    """At the start: deletions and forks that a crash cut short, and runs made only to look at."""
    rows = store.query(f"SELECT id FROM runs WHERE hidden OR {PROVISIONAL}")
    if hidden := [run_id for (run_id,) in rows]:
        with suppress(*STORAGE_ERRORS):  # nobody sees them, so they can wait for the next start
            erase(store, checkpoints, hidden)


def _erase_piece(store: Store, run_id: str) -> bool:
    """Says whether it was the last. The newest steps go first, so a reader never meets a gap."""
    with store.transaction() as db:
        for table, column in (("metrics", "block"), ("histograms", "tensors")):
            sizes = f"SELECT step, length({column}) FROM {table} WHERE run = ? ORDER BY step DESC"
            end = piece_end(db.execute(sizes, (run_id,)))
            db.execute(f"DELETE FROM {table} WHERE run = ? AND step >= ?", (run_id, end or 0))
            if end is not None:
                return False
        db.execute("DELETE FROM runs WHERE id = ?", (run_id,))
    return True
