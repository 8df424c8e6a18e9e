"""Which jobs get a trainer within the memory budget, and loading it. The others wait."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from nablab.plugins.versions import require_code, same_code
from nablab.runs.checkpoints import Checkpoints, Position
from nablab.runs.drivers import Driver, Local, Seat, Workers, bytes_needed, data_bytes, data_key
from nablab.runs.failures import WorkerLost, logged
from nablab.runs.job import Job
from nablab.runs.rewind import IDLE_SECONDS, Replay
from nablab.runs.scheduler import Scheduler
from nablab.runs.state import WrongState
from nablab.runs.store import Store
from nablab.runs.warmup import Warmup, count_kernels
from nablab.runs.work_queue import WorkQueue
from nablab.spec import SpecError
from nablab.spec.layers import walk
from nablab.training import Blueprint, check, load_data

_ALWAYS_TRIED = 64 << 20  # bytes: a run this small is let in alone, whatever the budget
_KEPT_FOR_SMALL, _SMALL = 1 / 8, 1 / 32  # shares of the budget
MOST_IDLE = 16  # of the runs that nobody has open
_FULL = "Other runs are using all the memory. Pause or stop one, or wait for it to end."


class Loader:
    def __init__(self, store: Store, checkpoints: Checkpoints, warmup: Warmup) -> None:
        self._store = store
        self._checkpoints = checkpoints
        self._warmup = warmup

    def build(self, job: Job, seat: Seat | None) -> tuple[Driver, int]:
        """The slow part, done without holding the job: with no trainer, its step can't move.

        Returns the trainer, and how many revisions of the spec it has seen.
        """
        run = job.run
        revisions = self._store.revisions(job.id)

        def report(message: str, share: float | None) -> None:
            job.wait = lambda: (message, share)

        def report_replay(step: int) -> None:
            job.wait = lambda: (f"Replaying to step {run.step:,}", step / run.step)

        require_code(run.plugins)
        report("Preparing the data", None)
        dataset = load_data(run.spec, report)
        for layer in walk(run.spec.layers):
            layer.fetch(report)
        start = self._checkpoints.start(run)
        end = Position(run.step, len(revisions) - 1)
        self._checkpoints.delete_beyond(job.id, end)
        nearest = partial(self._checkpoints.nearest, run)
        if seat:
            seat.open(dataset, run.step, revisions, nearest(end, None), start, report)
            return seat, len(revisions)
        job.wait = _compiling
        with self._warmup.held_back(), same_code(run.plugins):
            trainer = Replay(dataset, nearest, start).seek(run.step, revisions, report_replay)
        return Local(trainer), len(revisions)

    def install(self, job: Job, trainer: Driver, seen: int) -> None:
        """The quick part, done while holding the job."""
        for revision in self._store.revisions(job.id, skip=seen):
            trainer.revise(revision.spec)
        job.attach(trainer)
        if job.run.status == "queued":
            job.start()


def _compiling() -> tuple[str, float | None]:
    count = count_kernels()
    if count.ready == count.total:
        return "Building the net", None
    return "Compiling the engine, which is slow only the first time", count.ready / count.total


class _Need(NamedTuple):
    here: int  # bytes
    on_worker: int | None
    trains: bool  # or else it is loaded to be looked at
    data: int  # bytes of `here`, which runs with the same key need only once
    key: Hashable


def _together(needs: Collection[_Need]) -> int:
    data = {need.key: need.data for need in needs}
    return sum(need.here - need.data for need in needs) + sum(data.values())


class Admission:
    """One thread decides who gets in. Each trainer is then built on a thread of its own.

    A job enters and leaves `_requests` only while it is held.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        loader: Loader,
        budget: int,
        work: WorkQueue,
        workers: Workers | None,
        on_review: Callable[[], None],
        tidy: Callable[[int], None],
    ) -> None:
        """`tidy` frees what else has lain idle, or is over so many bytes."""
        self._tidy = tidy
        self._on_review = on_review
        self._hold = scheduler.hold
        self._loader = loader
        self._budget, self._work = budget, work
        self._kept = int(_KEPT_FOR_SMALL * budget)
        self._small = max(int(_SMALL * budget), _ALWAYS_TRIED)
        self._workers = workers
        self._lock = threading.Lock()
        self._requests: dict[Job, Future[None]] = {}  # jobs that are waiting or loading
        self._needs: dict[Job, _Need] = {}  # of those waiting
        self._charges: dict[Job, _Need] = {}  # of those loading or loaded
        self._news = threading.Event()
        self._closed = False
        threading.Thread(target=self._keep, name="nablab-memory", daemon=True).start()

    def queue(self, job: Job, blueprint: Blueprint | None = None) -> None:
        """Have a held job loaded and started, on a worker if there is a cluster."""
        self.request(job, True, blueprint)
        job.save(job.run.after("queued", provisional=False))

    def requeue(self, job: Job) -> None:
        """A held job gives up its trainer, and waits for another."""
        job.leave()
        self.queue(job)

    def recover(self, job: Job, error: Exception) -> None:
        """A held job's trainer has failed. If only its worker is to blame, find it another."""
        if not (isinstance(error, WorkerLost) and job.run.active):
            job.break_off(error)
            return
        try:
            job.detach()
            job.losses.note(error, job.run.seconds)
            self.queue(job)
        except Exception as obstacle:
            job.break_off(obstacle)

    def request(
        self, job: Job, trains: bool = False, blueprint: Blueprint | None = None
    ) -> Future[None]:
        """Have a held job loaded. If memory is full, a queued one waits; any other is refused."""
        if job not in self._requests:
            blueprint = blueprint or check(job.run.spec)
            on_worker = trains and self._workers is not None
            self.require_fits(blueprint, on_worker)
            # Even the largest run leaves room for small ones.
            here = min(bytes_needed(blueprint, on_worker), self._budget - self._kept)
            there = bytes_needed(blueprint) if on_worker else None
            data = min(data_bytes(blueprint), here)
            need = _Need(here, there, trains, data, data_key(blueprint) or job)
            with self._lock:
                self._requests[job] = Future()
                self._needs[job] = need
                self._charges.pop(job, None)
            job.wait = lambda: ("Starting", None)
            self.review()
        return self._requests[job]

    def require_fits(self, blueprint: Blueprint, on_worker: bool) -> None:
        if (need := bytes_needed(blueprint, on_worker)) > max(self._budget, _ALWAYS_TRIED):
            raise SpecError(
                ("layers",),
                f"This needs {need / 2**30:.2f} GB of memory, and nablab has"
                f" {self._budget / 2**30:.2f} here. Use a smaller net or smaller batches, or start"
                " the server with more --memory.",
            )

    def spare(self) -> int:
        """Bytes that there would be for requests, with every idle run unloaded."""
        with self._lock:
            busy = [need for job, need in self._charges.items() if not self._is_idle(job)]
            return self._budget - _together(busy)

    def withheld(self, person: str | None, size: int) -> int:
        """A student's large work leaves room for everybody's small work."""
        return self._kept if person and size > self._small else 0

    def make_room(self) -> None:
        self._tidy(self._room())
        for job in self._idle():
            if self._room() < 0:
                self._drop(job)

    def review(self) -> None:
        """Call it when a job stops being active, so that another may take its place."""
        self._news.set()
        self._on_review()

    def trim_students(self, share: int) -> None:
        """Unload each student's idle runs past so many bytes, but never the one used last."""
        taken: Counter[str] = Counter()
        for job in reversed(self._idle()):
            if owner := job.run.owner:
                before = taken[owner]
                taken[owner] += need.here if (need := self._charges.get(job)) else 0
                if before and taken[owner] > share:
                    self._drop(job)

    def close(self) -> None:
        self._closed = True
        self.review()

    def _keep(self) -> None:
        while not self._closed:
            with logged("Admitting runs"):
                self._admit()
            with logged("Unloading idle runs"):
                self._drop_stale()
                self._tidy(self._room())
            self._news.wait(IDLE_SECONDS / 10)
            self._news.clear()

    def _admit(self) -> None:
        with self._lock:
            waiting = list(self._needs.items())
        idle = self._idle()
        for job, need in waiting:
            try:
                withheld = self.withheld(job.run.owner, need.here)
                while idle and self._room(need) < withheld:
                    self._drop(idle.pop(0))
                if need.here <= self._small:
                    self._preempt(need.here + self._kept)
                # A request that has its run loaded can't wait for requests to end.
                if self._room(need) + (0 if need.trains else self._work.reserved) < withheld:
                    self._turn_away(job, _FULL)
                elif need.on_worker is None:
                    self._let_in(job, None)
                else:
                    self._seat(job, need.on_worker, idle)
            except Exception as error:
                self._give_up(job, error)

    def _preempt(self, size: int) -> None:
        """Students' large runs go back to the queue, the largest first, until so much is spare."""
        with self._lock:
            sizes = {job: need.here for job, need in self._charges.items()}
        large = [job for job, here in sizes.items() if self.withheld(job.run.owner, here)]
        for job in sorted(large, key=sizes.__getitem__, reverse=True):
            if self.spare() >= size:
                return
            with self._hold(job):
                try:
                    if job.run.status == "running":
                        self.requeue(job)
                except Exception as error:
                    self.recover(job, error)

    def _seat(self, job: Job, need: int, idle: list[Job]) -> None:
        assert self._workers
        with self._hold(job), self._lock:
            if not job.run.active:  # it was halted while it waited
                del self._needs[job]
                self._requests.pop(job).set_result(None)
                return
        if obstacle := self._workers.obstacle(need):
            self._turn_away(job, obstacle)
            return
        while not (seat := self._workers.seat(lambda: job.run, need)) and idle:
            self._drop(idle.pop(0))
        if seat:
            self._let_in(job, seat)
        else:
            self._turn_away(job, _FULL)

    def _room(self, *more: _Need) -> int:
        with self._lock:
            return self._budget - _together([*self._charges.values(), *more]) - self._work.reserved

    def _let_in(self, job: Job, seat: Seat | None) -> None:
        with self._lock:
            self._charges[job] = self._needs.pop(job)
        threading.Thread(
            target=self._load, args=[job, seat], name="nablab-loader", daemon=True
        ).start()

    def _turn_away(self, job: Job, why: str) -> None:
        with self._hold(job):
            job.wait = lambda: (why, None)
            if job.stepping and why != _FULL:  # its caller might otherwise wait for ever
                job.break_off(WorkerLost(why))
            if job.run.status != "queued":
                with self._lock:
                    del self._needs[job]
                    self._requests.pop(job).set_exception(WrongState(why))

    def _load(self, job: Job, seat: Seat | None) -> None:
        try:
            built = None if job.deleted else self._loader.build(job, seat)
            with self._hold(job):
                if built and not job.deleted:
                    self._loader.install(job, *built)
                    seat = None  # the job closes it from now on
                self._requests.pop(job).set_result(None)
        except Exception as error:
            self._give_up(job, error)
        if seat:
            seat.close()
        self.review()

    def _give_up(self, job: Job, error: Exception) -> None:
        """Loading has failed."""
        with self._hold(job):
            with self._lock:
                self._needs.pop(job, None)
                request = self._requests.pop(job)
            self.recover(job, error)
            if isinstance(error, WorkerLost):
                request.set_result(None)  # whoever waits for it asks again
            else:
                request.set_exception(error)
        self.review()

    def _idle(self) -> list[Job]:
        """The least recently used first."""
        with self._lock:
            return sorted(filter(self._is_idle, self._charges), key=lambda job: job.last_used)

    def _is_idle(self, job: Job) -> bool:
        return not job.run.active and job not in self._requests

    def _drop_stale(self) -> None:
        idle = self._idle()
        surplus = set([job for job in idle if not job.is_watched][:-MOST_IDLE])
        for job in idle:
            forgotten = time.perf_counter() - job.last_used > IDLE_SECONDS
            trainer = job.trainer
            if forgotten or trainer is None or trainer.lost or job in surplus:
                self._drop(job)

    def _drop(self, job: Job) -> None:
        with self._hold(job), self._lock:
            if self._is_idle(job):
                self._charges.pop(job, None)
                with logged(f"Unloading run {job.id}"):
                    job.detach()
