"""Starting sweeps' runs a few at a time, so that they leave room for everyone else's."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from nablab.runs import Runs, WrongState
from nablab.runs.memory import bytes_needed
from nablab.sweeps.records import Plan, Status

_log = logging.getLogger(__name__)
_FEWEST_AT_ONCE = 6  # more than the cores, so that the arms' curves grow side by side


@dataclass
class _Queue:
    waiting: deque[str]
    started: dict[str, int] = field(default_factory=dict)  # with the bytes that each takes


class Conductor:
    def __init__(self, runs: Runs, end: Callable[[str, Status, str | None], object]) -> None:
        """`end` is told when all of a sweep's runs have ended, or one can't go on."""
        self.lock = threading.RLock()  # while it is held, no run is started
        self._runs = runs
        self._end = end
        self._queues: dict[str, _Queue] = {}
        threading.Thread(target=self._conduct, name="nablab-sweeps", daemon=True).start()

    def add(self, plan: Plan) -> None:
        with self.lock:
            self._queues[plan.id] = _Queue(deque(plan.run_ids()))
        self._runs.halts.set()

    def remove(self, sweep_id: str) -> None:
        with self.lock:
            self._queues.pop(sweep_id, None)
        self._runs.halts.set()

    def _conduct(self) -> None:
        while self._runs.halts.wait() and not self._runs.closed:
            self._runs.halts.clear()
            with self.lock:
                # The sweep with the fewest runs under way has the first claim to a free place.
                for sweep_id in sorted(self._queues, key=lambda id: len(self._queues[id].started)):
                    self._tend(sweep_id)

    def _tend(self, sweep_id: str) -> None:
        queue = self._queues[sweep_id]
        try:
            fault = self._collect(queue)
            while not fault and queue.waiting and self._start_next(queue):
                pass
        except Exception as error:
            fault = str(error)
        if self._runs.closed or (not fault and (queue.waiting or queue.started)):
            return
        try:
            self._end(sweep_id, "failed" if fault else "finished", fault)
        except Exception:  # such as a full disk: the next start of the server takes it up again
            _log.exception("The end of sweep %s can't be saved", sweep_id)
        self.remove(sweep_id)

    def _collect(self, queue: _Queue) -> str | None:
        """Forget the runs that have ended. Returns why, if one has broken off."""
        for run in map(self._runs.get, list(queue.started)):
            if run.status in ("failed", "paused"):
                return run.message
            if run.ended:
                del queue.started[run.id]
                self._runs.halts.set()  # its place may be another sweep's
        return None

    def _start_next(self, queue: _Queue) -> bool:
        at_once = max(_FEWEST_AT_ONCE, 2 * self._runs.cores)
        if len(queue.started) >= max(1, at_once // len(self._queues)):
            return False
        run = self._runs.get(queue.waiting[0])
        if not run.ended:
            need = bytes_needed(run.spec)
            taken = sum(sum(other.started.values()) for other in self._queues.values())
            if taken and taken + need > self._runs.memory // 2:
                return False
            with suppress(WrongState):  # someone has just stopped it
                self._runs.resume(run.id)
            queue.started[run.id] = need
        queue.waiting.popleft()
        return True
