"""Giving a job its trainer: loading the data, compiling, and replaying lost steps."""

from functools import partial

from nablab.runs.checkpoints import Checkpoints, Mark
from nablab.runs.drivers import Driver, Local, Seat
from nablab.runs.job import Job
from nablab.runs.replay import Replay
from nablab.runs.store import Store
from nablab.runs.warmup import Warmup, count_kernels
from nablab.training import load_data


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

        report("Preparing the data", None)
        dataset = load_data(run.spec, report)
        end = Mark(run.step, len(revisions) - 1)
        self._checkpoints.delete_beyond(job.id, end)
        nearest = partial(self._checkpoints.nearest, job.id)
        if seat:
            seat.open(dataset, run.step, revisions, nearest(end, None), report)
            return seat, len(revisions)
        job.wait = _compiling
        with self._warmup.held_back():
            trainer = Replay(dataset, nearest).seek(run.step, revisions, report_replay)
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
