"""Everything that can be done to sweeps. Methods may block."""

import secrets
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from itertools import repeat

from cachetools import LRUCache

from nablab.registry import TASKS
from nablab.runs import Run, Runs, UnknownRun, WrongState
from nablab.runs.failures import STORAGE_ERRORS
from nablab.runs.state import new_run
from nablab.spec import SpecError
from nablab.spec.changes import changed
from nablab.sweeps.dispatcher import Admit, Dispatcher
from nablab.sweeps.records import (
    Arm,
    BadArm,
    Judgement,
    MeanCurves,
    Measure,
    Plan,
    PlannedArm,
    Status,
    Sweep,
    SweepSummary,
    UnknownSweep,
    require_within_limits,
)
from nablab.sweeps.results import Results
from nablab.sweeps.store import Plans
from nablab.training import check

_MOST_CACHED = 3_000  # runs: enough for a large class that watches a lesson each
_WAITING = "Waiting for its turn in the sweep."


class Sweeps:
    """Sweeps that were running when the server stopped go on as soon as this is made."""

    def __init__(
        self,
        runs: Runs,
        admit: Admit = nullcontext,
        on_finish: Callable[[Plan], None] = lambda plan: None,
    ) -> None:
        self._on_finish = on_finish
        # Checks a lesson's finished sweep. None means that it can't be checked, for now.
        self.judge: Callable[[Sweep], Judgement | None] = lambda sweep: None
        self.runs = runs
        self._plans = Plans(runs.store)
        self._cached: LRUCache[str, Results] = LRUCache(_MOST_CACHED, lambda results: results.size)
        self._lock = threading.Lock()
        self._dispatcher = Dispatcher(runs, self._end, admit)
        for plan in self._plans.running():
            self._dispatcher.add(plan)

    def create(
        self,
        name: str,
        arms: Sequence[Arm],
        seeds: Sequence[int],
        lesson: str | None = None,
        owner: str | None = None,
    ) -> Sweep:
        """Train every arm on every seed. If any arm can't work, nothing is made.

        One seed given k times stands for the k folds that the arms' data is cut into.
        """
        require_within_limits(len(arms), len(seeds))
        sweep_id = secrets.token_hex(6)
        folds = len(seeds) if len(set(seeds)) < len(seeds) else None
        planned = [_planned(arm, seeds, folds, sweep_id, owner) for arm in arms]
        runs = [run for _, of_arm in planned for run in of_arm]
        plan = Plan(
            id=sweep_id,
            name=name,
            created=datetime.now(UTC),
            status="running",
            lesson=lesson,
            seeds=list(seeds),
            folds=folds,
            spec=runs[0].spec,
            total=len(runs),
            owner=owner,
            arms=[arm for arm, _ in planned],
        )
        with self.runs.starting(runs) as runs, self.runs.store.transaction() as db:
            self._plans.add(plan, db)
            self.runs.store.add_all(runs, db)
        sweep = self.get(sweep_id)
        self._dispatcher.add(plan)
        return sweep

    def get(self, sweep_id: str) -> Sweep:
        plan = self._plans.get(sweep_id)
        results = self._results(plan)
        sweep = results.sweep(plan)
        sweep.message = sweep.message or self._dispatcher.holdup(sweep_id)
        if sweep.lesson and sweep.status == "finished":
            results.judgement = results.judgement or self.judge(sweep)
            sweep.holds, sweep.outcome = results.judgement or (None, None)
        return sweep

    def arms(self, sweep_id: str) -> list[Arm]:
        """As they were given, with the first seed."""
        return [
            Arm(label=arm.label, spec=self.runs.get(arm.runs[0]).spec, settings=arm.settings)
            for arm in self._plans.get(sweep_id).arms
        ]

    def curves(self, sweep_id: str, measure: Measure) -> MeanCurves:
        plan = self._plans.get(sweep_id)
        return self._results(plan).curves(plan, measure)

    def newest(
        self, limit: int, offset: int = 0, lesson: str | None = None, owner: str | None = None
    ) -> tuple[list[SweepSummary], int]:
        return self._plans.newest(limit, offset, lesson, owner)

    def stop(self, sweep_id: str) -> Sweep:
        self.break_off(sweep_id, None)
        return self.get(sweep_id)

    def break_off(self, sweep_id: str, reason: str | None) -> None:
        """With a reason it has failed, and with none it was stopped."""
        with self._dispatcher.lock:
            if (status := self._plans.get(sweep_id).status) != "running":
                raise WrongState(f"The sweep has {status}, so it can't be stopped.")
            self._end(sweep_id, "failed" if reason else "stopped", reason)

    def delete(self, sweep_id: str) -> None:
        """With its runs. That takes a while, during which other sweeps go on."""
        plan = self._plans.get(sweep_id)
        self._dispatcher.remove(sweep_id)
        try:
            self.runs.delete_sweep(sweep_id, plan.run_ids())
        except UnknownRun:  # another request was first
            raise UnknownSweep from None
        with self._lock:
            self._cached.pop(sweep_id, None)

    def _results(self, plan: Plan) -> Results:
        with self._lock:
            return self._cached.setdefault(plan.id, Results(self.runs, plan.total))

    def _end(self, sweep_id: str, status: Status, message: str | None) -> None:
        plan = self._plans.get(sweep_id)
        self._dispatcher.remove(sweep_id)
        for run_id in plan.run_ids() if status != "finished" else ():
            # It may have ended, or be on its way out. On a full disk, it pauses by itself.
            with suppress(WrongState, UnknownRun, *STORAGE_ERRORS):
                self.runs.stop(run_id)
        if status == "finished":
            self._on_finish(plan)  # first, so that a crash can't lose it
        self._plans.update(plan.model_copy(update={"status": status, "message": message}))


def _planned(
    arm: Arm, seeds: Sequence[int], folds: int | None, sweep_id: str, owner: str | None
) -> tuple[PlannedArm, list[Run]]:
    try:
        blueprint = check(arm.spec)
        # Seeds leave the sizes as they are, but folds may differ in size.
        later = [check(changed(arm.spec, {"data.fold": i + 1})) for i in range(1, folds or 0)]
    except SpecError as error:
        raise BadArm(arm.label, arm.settings, error) from None
    runs = []
    for seed, own in zip(seeds, [blueprint, *later] if folds else repeat(blueprint), strict=False):
        which = f"fold {own.spec.data.fold}" if folds else f"seed {seed}"
        flat_out = own.spec.training.model_copy(update={"steps_per_second": None})
        name = f"{arm.label[:160]}, {which}"
        spec = own.spec.model_copy(update={"name": name, "seed": seed, "training": flat_out})
        fields = {"spec": spec, "name": name, "sweep": sweep_id, "message": _WAITING}
        runs.append(new_run(own, owner).model_copy(update=fields))
    data = blueprint.outline
    counted = TASKS[data.task].has_one_class and data.validation_examples
    return PlannedArm(
        label=arm.label,
        settings=arm.settings,
        runs=[run.id for run in runs],
        parameters=blueprint.parameters,
        steps_per_epoch=blueprint.steps_per_epoch,
        grain=1 / data.validation_examples if counted else 0,
    ), runs
