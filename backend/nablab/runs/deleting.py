"""Deleting runs: one commit hides them, and then they go in pieces while other runs carry on."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from nablab.runs.checkpoints import Checkpoints
from nablab.runs.copying import BREATH, piece_end
from nablab.runs.errors import STORAGE_ERRORS
from nablab.runs.store import PROVISIONAL, Store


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
