"""Which jobs have a trainer in memory. The others wait, or are brought back when needed."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from nablab.runs.errors import WrongState
from nablab.runs.job import Job
from nablab.runs.loader import Loader
from nablab.runs.scheduler import Scheduler
from nablab.spec import RunSpec
from nablab.training import check

MEMORY_BUDGET = 4 << 30  # bytes, for all runs together
MOST_IDLE = 16
_OVERHEAD = 16 << 20  # a run's tapes, and its share of images, which all runs have in common
_PER_ROW = 32  # beside its features: a target, an index and a raw point
_IDLE_SECONDS = 300
_FULL = "Other runs are using all the memory. Pause or stop one, or wait for it to end."


def bytes_needed(spec: RunSpec) -> int:
    blueprint = check(spec)
    data = blueprint.outline
    rows = data.train_examples + data.validation_examples + data.test_examples
    return blueprint.memory + rows * (4 * len(data.features) + _PER_ROW) + _OVERHEAD


class Memory:
    """One thread decides who gets in. Each trainer is then built on a thread of its own.

    A job enters and leaves `_requests` only while it is held.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        loader: Loader,
        budget: int,
        on_review: Callable[[], None],
        tidy: Callable[[float], None],
    ) -> None:
        """`tidy` is called now and then, to free what else has lain idle for so many seconds."""
        self._tidy = tidy
        self._on_review = on_review
        self._hold = scheduler.hold
        self._loader = loader
        self._budget = budget
        self._lock = threading.Lock()
        self._requests: dict[Job, Future[None]] = {}  # jobs that are waiting or loading
        self._needs: dict[Job, int] = {}  # bytes, of those waiting
        self._charges: dict[Job, int] = {}  # bytes, of those loading or loaded
        self._news = threading.Event()
        self._closed = False
        threading.Thread(target=self._keep, name="nablab-memory", daemon=True).start()

    def request(self, job: Job) -> Future[None]:
        """Have a held job loaded. If memory is full, a queued one waits; any other is refused."""
        if job not in self._requests:
            # Even the largest run leaves room for small ones.
            need = min(bytes_needed(job.run.spec), self._budget * 7 // 8)
            with self._lock:
                self._requests[job] = Future()
                self._needs[job] = need
                self._charges.pop(job, None)
            job.wait = lambda: ("Starting", None)
            self.review()
        return self._requests[job]

    def review(self) -> None:
        """Call it when a job stops being active, so that another may take its place."""
        self._news.set()
        self._on_review()

    def close(self) -> None:
        self._closed = True
        self.review()

    def _keep(self) -> None:
        while not self._closed:
            self._admit()
            self._drop_stale()
            self._tidy(_IDLE_SECONDS)
            self._news.wait(_IDLE_SECONDS / 10)
            self._news.clear()

    def _admit(self) -> None:
        with self._lock:
            waiting = list(self._needs.items())
        idle = self._idle()
        for job, need in waiting:
            while idle and not self._fits(need):
                self._drop(idle.pop(0))
            if self._fits(need):
                with self._lock:
                    self._charges[job] = self._needs.pop(job)
                threading.Thread(
                    target=self._load, args=[job], name="nablab-loader", daemon=True
                ).start()
            else:
                self._turn_away(job)

    def _fits(self, need: int) -> bool:
        with self._lock:
            return sum(self._charges.values()) + need <= self._budget

    def _turn_away(self, job: Job) -> None:
        with self._hold(job), self._lock:
            job.wait = lambda: (_FULL, None)
            if job.run.status != "queued":
                del self._needs[job]
                self._requests.pop(job).set_exception(WrongState(_FULL))

    def _load(self, job: Job) -> None:
        try:
            built = None if job.deleted else self._loader.build(job)
            with self._hold(job):
                if built and not job.deleted:
                    self._loader.install(job, *built)
                self._requests.pop(job).set_result(None)
        except Exception as error:
            with self._hold(job):
                job.break_off(error)
                self._requests.pop(job).set_exception(error)
        self.review()

    def _idle(self) -> list[Job]:
        """The least recently used first."""
        with self._lock:
            return sorted(filter(self._is_idle, self._charges), key=lambda job: job.last_used)

    def _is_idle(self, job: Job) -> bool:
        return not job.run.active and job not in self._requests

    def _drop_stale(self) -> None:
        idle = self._idle()
        for index, job in enumerate(idle):
            forgotten = time.monotonic() - job.last_used > _IDLE_SECONDS
            if forgotten or job.trainer is None or index < len(idle) - MOST_IDLE:
                self._drop(job)

    def _drop(self, job: Job) -> None:
        with self._hold(job), self._lock:
            if self._is_idle(job):
                job.detach()
                self._charges.pop(job, None)
