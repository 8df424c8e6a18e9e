"""What is known of a run, as it is stored and as clients see it, and how its status may change."""

import secrets
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from nablab.spec import RunSpec
from nablab.training import Blueprint
from nablab.training.events import Scores

Status = Literal["queued", "running", "paused", "finished", "stopped", "diverged", "failed"]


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

    @property
    def active(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def ended(self) -> bool:
        return not self.active and self.status != "paused"


class Run(RunState):
    id: str
    name: str
    created: datetime
    steps_per_epoch: int
    spec: RunSpec = Field(description="The settings now in force, with defaults filled in.")
    changes: list[Change]
    validation: Scores | None = Field(description="The latest scores on held-out examples.")
    test: Scores | None = Field(description="Scores on the test set, once the run has ended.")
    parent: Origin | None = Field(None, description="Only a fork has one.")
    sweep: str | None = Field(None, description="The id of the sweep that it is part of.")
    owner: str | None = Field(None, description="In a classroom, the id of the student it is for.")
    provisional: bool = Field(
        False, description="Until it first starts, it isn't listed, and a restart deletes it."
    )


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
        **planned(blueprint),
    )


def planned(blueprint: Blueprint) -> dict[str, Any]:
    """The fields of a run that follow from its spec."""
    return {
        "name": blueprint.spec.name or blueprint.spec.data.id,
        "spec": blueprint.spec,
        "total_steps": blueprint.total_steps,
        "steps_per_epoch": blueprint.steps_per_epoch,
    }
