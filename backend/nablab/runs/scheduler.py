"""Worker threads take turns on the running jobs. A paused or waiting job holds no thread."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nablab.runs.job import Job
from nablab.runs.places import HERE, Place

_LONGEST_SLEEP = 60.0  # a very slow pace would overflow a timeout


class Scheduler:
    def __init__(self, take_turn: Callable[[Job, int], None]) -> None:
        """`take_turn` gets a job that is held for it, and how many threads it may use."""
        self._take_turn = take_turn
        self._state = threading.Condition()
        self._running: set[Job] = set()
        self._held: set[Job] = set()
        self._wanted: Counter[Job] = Counter()
        self._turns: dict[Job, Place] = {}  # under way
        self._closed = False
        self._threads = self._most_threads = 0
        self.resize(HERE.turns)

    def resize(self, threads: int) -> None:
        """Have so many threads: one for each turn that all places together can take at once."""
        with self._state:
            self._most_threads = threads
            while self._threads < threads:
                self._threads += 1
                threading.Thread(target=self._work, name="nablab-worker", daemon=True).start()
            self._state.notify_all()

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
            while not self._closed and self._threads <= self._most_threads:
                if (delay := self._take_next_turn()) > 0:
                    self._state.wait(delay)
            self._threads -= 1

    def _free_jobs(self) -> list[Job]:
        """Those that nobody holds, and whose place has room for one more turn.

        Sweeps leave a turn for each run of someone's own, but always keep one.
        """
        own = Counter(job.place for job in self._running if not job.run.sweep)
        taken = Counter(self._turns.values())
        swept = Counter(place for job, place in self._turns.items() if job.run.sweep)
        return [
            job
            for job in self._running
            if job not in self._held and job not in self._wanted
            if taken[job.place] < job.place.turns
            if not job.run.sweep or swept[job.place] < max(1, job.place.turns - own[job.place])
        ]

    def _take_next_turn(self) -> float:
        """Give the most overdue job a turn. If none is due, return how long to wait."""
        now = time.monotonic()
        free = self._free_jobs()
        due = [job for job in free if job.due <= now]
        if not due:
            return min([_LONGEST_SLEEP, *(job.due - now for job in free)])
        job = min(due, key=lambda job: job.due)
        rivals = [*(other.place for other in due if other is not job), *self._turns.values()]
        # A sweep's runs all get one thread, so that their times can be compared.
        alone = job.place not in rivals and not job.run.sweep
        self._held.add(job)
        self._turns[job] = job.place
        self._state.release()
        try:
            self._take_turn(job, job.place.cores if alone else 1)
        finally:
            self._state.acquire()
            del self._turns[job]
            self._release(job)
        return 0
