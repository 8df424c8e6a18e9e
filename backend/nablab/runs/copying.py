"""Copying a run's history to its fork, in pieces: other runs save their steps in between."""

import sqlite3
import time
from contextlib import closing

from nablab.runs.saved import SERIES
from nablab.runs.store import Store

_PIECE = 1 << 20  # bytes
_PER_ROW = 200  # bytes that take as long to copy as a row does, apart from its contents
BREATH = 0.001  # seconds; without it, a lock goes back to the thread that just let go


def copy_history(store: Store, source: str, heir: str, step: int) -> None:
    """All that was measured up to and including `step`."""
    _copy_rows(store, "histograms", "tensors", source, heir, step)
    _copy_rows(store, "metrics", "block", source, heir, step - 1)
    names = {"source": source, "heir": heir, "step": step, "row": 4 * len(SERIES)}
    with store.transaction() as db:
        # The block that holds the last shared step is cut off there.
        db.execute(
            """INSERT INTO metrics
               SELECT :heir, :step, substr(block, 1, length(block) - :row * (step - :step))
               FROM metrics WHERE run = :source AND step >= :step AND :step
               ORDER BY step LIMIT 1""",
            names,
        )
        db.execute(
            """INSERT INTO validations SELECT :heir, step, cost, accuracy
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


def _copy_rows(store: Store, table: str, column: str, source: str, heir: str, until: int) -> None:
    rows = f"FROM {table} WHERE run = ? AND step > ? AND step <= ? ORDER BY step"
    after = -1
    while after < until:
        with store.transaction() as db:
            sizes = db.execute(f"SELECT step, length({column}) {rows}", (source, after, until))
            if (end := piece_end(sizes)) is None:
                end = until
            db.execute(
                f"INSERT INTO {table} SELECT ?, step, {column} {rows}", (heir, source, after, end)
            )
        after = end
        time.sleep(BREATH)
