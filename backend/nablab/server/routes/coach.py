"""What is wrong with a run, and the repair that helped when it was tried."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from nablab import work
from nablab.coach import Finding, Record, Trials, describe, diagnose
from nablab.coach.trials import MOST_MEMORY
from nablab.engine.measures import SERIES
from nablab.engine.native import Array
from nablab.plugins.watchdog import thread_time
from nablab.runs import Run, Runs, WrongState
from nablab.server.dependencies import CourseService, OneTripRoute, Policy, RunService
from nablab.server.view_cache import ViewCache
from nablab.spec import RunSpec
from nablab.spec.changes import find, paths_in
from nablab.training import Model

router = APIRouter(tags=["coach"], route_class=OneTripRoute)

_TRIALS_SHARE = 0.25  # of a core
_WEIGHT = 0.25  # beside a picture's: findings change slowly


class Findings(BaseModel):
    findings: list[Finding]
    withheld: bool = Field(False, description="In a challenge, causes and repairs are left out.")


class Coach:
    """Findings are kept like any view of a run. Trials also give way to the runs that train."""

    def __init__(self, runs: Runs, views: ViewCache) -> None:
        self._runs, self._views, self._trials = runs, views, Trials()
        self._lock = threading.Lock()
        self._due = 0.0  # when all trials so far will have rested

    def findings(
        self,
        run_id: str,
        is_locked: Callable[[str], bool] = lambda _: False,
        require_unpaused: Callable[[], None] = lambda: None,
    ) -> Findings:
        run = self._runs.get(run_id)
        locked = tuple(filter(is_locked, paths_in(run.spec)))

        def allowed(fix: RunSpec) -> bool:
            return all(find(fix, path) == find(run.spec, path) for path in locked)

        def examine(record: Record) -> Findings:
            pacer = self._pacer(require_unpaused)
            return Findings(findings=diagnose(record, self._trials, allowed, pacer))

        size = self._runs.footprint(run_id)
        trial = size.replay if size.replay - size.data <= MOST_MEMORY else 0
        work.reserve(size.look + trial, "The coach", bounded=True)
        return self._look(run, examine, locked)

    def for_wall(self, require_unpaused: Callable[[], None], run_id: str) -> list[Finding]:
        """It is asked outside any request, and counts as the instructor's."""
        with suppress(work.NoRoom), self._runs.requests.open(None, run_id=run_id):
            return self.findings(run_id, require_unpaused=require_unpaused).findings
        return []

    def symptoms(self, run_id: str) -> Findings:
        def examine(record: Record) -> Findings:
            return Findings(findings=describe(record), withheld=True)

        return self._look(self._runs.get(run_id), examine, None)

    def _look(
        self, run: Run, examine: Callable[[Record], Findings], locked: tuple[str, ...] | None
    ) -> Findings:
        if run.status in ("queued", "failed") or not (run.step or run.status == "diverged"):
            return Findings(findings=[], withheld=locked is None)
        asked = run.spec.model_dump_json(), locked
        return self._views.at(
            run.id,
            "findings",
            lambda model, _: examine(self._record(run.id, model)),
            asked,
            _WEIGHT,
        ).view

    def _record(self, run_id: str, model: Model) -> Record:
        run, history = self._runs.get(run_id), self._runs.history(run_id, until=model.step)

        def series(name: str, after: int, until: int) -> Array:
            return history.store.metrics(run_id, after, until)[:, SERIES.index(name)]

        status = run.status if run.step == model.step else "running"  # it may have ended since
        validation = history.validation()
        by_step = dict(zip(validation["step"], validation["cost"], strict=True))
        revisions = self._runs.store.revisions(run_id)
        return Record(model, status, revisions, series, by_step, run.kept_step)

    def _pacer(self, require_unpaused: Callable[[], None]) -> Callable[[], None]:
        """While any run trains, all trials together keep to a share of one core, taking turns."""
        counted = thread_time()

        def pause() -> None:
            nonlocal counted
            if self._runs.closed:
                raise WrongState("The coach has stopped, as the server is closing.")
            require_unpaused()
            spent, counted = thread_time() - counted, thread_time()
            rest = 0.0
            if self._runs.active():
                with self._lock:
                    now = time.perf_counter()
                    due = self._due = max(self._due, now - spent) + spent / _TRIALS_SHARE
                rest = max(due - now, 0)
            work.proceed(rest)

        return pause


@router.get("/runs/{id}/findings")
def get_findings(
    id: str,
    runs: RunService,
    policy: Policy,
    course: CourseService,
    request: Request,
    challenge: Annotated[bool, Query(description="Answer as in a challenge.")] = False,
) -> Findings:
    """The causes come first. During a run, asking often gives the same answer again."""
    coach: Coach = request.app.state.coach
    run = runs.get(id)
    is_own = run.owner == policy.owner  # an instructor may know what ails a student's run
    given = runs.store.revisions(id)[0].spec
    chosen = is_own and course.is_challenge(policy.owner, given)
    if challenge or chosen or policy.in_challenge(run.spec):
        return coach.symptoms(id)
    return coach.findings(id, policy.is_locked, policy.require_unpaused)
