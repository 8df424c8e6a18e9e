"""Reading a sweep's scores and mean curves from its runs."""

import math
import statistics
import threading
from typing import get_args

import numpy as np

from nablab.runs import Run, Runs
from nablab.spec import RunSpec
from nablab.sweeps.naming import wording
from nablab.sweeps.records import (
    ArmResult,
    Judgement,
    MeanCurve,
    MeanCurves,
    Measure,
    Plan,
    PlannedArm,
    Sweep,
)
from nablab.sweeps.significance import rank, scored
from nablab.sweeps.store import begun_runs
from nablab.tasks import Metric

MEASURES: tuple[Measure, ...] = get_args(Measure)
_POINTS = 120  # in a curve, at most


class Trace:
    """A run's curves in a few points, which are read from its history once each."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.curves: dict[Measure, dict[int, float | None]] = {name: {} for name in MEASURES}
        self._finals: dict[Measure, float | None] = {}
        self._read_to = 0
        self._width = math.ceil(run.total_steps / _POINTS)

    def catch_up(self, runs: Runs) -> None:
        """A training point is the mean of the steps since the last point."""
        run, width = self.run, self._width
        until = run.step if run.ended else run.step // width * width
        if until <= self._read_to:
            return
        history = runs.history(run.id, self._read_to, until)
        for piece in history.cursor().pieces(until, width * math.ceil(50_000 / width)):
            starts = np.arange(0, len(piece["step"]), width)
            sizes = np.diff(starts, append=len(piece["step"]))
            steps = piece["step"][starts + sizes - 1].tolist()
            means = [np.add.reduceat(piece[n], starts, dtype=float) for n in ("cost", "accuracy")]
            for name, total in zip(MEASURES[2:], means, strict=True):
                self.curves[name].update(zip(steps, (total / sizes).tolist(), strict=True))
        held_out = history.validation()
        last_of_each = {(step - 1) // width: i for i, step in enumerate(held_out["step"])}
        for i in last_of_each.values():
            self.curves["validation_cost"][held_out["step"][i]] = held_out["cost"][i]
            self.curves["validation_accuracy"][held_out["step"][i]] = held_out["accuracy"][i]
        self._read_to = until

    def final(self, measure: Measure) -> float | None:
        """For training, the mean over the last twentieth of the run, as one batch is noisy."""
        if self.run.status == "finished" and measure not in self._finals:
            self._finals[measure] = self._at_end(measure)
        return self._finals.get(measure)

    def _at_end(self, measure: Measure) -> float | None:
        run = self.run
        if measure.startswith("validation"):
            return _finite(getattr(run.validation, measure.removeprefix("validation_"), None))
        steps, values = zip(*self.curves[measure].items(), strict=True)
        late = np.array(steps) > 0.95 * run.step
        return _finite(np.average(np.array(values)[late], weights=np.diff(steps, prepend=0)[late]))


class Results:
    """Of one sweep. It asks again only about the runs that are under way."""

    def __init__(self, runs: Runs, size: int) -> None:
        self.size = size  # in runs
        self.judgement: Judgement | None = None
        self._runs = runs
        self._traces: dict[str, Trace] = {}
        self._lock = threading.Lock()

    def sweep(self, plan: Plan) -> Sweep:
        with self._lock:
            traces = self._traced(plan)
            arms = list(map(_result, plan.arms, traces))
            runs = [trace.run for of_arm in traces for trace in of_arm]
        metric = runs[0].metric
        for measure in MEASURES:
            grain = max(arm.grain for arm in arms) if measure == "validation_accuracy" else 0
            rank(
                [arm.scores[measure] for arm in arms],
                measure.endswith("accuracy") and not metric.lower_is_better,
                grain,
                plan.folds,
            )
        return Sweep(
            **dict(plan) | {"arms": arms},
            runs=[run.id for run in runs],
            ended=sum(run.ended for run in runs),
            progress=statistics.fmean(1 if r.ended else r.step / r.total_steps for r in runs),
            metric=metric,
            measure=_suitable_measure([run.spec for run in runs[:: len(plan.seeds)]], metric),
        )

    def curves(self, plan: Plan, measure: Measure) -> MeanCurves:
        with self._lock:
            arms = [_mean_curve(traces, measure) for traces in self._traced(plan)]
        return MeanCurves(measure=measure, arms=arms)

    def _traced(self, plan: Plan) -> list[list[Trace]]:
        """Up to date, arm by arm."""
        begun = begun_runs(self._runs.store, plan.id)
        for run_id in plan.run_ids():
            if (trace := self._traces.get(run_id)) is None:
                trace = self._traces[run_id] = Trace(self._runs.get(run_id))
            elif run_id in begun and not trace.run.ended:
                trace.run = self._runs.get(run_id)
            trace.catch_up(self._runs)
        return [[self._traces[run_id] for run_id in arm.runs] for arm in plan.arms]


def _result(arm: PlannedArm, traces: list[Trace]) -> ArmResult:
    seconds = [trace.run.seconds for trace in traces if trace.run.status == "finished"]
    diverged = sum(trace.run.status == "diverged" for trace in traces)
    steps = sum(trace.run.step for trace in traces)
    return ArmResult(
        **dict(arm),
        wording=wording(traces[0].run.spec, arm.settings),
        finished=len(seconds),
        diverged=diverged,
        seconds=statistics.fmean(seconds) if seconds else None,
        seconds_per_step=sum(trace.run.seconds for trace in traces) / max(1, steps),
        scores={m: scored([trace.final(m) for trace in traces], diverged > 0) for m in MEASURES},
    )


def _mean_curve(traces: list[Trace], measure: Measure) -> MeanCurve:
    """At the steps of the run that has come furthest, over those that have reached each."""
    length = traces[0].run.total_steps
    if any(trace.run.status == "finished" for trace in traces):  # as the scores do
        traces = [trace for trace in traces if trace.run.status != "stopped"]
    curves = []
    for trace in traces:
        points = [point for point in trace.curves[measure].items() if _finite(point[1]) is not None]
        if points:
            steps, values = np.array(points).T
            # One fold may have an example more than another, and so a step more in each epoch.
            curves.append((np.round(steps * length / trace.run.total_steps), values))
    if not curves:
        return MeanCurve(step=[], mean=[], low=[], high=[])
    steps = np.unique(max((steps for steps, _ in curves), key=lambda steps: steps[-1]))
    table = np.array([np.interp(steps, *curve, right=np.nan) for curve in curves])
    return MeanCurve(
        step=steps.tolist(),
        mean=np.nanmean(table, 0).tolist(),
        low=np.nanmin(table, 0).tolist(),
        high=np.nanmax(table, 0).tolist(),
    )


def _suitable_measure(specs: list[RunSpec], metric: Metric) -> Measure:
    """Costs of different kinds can't be compared, but their accuracies can."""
    same_cost = all(spec.loss == specs[0].loss for spec in specs)
    if all(spec.data.validation != 0 or spec.data.folds for spec in specs):
        return (
            "validation_cost" if same_cost and not metric.replaces_cost else "validation_accuracy"
        )
    return "training_cost" if same_cost else "training_accuracy"


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
