"""The instructor's uploads that the class may train on."""

from datetime import UTC, datetime

from pydantic import BaseModel

from nablab.classroom.errors import NotFound
from nablab.classroom.ledger import Ledger
from nablab.data.uploads import storage


class Share(BaseModel):
    since: datetime


class Sharing:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._names = set(ledger.read("shared", Share))

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def names(self) -> list[str]:
        """Without those that have been deleted."""
        return [name for name in sorted(self._names) if storage.has(name)]

    def share(self, name: str) -> None:
        if not storage.has(name) or storage.owner_of(name):
            raise NotFound("You have no upload with this id. Only your own can be shared.")
        self._ledger.write("shared", name, Share(since=datetime.now(UTC)))
        self._names.add(name)

    def withdraw(self, name: str) -> None:
        if name not in self._names:
            raise NotFound("No data set with this id is shared.")
        self._ledger.erase("shared", name)
        self._names.discard(name)
