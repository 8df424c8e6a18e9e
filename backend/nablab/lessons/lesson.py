"""A lesson: a claim, the arms that test it, and the checks that decide."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from nablab.lessons.checks import Check
from nablab.lessons.measures import MEASURES, Trained, measure_on
from nablab.lessons.parts import Condition, Name, Part, Text, workable
from nablab.spec import RunSpec
from nablab.spec.settings import Settings

View = Literal["curves", "result", "network", "weights", "gradients", "activations"]
Readings = dict[str, float]  # of one run, by measure

_NUMBER = re.compile(r"\{(\w+):\s+([^{}]+)\}")  # {validation_cost: Some arm}


class Outcome(BaseModel):
    """What a lesson's runs showed."""

    holds: bool
    finding: str = Field(description="The result in sentences, with the measured numbers.")
    conditions: list[Condition]
    measures: list[str] = Field(description="The titles of what was measured.")
    means: dict[str, list[str]] = Field(description="For each arm, those measures as text.")


class Teaching(Settings):
    """What the student reads."""

    title: Name
    chapter: Name = "From your instructor"
    introduction: str = Field("", description="Read before predicting. It gives nothing away.")
    explanation: Text = Field(description="Read after predicting, if there is an introduction.")
    formula: str = ""
    question: Text
    choices: list[Text] = Field(min_length=2, max_length=6)
    answer: Text = Field(description="The choice that is right if the checks hold.")
    view: View = "curves"
    watch: Text = Field(description="What to look for in the view.")
    caveat: str = Field("", description="When the claim holds, and when it doesn't.")
    seeds: int = Field(3, ge=1, le=10)


class Lesson(Teaching):
    spec: RunSpec
    pretraining: RunSpec | None = None  # of the net that `start.run` calls "lesson:" and the id
    arms: dict[Name, Part] = Field(min_length=2, max_length=8)
    checks: list[Check] = Field(min_length=1)
    finding: str = ""  # what is said if the checks hold, with gaps for the measured numbers

    @model_validator(mode="after")
    def _require_a_fair_experiment(self) -> Self:
        if self.answer not in self.choices:
            raise ValueError("answer must repeat one of the choices, word for word")
        for index, check in enumerate(self.checks):
            for label in (check.arm, check.other):
                if isinstance(label, str):
                    self._require_arm(f"checks.{index}", label)
        for name, label in _NUMBER.findall(self.finding):
            self._require_arm("finding", label)
            if name not in MEASURES:
                raise ValueError(f"finding: there is no measure {name!r}")
        if re.search("[{}]", _NUMBER.sub("", self.finding)):
            raise ValueError("finding: write each number as {measure: arm}")
        if not any(check.tells_arms_apart for check in self.checks):
            raise ValueError("checks: one must put an arm above or below another")
        if any(spec.seed != self.spec.seed for spec in self.specs.values()):
            raise ValueError("arms share their seeds: set seed in [spec] only")
        if self.pretraining:
            workable("pretraining", self.pretraining, {}, ())
        elif any(spec.start for spec in self.specs.values()):
            raise ValueError("an arm with start needs [pretraining], the net to start from")
        return self

    def _require_arm(self, where: str, label: str) -> None:
        if label not in self.arms:
            known = ", ".join(map(repr, self.arms))
            raise ValueError(f"{where}: no arm is called {label!r}. Use {known}")

    @cached_property
    def specs(self) -> dict[str, RunSpec]:
        """Each arm's whole spec, at the first seed."""
        return {
            label: workable(f"arms.{label}", self.spec, part, self.measures)
            for label, part in self.arms.items()
        }

    @property
    def measures(self) -> list[str]:
        told = (name for name, _ in _NUMBER.findall(self.finding))
        return list(dict.fromkeys([*(check.measure for check in self.checks), *told]))

    def seed_list(self, seed_set: int = 0) -> list[int]:
        """Students get set 0. The others show whether a claim was the luck of those seeds."""
        return [(self.spec.seed + 100 * seed_set + n) % 2**53 for n in range(self.seeds)]

    def read(self, net: Trained) -> Readings:
        return {name: net.measure(name) for name in self.measures}

    def judge(self, readings: Mapping[str, Iterable[Readings]]) -> Outcome:
        """From the readings of each arm's runs."""
        runs = {label: list(readings[label]) for label in self.arms}
        means = {
            name: {label: float(np.mean([run[name] for run in runs[label]])) for label in runs}
            for name in self.measures
        }
        first = next(iter(self.specs.values()))
        measures = {name: measure_on(first, name) for name in means}
        conditions = [one.judge(means[one.measure], measures[one.measure]) for one in self.checks]
        holds = all(condition.holds for condition in conditions)
        told = _NUMBER.sub(lambda gap: measures[gap[1]].show(means[gap[1]][gap[2]]), self.finding)
        # The author's sentences assume that the claim held, so they aren't used if it didn't.
        plain = " ".join(dict.fromkeys(condition.text for condition in conditions))
        return Outcome(
            holds=holds,
            finding=told.strip() if holds and told else plain,
            conditions=conditions,
            measures=[measures[name].title for name in means],
            means={arm: [measures[name].show(means[name][arm]) for name in means] for arm in runs},
        )
