"""Everything that can be done to runs. Methods may block, unless they are coroutines."""

import asyncio
import threading
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import Any

from nablab.runs.checkpoints import Checkpoints, Mark
from nablab.runs.copying import copy_history
from nablab.runs.deleting import erase, erase_leftovers, hide
from nablab.runs.drivers import Workers
from nablab.runs.edits import edited
from nablab.runs.errors import WrongState
from nablab.runs.feed import Feed
from nablab.runs.forks import forked
from nablab.runs.history import History
from nablab.runs.memory import MEMORY_BUDGET
from nablab.runs.past import require_reached
from nablab.runs.places import HERE
from nablab.runs.records import Run, new_run
from nablab.runs.roster import Roster
from nablab.runs.store import Store
from nablab.runs.warmup import Warmup
from nablab.spec import RunSpec
from nablab.training import Model, Trainer, check
from nablab.training.events import Scores


class Runs:
    """The runs kept in a folder, which no other process may be using."""

    def __init__(
        self, folder: Path, memory_budget: int = MEMORY_BUDGET, workers: Workers | None = None
    ) -> None:
        """With `workers`, runs train there and not in this process."""
        self.warmup = Warmup()
        self.halts = threading.Event()  # set whenever a run stops being active
        self.closed = False
        self.store = Store(folder / "runs.sqlite")
        self._checkpoints = Checkpoints(folder / "checkpoints")
        erase_leftovers(self.store, self._checkpoints)
        self._memory_budget, self._workers = memory_budget, workers
        self._roster = Roster(
            self.store, self._checkpoints, self.warmup, memory_budget, workers, self.halts.set
        )

    @property
    def cores(self) -> int:
        """How many there are to train on, just now."""
        return sum(place.cores for place in (self._workers.places() if self._workers else [HERE]))

    @property
    def memory(self) -> int:
        """Bytes for all trainers together, just now."""
        return self._workers.memory() if self._workers else self._memory_budget

    def create(
        self,
        spec: RunSpec,
        paused: bool = False,
        owner: str | None = None,
        provisional: bool = False,
    ) -> Run:
        run = new_run(check(spec), owner).model_copy(update={"provisional": provisional})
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
        with self._roster.held(run_id) as job:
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
            erase(self.store, self._checkpoints, [run.id])
            raise
        return run if paused else self.resume(run.id)

    def rewound(self, run_id: str, step: int) -> AbstractContextManager[Trainer]:
        """A trainer as the run's was after that step, to read from within a `with` block."""
        return self._roster.past.at(self.get(run_id), step)

    def get(self, run_id: str) -> Run:
        return self._roster.job(run_id).look()

    def newest(self, limit: int, offset: int = 0, owner: str | None = None) -> list[Run]:
        return self._roster.up_to_date(lambda: self.store.newest_runs(limit, offset, owner))

    def on_data(self, data_id: str) -> list[Run]:
        return self._roster.up_to_date(lambda: self.store.runs_on(data_id))

    def count(self, owner: str | None = None) -> int:
        return self.store.count_runs(owner)

    def active(self) -> list[Run]:
        """Everyone's queued and running runs."""
        return [job.run for job in self._roster.active()]

    def trim_students(self, share: int) -> None:
        """Keep about so many bytes of each student's idle runs loaded."""
        self._roster.trim_students(share)

    def resume(self, run_id: str) -> Run:
        with self._roster.held(run_id) as job:
            _refuse_if_ended(job.run, "resumed")
            job.aim(None)
            if not job.run.active:
                self._roster.activate(job)
            return job.look()

    def step(self, run_id: str, steps: int) -> None:
        """Begin to take so many steps, flat out, and then pause again. See `halted`."""
        with self._roster.held(run_id) as job:
            _refuse_if_swept(job.run, "stepped")
            _refuse_if_ended(job.run, "stepped")
            if job.run.active:
                raise WrongState(f"The run is {job.run.status}. Pause it before stepping.")
            job.aim(steps)
            self._roster.activate(job)

    def pause(self, run_id: str, message: str | None = None) -> Run:
        with self._roster.held(run_id) as job:
            _refuse_if_swept(job.run, "paused")
            _refuse_if_ended(job.run, "paused")
            if job.run.active:
                job.interrupt("paused", message)
            return job.look()

    def stop(self, run_id: str) -> Run:
        run = self.get(run_id)
        if run.status == "paused" and run.step:
            with suppress(Exception):  # final scores need its trainer, but stopping doesn't
                self.model(run_id)
        with self._roster.held(run_id) as job:
            _refuse_if_ended(job.run, "stopped")
            job.interrupt("stopped")
            return job.look()

    def edit(self, run_id: str, part: dict[str, Any]) -> Run:
        """Rename a run, or change its live settings from the next step on."""
        with self._roster.held(run_id) as job:
            _refuse_if_swept(job.run, "changed")
            was_finished = job.run.status == "finished"
            job.revise(edited(job.run, part))
            if was_finished and job.run.status == "paused":
                job.aim(None)
                self._roster.activate(job)
            return job.look()

    def delete(self, run_id: str) -> None:
        with self._roster.held(run_id) as job:
            _refuse_if_swept(job.run, "deleted")
            hide(self.store, [run_id])
            job.discard()
        self._erase([run_id])

    def delete_sweep(self, sweep_id: str, run_ids: list[str]) -> None:
        """The sweep and its runs go in one commit, so that a crash can't leave part of it."""
        with ExitStack() as holds:
            jobs = [holds.enter_context(self._roster.held(run_id)) for run_id in run_ids]
            hide(self.store, run_ids, sweep_id)
            for job in jobs:
                job.discard()
        self._erase(run_ids)

    def model(self, run_id: str) -> Model:
        """The run's latest weights, to use on any thread. It may have to be loaded first."""
        return self._roster.model(run_id)

    def history(self, run_id: str, after: int = 0, until: int | None = None) -> History:
        step = self.get(run_id).step
        return History.of(self.store, run_id, after, step if until is None else min(until, step))

    async def feed(
        self, run_id: str, after: int = 0, points: int | None = None, smoothing: float | None = None
    ) -> Feed:
        job = await asyncio.to_thread(self._roster.job, run_id)
        return Feed(job, self.store, after, points, smoothing)

    async def halted(self, run_id: str) -> Run:
        """The run, once it has paused or ended."""
        job = await asyncio.to_thread(self._roster.job, run_id)
        with job.watched() as watch:
            while (run := watch.look()).active:
                await watch.halted.wait()
        return run

    def pause_all(self) -> None:
        """Take no more steps, ever. Runs come back paused, whether or not they halt in time."""
        self.closed = True
        self._roster.close()

    def close(self) -> None:
        self.pause_all()
        self.store.close()

    def _erase(self, run_ids: list[str]) -> None:
        for run_id in run_ids:
            self._roster.past.forget(run_id)
        erase(self.store, self._checkpoints, run_ids)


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
