"""Lets a coroutine wait for a run that other threads change."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from nablab.runs.records import Run


class Watch:
    def __init__(self, look: Callable[[], Run]) -> None:
        self._look = look
        self._loop = asyncio.get_running_loop()
        self.changed = asyncio.Event()
        self.halted = asyncio.Event()

    def look(self) -> Run:
        """The run now. The events are set by whatever happens to it from here on."""
        self.changed.clear()
        self.halted.clear()
        return self._look()

    def wake(self, halted: bool) -> None:
        with suppress(RuntimeError):  # the loop has closed, and with it the watcher
            if not self.changed.is_set():
                self._loop.call_soon_threadsafe(self.changed.set)
            if halted:
                self._loop.call_soon_threadsafe(self.halted.set)
