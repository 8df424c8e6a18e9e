"""What is known of a run, as it is stored and as clients see it, and how its status may change."""

import secrets
from datetime import UTC, datetime
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field

from nablab.plugins.versions import code_problem, fingerprints
from nablab.spec.plugins import StoredSpec
from nablab.tasks import Metric
from nablab.training import Blueprint
from nablab.training.data_loader import metric_of
from nablab.training.events import Scores

Status = Literal["queued", "running", "paused", "finished", "stopped", "diverged", "failed"]
Event = Literal[
    "queued",
    "started",
    "paused",
    "stopped",
    "finished",
    "diverged",
    "failed",
    "extended",
    "deleted",
]

_ACTIVE: set[Status] = {"queued", "running"}
_OPEN: set[Status] = {*_ACTIVE, "paused"}
# What can happen to a run: in which statuses, and the one that it then has.
TRANSITIONS: dict[Event, tuple[set[Status], Status]] = {
    "queued": (_OPEN, "queued"),  # it needs a trainer: on resuming, or on leaving a worker
    "started": ({"paused", "queued"}, "running"),
    "paused": (_OPEN, "paused"),
    "stopped": (_OPEN, "stopped"),
    "finished": ({"running"}, "finished"),
    "diverged": ({"running"}, "diverged"),
    "failed": (_ACTIVE, "failed"),
    "extended": ({"finished"}, "paused"),  # by more epochs
    "deleted": (set(get_args(Status)), "stopped"),
}


class UnknownRun(Exception):
    def __init__(self) -> None:
        super().__init__("There is no run with this id. It may have been deleted.")


class WrongState(Exception):
    """The request makes sense, but not now. The message says why."""


class Change(BaseModel):
    """Settings that were changed during a run."""

    step: int = Field(description="The last step taken with the old settings.")
    settings: dict[str, Any] = Field(description="The new values, by dotted path.")


class Origin(BaseModel):
    """Where a fork branched off."""

    id: str = Field(description="Of the parent, which may have been deleted since.")
    step: int = Field(description="The last step that the two share.")


class RunState(BaseModel):
    """How far a run has come."""

    model_config = ConfigDict(frozen=True)

    status: Status
    message: str | None = Field(description="What it is waiting for, or why it ended.")
    progress: float | None = Field(description="While queued: how far the wait is, from 0 to 1.")
    step: int
    total_steps: int
    seconds: float = Field(description="Time spent running, without pauses and waits to start.")
    kept_step: int | None = Field(
        None, description="With early stopping, once finished: the step whose weights it kept."
    )

    @property
    def model_step(self) -> int:
        """The step whose weights are the run's net."""
        return self.step if self.kept_step is None else self.kept_step

    @property
    def active(self) -> bool:
        return self.status in _ACTIVE

    @property
    def ended(self) -> bool:
        return self.status not in _OPEN

    def require(self, event: Event, asked: str | None = None) -> None:
        """Raises WrongState unless it can happen now. `asked` is the user's word for it."""
        if self.status not in TRANSITIONS[event][0]:
            now = f"has {self.status}" if self.ended else f"is {self.status}"
            more = self.status == "finished"
            advice = "Give it more epochs to go on." if more else "Start a new one."
            raise WrongState(f"The run {now}, so it can't be {asked or event}. {advice}")

    def after(self, event: Event, message: str | None = None, **fields: Any) -> Self:
        """The only way in which a status changes."""
        self.require(event)
        status = TRANSITIONS[event][1]
        if self.active and status not in _ACTIVE:
            fields = {"halted": datetime.now(UTC)} | fields
        return self.model_copy(update={"status": status, "message": message, **fields})


class Run(RunState):
    model_config = ConfigDict(json_schema_extra=lambda schema: schema["required"].append("metric"))

    id: str
    name: str
    created: datetime
    steps_per_epoch: int
    epoch_examples: int | None = Field(
        None, description="How many each epoch goes through. Null if batches are drawn at random."
    )
    spec: StoredSpec = Field(description="The settings now in force, with defaults filled in.")
    metric: Metric = Field(
        default_factory=lambda fields: metric_of(fields["spec"]),  # version 0.1.0 stored none
        description="What its `accuracy` holds.",
    )
    changes: list[Change]
    series: list[str] = Field([], description="Its task's own series in the metrics, by name.")
    validation: Scores | None = Field(description="The latest scores on held-out examples.")
    test: Scores | None = Field(description="Scores on the test set, once the run has ended.")
    halted: datetime | None = Field(None, description="When it last paused or ended.")
    parent: Origin | None = Field(None, description="Only a fork has one.")
    opened_at: int | None = Field(
        None, description="If it came from a model's file, at which step."
    )
    inherited: list[str] = Field([], description="The layers that took weights from `start.run`.")
    sweep: str | None = Field(None, description="The id of the sweep that it is part of.")
    owner: str | None = Field(None, description="In a classroom, the id of the student it is for.")
    provisional: bool = Field(
        False, description="Until it first starts, it isn't listed, and a restart deletes it."
    )
    starred: bool = False
    note: str = Field("", description="Plain text, which the report shows.")
    plugins: dict[str, str] = Field(
        {}, description='A digest of the code of each plug-in that it uses, such as "layer gain".'
    )

    def as_shown(self) -> Self:
        """At rest, it says if its plug-ins are missing or have changed. That is never stored."""
        if self.active or not (problem := code_problem(self.plugins)):
            return self
        message = "\n".join(dict.fromkeys(filter(None, [self.message, problem])))
        return self.model_copy(update={"message": message})


def new_run(blueprint: Blueprint, owner: str | None = None) -> Run:
    """A run paused before its first step."""
    return Run(
        id=secrets.token_hex(6),
        created=datetime.now(UTC),
        status="paused",
        message=None,
        progress=None,
        step=0,
        seconds=0,
        changes=[],
        validation=None,
        test=None,
        owner=owner,
        plugins=fingerprints(blueprint.spec),
        **planned(blueprint),
    )


def planned(blueprint: Blueprint) -> dict[str, Any]:
    """The fields of a run that follow from its spec."""
    return {
        "name": blueprint.spec.name or blueprint.spec.data.id,
        "spec": blueprint.spec,
        "total_steps": blueprint.total_steps,
        "steps_per_epoch": blueprint.steps_per_epoch,
        "epoch_examples": None if blueprint.spec.one_shot else blueprint.outline.train_examples,
    }
