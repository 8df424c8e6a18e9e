"""Whose uploads the code at hand may see.

Storage asks on every look-up, so to a student another's upload is one that doesn't exist,
wherever its id comes from. Threads that work for nobody in particular can open all of them.
"""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Principal(NamedTuple):
    student: str | None = None  # None is the server's owner
    shared: Container[str] = ()  # ids of the owner's uploads that a student may use
    require_room: Callable[[int], None] = lambda size: None  # for so many more bytes
    withdrawn: Container[str] = ()  # ids that were shared, and no longer are

    def lists(self, name: str, owner: str | None) -> bool:
        return owner == self.student or name in self.shared

    def opens(self, name: str, owner: str | None) -> bool:
        return self.student is None or self.lists(name, owner)


_OWNER = Principal()
_principal = ContextVar("principal", default=_OWNER)


def principal() -> Principal:
    return _principal.get()


@contextmanager
def acting_for(person: Principal) -> Iterator[None]:
    before = _principal.set(person)
    try:
        yield
    finally:
        _principal.reset(before)
