"""What is known of a sweep: its plan, which is stored, and its results, read from its runs."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from nablab.spec import SpecError
from nablab.spec.plugins import StoredSpec
from nablab.sweeps.naming import Wording
from nablab.tasks import Metric

MAX_ARMS = 256
MAX_SEEDS = 100
MAX_RUNS = 1_000

Status = Literal["running", "finished", "stopped", "failed"]
Measure = Literal["validation_cost", "validation_accuracy", "training_cost", "training_accuracy"]
Verdict = Literal["best", "within_noise", "worse", "untested", "diverged"]


class Arm(BaseModel):
    """One of the things compared. The sweep replaces its spec's name, seed and pace."""

    label: str
    spec: StoredSpec
    settings: dict[str, Any] = Field({}, description="What sets it apart, by dotted path.")


class PlannedArm(BaseModel):
    label: str
    settings: dict[str, Any] = Field(description="What sets it apart, by dotted path.")
    runs: list[str] = Field(description="One for each seed, in the order of the seeds.")
    parameters: int
    steps_per_epoch: int
    grain: float = Field(description="The validation accuracy that one example is worth.")


class SweepSummary(BaseModel):
    id: str
    name: str
    created: datetime
    status: Status
    message: str | None = Field(None, description="Why it failed.")
    lesson: str | None = Field(description="The id of the lesson that it tests.")
    seeds: list[int] = Field(description="One for each run of an arm. All folds have the same.")
    folds: int | None = Field(None, description="How many, if it cross-validates.")
    spec: StoredSpec = Field(description="Of the first run.")
    total: int = Field(description="How many runs it has.")
    owner: str | None = Field(None, description="In a classroom, the id of the student it is for.")


class Plan(SweepSummary):
    arms: list[PlannedArm]

    def run_ids(self) -> list[str]:
        """Seed by seed, so that a sweep cut short has still treated its arms alike."""
        return [run for same in zip(*(arm.runs for arm in self.arms), strict=True) for run in same]


class Score(BaseModel):
    """One measure at the end of an arm's runs."""

    values: list[float | None] = Field(description="By seed; null unless that run has finished.")
    mean: float | None
    spread: float | None = Field(description="The standard deviation over seeds.")
    verdict: Verdict = Field("untested", description="Against the arm with the best mean.")
    p: float | None = Field(None, description="Of the paired t-test against that arm, uncorrected.")
    doubt: Literal["tie", "too_few"] | None = Field(
        None,
        description="Why it isn't `worse`: its mean is the best's, or the gap is wider than the"
        " best's spread but the seeds are too few to tell.",
    )


class ArmResult(PlannedArm):
    wording: dict[str, Wording] = Field(description="Of its `settings`.")
    finished: int
    diverged: int
    seconds: float | None = Field(description="The mean time that a finished run spent training.")
    seconds_per_step: float
    scores: dict[Measure, Score]


class Sweep(SweepSummary):
    runs: list[str] = Field(description="Arm by arm, and within an arm seed by seed.")
    ended: int = Field(description="How many of the runs have ended.")
    progress: float = Field(description="From 0 to 1.")
    arms: list[ArmResult]
    metric: Metric = Field(description="What the first arm's accuracy holds.")
    measure: Measure = Field(description="The one that suits these arms.")
    holds: bool | None = Field(None, description="Once a lesson's sweep has finished: its check.")
    outcome: str | None = Field(None, description="What that check measured, in words.")


class Judgement(NamedTuple):
    holds: bool
    outcome: str


class MeanCurve(BaseModel):
    """At each step, over the seeds that have come that far."""

    step: list[int]
    mean: list[float | None]
    low: list[float | None] = Field(description="The lowest seed.")
    high: list[float | None] = Field(description="The highest seed.")


class MeanCurves(BaseModel):
    measure: Measure
    arms: list[MeanCurve]


class UnknownSweep(Exception):
    def __init__(self) -> None:
        super().__init__("There is no sweep with this id. It may have been deleted.")


class BadArm(Exception):
    """The arm with these varied settings can't be trained."""

    def __init__(
        self, label: str, settings: dict[str, object], fault: SpecError | ValidationError
    ) -> None:
        super().__init__(f"With {label}: {fault}")
        self.label, self.settings, self.fault = label, settings, fault


class MustWait(Exception):
    """A sweep's next run can't start until another run has halted."""


def require_within_limits(arms: int, seeds: int) -> None:
    if not 1 <= arms <= MAX_ARMS:
        message = f"That makes {arms:,} arms, and a sweep has from 1 to {MAX_ARMS}."
        raise SpecError(("vary",), f"{message} Use fewer values, or draw samples at random.")
    if not 1 <= seeds <= MAX_SEEDS:
        raise SpecError(("seeds",), f"Use from 1 to {MAX_SEEDS} seeds.")
    if arms * seeds > MAX_RUNS:
        message = f"That makes {arms * seeds:,} runs, and the limit is {MAX_RUNS:,}."
        raise SpecError(("seeds",), f"{message} Use at most {MAX_RUNS // arms} seeds or folds.")
