"""Everything that can be done to runs. Methods may block, unless they are coroutines."""

import asyncio
import functools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from cachetools import LRUCache, cached

from nablab import machine, work
from nablab.data import DataUnavailable
from nablab.data.description import NO_EXAMPLES
from nablab.data.uploads.library import is_stand_in
from nablab.plugins.errors import PluginError
from nablab.plugins.versions import require_code
from nablab.runs.admission import Admission, Loader
from nablab.runs.annotations import Annotation, annotated
from nablab.runs.changes import edited, forked
from nablab.runs.checkpoints import Checkpoints, Position
from nablab.runs.drivers import HERE, Workers
from nablab.runs.failures import STORAGE_ERRORS, SUSPENDED, WorkerLost, logged
from nablab.runs.footprint import Footprint
from nablab.runs.history import History
from nablab.runs.job import Job, patience
from nablab.runs.model_files import ModelFile, model_at
from nablab.runs.pacing import Grant
from nablab.runs.rewind import Rewinder, require_reached
from nablab.runs.scheduler import Scheduler
from nablab.runs.state import Run, UnknownRun, WrongState, new_run
from nablab.runs.store import Store, copy_history, erase, erase_leftovers, hide
from nablab.runs.stream import Stream
from nablab.runs.warmup import Warmup
from nablab.runs.work_queue import WorkQueue
from nablab.spec import RunSpec, SpecError
from nablab.training import Blueprint, Model, Trainer, check, load_data
from nablab.training.events import Progress, Scores
from nablab.training.network import Network, build_network
from nablab.training.start import StartingWeights, kept_layers, require_unseen

_INTERRUPTED = "Paused when the server stopped."
_GRACE = 1.0  # seconds to wait on closing; a turn that takes longer is replayed next time
_PATIENCE = 1.8  # seconds that a pause waits for a user's own code, or for a worker
_SECOND_LOOK = 0.5  # seconds
_LOADING_TO_STOP = 0.8  # seconds that a stop waits for an unloaded run


class Runs:
    """The runs kept in a folder, which no other process may be using."""

    def __init__(
        self, folder: Path, memory_budget: int | None = None, workers: Workers | None = None
    ) -> None:
        """With `workers`, runs train there and not in this process."""
        memory_budget = memory_budget or machine.memory_budget()
        self.warmup = Warmup()
        self.halts = threading.Event()  # set whenever a run stops being active
        self.closed = False
        # By a name in place of a run's id: a small net that anyone may start from.
        self.public_source: Callable[[str], RunSpec | None] = lambda name: None
        self.store = Store(folder / "runs.sqlite")
        self._checkpoints = Checkpoints(folder / "checkpoints")
        erase_leftovers(self.store, self._checkpoints)
        self.memory_budget, self._workers = memory_budget, workers
        self._rewinder = Rewinder(self.store, self._checkpoints)
        self._scheduler = Scheduler(self._take_turn)
        self.requests = requests = WorkQueue(
            max(1, HERE.cores // 2), lambda: self._scheduler.crowd() * self.strain
        )
        loader = Loader(self.store, self._checkpoints, self.warmup)
        tidy = self._rewinder.tidy
        self._admission = requests.budget = Admission(
            self._scheduler, loader, memory_budget, requests, workers, self.halts.set, tidy
        )
        self._footprints: LRUCache[str, Footprint] = LRUCache(1024)  # by run
        self._footprints_lock = threading.Lock()
        # One job per run, for as long as it is active, loaded or watched.
        self._jobs: WeakValueDictionary[str, Job] = WeakValueDictionary()
        self._lock = threading.Lock()
        if workers:
            workers.start(self._follow_workers)

    @property
    def cores(self) -> int:
        """How many there are to train on, just now."""
        return sum(place.cores for place in (self._workers.places() if self._workers else [HERE]))

    @property
    def strain(self) -> float:
        """From 1 up: how much less often a class should get pictures, for its runs to keep pace."""
        return self._scheduler.strain()

    @property
    def memory(self) -> int:
        """Bytes for all trainers together, just now."""
        return self._workers.memory() if self._workers else self.memory_budget

    def create(
        self,
        spec: RunSpec,
        paused: bool = False,
        owner: str | None = None,
        provisional: bool = False,
    ) -> Run:
        blueprint = check(spec)
        self._admission.require_fits(blueprint, self._workers is not None)
        run = new_run(blueprint, owner).model_copy(update={"provisional": provisional})
        with self.starting([run]) as (run,):
            self.store.add(run)
        return run if paused else self.resume(run.id, blueprint)

    @contextmanager
    def starting(self, runs: list[Run]) -> Iterator[list[Run]]:
        """Gives each new run its own copy of the weights that it starts from. Store them within."""
        source_model = functools.cache(self._source_model)
        unseen = set()  # a sweep's arms share their splits, each of which has to be loaded

        def supplied(run: Run) -> Run:
            if not run.spec.start:
                return run
            source = source_model(run.spec.start.run)
            if not (kept := _kept(run.spec, source.network)):
                message = "No layer has the same place and shape as in the run to start from."
                raise SpecError((), f"{message} Use its layers, or start afresh.", {"start": None})
            split = run.spec.start.run, run.spec.data.model_dump_json(), run.spec.seed
            if (split, run.spec.one_shot) not in unseen and not is_stand_in(run.spec.data.id):
                require_unseen(run.spec, source)
                unseen.add((split, run.spec.one_shot))
            self._checkpoints.save_start(run.id, StartingWeights.of(source))
            return run.model_copy(update={"inherited": kept})

        try:
            yield [supplied(run) for run in runs]
        except BaseException:
            for run in runs:
                self._checkpoints.delete(run.id)
            raise

    def source_spec(self, run_id: str) -> RunSpec:
        """Of a run to start from. Raises UnknownRun."""
        return self.public_source(run_id) or self.get(run_id).spec

    def inherited(self, spec: RunSpec, run_id: str) -> list[str]:
        """The layers of a new run that would take that run's weights."""
        source = check(self.source_spec(run_id))
        return _kept(spec, build_network(source.spec, source.outline))

    def _source_model(self, run_id: str) -> Model:
        if spec := self.public_source(run_id):
            return _trained(spec.model_dump_json())
        try:
            return self.model(run_id)
        except UnknownRun:
            raise no_source() from None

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
        for _, cost, accuracy, own in self.store.validations(run_id, 0, step)[-1:]:
            run = run.model_copy(
                update={"validation": Scores(cost=cost, accuracy=accuracy, series=own)}
            )
        try:
            self.store.begin_fork(run, shared, upcoming)
            self._checkpoints.copy(run_id, run.id, Position(step, shared))
            copy_history(self.store, run_id, run.id, step)
            self.store.finish_fork(run)
        except Exception:
            erase(self.store, self._checkpoints, [run.id])
            raise
        return run if paused else self.resume(run.id)

    def open(self, file: ModelFile) -> Run:
        """A saved model as a run. Its data must be here, or have a stand-in."""
        run, header = file.run(), file.header
        histograms = []
        if not is_stand_in(run.spec.data.id):
            histograms = [file.trainer(load_data(run.spec)).histograms()]
        progress = Progress(1, dict(file.series), header.validations, [])
        try:
            if run.spec.start and (start := file.start(load_data(run.spec))):
                self._checkpoints.save_start(run.id, start)
            self._checkpoints.put(run, file.checkpoint)
            if is_stand_in(run.spec.data.id):  # with no trainer, it couldn't be written again
                self._opened_file(run.id).write_bytes(file.to_bytes())
            self.store.add_whole(run, header.revisions, progress, histograms)
        except Exception:
            self._checkpoints.delete(run.id)
            raise
        return run

    def saved(self, run_id: str) -> ModelFile:
        """The run as it is now, for `open` and `nablab.load`."""
        run = self.get(run_id)
        if run.opened_at is not None and is_stand_in(run.spec.data.id):
            return ModelFile.from_bytes(self._opened_file(run_id).read_bytes()).named(run.spec.name)
        history, revisions = self.history(run_id, until=run.step), self.store.revisions(run_id)
        with self.rewound(run_id, run.step) as trainer:
            return ModelFile.of(run, trainer, revisions, history)

    def _opened_file(self, run_id: str) -> Path:
        return self.folder_of(run_id) / "opened.model"

    def rewound(self, run_id: str, step: int) -> AbstractContextManager[Trainer]:
        """A trainer as the run's was after that step, to read from within a `with` block."""
        require_reached(run := self.get(run_id), step)
        work.reserve(self.footprint(run_id).replay, "Going back in this run")
        return self._rewinder.at(run, step)

    def footprint(self, run_id: str) -> Footprint:
        with self._footprints_lock:
            found = self._footprints.get(run_id)
        if found is None:
            try:
                found = Footprint.of(self.get(run_id).spec)
            except (SpecError, DataUnavailable):  # whatever needs the lost data will say so
                return Footprint()
            with self._footprints_lock:
                self._footprints[run_id] = found
        return found

    def reserve_look(self, run_id: str, more: int = 0) -> None:
        """Memory for this request to use the run's net, and so many bytes besides."""
        work.reserve(self.footprint(run_id).look + more, "This request")

    def get(self, run_id: str) -> Run:
        return self._job(run_id).look()

    def get_many(self, run_ids: list[str]) -> list[Run]:
        """Less any that have been deleted."""
        return self._up_to_date(lambda: self.store.runs(run_ids))

    def owner_if_open(self, run_id: str) -> str | None:
        """Of a student's run that is active, loaded or watched. It never blocks."""
        job = self._jobs.get(run_id)
        return job.run.owner if job and not job.deleted else None

    def on_data(self, data_id: str) -> list[Run]:
        return self._up_to_date(lambda: self.store.runs_on(data_id))

    def active(self) -> list[Run]:
        """Everyone's queued and running runs."""
        return [job.run for job in self._active_jobs()]

    def trim_students(self, share: int) -> None:
        """Keep about so many bytes of each student's idle runs loaded."""
        self._admission.trim_students(share)

    def resume(self, run_id: str, blueprint: Blueprint | None = None) -> Run:
        """A caller that has just checked its spec passes what that gave."""
        with self._held(run_id) as job:
            job.run.require("queued", "resumed")
            job.aim(None)
            if not job.run.active:
                self._activate(job, blueprint)
            return job.look()

    def step(self, run_id: str, steps: int) -> None:
        """Begin to take so many steps, flat out, and then pause again. See `halted`."""
        with self._held(run_id) as job:
            _refuse_if_swept(job.run, "stepped")
            job.run.require("queued", "stepped")
            if job.run.active:
                raise WrongState(f"The run is {job.run.status}. Pause it before stepping.")
            job.aim(steps)
            self._activate(job)

    def pause(self, run_id: str, message: str | None = None) -> Run:
        _refuse_if_swept(self.get(run_id), "paused")
        with self._halting(run_id) as job:
            job.run.require("paused")
            if job.run.active:
                job.interrupt("paused", message)
            return job.look()

    def suspend(self, run_id: str) -> None:
        """Pause any active run, even a sweep's. One that was only stepping isn't meant to go on."""
        with self._halting(run_id) as job:
            if job.run.active:
                job.interrupt("paused", None if job.stepping else SUSPENDED)

    def stop(self, run_id: str) -> Run:
        if (run := self.get(run_id)).status == "paused" and run.step:
            with suppress(Exception):  # final scores need its trainer, but stopping doesn't
                with self._held(run_id) as job:
                    loading = [] if job.trainer else [self._admission.request(job)]
                wait(loading, _LOADING_TO_STOP)
        with self._halting(run_id) as job:
            job.run.require("stopped")
            tries_plugins = job.trainer and job.run.plugins  # if they fail or hang, once is enough
            if not job.interrupt("stopped") and job.run.step and not tries_plugins:
                threading.Thread(target=self._score, args=[run_id], daemon=True).start()
            return job.look()

    def _score(self, run_id: str) -> None:
        """A stopped run's last scores, where they take too long to wait for."""
        gone = UnknownRun, WrongState, DataUnavailable, SpecError, PluginError, work.NoRoom
        with logged("Scoring a stopped run"), suppress(*gone):
            with self.requests.open(self.get(run_id).owner, run_id=run_id):
                model = self.model(run_id)
                splits = {"validation": model.dataset.validation, "test": model.dataset.test}
                scores = {name: model.scores(split) for name, split in splits.items()}
            with self._held(run_id) as job:
                if not self.closed:
                    job.save(job.run.model_copy(update=scores))

    def edit(self, run_id: str, part: dict[str, Any]) -> Run:
        """Rename a run, or change its live settings from the next step on."""
        with self._held(run_id) as job:
            _refuse_if_swept(job.run, "changed")
            was_finished = job.run.status == "finished"
            revised = edited(job.run, part)
            if revised.changes != job.run.changes and is_stand_in(revised.spec.data.id):
                raise WrongState(NO_EXAMPLES)
            job.revise(revised)
            if was_finished and job.run.status == "paused":
                job.aim(None)
                self._activate(job)
            return job.look()

    def annotate(self, run_id: str, annotation: Annotation) -> Run:
        with self._held(run_id) as job:
            job.annotate(annotated(job.run, annotation))
            return job.look()

    def delete(self, run_id: str) -> None:
        _refuse_if_swept(self.get(run_id), "deleted")
        with self._halting(run_id) as job:
            hide(self.store, [run_id])
            job.discard()
        self._erase([run_id])

    def delete_unstarred(self, run_ids: list[str]) -> list[str]:
        """Gives those that it deleted."""
        found, deleted = self.get_many(run_ids), []
        for run in found:
            _refuse_if_swept(run, "deleted")
        try:
            for run_id in (run.id for run in found if not run.starred):
                with suppress(UnknownRun), self._halting(run_id) as job:
                    if not job.run.starred:  # another tab may just have starred it
                        hide(self.store, [run_id])
                        job.discard()
                        deleted.append(run_id)
        finally:
            self._erase(deleted)
        return deleted

    def delete_sweep(self, sweep_id: str, run_ids: list[str]) -> None:
        """The sweep and its runs go in one commit, so that a crash can't leave part of it."""
        with ExitStack() as holds:
            jobs = [holds.enter_context(self._halting(run_id)) for run_id in run_ids]
            hide(self.store, run_ids, sweep_id)
            for job in jobs:
                job.discard()
        self._erase(run_ids)

    def model(self, run_id: str) -> Model:
        """The run's latest weights, to use on any thread. It may have to be loaded first."""
        require_code((run := self.get(run_id)).plugins)
        self.reserve_look(run_id)
        if run.opened_at is not None and is_stand_in(run.spec.data.id):
            found = self._checkpoints.nearest(run, Position(run.step, len(run.changes)), None)
            assert found
            return model_at(run.spec, load_data(run.spec), found[1], run.kept_step)
        while True:
            with self._held(run_id) as job:
                try:
                    if (model := job.model()) is not None:
                        return model
                except WorkerLost as error:
                    self._admission.recover(job, error)
                if self._workers and (run := job.run).active:
                    break  # it may wait a long time for a worker, and the caller shouldn't
                loading = self._admission.request(job)
            if wait([loading], _SECOND_LOOK).done:
                loading.result()
            work.proceed()
        with self.rewound(run_id, run.step) as trainer:
            return trainer.model()

    def folder_of(self, run_id: str) -> Path:
        """Where its checkpoints are. Whatever is put there is deleted with the run."""
        return self._checkpoints.folder_of(run_id)

    def history(self, run_id: str, after: int = 0, until: int | None = None) -> History:
        run = self.get(run_id)
        until = run.step if until is None else min(until, run.step)
        return History.of(self.store, run_id, after, until, run.series)

    async def stream(
        self, run_id: str, after: int = 0, points: int | None = None, smoothing: float | None = None
    ) -> Stream:
        job = await asyncio.to_thread(self._job, run_id)
        return Stream(job, self.store, after, points, smoothing)

    async def halted(self, run_id: str) -> Run:
        """The run, once it has paused or ended."""
        job = await asyncio.to_thread(self._job, run_id)
        with job.watched() as subscription:
            while (run := subscription.look()).active:
                await subscription.halted.wait()
        return run

    def pause_all(self) -> None:
        """Take no more steps, ever. Runs come back paused, whether or not they halt in time."""
        self.closed = True
        self._scheduler.close()
        self._admission.close()
        deadline = time.perf_counter() + _GRACE
        for job in self._active_jobs():
            patience = deadline - time.perf_counter()
            with (
                suppress(TimeoutError, *STORAGE_ERRORS),
                _cutting_short(job, patience),
                self._scheduler.hold(job, patience),
            ):
                if job.run.active and patience > 0:
                    job.interrupt("paused", _INTERRUPTED)

    def close(self) -> None:
        self.pause_all()
        self.store.close()

    def _job(self, run_id: str) -> Job:
        if job := self._jobs.get(run_id):  # the lock's holder may be waiting for the store
            return job
        with self._lock:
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
                self._admission.review()

    @contextmanager
    def _halting(self, run_id: str) -> Iterator[Job]:
        with _cutting_short(self._job(run_id), _PATIENCE), self._held(run_id) as job:
            yield job
            if job.trainer and job.trainer.lost:
                job.detach()

    def _open_jobs(self) -> list[Job]:
        """Iterating over the dictionary itself fails if another thread lets a job go meanwhile."""
        return [job for reference in self._jobs.valuerefs() if (job := reference())]

    def _active_jobs(self) -> list[Job]:
        return [job for job in self._open_jobs() if job.run.active]

    def _up_to_date(self, read: Callable[[], list[Run]]) -> list[Run]:
        """Runs from the store, with what only their jobs know."""
        with self._lock:
            jobs = {job.id: job for job in self._open_jobs()}
            stored = read()
        runs = []
        for run in stored:
            with suppress(UnknownRun):
                runs.append(jobs[run.id].look() if run.id in jobs else _at_rest(run).as_shown())
        return runs

    def _activate(self, job: Job, blueprint: Blueprint | None = None) -> None:
        require_code(job.run.plugins)
        job.losses.clear()
        if job.trainer is not None:
            job.start()
        else:
            self._admission.queue(job, blueprint)

    def _follow_workers(self) -> None:
        assert self._workers
        self._scheduler.resize(sum(place.all_turns for place in [HERE, *self._workers.places()]))
        self._admission.review()

    def _take_turn(self, job: Job, grant: Grant) -> None:
        try:
            if self._workers and job.trainer and self._workers.should_move(job.trainer):
                self._admission.requeue(job)
            else:
                with work.supervised_by(patience(lambda: bool(job.halters))):
                    job.take_turn(grant)
        except Exception as error:
            self._admission.recover(job, error)
        if not job.run.active:
            self._admission.review()

    def _erase(self, run_ids: list[str]) -> None:
        self.requests.stop(lambda request: request.run_id in run_ids, UnknownRun())
        for run_id in run_ids:
            self._rewinder.forget(run_id)
        erase(self.store, self._checkpoints, run_ids)


@contextmanager
def _cutting_short(job: Job, seconds: float) -> Iterator[None]:
    """A plug-in may never return, and a validation or a worker may take long.

    The trainer is then given up, which loses nothing that is stored.
    """

    def close() -> None:
        if trainer := job.trainer:
            trainer.close()

    timer = threading.Timer(seconds, close)
    if job.run.plugins or job.place is not HERE:
        timer.start()
    job.halters.add(timer)
    try:
        yield
    finally:
        job.halters.remove(timer)
        timer.cancel()


@cached(LRUCache(8), condition=threading.Condition())  # so a whole class trains it only once
def _trained(spec_json: str) -> Model:
    spec = check(RunSpec.model_validate_json(spec_json)).spec
    trainer = Trainer(spec, load_data(spec))
    trainer.advance(trainer.total_steps)
    return trainer.model()


def _kept(spec: RunSpec, source: Network) -> list[str]:
    return kept_layers(build_network(spec, check(spec).outline), source)


def no_source() -> SpecError:
    message = "There is no such run to start from. It may have been deleted."
    return SpecError((), message, {"start": None})


def _refuse_if_swept(run: Run, done: str) -> None:
    if run.sweep:
        raise WrongState(
            f"The run is part of a sweep, which would be unfair if it were {done}."
            " Fork the run, or stop or delete the sweep."
        )


def _at_rest(run: Run) -> Run:
    """A stored run that has no job. If it says it is active, it was cut off."""
    return run.after("paused", _INTERRUPTED, halted=run.halted) if run.active else run
