"""Everything that can be done to runs. Methods may block, unless they are coroutines."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from nablab.runs.checkpoints import Checkpoints, Mark
from nablab.runs.copying import copy_history
from nablab.runs.edits import edited
from nablab.runs.errors import STORAGE_ERRORS, UnknownRun, WrongState
from nablab.runs.feed import Feed
from nablab.runs.forks import forked
from nablab.runs.history import History
from nablab.runs.job import Job
from nablab.runs.loader import Loader
from nablab.runs.memory import MEMORY_BUDGET, Memory
from nablab.runs.past import Past, require_reached
from nablab.runs.records import Run, new_run
from nablab.runs.scheduler import Scheduler
from nablab.runs.store import Store
from nablab.runs.warmup import Warmup
from nablab.spec import RunSpec
from nablab.training import Model, Trainer, check
from nablab.training.events import Scores

_INTERRUPTED = "Paused when the server stopped."
_GRACE = 1.0  # seconds to wait on closing; a turn that takes longer is replayed next time


class Runs:
    """The runs kept in a folder, which no other process may be using."""

    def __init__(self, folder: Path, memory_budget: int = MEMORY_BUDGET) -> None:
        self.warmup = Warmup()
        self.halts = threading.Event()  # set whenever a run stops being active
        self.closed = False
        self.store = Store(folder / "runs.sqlite")
        self._checkpoints = Checkpoints(folder / "checkpoints")
        for run_id in self.store.unfinished_forks():
            self._erase(run_id)
        self._past = Past(self.store, self._checkpoints)
        self._scheduler = Scheduler(self._take_turn)
        loader = Loader(self.store, self._checkpoints, self.warmup)
        self._memory = Memory(
            self._scheduler, loader, memory_budget, self.halts.set, self._past.forget_unused
        )
        # One job per run, for as long as it is active, loaded or watched.
        self._jobs: WeakValueDictionary[str, Job] = WeakValueDictionary()
        self._jobs_lock = threading.Lock()

    def create(self, spec: RunSpec, paused: bool = False, owner: str | None = None) -> Run:
        run = new_run(check(spec), owner)
        self.store.add(run)
        return run if paused else self.resume(run.id)

    def fork(
        self,
        run_id: str,
        step: int,
        part: dict[str, Any],
        paused: bool = False,
        owner: str | None = None,
    ) -> Run:
        """A run with another's first steps, and part of a spec applied from there on."""
        with self._held(run_id) as job:
            parent = job.run
            revisions = self.store.revisions(run_id) + self.store.upcoming(run_id)
        require_reached(parent, step)
        run, shared, upcoming = forked(parent, revisions, step, part)
        run = run.model_copy(update={"owner": owner})
        for _, cost, accuracy in self.store.validations(run_id, 0, step)[-1:]:
            run = run.model_copy(update={"validation": Scores(cost=cost, accuracy=accuracy)})
        try:
            self.store.begin_fork(run, shared, upcoming)
            self._checkpoints.copy(run_id, run.id, Mark(step, shared))
            copy_history(self.store, run_id, run.id, step)
            self.store.finish_fork(run)
        except Exception:
            self._erase(run.id)
            raise
        return run if paused else self.resume(run.id)

    def rewound(self, run_id: str, step: int) -> AbstractContextManager[Trainer]:
        """A trainer as the run's was after that step, to read from within a `with` block."""
        return self._past.at(self.get(run_id), step)

    def get(self, run_id: str) -> Run:
        return self._job(run_id).look()

    def newest(self, limit: int, offset: int = 0, owner: str | None = None) -> list[Run]:
        return self._up_to_date(lambda: self.store.newest_runs(limit, offset, owner))

    def on_data(self, data_id: str) -> list[Run]:
        return self._up_to_date(lambda: self.store.runs_on(data_id))

    def _up_to_date(self, read: Callable[[], list[Run]]) -> list[Run]:
        with self._jobs_lock:
            jobs = dict(self._jobs)
            stored = read()
        runs = []
        for run in stored:
            with suppress(UnknownRun):
                runs.append(jobs[run.id].look() if run.id in jobs else _at_rest(run))
        return runs

    def count(self, owner: str | None = None) -> int:
        return self.store.count_runs(owner)

    def active(self) -> list[Run]:
        """Everyone's queued and running runs."""
        with self._jobs_lock:
            return [job.run for job in self._jobs.values() if job.run.active]

    def resume(self, run_id: str) -> Run:
        with self._held(run_id) as job:
            _refuse_if_ended(job.run, "resumed")
            job.aim(None)
            if not job.run.active:
                self._activate(job)
            return job.look()

    def step(self, run_id: str, steps: int) -> None:
        """Begin to take so many steps, flat out, and then pause again. See `halted`."""
        with self._held(run_id) as job:
            _refuse_if_swept(job.run, "stepped")
            _refuse_if_ended(job.run, "stepped")
            if job.run.active:
                raise WrongState(f"The run is {job.run.status}. Pause it before stepping.")
            job.aim(steps)
            self._activate(job)

    def pause(self, run_id: str) -> Run:
        with self._held(run_id) as job:
            _refuse_if_swept(job.run, "paused")
            _refuse_if_ended(job.run, "paused")
            if job.run.active:
                job.halt("paused")
            return job.look()

    def stop(self, run_id: str) -> Run:
        run = self.get(run_id)
        if run.status == "paused" and run.step:
            with suppress(Exception):  # final scores need its trainer, but stopping doesn't
                self.model(run_id)
        with self._held(run_id) as job:
            _refuse_if_ended(job.run, "stopped")
            job.halt("stopped")
            return job.look()

    def edit(self, run_id: str, part: dict[str, Any]) -> Run:
        """Rename a run, or change its live settings from the next step on."""
        with self._held(run_id) as job:
            _refuse_if_swept(job.run, "changed")
            was_finished = job.run.status == "finished"
            job.revise(edited(job.run, part))
            if was_finished and job.run.status == "paused":
                job.aim(None)
                self._activate(job)
            return job.look()

    def delete(self, run_id: str) -> None:
        with self._held(run_id) as job:
            _refuse_if_swept(job.run, "deleted")
            self._erase(run_id)
            job.discard()
        self._past.forget(run_id)

    def delete_sweep(self, sweep_id: str, run_ids: list[str]) -> None:
        """The sweep and its runs go in one commit, so that a crash can't leave part of it."""
        with ExitStack() as holds:
            jobs = [holds.enter_context(self._held(run_id)) for run_id in run_ids]
            for run_id in run_ids:
                self._checkpoints.delete(run_id)
            self.store.delete(sweep_id, "sweeps")
            for job in jobs:
                job.discard()
        for run_id in run_ids:
            self._past.forget(run_id)

    def model(self, run_id: str) -> Model:
        """The run's latest weights, to use on any thread. It may have to be loaded first."""
        while True:
            with self._held(run_id) as job:
                if (model := job.model()) is not None:
                    return model
                loading = self._memory.request(job)
            loading.result()

    def history(self, run_id: str, after: int = 0, until: int | None = None) -> History:
        step = self.get(run_id).step
        return History.of(self.store, run_id, after, step if until is None else min(until, step))

    async def feed(
        self, run_id: str, after: int = 0, points: int | None = None, smoothing: float | None = None
    ) -> Feed:
        job = await asyncio.to_thread(self._job, run_id)
        return Feed(job, self.store, after, points, smoothing)

    async def halted(self, run_id: str) -> Run:
        """The run, once it has paused or ended."""
        job = await asyncio.to_thread(self._job, run_id)
        with job.watched() as watch:
            while (run := watch.look()).active:
                await watch.halted.wait()
        return run

    def pause_all(self) -> None:
        """Take no more steps, ever. Runs come back paused, whether or not they halt in time."""
        self.closed = True
        self._scheduler.close()
        self._memory.close()
        deadline = time.monotonic() + _GRACE
        with self._jobs_lock:
            jobs = [job for job in self._jobs.values() if job.run.active]
        for job in jobs:
            patience = deadline - time.monotonic()
            with suppress(TimeoutError, *STORAGE_ERRORS), self._scheduler.hold(job, patience):
                if job.run.active and patience > 0:
                    job.halt("paused", _INTERRUPTED)

    def close(self) -> None:
        self.pause_all()
        self.store.close()

    def _erase(self, run_id: str) -> None:
        self._checkpoints.delete(run_id)
        self.store.delete(run_id)

    def _job(self, run_id: str) -> Job:
        with self._jobs_lock:
            if (job := self._jobs.get(run_id)) is None:
                run = _at_rest(self.store.run(run_id))
                job = self._jobs[run_id] = Job(run, self.store, self._checkpoints)
            return job

    @contextmanager
    def _held(self, run_id: str) -> Iterator[Job]:
        job = self._job(run_id)
        with self._scheduler.hold(job):
            was_active = job.look().active
            yield job
            if job.deleted or (was_active and not job.run.active):
                self._memory.review()

    def _activate(self, job: Job) -> None:
        if job.trainer is not None:
            job.start()
        else:
            self._memory.request(job)
            job.update(status="queued", message=None)

    def _take_turn(self, job: Job, threads: int) -> None:
        try:
            job.take_turn(threads)
        except Exception as error:
            job.break_off(error)
        if not job.run.active:
            self._memory.review()


def _at_rest(run: Run) -> Run:
    """A stored run that has no job. If it says it is active, it was cut off."""
    if not run.active:
        return run
    return run.model_copy(update={"status": "paused", "message": _INTERRUPTED})


def _refuse_if_swept(run: Run, done: str) -> None:
    if run.sweep:
        raise WrongState(
            f"The run is part of a sweep, which would be unfair if it were {done}."
            " Fork the run, or stop or delete the sweep."
        )


def _refuse_if_ended(run: Run, done: str) -> None:
    if run.ended:
        advice = "Give it more epochs to go on." if run.status == "finished" else "Start a new one."
        raise WrongState(f"The run has {run.status}, so it can't be {done}. {advice}")
