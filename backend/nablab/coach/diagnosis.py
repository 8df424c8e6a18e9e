"""Choosing between a run's possible faults by trying their repairs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel, Field

from nablab.coach.causes import (
    Cause,
    Code,
    Remedy,
    effects,
    leak,
    overflow,
    suspects,
    symptom,
    wrong_gradient,
)
from nablab.coach.evidence import Evidence, Record
from nablab.coach.generative import faults, makes_things
from nablab.coach.repairs import Repair, usual_steps
from nablab.coach.trials import Budget, Outcome, Trials, work
from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import merged
from nablab.training import check
from nablab.training.figures import figure, percent

_FEWEST_STEPS = 20
_GAIN = 0.045  # in accuracy: less isn't worth a student's attention
_SAME = 0.02  # two repairs that end so close are equally good, and the smaller wins
_LAST_RESORT = 0.05  # how much more a larger net or a longer run must gain than a rival repair
_COST_FALLS_TO = 0.9
_COST_GAIN = 0.15  # of the baseline's: an overfitted net that gains this need gain no accuracy


class Fact(BaseModel):
    label: str
    value: str


class Comparison(BaseModel):
    """One score at the end of the run, without the repair and with it."""

    label: str
    before: str
    after: str


class Finding(BaseModel):
    code: Code
    title: str
    message: str
    evidence: list[Fact]
    layer: str | None = Field(description="The layer whose histograms show it.")
    changes: list[str] = Field(description="How `fix` differs from the run, in words.")
    extras: dict[str, str] = Field(
        description="Those of `changes` that help but aren't the cure, by the setting's path."
    )
    fix: RunSpec = Field(description="It repairs all the findings together.")
    tried: list[Comparison] = Field(
        description="What a trial of `fix` showed. Empty if the repair is untried."
    )


def diagnose(
    record: Record,
    trials: Trials,
    allowed: Callable[[RunSpec], bool] = lambda _: True,
    pause: Callable[[], None] = lambda: None,
) -> list[Finding]:
    """The causes, then their effects. A repair that isn't `allowed` needs a likely cause."""
    if cause := leak(record.model):
        repair = Repair(record.model.spec, record.model.dataset.outline)
        cause.remedies[0](repair)
        masked = _Candidate({}, [cause], check(repair.spec).spec, repair.changes, {})
        return [_finding(cause, masked)]
    if _too_early(record):
        return []
    with np.errstate(all="ignore"):  # a sick net's numbers overflow
        run = Evidence(record)
        if makes_things(run.model):
            return _of_making(run, Budget(trials, False, pause, run.model.start), allowed)
        if not (run.had_its_chance or run.ailing or run.rare_class or symptom(run)):
            return []
        if wrong := wrong_gradient(run.spec):
            return _unrepairable(wrong, run.spec)
        candidate = _Search(run, trials, allowed, pause).best()
        return _findings(run, candidate) if candidate else []


def describe(record: Record) -> list[Finding]:
    """Only what the charts show, with no cause and no repair."""
    if _too_early(record):
        return []
    with np.errstate(all="ignore"):
        run = Evidence(record)
        if makes_things(run.model):
            seen = overflow(run) if run.diverged else None
        else:
            seen = symptom(run)
    return _unrepairable(seen, record.model.spec) if seen else []


def _unrepairable(cause: Cause, spec: RunSpec) -> list[Finding]:
    return [_finding(cause, _Candidate({}, [cause], spec, {}, {}))]


def _too_early(record: Record) -> bool:
    return record.model.step < _FEWEST_STEPS and record.status not in ("finished", "diverged")


Plan = dict[Cause, Remedy]


@dataclass
class _Candidate:
    plan: Plan
    causes: list[Cause]  # those to name
    spec: RunSpec
    changes: dict[str, str]
    extras: dict[str, str]
    outcome: Outcome | None = None
    tried: tuple[Comparison, ...] = ()


class _Search:
    """Finds the smallest repair that does about as well as all the usual remedies together."""

    def __init__(
        self,
        run: Evidence,
        trials: Trials,
        allowed: Callable[[RunSpec], bool],
        pause: Callable[[], None],
    ) -> None:
        self._run, self._causes = run, suspects(run)
        codes = {cause.code for cause in self._causes if cause.likely}
        self._balanced = "class_imbalance" in codes or run.spec.training.balance_classes
        self._overfits = "overfitting" in codes
        self._budget = Budget(trials, self._balanced, pause, run.model.start)
        self._allowed = allowed
        self._outcomes: dict[str, Outcome | None] = {}

    def best(self) -> _Candidate | None:
        run = self._run
        likely = [cause for cause in self._causes if cause.likely]
        if not (likely or run.had_its_chance or (run.stuck and run.had_a_while)):
            return None
        if (
            work(merged(run.spec, {"training": {"epochs": 1, "steps": None}}))
            > self._budget.per_trial
        ):
            return self._untried(likely)  # even scoring it would be slow
        before = None if run.ended else self._budget.attempt(run.record.revisions)
        if before is None and run.had_its_chance:
            before = Outcome.of(run.model, run.diverged, self._balanced)
        if before is None:
            return self._untried(likely)
        self._before = before
        if self._score(before) > 1 - _GAIN and not (self._overfits or before.diverged):
            return None
        if (found := self._search(likely) or self._helpful(self._usual(likely))) is None:
            guess = self._untried(likely)
            return guess if guess and self._try(guess) is None else self._unrepaired()
        found.tried = tuple(self._compare(found))
        return found

    def _search(self, likely: list[Cause]) -> _Candidate | None:
        everything = self._helpful(self._everything())
        goal = self._merit(everything) - _SAME if everything else 1.0
        found = list(self._singles(likely, goal))
        if everything and all(self._merit(one) < goal for one in found):
            found.append(self._pruned(everything))
        settled = any(len(one.plan) == 1 and self._merit(one) >= goal for one in found)
        # Where even the usual settings do no better, only a poor fit deserves more trials.
        if not settled and (everything or self._run.behind):
            found += self._singles([cause for cause in self._causes if not cause.likely], goal)
        return max(found, key=lambda one: self._merit(one) - _SAME * len(one.plan), default=None)

    def _singles(self, causes: list[Cause], goal: float) -> Iterator[_Candidate]:
        """Each remedy that helps by itself, until one reaches the goal."""
        for cause in causes:
            for remedy in cause.remedies:
                if single := self._helpful({cause: remedy}):
                    yield single
                    if self._merit(single) >= goal:
                        return

    def _pruned(self, whole: _Candidate) -> _Candidate:
        """Without each remedy that it can do without, the least suspected first.

        A cause is named only if a trial without its remedy did worse, or else if it is likely.
        """
        best, plan = self._merit(whole), self._everything()
        named: dict[Cause, dict[str, str]] = {}  # with what its remedy changes by itself
        seen: list[Cause] = []
        # A remedy that another had made needless comes back when that one goes.
        while left := [cause for cause in reversed(whole.plan) if cause not in seen]:
            seen.append(cause := min(left, key=lambda one: (one.likely, not one.last_resort)))
            rest = {other: remedy for other, remedy in plan.items() if other is not cause}
            less = self._candidate(rest)
            if less and self._helps(less) and self._merit(less) >= best - _SAME:
                whole, plan, best = less, rest, max(best, self._merit(less))
            elif less is None or less.outcome or cause.likely:
                named[cause] = self._applied([plan[cause]]).changes
        cure = {path for changes in named.values() for path in changes}
        if not cure:
            return whole
        return replace(
            whole,
            causes=[cause for cause in whole.plan if named.get(cause)],
            extras={path: words for path, words in whole.changes.items() if path not in cure},
        )

    def _helpful(self, plan: Plan) -> _Candidate | None:
        candidate = self._candidate(plan)
        return candidate if candidate and self._helps(candidate) else None

    def _untried(self, likely: list[Cause]) -> _Candidate | None:
        """With no likely cause, a plain symptom gets all the usual remedies under its own name."""
        if guess := self._candidate(self._usual(likely)):
            return guess
        if (bare := self._unrepaired()) and (guess := self._candidate(self._everything())):
            return replace(guess, causes=bare.causes)
        return bare

    def _unrepaired(self) -> _Candidate | None:
        """A symptom that is a fault even with no repair. Overfitting may just be noise."""
        seen = symptom(self._run)
        if seen is None or _overfits(seen):
            return None
        return _Candidate({}, [seen], self._run.spec, {}, {})

    def _everything(self) -> Plan:
        return self._usual(cause for cause in self._causes if cause.usual)

    def _usual(self, causes: Iterable[Cause]) -> Plan:
        return {cause: cause.remedies[0] for cause in causes if cause.remedies}

    def _candidate(self, plan: Plan) -> _Candidate | None:
        """Of the remedies that change something and leave a valid spec. None if there are none."""
        run, repair = self._run, self._applied(())
        kept: Plan = {}
        for cause, remedy in plan.items():
            more = self._applied([*kept.values(), remedy])
            if more.changes != repair.changes and self._is_valid(more, cause.likely):
                kept[cause], repair = remedy, more
        if not kept:
            return None
        cure = dict(repair.changes)
        if work(repair.spec) > self._budget.per_trial / 3:  # a needlessly long run
            shorter = self._applied(kept.values())
            shorter.train_at_most(3 * usual_steps(run.outline))
            if self._allowed(shorter.spec) and work(shorter.spec) <= self._budget.per_trial:
                repair = shorter
        extras = {path: words for path, words in repair.changes.items() if path not in cure}
        return _Candidate(kept, list(kept), check(repair.spec).spec, repair.changes, extras)

    def _applied(self, remedies: Iterable[Remedy]) -> Repair:
        repair = Repair(self._run.spec, self._run.outline)
        for remedy in remedies:
            remedy(repair)
        return repair

    def _is_valid(self, repair: Repair, likely: bool) -> bool:
        try:
            spec = check(repair.spec).spec
        except SpecError:
            return False
        return likely or self._allowed(spec)

    def _try(self, candidate: _Candidate) -> Outcome | None:
        if (key := candidate.spec.model_dump_json()) not in self._outcomes:
            self._outcomes[key] = self._budget.attempt([(0, candidate.spec)])
        candidate.outcome = self._outcomes[key]
        return candidate.outcome

    def _score(self, outcome: Outcome) -> float:
        return outcome.balanced_accuracy if self._balanced else outcome.accuracy

    def _merit(self, candidate: _Candidate) -> float:
        assert candidate.outcome
        last_resort = any(cause.last_resort for cause in candidate.plan)
        return self._score(candidate.outcome) - _LAST_RESORT * last_resort

    def _helps(self, candidate: _Candidate) -> bool:
        """Neither score gets worse and one gets clearly better, so repairs can't go in circles."""
        if (after := self._try(candidate)) is None or after.diverged:
            return False
        before = self._before
        gain = self._score(after) - self._score(before)
        if self._balanced or after.loss != before.loss:
            return gain >= _GAIN
        cheaper = after.cost < _COST_FALLS_TO * before.cost
        surer = before.cost - after.cost > _COST_GAIN * self._run.baseline
        if before.diverged or (surer and self._overfits and any(map(_overfits, candidate.plan))):
            return cheaper and gain >= 0
        return cheaper and gain >= _GAIN

    def _compare(self, candidate: _Candidate) -> Iterable[Comparison]:
        before, after, outline = self._before, candidate.outcome, self._run.outline
        assert after
        split = "validation" if outline.validation_examples else "training"

        def compared(name: str, show: Callable[[float], str], old: float, new: float) -> Comparison:
            return Comparison(label=f"{split} {name}", before=show(old), after=show(new))

        if self._balanced:
            yield compared("balanced accuracy", percent, self._score(before), self._score(after))
        elif after.loss == before.loss:
            yield compared("cost", figure, before.cost, after.cost)
        metric = self._run.model.task.metric
        name, show = (metric.title.lower(), percent) if metric.is_share else (metric.title, figure)
        yield compared(name, show, before.accuracy, after.accuracy)


def _of_making(run: Evidence, budget: Budget, allowed: Callable[[RunSpec], bool]) -> list[Finding]:
    """For a net that makes things: the first remedy that leaves no fault, or else all together."""
    if run.diverged:
        causes = [replace(overflow(run), remedies=[Repair.set_rate], likely=True)]
    elif not (run.had_its_chance and (causes := faults(run.model))):
        return []
    if wrong := wrong_gradient(run.spec):
        return _unrepairable(wrong, run.spec)
    before = None if run.ended else budget.attempt(run.record.revisions)
    if before and not before.faults:  # it will recover by itself
        return []
    before = before or Outcome.of(run.model, run.diverged, balanced=False)
    metric, remedies = run.model.task.metric, causes[0].remedies
    candidates: dict[str, _Candidate] = {}
    for some in [*([remedy] for remedy in remedies), remedies]:
        repair = Repair(run.spec, run.outline)
        for remedy in some:
            remedy(repair)
        with suppress(SpecError):
            if repair.changes and (spec := check(repair.spec).spec):
                candidates[spec.model_dump_json()] = _Candidate(
                    {}, causes, spec, repair.changes, {}
                )
    best, untried = _Candidate({}, causes, run.spec, {}, {}), None
    for candidate in sorted(candidates.values(), key=lambda one: not allowed(one.spec)):
        if (after := budget.attempt([(0, candidate.spec)])) is None:
            untried = max(untried or candidate, candidate, key=lambda one: len(one.changes))
        elif not (after.diverged or after.faults):
            old, new = (figure(abs(one.accuracy)) for one in (before, after))  # −∞ if it overflowed
            tried = Comparison(label=metric.title.lower(), before=old, after=new)
            best = replace(candidate, tried=(tried,))
            break
    else:
        best = untried or best
    return [_finding(cause, best) for cause in causes if cause.likely or best.changes]


def _overfits(cause: Cause) -> bool:
    return cause.code == "overfitting"


def _findings(run: Evidence, candidate: _Candidate) -> list[Finding]:
    causes = sorted(candidate.causes, key=lambda cause: not cause.likely)
    causes += [one for one in effects(run) if all(one.code != cause.code for cause in causes)]
    return [_finding(cause, candidate) for cause in causes]


def _finding(cause: Cause, candidate: _Candidate) -> Finding:
    return Finding(
        code=cause.code,
        title=cause.title,
        message=cause.message,
        evidence=[Fact(label=label, value=value) for label, value in cause.evidence.items()],
        layer=cause.layer,
        changes=list(candidate.changes.values()),
        extras=candidate.extras,
        fix=candidate.spec,
        tried=list(candidate.tried),
    )
