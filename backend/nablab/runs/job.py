"""A run in memory: its latest record, its trainer if it has one, and who is watching."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from nablab import work
from nablab.engine.measures import SERIES
from nablab.plugins.errors import PluginError
from nablab.plugins.versions import require_code
from nablab.runs.changes import changed_settings, repeated, steers
from nablab.runs.checkpoints import Checkpoints
from nablab.runs.drivers import HERE, Driver
from nablab.runs.failures import WorkerLosses, WorkerLost, broken_off, logged
from nablab.runs.history import Recent
from nablab.runs.pacing import Grant, TimeSlicer, automatic_histograms
from nablab.runs.state import Change, Event, Run, UnknownRun, planned
from nablab.runs.store import Revision, Store
from nablab.spec.limits import MAX_STEPS
from nablab.training import Model
from nablab.training.events import Histograms, Progress, Scores

_PATIENCE = 0.7  # seconds
_BATCH = 0.012  # seconds: about what a row of light turns takes

# What a queued run is waiting for, and how far that is.
Wait = Callable[[], tuple[str | None, float | None]]


class _Wakeups:
    """Sets events in batches, so that the loop doesn't fight a row of turns for Python's lock."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop, self._lock = loop, threading.Lock()
        self._events: list[asyncio.Event] = []

    def add(self, event: asyncio.Event) -> None:
        with self._lock:
            self._events.append(event)
            first = len(self._events) == 1
        if first:
            self._loop.call_soon_threadsafe(self._loop.call_later, _BATCH, self._set_all)

    def _set_all(self) -> None:
        with self._lock:
            events, self._events = self._events, []
        for event in events:
            event.set()


_wakeups = lru_cache(1)(_Wakeups)


class Subscription:
    def __init__(self, look: Callable[[], Run]) -> None:
        self._look = look
        self._loop = asyncio.get_running_loop()
        self.changed = asyncio.Event()
        self.halted = asyncio.Event()

    def look(self) -> Run:
        """The run now. The events are set by whatever happens to it from here on."""
        self.changed.clear()
        self.halted.clear()
        return self._look()

    def wake(self, halted: bool, with_others: bool) -> None:
        with suppress(RuntimeError):  # the loop has closed, and with it the watcher
            if with_others and not halted:
                _wakeups(self._loop).add(self.changed)
            elif not self.changed.is_set():
                self._loop.call_soon_threadsafe(self.changed.set)
            if halted:
                self._loop.call_soon_threadsafe(self.halted.set)


def patience(awaited: Callable[[], bool] = lambda: True) -> work.Supervisor:
    """Gives up scoring that is awaited, once this thread has worked for a while.

    It counts processor time, so that a busy machine gives up no more than an idle one.
    """
    limit = time.thread_time() + _PATIENCE
    return work.Until(lambda: awaited() and time.thread_time() > limit)


def _nothing() -> tuple[None, None]:
    return None, None


class Job:
    """Anyone may look at a job. To change it, hold it: see `Scheduler.hold`."""

    def __init__(self, run: Run, store: Store, checkpoints: Checkpoints) -> None:
        self.id = run.id
        self.run = run  # never ahead of the store, so a crash takes back nothing that was seen
        self.recent = Recent(run.step - 1)  # never behind `run`
        self.trainer: Driver | None = None  # always at the run's step, with all its changes
        self.place = HERE  # of its trainer
        self.losses = WorkerLosses()
        self.wait: Wait = _nothing
        self.deleted = False
        self.halters: set[object] = set()  # those who are waiting to halt it
        self.last_used = time.perf_counter()
        self._store = store
        self._checkpoints = checkpoints
        self._model: Model | None = None
        self._subscriptions: set[Subscription] = set()
        self._pause_at: int | None = None
        self._slicer = TimeSlicer()
        self._upcoming = store.upcoming(run.id) if run.parent else []

    def look(self) -> Run:
        run = self.run
        if self.deleted:
            raise UnknownRun
        if run.status != "queued":
            return run.as_shown()
        message, progress = self.wait()
        return run.model_copy(update={"message": message, "progress": progress})

    @contextmanager
    def watched(self) -> Iterator[Subscription]:
        subscription = Subscription(self.look)
        self._subscriptions.add(subscription)
        try:
            yield subscription
        finally:
            self._subscriptions.discard(subscription)

    @property
    def is_watched(self) -> bool:
        return bool(self._subscriptions)

    def save(
        self, run: Run, progress: Progress | None = None, histograms: Sequence[Histograms] = ()
    ) -> None:
        """Store the run's next record, with what led to it, and only then show it."""
        self.recent = self.recent.then(self._store.save(run, progress, histograms))
        self._show(run)

    def revise(self, run: Run) -> None:
        """Like `save`, for the run with a new name or one more change."""
        if len(run.changes) == len(self.run.changes):
            self._store.save(run)
            self._show(run)
        else:  # once steered, a fork no longer follows its parent
            self._change(run, [] if steers(run.changes[-1].settings) else self._upcoming)

    def annotate(self, run: Run) -> None:
        """Likewise for the run with another star or note."""
        self._store.annotate(run)
        self._show(run)

    def _change(self, run: Run, upcoming: list[Revision]) -> None:
        self._store.revise(run, len(upcoming))
        self._upcoming = upcoming
        if run.spec.training.steps_per_second != self.run.spec.training.steps_per_second:
            self._slicer.pacer.hurry()
        self._model = None  # with more epochs, an early stop's best weights no longer stand
        self._show(run)
        if self.trainer is not None:
            self.trainer.revise(run.spec)

    def _follow_parent(self) -> Driver:
        """Make the changes that a fork's parent made at this step."""
        while self._upcoming and self._upcoming[0].step == self.run.step:
            run, (revision, *rest) = self.run, self._upcoming
            require_code(run.plugins)
            blueprint = repeated(run, revision)
            change = Change(step=run.step, settings=changed_settings(run.spec, blueprint.spec))
            fields = planned(blueprint) | {"changes": [*run.changes, change]}
            self._change(run.model_copy(update=fields), rest)
        assert self.trainer is not None
        return self.trainer

    def discard(self) -> None:
        self.deleted = True
        self.detach()
        self._show(self.run.after("deleted"))

    def _show(self, run: Run) -> None:
        self.run = run
        self.last_used = time.perf_counter()
        for subscription in tuple(self._subscriptions):
            subscription.wake(halted=not run.active, with_others=self.light)

    def attach(self, trainer: Driver) -> None:
        self.trainer, self.place = trainer, trainer.place
        self.wait = _nothing
        if trainer.step == 0:
            self.save(self.run, histograms=automatic_histograms(self.run, trainer))

    def detach(self) -> None:
        """Free the memory. The store and the checkpoint are enough to bring it all back."""
        trainer, self.trainer, self._model = self.trainer, None, None
        self.recent = Recent(self.run.step)
        self.wait = _nothing  # a replay's progress refers to its trainer
        if trainer is not None:
            trainer.close()

    def leave(self) -> None:
        """Detach, with nothing left to replay."""
        assert self.trainer is not None
        self._checkpoints.save(self.run, self.trainer)
        self.detach()

    def model(self) -> Model | None:
        """A copy of the weights, shared until the next step. None without a trainer."""
        self.last_used = time.perf_counter()
        if self.trainer is None:
            return None
        if self._model is None or self._model.step != self.trainer.step:
            self._model = self.trainer.model()
        return self._model

    def aim(self, steps: int | None) -> None:
        """Pause after so many more steps, taken flat out; or with None, go on to the end."""
        self._pause_at = None if steps is None else self.run.step + steps

    @property
    def stepping(self) -> bool:
        """Whether someone is waiting for it to pause."""
        return self._pause_at is not None

    def start(self) -> None:
        self._slicer.pacer.start()
        self.save(self.run.after("started", provisional=False))

    @property
    def due(self) -> float:
        """When its next turn should come, by `time.perf_counter`."""
        return self._slicer.pacer.next_turn

    @property
    def light(self) -> bool:
        """Whether it is one of a crowd, and its turns are mostly Python."""
        return self._slicer.pacer.light

    @property
    def brief(self) -> bool:
        """Whether it keeps a pace with turns that take little time."""
        return self._slicer.pacer.brief

    def take_turn(self, grant: Grant) -> None:
        """Train for a short while."""
        trainer, run = self._follow_parent(), self.run
        pace = run.spec.training.steps_per_second if self._pause_at is None else None
        until = min(
            self._pause_at or MAX_STEPS, self._upcoming[0].step if self._upcoming else MAX_STEPS
        )
        progress, seconds = self._slicer.train(run, trainer, until, pace, grant)
        histograms = progress.histograms
        if trainer.ending is None and trainer.step != self._pause_at:  # halting takes its own
            histograms = histograms + self._slicer.histograms_if_due(run, trainer)

        fields: dict[str, Any] = {"step": trainer.step, "seconds": run.seconds + seconds}
        fields["series"] = [*dict.fromkeys([*SERIES, *run.series, *progress.series])][len(SERIES) :]
        if progress.validations:
            last = progress.validations[-1]
            fields["validation"] = Scores(
                cost=last.cost, accuracy=last.accuracy, series=last.series
            )
        self.save(run.model_copy(update=fields), progress, histograms)

        trainer = self._follow_parent()
        if trainer.ending is not None:
            self.halt(trainer.ending.status, trainer.ending.message)
        elif trainer.step == self._pause_at:
            self.halt("paused")
        else:
            self._slicer.checkpoint_if_due(
                trainer, lambda: self._checkpoints.save(self.run, trainer)
            )

    def halt(self, event: Event, message: str | None = None) -> None:
        """Pause or end the run, leaving its latest weights, histograms and scores."""
        trainer = self.trainer
        if trainer is None:
            self.save(self.run.after(event, message))
            return
        self._checkpoints.save(self.run, trainer)
        scores: dict[str, Any] = {}
        if event != "paused" and trainer.step > 0:
            scores = {"validation": trainer.scores("validation"), "test": trainer.scores("test")}
            scores["kept_step"] = trainer.ending.kept_step if trainer.ending else None
        histograms = automatic_histograms(self.run, trainer)
        self.save(self.run.after(event, message, **scores), histograms=histograms)

    def interrupt(self, event: Event, message: str | None = None) -> bool:
        """Halt at once, whatever has become of the trainer. False if that left no last scores."""
        try:
            with work.supervised_by(patience()):
                self.halt(event, message)
            return self.trainer is not None
        except work.Abandoned:
            self.save(self.run.after(event, message))
        except WorkerLost:
            self.detach()
            self.halt(event, message)
        except PluginError as error:  # in its last histograms or scores
            self.detach()
            self.halt(event, message or str(error))
        return False

    def break_off(self, error: Exception) -> None:
        """Give up the trainer, which may be ahead of the store, and say why. It never raises."""
        with logged(f"Unloading run {self.id}"):
            self.detach()
        if not self.run.active:
            return
        run = broken_off(self.run, error)
        try:
            self._store.save_halt(run)
        except Exception:  # what the store has will come back paused
            run = self.run.after("paused", run.message)
        self._show(run)
