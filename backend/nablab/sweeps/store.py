"""Sweeps' plans, in the runs' database."""

import sqlite3

from nablab.runs.store import Store
from nablab.sweeps.records import Plan, SweepSummary, UnknownSweep


class Plans:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, plan: Plan, db: sqlite3.Connection) -> None:
        """Within a transaction."""
        values = plan.id, plan.model_dump_json(), plan.owner
        db.execute("INSERT INTO sweeps (id, record, owner) VALUES (?, ?, ?)", values)

    def update(self, plan: Plan) -> None:
        """Even on a full disk. One that has been deleted meanwhile stays so."""

        def write() -> None:
            with self._store.transaction() as db:
                values = plan.model_dump_json(), plan.id
                db.execute("UPDATE sweeps SET record = ? WHERE id = ?", values)

        self._store.even_if_full(write)

    def get(self, sweep_id: str) -> Plan:
        for (record,) in self._store.query("SELECT record FROM sweeps WHERE id = ?", sweep_id):
            return Plan.model_validate_json(record)
        raise UnknownSweep

    def running(self) -> list[Plan]:
        rows = self._store.query(
            "SELECT record FROM sweeps WHERE json_extract(record, '$.status') = 'running'"
        )
        return [Plan.model_validate_json(record) for (record,) in rows]

    def newest(
        self, limit: int, offset: int, lesson: str | None, owner: str | None
    ) -> tuple[list[SweepSummary], int]:
        """Those of a lesson, or those of none; and how many of them there are in all."""
        chosen = "FROM sweeps WHERE json_extract(record, '$.lesson') IS ? AND owner IS ?"
        rows = self._store.query(
            f"SELECT record {chosen} ORDER BY number DESC LIMIT ? OFFSET ?",
            *(lesson, owner, limit, offset),
        )
        [(total,)] = self._store.query(f"SELECT count(*) {chosen}", lesson, owner)
        return [SweepSummary.model_validate_json(record) for (record,) in rows], total


def begun_runs(store: Store, sweep_id: str) -> set[str]:
    """Those that are no longer waiting for their turn, found without loading each."""
    rows = store.query(
        """SELECT id FROM runs WHERE sweep = ?
           AND (json_extract(record, '$.status') != 'paused' OR json_extract(record, '$.step'))""",
        sweep_id,
    )
    return {run_id for (run_id,) in rows}
