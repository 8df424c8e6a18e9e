"""Looking at runs without slowing them: each view is drawn afresh only when it has rested."""

import threading
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, Field

from nablab.data import CATALOGUE, DataUnavailable
from nablab.runs import Run, Runs, WrongState
from nablab.training import Model
from nablab.views.effort import Effort

View = TypeVar("View", bound=BaseModel)

# Shares of a run's time for all its views together. One that keeps its pace has time to spare.
SHARE, PACED_SHARE = 0.04, 0.2
_REQUEST = 0.002  # seconds that a request costs, apart from drawing
_FIRST_COST = 0.02  # at most this is charged for a first drawing, which may compile kernels
_SHORTEST_WAIT = 0.03
_PACE_WINDOW, _TRUSTED = 0.5, 2  # a run keeps its pace once it has for two windows in a row
_MOST_RUNS, _MOST_KEPT = 32, 4


class Look(BaseModel, Generic[View]):
    step: int = Field(description="Of the weights that it shows.")
    wait: float = Field(description="Seconds until asking again can give a newer picture.")
    view: View


@dataclass
class _Easel:
    """One view of one run."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    cost: float = _FIRST_COST
    due: float = -float("inf")
    # By what was asked: the step, status and picture.
    kept: OrderedDict[Hashable, tuple[int, str, Any]] = field(default_factory=OrderedDict)


class _Studio:
    """All views of one run."""

    def __init__(self, run: Run) -> None:
        self.easels: dict[str, _Easel] = defaultdict(_Easel)
        self._since, self._windows_on_pace = run, _TRUSTED

    def rest(self, run: Run, cost: float, now: float) -> float:
        pace, seconds = run.spec.training.steps_per_second, run.seconds - self._since.seconds
        if pace and seconds >= _PACE_WINDOW:
            on_pace = run.step - self._since.step >= 0.95 * pace * seconds - 1
            self._since, self._windows_on_pace = run, self._windows_on_pace + 1 if on_pace else 0
        share = PACED_SHARE if pace and self._windows_on_pace >= _TRUSTED else SHARE
        watched = sum(easel.due > now - 1 for easel in list(self.easels.values()))
        return max((cost + _REQUEST) * max(watched, 1) / share, _SHORTEST_WAIT)


class Looks:
    """However many watch a run, they share its pictures and the time that those may take."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._lock = threading.Lock()
        self._studios: OrderedDict[str, _Studio] = OrderedDict()

    def at(
        self, run_id: str, name: str, draw: Callable[[Model, Effort], View], asked: Hashable = None
    ) -> Look[View]:
        """`asked` holds whatever else `draw` depends on. A new question is answered at once."""
        run = self._runs.get(run_id)
        with self._lock:
            studio = self._studios.pop(run_id, None) or _Studio(run)
            _keep(self._studios, run_id, studio, _MOST_RUNS)
            easel = studio.easels[name]
        with easel.lock:
            run = self._runs.get(run_id)
            step, status, view = easel.kept.get(asked, (0, None, None))
            resting = run.active and time.monotonic() < easel.due
            if view is None or not (resting or (step, status) == (run.step, run.status)):
                step, view, cost = self._draw(run, draw)
                _keep(easel.kept, asked, (step, run.status, view), _MOST_KEPT)
                easel.due = now = time.monotonic()
                if run.active:  # the lesser of two costs, so that one hiccup doesn't freeze it
                    easel.due += studio.rest(run, min(cost, easel.cost), now)
                    easel.cost = cost
            return Look(step=step, wait=max(easel.due - time.monotonic(), 0), view=view)

    def _draw(self, run: Run, draw: Callable[[Model, Effort], View]) -> tuple[int, View, float]:
        if run.status == "queued":
            raise WrongState("The run is still starting. Look again once it is running.")
        if not run.active:
            require_at_hand(run.spec.data.id)
        began = time.thread_time()
        model = self._runs.model(run.id)
        view = draw(model, Effort.STUDY if run.step and not run.active else Effort.GLANCE)
        return model.step, view, time.thread_time() - began


def require_at_hand(data_id: str) -> None:
    """Looking never starts a download."""
    if not (entry := CATALOGUE[data_id]).available:
        raise DataUnavailable(f"{entry.title} isn't downloaded yet. Training on it fetches it.")


def _keep(recent: OrderedDict[Any, Any], key: Hashable, value: object, most: int) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > most:
        recent.popitem(last=False)
