"""Looking at runs without slowing them: each view is drawn afresh only when it has rested."""

import copy
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

from cachetools import LRUCache
from pydantic import BaseModel, Field

from nablab.data import CATALOGUE, DataUnavailable
from nablab.plugins.watchdog import thread_time
from nablab.runs import Run, Runs, WrongState
from nablab.training import Model, Trainer
from nablab.training.state import TrainState
from nablab.views.budget import Budget

View = TypeVar("View", bound=BaseModel)

# Shares of a run's time for all its views together. One that keeps its pace has time to spare.
SHARE, PACED_SHARE = 0.04, 0.2
ALL_SHARES = 0.36  # of a core, for the views of all runs together: Python can use only one
_REQUEST = 0.001  # seconds that a request costs, apart from drawing
_FIRST_COST = 0.02  # at most this is charged for a first drawing, which may compile kernels
_SHORTEST_WAIT = 0.04
_QUICK = 0.005  # seconds of drawing, up to which a picture waits for the one before it
_HELD_UP = 0.1  # seconds, after which it waits no longer
_WINDOW = 0.5  # seconds over which a run's speed is measured
_TRUSTED = 2  # windows in a row on pace
_LEAST_CORE = 0.1
_MOST_RUNS, _MOST_KEPT = 32, 4


class Look(BaseModel, Generic[View]):
    step: int = Field(description="Of the weights that it shows.")
    wait: float = Field(description="Seconds until asking again can give a newer picture.")
    view: View


@dataclass
class _CachedView:
    """One view of one run."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    cost: float = _FIRST_COST
    weight: float = 1.0
    due: float = -float("inf")
    # By what was asked: the step, status and picture.
    kept: LRUCache[Hashable, tuple[int, str, Any]] = field(
        default_factory=lambda: LRUCache(_MOST_KEPT)
    )


class _RunViews:
    """All views of one run."""

    def __init__(self, run: Run) -> None:
        self.views: dict[str, _CachedView] = defaultdict(_CachedView)
        self.due = -float("inf")  # the latest of its views'
        self._since, self._windows_on_pace = run, _TRUSTED
        self._used, self._cores = time.process_time(), 1.0

    def watched(self, now: float) -> list[float]:
        """The weights of the views that are being asked for."""
        return [cached.weight for cached in list(self.views.values()) if cached.due > now - 1]

    def share(self, run: Run, watched_runs: int) -> float:
        """Of a second on the clock, for all its views together."""
        pace, seconds = run.spec.training.steps_per_second, run.seconds - self._since.seconds
        if seconds >= _WINDOW:
            on_pace = run.step - self._since.step >= 0.95 * (pace or 0) * seconds - 1
            self._windows_on_pace = self._windows_on_pace + 1 if on_pace else 0
            self._cores = (time.process_time() - self._used) / seconds
            self._since, self._used = run, time.process_time()
        if pace:
            return PACED_SHARE if self._windows_on_pace >= _TRUSTED else SHARE
        # On a busy machine a run gets only part of a core, and so its views get less too.
        return SHARE * min(max(self._cores / watched_runs, _LEAST_CORE), 1)


class ViewCache:
    """However many watch a run, they share its pictures and the time that those may take."""

    def __init__(self, runs: Runs, students: int = 0) -> None:
        self._runs = runs
        self._lock, self._drawing = threading.Lock(), threading.Lock()
        self._by_run: LRUCache[str, _RunViews] = LRUCache(_MOST_RUNS + students)
        self._watched: set[_RunViews] = set()
        self._step: int | None = None

    def viewing(self, step: int | None) -> Self:
        """The same service, showing runs as they were after that step. None is now."""
        viewer = copy.copy(self)
        viewer._step = step
        return viewer

    def at(
        self,
        run_id: str,
        name: str,
        draw: Callable[[Model, Budget], View],
        asked: Hashable = None,
        weight: float = 1.0,
    ) -> Look[View]:
        """`asked` holds whatever else `draw` depends on. A new question is answered at once.

        Where many runs are watched, each one's views divide its time by `weight`.
        """
        if self._step is not None:
            with rewound(self._runs, run_id, self._step) as trainer:
                model = trainer.model()
            effort = Budget.FULL if model.step else Budget.LIVE
            return Look(step=model.step, wait=0, view=draw(model, effort))
        run = self._runs.get(run_id)
        self._runs.reserve_look(run_id)
        with self._lock:
            of_run = self._by_run.setdefault(run_id, _RunViews(run))
            cached = of_run.views[name]
            cached.weight = weight
        with cached.lock:
            run = self._runs.get(run_id)
            step, status, view = cached.kept.get(asked, (0, None, None))
            resting = run.active and time.perf_counter() < cached.due
            if view is None or not (resting or (step, status) == (run.step, run.status)):
                with self._in_line() if cached.cost < _QUICK else nullcontext():
                    step, view, cost = self._draw(run, draw)
                cached.kept[asked] = step, run.status, view
                cached.due = time.perf_counter()
                if run.active:  # the lesser of two costs, so that one hiccup doesn't freeze it
                    cached.due += self._rest(of_run, run, min(cost, cached.cost), weight)
                    cached.cost = cost
            elif run.active and not resting:  # a run that is late mustn't be asked all the more
                cached.due = time.perf_counter() + self._rest(of_run, run, 0, weight)
            step = run.model_step if step == run.step else step
            return Look(step=step, wait=max(cached.due - time.perf_counter(), 0), view=view)

    @contextmanager
    def _in_line(self) -> Iterator[None]:
        """Side by side, quick pictures fight for Python's lock, and each takes twice the time."""
        in_time = self._drawing.acquire(timeout=_HELD_UP)
        try:
            yield
        finally:
            if in_time:
                self._drawing.release()

    def _rest(self, of_run: _RunViews, run: Run, cost: float, weight: float) -> float:
        with self._lock:
            now = time.perf_counter()
            of_run.due = max(of_run.due, now)
            self._watched.add(of_run)
            self._watched -= {one for one in self._watched if one.due <= now - 1}
            runs, weights = len(self._watched), of_run.watched(now) or [weight]
            among_runs = ALL_SHARES / self._runs.strain / runs * weight / max(sum(weights), weight)
            share = min(of_run.share(run, runs) / len(weights), among_runs)
            rest = max((cost + _REQUEST) / share, _SHORTEST_WAIT)
            of_run.due = max(of_run.due, now + rest)
        return rest

    def _draw(self, run: Run, draw: Callable[[Model, Budget], View]) -> tuple[int, View, float]:
        if run.status == "queued":
            raise WrongState("The run is still starting. Look again once it is running.")
        if not run.active:
            require_at_hand(run.spec.data.id)
        began = thread_time()
        model = self._runs.model(run.id)
        view = draw(model, Budget.FULL if run.step and not run.active else Budget.LIVE)
        return model.step, view, thread_time() - began


def rewound(runs: Runs, run_id: str, step: int | None) -> AbstractContextManager[Trainer]:
    """A trainer to read from, as the run's was after that step, or when it had its present net."""
    run = runs.get(run_id)
    require_at_hand(run.spec.data.id)
    return runs.rewound(run_id, run.model_step if step is None else step)


def state_of(runs: Runs, run_id: str, step: int | None) -> TrainState:
    with rewound(runs, run_id, step) as trainer:
        return TrainState.of(trainer)


def require_at_hand(data_id: str) -> None:
    """Looking never starts a download."""
    if not (entry := CATALOGUE[data_id]).available:
        raise DataUnavailable(f"{entry.title} isn't downloaded yet. Training on it fetches it.")
