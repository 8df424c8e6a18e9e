"""Worker threads take turns on the running jobs. A paused or waiting job holds no thread."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nablab.runs.job import Job

_LONGEST_SLEEP = 60.0  # a very slow pace would overflow a timeout


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Scheduler:
    def __init__(self, take_turn: Callable[[Job, int], None]) -> None:
        """`take_turn` gets a job that is held for it, and how many threads it may use."""
        self._take_turn = take_turn
        self._cores = usable_cores()
        self._state = threading.Condition()
        self._running: set[Job] = set()
        self._held: set[Job] = set()
        self._wanted: Counter[Job] = Counter()
        self._turns: set[Job] = set()  # under way
        self._closed = False
        # Two even on one core, so that one net's long steps don't stop all the others.
        self._workers = max(2, self._cores)
        for _ in range(self._workers):
            threading.Thread(target=self._work, name="nablab-worker", daemon=True).start()

    @contextmanager
    def hold(self, job: Job, timeout: float | None = None) -> Iterator[None]:
        """Have a job to yourself, ahead of its next turn. If you leave it running, it is run."""
        with self._state:
            self._wanted[job] += 1
            free = self._state.wait_for(lambda: job not in self._held, timeout)
            self._wanted -= Counter([job])
            if not free:
                raise TimeoutError
            self._held.add(job)
        try:
            yield
        finally:
            with self._state:
                self._release(job)

    def close(self) -> None:
        """Start no more turns."""
        with self._state:
            self._closed = True
            self._state.notify_all()

    def _release(self, job: Job) -> None:
        self._held.remove(job)
        if job.run.status == "running":
            self._running.add(job)
        else:
            self._running.discard(job)
        self._state.notify_all()

    def _work(self) -> None:
        with self._state:
            while not self._closed:
                if (delay := self._take_next_turn()) > 0:
                    self._state.wait(delay)

    def _has_room_for_sweeps(self) -> bool:
        """Sweeps leave a worker for each run of someone's own, but always keep one."""
        own = sum(not job.run.sweep for job in self._running)
        return sum(bool(job.run.sweep) for job in self._turns) < max(1, self._workers - own)

    def _take_next_turn(self) -> float:
        """Give the most overdue job a turn. If none is due, return how long to wait."""
        now = time.monotonic()
        free = [job for job in self._running if job not in self._held and job not in self._wanted]
        if not self._has_room_for_sweeps():
            free = [job for job in free if not job.run.sweep]
        due = [job for job in free if job.due <= now]
        if not due:
            return min([_LONGEST_SLEEP, *(job.due - now for job in free)])
        job = min(due, key=lambda job: job.due)
        # A sweep's runs all get one thread, so that their times can be compared.
        alone = len(due) == 1 and not self._turns and not job.run.sweep
        self._held.add(job)
        self._turns.add(job)
        self._state.release()
        try:
            self._take_turn(job, self._cores if alone else 1)
        finally:
            self._state.acquire()
            self._turns.remove(job)
            self._release(job)
        return 0
