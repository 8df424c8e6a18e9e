"""Which threads run on which of two cores, while a crowd of paced runs keeps Python busy.

Threads that hand each other Python's lock look idle to the system, which moves them to the core
that trains. There each waits for milliseconds, often with the lock, and all others with it.
So they get one core to themselves. Only Linux lets a program choose.
"""

import os
import sys
import threading
from contextlib import suppress
from threading import Thread

_TRAINING = "nablab-worker", "nablab-loader", "nablab-kernels", "nablab-plugin"  # threads' names


class Affinity:
    def __init__(self) -> None:
        self._cores: list[int] = []
        self._split = False
        self._lock = threading.Lock()

    def manage(self) -> None:
        """Called by a server. With more than two cores, one would be too few for its requests."""
        if sys.platform == "linux" and len(seen := os.sched_getaffinity(0)) == 2:
            self._cores = sorted(seen)

    def split(self, wanted: bool) -> None:
        """Set a core aside for Python, or give every thread both cores again."""
        if not self._cores or wanted == self._split:
            return
        with self._lock:
            self._split = wanted
            for thread in threading.enumerate():
                serves = wanted and not thread.name.startswith(_TRAINING)
                _keep_to(thread, self._cores[:1] if serves else self._cores)

    def place(self, brief: bool) -> None:
        """This thread, for its next work. If that is `brief`, it is mostly Python."""
        with self._lock:
            if self._split:
                _keep_to(threading.current_thread(), self._cores[:1] if brief else self._cores[1:])


def _keep_to(thread: Thread, cores: list[int]) -> None:
    if sys.platform == "linux" and thread.is_alive() and thread.native_id:
        with suppress(OSError):  # it has just ended, or the container has lost those cores
            os.sched_setaffinity(thread.native_id, cores)


AFFINITY = Affinity()
