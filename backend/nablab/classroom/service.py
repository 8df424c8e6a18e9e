"""A classroom's parts, and what takes several of them. Methods may block."""

from pathlib import Path

from nablab.classroom.ledger import Ledger
from nablab.classroom.limits import Limits
from nablab.classroom.roster import Roster
from nablab.runs import Runs


class Classroom:
    def __init__(self, folder: Path, runs: Runs, limits: Limits) -> None:
        self.limits = limits
        self.addresses: list[str] = []  # at which students can reach the server, the best first
        self._ledger = Ledger(folder / "classroom.sqlite")
        self.roster = Roster(self._ledger, limits.students)

    @property
    def links(self) -> list[str]:
        return [f"{one.rstrip('/')}/?join={self.roster.door.code}" for one in self.addresses]

    def close(self) -> None:
        self._ledger.close()
