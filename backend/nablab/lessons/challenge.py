"""A challenge: a net to repair, what may be changed, and the goals that a run must reach."""

from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel, Field, model_validator

from nablab.lessons.measures import MeasureName, Trained, measure_on
from nablab.lessons.parts import Condition, Name, Part, Text, changed_paths, workable
from nablab.spec import RunSpec
from nablab.spec.changes import find
from nablab.spec.settings import Settings
from nablab.sweeps.naming import setting


class Goal(Settings):
    measure: MeasureName
    at_least: float | None = None
    under: float | None = None

    @model_validator(mode="after")
    def _require_one_limit(self) -> Self:
        if (self.at_least is None) == (self.under is None):
            raise ValueError("give exactly one of at_least and under")
        return self

    def worded(self, spec: RunSpec) -> str:
        measure = measure_on(spec, self.measure)
        if self.at_least is not None:
            return f"{measure.title}: at least {measure.show(self.at_least)}"
        return f"{measure.title}: under {measure.show(self.under or 0)}"

    def judge(self, net: Trained) -> Condition:
        value = net.measure(self.measure)
        holds = value < (self.under or 0) if self.at_least is None else value >= self.at_least
        yours = measure_on(net.model.spec, self.measure).show(value)
        return Condition(text=f"{self.worded(net.model.spec)}. Yours: {yours}.", holds=holds)


class Ruling(BaseModel):
    solved: bool
    conditions: list[Condition]


class Task(Settings):
    """What the student is given."""

    title: Name
    story: Text
    hints: tuple[Text, ...] = ()
    may_change: list[str] = Field(min_length=1, description="Dotted paths. The rest is fixed.")
    spec: RunSpec


class Challenge(Task):
    goals: list[Goal] = Field(min_length=1)
    solution: Part

    @model_validator(mode="after")
    def _require_a_legal_solution(self) -> Self:
        measures = [goal.measure for goal in self.goals]
        workable("spec", self.spec, {}, measures)
        for path in self.may_change:
            if find(self.spec, path) is None:
                raise ValueError(f"may_change: there is no setting {path!r}")
        if fixed := self.broken_rules(workable("solution", self.spec, self.solution, measures)):
            raise ValueError(f"solution: it changes {', '.join(fixed)}, which may_change lacks")
        return self

    def worded_goals(self) -> list[str]:
        return [goal.worded(self.spec) for goal in self.goals]

    def broken_rules(self, spec: RunSpec, changed_on_the_way: Iterable[str] = ()) -> list[str]:
        free = tuple(f"{path}." for path in self.may_change)
        paths = changed_paths(self.spec, spec, changed_on_the_way)
        return [path for path in paths if not f"{path}.".startswith(free)]

    def judge(self, net: Trained, changed_on_the_way: Iterable[str] = ()) -> Ruling:
        if fixed := self.broken_rules(net.model.spec, changed_on_the_way):
            names = ", ".join(setting(net.model.spec, path) for path in fixed)
            text = f"This run changes {names}, which the challenge keeps fixed."
            return Ruling(solved=False, conditions=[Condition(text=text, holds=False)])
        conditions = [goal.judge(net) for goal in self.goals]
        return Ruling(
            solved=all(condition.holds for condition in conditions), conditions=conditions
        )
