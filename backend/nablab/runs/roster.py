"""The runs that are in use: a job for each, which is loaded and given turns while it is active."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from weakref import WeakValueDictionary

from nablab.runs.checkpoints import Checkpoints
from nablab.runs.drivers import WorkerLost, Workers
from nablab.runs.errors import STORAGE_ERRORS, UnknownRun
from nablab.runs.job import Job
from nablab.runs.loader import Loader
from nablab.runs.memory import Memory
from nablab.runs.past import Past
from nablab.runs.places import HERE
from nablab.runs.records import Run
from nablab.runs.scheduler import Scheduler
from nablab.runs.store import Store
from nablab.runs.turns import Terms
from nablab.runs.warmup import Warmup
from nablab.training import Model

_INTERRUPTED = "Paused when the server stopped."
_GRACE = 1.0  # seconds to wait on closing; a turn that takes longer is replayed next time
_SECOND_LOOK = 0.5  # seconds


class Roster:
    def __init__(
        self,
        store: Store,
        checkpoints: Checkpoints,
        warmup: Warmup,
        memory_budget: int,
        workers: Workers | None,
        on_review: Callable[[], None],
    ) -> None:
        """`on_review` is called whenever there may be room for another run."""
        self.past = Past(store, checkpoints)
        self._store, self._checkpoints, self._workers = store, checkpoints, workers
        self._scheduler = Scheduler(self._take_turn)
        loader = Loader(store, checkpoints, warmup)
        self._memory = Memory(
            self._scheduler, loader, memory_budget, workers, on_review, self.past.tidy
        )
        self.trim_students = self._memory.trim_students
        # One job per run, for as long as it is active, loaded or watched.
        self._jobs: WeakValueDictionary[str, Job] = WeakValueDictionary()
        self._lock = threading.Lock()
        if workers:
            workers.start(self._follow_workers)

    def job(self, run_id: str) -> Job:
        with self._lock:
            if (job := self._jobs.get(run_id)) is None:
                run = _at_rest(self._store.run(run_id))
                job = self._jobs[run_id] = Job(run, self._store, self._checkpoints)
            return job

    @contextmanager
    def held(self, run_id: str) -> Iterator[Job]:
        job = self.job(run_id)
        with self._scheduler.hold(job):
            was_active = job.look().active
            yield job
            if job.deleted or (was_active and not job.run.active):
                self._memory.review()

    def active(self) -> list[Job]:
        with self._lock:
            return [job for job in self._jobs.values() if job.run.active]

    def up_to_date(self, read: Callable[[], list[Run]]) -> list[Run]:
        """Runs from the store, with what only their jobs know."""
        with self._lock:
            jobs = dict(self._jobs)
            stored = read()
        runs = []
        for run in stored:
            with suppress(UnknownRun):
                runs.append(jobs[run.id].look() if run.id in jobs else _at_rest(run))
        return runs

    def activate(self, job: Job) -> None:
        job.losses.clear()
        if job.trainer is not None:
            job.start()
        else:
            self._memory.queue(job)

    def model(self, run_id: str) -> Model:
        while True:
            with self.held(run_id) as job:
                try:
                    if (model := job.model()) is not None:
                        return model
                except WorkerLost as error:
                    self._memory.recover(job, error)
                if self._workers and (run := job.run).active:
                    break  # it may wait a long time for a worker, and the caller shouldn't
                loading = self._memory.request(job)
            if wait([loading], _SECOND_LOOK).done:
                loading.result()
        with self.past.at(run, run.step) as trainer:
            return trainer.model()

    def close(self) -> None:
        self._scheduler.close()
        self._memory.close()
        deadline = time.monotonic() + _GRACE
        for job in self.active():
            patience = deadline - time.monotonic()
            with suppress(TimeoutError, *STORAGE_ERRORS), self._scheduler.hold(job, patience):
                if job.run.active and patience > 0:
                    job.interrupt("paused", _INTERRUPTED)

    def _follow_workers(self) -> None:
        assert self._workers
        self._scheduler.resize(sum(place.all_turns for place in [HERE, *self._workers.places()]))
        self._memory.review()

    def _take_turn(self, job: Job, terms: Terms) -> None:
        try:
            if self._workers and job.trainer and self._workers.should_move(job.trainer):
                job.leave()
                self._memory.queue(job)
            else:
                job.take_turn(terms)
        except Exception as error:
            self._memory.recover(job, error)
        if not job.run.active:
            self._memory.review()


def _at_rest(run: Run) -> Run:
    """A stored run that has no job. If it says it is active, it was cut off."""
    if not run.active:
        return run
    return run.model_copy(update={"status": "paused", "message": _INTERRUPTED})
