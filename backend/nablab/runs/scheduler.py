"""Worker threads take turns on the running jobs. A paused or waiting job holds no thread."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from nablab.runs.job import Job
from nablab.runs.places import HERE
from nablab.runs.shares import Shares
from nablab.runs.turns import Terms

_LONGEST_SLEEP = 60.0  # a very slow pace would overflow a timeout


class Scheduler:
    def __init__(self, take_turn: Callable[[Job, Terms], None]) -> None:
        """`take_turn` gets a job that is held for it."""
        self._take_turn = take_turn
        self._lock = threading.RLock()
        self._freed = threading.Condition(self._lock)  # those who want a job wait for this
        self._work_came = threading.Condition(self._lock)  # and idle workers for this
        self._alarm = math.inf  # when one of the idle workers wakes by itself
        self._shares = Shares()
        self._held: set[Job] = set()
        self._wanted: Counter[Job] = Counter()
        self._closed = False
        self._threads = self._most_threads = 0
        self.resize(HERE.all_turns)

    def resize(self, threads: int) -> None:
        """Have so many threads: one for each turn that all places together can take at once."""
        with self._lock:
            self._most_threads = threads
            while self._threads < threads:
                self._threads += 1
                threading.Thread(target=self._work, name="nablab-worker", daemon=True).start()
            self._work_came.notify_all()

    @contextmanager
    def hold(self, job: Job, timeout: float | None = None) -> Iterator[None]:
        """Have a job to yourself, ahead of its next turn. If you leave it running, it is run."""
        with self._lock:
            self._wanted[job] += 1
            free = self._freed.wait_for(lambda: job not in self._held, timeout)
            self._wanted -= Counter([job])
            if not free:
                raise TimeoutError
            self._shares.withdraw(job)
            self._held.add(job)
        try:
            yield
        finally:
            with self._lock:
                self._release(job)
                self._work_came.notify()

    def close(self) -> None:
        """Start no more turns."""
        with self._lock:
            self._closed = True
            self._work_came.notify_all()

    def _release(self, job: Job) -> None:
        self._held.remove(job)
        if job in self._wanted:
            self._freed.notify_all()
        else:
            self._shares.enter(job)

    def _work(self) -> None:
        with self._lock:
            while not self._closed and self._threads <= self._most_threads:
                if not self._take_next_turn(now := time.monotonic()):
                    self._sleep(now)
            self._threads -= 1
            self._work_came.notify()

    def _sleep(self, now: float) -> None:
        """Only one idle worker watches the clock, so that a turn doesn't wake them all."""
        if (due := self._shares.next_due(now)) >= self._alarm:
            self._work_came.wait()
            return
        self._alarm = due
        self._work_came.wait(min(due - now, _LONGEST_SLEEP))
        if self._alarm == due:
            self._alarm = math.inf

    def _take_next_turn(self, now: float) -> bool:
        if (job := self._shares.begin(now)) is None:
            return False
        if self._shares.next_due() < self._alarm:
            self._work_came.notify()
        terms = Terms(self._shares.threads(job), self._shares.crowd, partial(self._must_yield, job))
        self._held.add(job)
        self._lock.release()
        try:
            self._take_turn(job, terms)
        finally:
            self._lock.acquire()
            self._shares.end(job, now, time.monotonic())
            self._release(job)
        return True

    def _must_yield(self, job: Job) -> bool:
        with self._lock:
            return job in self._wanted or self._shares.is_awaited(job.place, time.monotonic())
