"""What a student has on the server, and how much disk it takes."""

import math
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from nablab.data.uploads import storage
from nablab.runs.saved import SERIES
from nablab.runs.store import Store

_PAGE = 4096  # bytes: SQLite and file systems both hand out space in these
_ROW = 50  # bytes that SQLite adds to a row, and as many again for its entry in an index
_SAMPLE = 8  # of a run's newest sets of histograms: the largest stands for all


class Held(NamedTuple):
    """A run as it is stored. While this stays the same, so does its size."""

    id: str
    step: int
    status: str
    records: int  # bytes: its record, and about as much again for each revision of its spec
    sweep: str | None


class Holdings:
    def __init__(self, store: Store, checkpoints: Path) -> None:
        self._store, self._checkpoints = store, checkpoints
        self._sizes: dict[str, dict[Held, int]] = {}
        self._upload_size = lru_cache(10_000)(_folder_size)

    def runs(self, student_id: str, most: int = -1, trained: bool = False) -> list[Held]:
        """The newest first, with those in sweeps."""
        rows = self._store.query(
            """SELECT id, json_extract(record, '$.step') AS step, json_extract(record, '$.status'),
                   length(record) * (SELECT count(*) + 1 FROM revisions WHERE run = runs.id), sweep
               FROM runs WHERE owner = ? AND NOT hidden
                   AND (NOT ? OR step OR json_extract(record, '$.status') != 'paused')
               ORDER BY number DESC LIMIT ?""",
            *(student_id, trained, most),
        )
        return [Held(*row) for row in rows]

    def sweeps(self, student_id: str, status: str | None = None) -> list[str]:
        rows = self._store.query(
            """SELECT id FROM sweeps
               WHERE owner = ?1 AND (?2 IS NULL OR json_extract(record, '$.status') = ?2)""",
            *(student_id, status),
        )
        return [sweep_id for (sweep_id,) in rows]

    def lessons(self, student_id: str) -> set[str]:
        """Ids of the sweeps that lessons made."""
        rows = self._store.query(
            "SELECT id FROM sweeps WHERE owner = ? AND json_extract(record, '$.lesson') NOT NULL",
            student_id,
        )
        return {sweep_id for (sweep_id,) in rows}

    def owner(self, table: str, row_id: str) -> str | None:
        """Of one of `runs` or `sweeps`. None if it is no student's, or doesn't exist."""
        rows = self._store.query(f"SELECT owner FROM {table} WHERE id = ?", row_id)
        return rows[0][0] if rows else None

    def sizes(self, student_id: str) -> dict[Held, int]:
        known = self._sizes.get(student_id, {})
        sizes = {run: known.get(run) or self._measure(run) for run in self.runs(student_id)}
        self._sizes[student_id] = sizes
        return sizes

    def disk(self, student_id: str) -> int:
        uploads = sum(map(self._upload_size, storage.folders_of(student_id)))
        return uploads + sum(self.sizes(student_id).values())

    def _measure(self, run: Held) -> int:
        """From counts, which only read indexes. It errs on the high side."""
        [(blocks, validations, sets, largest_set)] = self._store.query(
            """SELECT (SELECT count(*) FROM metrics WHERE run = ?1),
                   (SELECT count(*) FROM validations WHERE run = ?1),
                   (SELECT count(*) FROM histograms WHERE run = ?1),
                   (SELECT max(size) FROM (SELECT length(tensors) AS size FROM histograms
                                           WHERE run = ?1 ORDER BY step DESC LIMIT ?2))""",
            *(run.id, _SAMPLE),
        )
        metrics = blocks * _row_size(4 * len(SERIES) * run.step // max(blocks, 1))
        history = metrics + sets * _row_size(largest_set or 0) + validations * _row_size(0)
        return _row_size(run.records) + int(history) + _folder_size(self._checkpoints / run.id)


def _row_size(content: int) -> int:
    """With its share of the space that is left over in its page."""
    size = content + _ROW
    return _ROW + (_PAGE // (_PAGE // size) if size <= _PAGE else _whole_pages(size))


def _whole_pages(size: int) -> int:
    return _PAGE * math.ceil(size / _PAGE)


def _folder_size(folder: Path) -> int:
    size = 0
    with suppress(FileNotFoundError), os.scandir(folder) as files:
        size += _PAGE
        for file in files:
            with suppress(FileNotFoundError):
                size += _whole_pages(file.stat().st_size)
    return size
