"""A claim about a lesson's arms, and whether their measurements bear it out."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, StrictFloat, model_validator

from nablab.lessons.measures import Measure, MeasureName
from nablab.lessons.parts import Condition
from nablab.spec.settings import Settings
from nablab.training.figures import percent


class Check(Settings):
    """An arm's mean over the seeds, against another arm's or against a number."""

    measure: MeasureName
    arm: str
    above: StrictFloat | str | None = None
    below: StrictFloat | str | None = None
    near: StrictFloat | str | None = None
    by: float = Field(0, ge=0)
    times: float = Field(1, ge=1)
    within: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _require_one_comparison(self) -> Self:
        if [self.above, self.below, self.near].count(None) != 2:
            raise ValueError("give exactly one of above, below and near")
        if (self.near is None) != (self.within is None):
            raise ValueError("near and within go together")
        if (self.by > 0) + (self.times > 1) + (self.within is not None) > 1:
            raise ValueError("give at most one of by, times and within")
        if self.other == self.arm:
            raise ValueError("an arm can't be compared with itself")
        return self

    @property
    def other(self) -> float | str:
        return next(one for one in (self.above, self.below, self.near) if one is not None)

    @property
    def tells_arms_apart(self) -> bool:
        return isinstance(self.other, str) and self.near is None

    def judge(self, means: Mapping[str, float], measure: Measure) -> Condition:
        """`means` has this check's measure for each arm."""
        other = self.other
        own, theirs = means[self.arm], means[other] if isinstance(other, str) else other
        if self.within is not None:
            holds = abs(own - theirs) <= self.within
        else:
            high, low = (own, theirs) if self.above is not None else (theirs, own)
            holds = high > max(low * self.times, low + self.by)
        text = f"{measure.title} was {measure.show(own)} for “{self.arm}”"
        if isinstance(other, str):
            text += f" and {measure.show(theirs)} for “{other}”"
        expected = "" if holds else f" The lesson expected {self._expectation(measure)}."
        return Condition(text=f"{text}.{expected}", holds=holds)

    def _expectation(self, measure: Measure) -> str:
        other, gap = self.other, self.within or self.by
        subject, against = (
            ("the first", "the second") if isinstance(other, str) else ("it", measure.show(other))
        )
        margin = f"{100 * gap:g} points" if measure.show is percent else f"{gap:g}"
        if self.within:
            return f"{subject} to be within {margin} of {against}"
        side = f"{subject} to be {'above' if self.above is not None else 'below'} {against}"
        if self.times > 1:
            return f"{side} by a factor of {self.times:,g}"
        return f"{side} by {margin}" if self.by else side
