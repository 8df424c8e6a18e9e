"""Starting sweeps' runs a few at a time, so that they leave room for everyone else's."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field

from nablab.runs import Run, Runs, WrongState
from nablab.runs.drivers import bytes_needed
from nablab.runs.failures import STORAGE_ERRORS, SUSPENDED, blames_disk, logged
from nablab.spec import SpecError
from nablab.sweeps.records import MustWait, Plan, Status
from nablab.training import check

_FEWEST_AT_ONCE = 6  # more than the cores, so that the arms' curves grow side by side
_RETRY_SECONDS = 3  # while the disk is full
_DISK_FULL = "The disk can't be written to. Free some space, and the sweep goes on by itself."

# Entered round the start of each run. It may raise MustWait, and any other error ends the sweep.
Admit = Callable[[Run], AbstractContextManager[object]]


@dataclass
class _Queue:
    waiting: deque[str]
    started: dict[str, int] = field(default_factory=dict)  # with the bytes that each takes
    retry_at: float | None = None  # set while it waits for space on the disk

    def wait_for_space(self) -> None:
        self.retry_at = time.perf_counter() + _RETRY_SECONDS


class Dispatcher:
    def __init__(
        self, runs: Runs, end: Callable[[str, Status, str | None], object], admit: Admit
    ) -> None:
        """`end` is told when all of a sweep's runs have ended, or one can't go on."""
        self.lock = threading.RLock()  # while it is held, no run is started
        self._runs = runs
        self._end = end
        self._admit = admit
        self._queues: dict[str, _Queue] = {}
        threading.Thread(target=self._dispatch, name="nablab-sweeps", daemon=True).start()

    def add(self, plan: Plan) -> None:
        with self.lock:
            self._queues[plan.id] = _Queue(deque(plan.run_ids()))
        self._runs.halts.set()

    def remove(self, sweep_id: str) -> None:
        with self.lock:
            self._queues.pop(sweep_id, None)
        self._runs.halts.set()

    def holdup(self, sweep_id: str) -> str | None:
        if (queue := self._queues.get(sweep_id)) is None:
            return None
        if not self._runs.cores:
            return "Waiting for a worker of the cluster."
        return _DISK_FULL if queue.retry_at else None

    def _dispatch(self) -> None:
        while not self._runs.closed:
            self._runs.halts.wait(_RETRY_SECONDS)
            self._runs.halts.clear()
            with self.lock:
                # The sweep with the fewest runs under way has the first claim to a free place.
                for sweep_id in sorted(self._queues, key=lambda id: len(self._queues[id].started)):
                    with logged(f"Dispatching sweep {sweep_id}"):
                        self._tend(sweep_id)

    def _tend(self, sweep_id: str) -> None:
        queue = self._queues[sweep_id]
        if self._runs.closed or time.perf_counter() < (queue.retry_at or 0):
            return
        queue.retry_at = None
        try:
            fault = self._collect(queue)
            while not (fault or queue.retry_at) and queue.waiting and self._start_next(queue):
                pass
        except STORAGE_ERRORS:
            queue.wait_for_space()
            return
        except Exception as error:
            fault = error.msg if isinstance(error, SpecError) else str(error) or repr(error)
        if self._runs.closed or (not fault and (queue.waiting or queue.started)):
            return
        self.remove(sweep_id)  # if its end isn't saved, the next start of the server takes it up
        try:
            self._end(sweep_id, "failed" if fault else "finished", fault)
        except STORAGE_ERRORS:
            queue.wait_for_space()
            self._queues[sweep_id] = queue

    def _collect(self, queue: _Queue) -> str | None:
        """Forget the runs that have ended. Returns why, if one has broken off."""
        for run in map(self._runs.get, list(queue.started)):
            if run.status == "paused" and (run.message == SUSPENDED or blames_disk(run.message)):
                del queue.started[run.id]
                queue.waiting.appendleft(run.id)
                if run.message != SUSPENDED:
                    queue.wait_for_space()
            elif run.status in ("failed", "paused"):
                return run.message
            elif run.ended:
                del queue.started[run.id]
                self._runs.halts.set()  # its place may be another sweep's
        return None

    def _start_next(self, queue: _Queue) -> bool:
        at_once = max(_FEWEST_AT_ONCE, 2 * self._runs.cores)
        if len(queue.started) >= max(1, at_once // len(self._queues)):
            return False
        run = self._runs.get(queue.waiting[0])
        if not run.ended:
            need = bytes_needed(blueprint := check(run.spec))
            taken = sum(sum(other.started.values()) for other in self._queues.values())
            if taken and taken + need > self._runs.memory // 2:
                return False
            try:
                with self._admit(run), suppress(WrongState):  # someone has just stopped it
                    self._runs.resume(run.id, blueprint)
            except MustWait:
                return False
            queue.started[run.id] = need
        queue.waiting.popleft()
        return True
