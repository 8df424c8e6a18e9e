"""Starting, steering and deleting runs."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nablab.runs import Run
from nablab.server.dependencies import LARGEST_INTEGER, Policy, RunService, Whose
from nablab.server.errors import Invalid
from nablab.server.problems import validation_problems
from nablab.spec import RunSpec
from nablab.spec.limits import MAX_STEPS

router = APIRouter(prefix="/runs", tags=["runs"])


class RunList(BaseModel):
    runs: list[Run]
    total: int = Field(description="How many there are on all pages.")


class Steps(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    steps: int = Field(1, ge=1, le=MAX_STEPS)


@router.post("", status_code=201)
def create_run(
    spec: RunSpec, policy: Policy, paused: bool = False, provisional: bool = False
) -> Run:
    """Start training, or with `paused` wait before the first step.

    A paused run that is `provisional` stays out of the list until it starts.
    """
    return policy.create(spec, paused, provisional)


@router.get("")
def list_runs(
    runs: RunService,
    owner: Whose,
    limit: Annotated[int, Query(ge=1, le=2_000)] = 100,
    offset: Annotated[int, Query(ge=0, le=LARGEST_INTEGER)] = 0,
) -> RunList:
    """Newest first."""
    return RunList(runs=runs.newest(limit, offset, owner), total=runs.count(owner))


@router.get("/{id}")
def get_run(id: str, runs: RunService) -> Run:
    return runs.get(id)


@router.patch("/{id}")
def edit_run(
    id: str,
    part: Annotated[dict[str, Any], Body(examples=[{"optimizer": {"learning_rate": 0.001}}])],
    policy: Policy,
) -> Run:
    """Change name, pace, epochs, learning rate or regularization, from the next step on.

    More epochs continue a finished run.
    """
    try:
        return policy.edit(id, part)
    except ValidationError as error:  # a part can be judged only once merged into the whole
        raise Invalid(validation_problems(error.errors(), RunSpec)) from None


@router.delete("/{id}", status_code=204)
def delete_run(id: str, runs: RunService, policy: Policy) -> None:
    policy.mark_now(id)
    runs.delete(id)


@router.post("/{id}/pause")
def pause_run(id: str, runs: RunService) -> Run:
    return runs.pause(id)


@router.post("/{id}/resume")
def resume_run(id: str, policy: Policy) -> Run:
    return policy.resume(id)


@router.post("/{id}/stop")
def stop_run(id: str, policy: Policy) -> Run:
    """End the run for good, keeping its history and weights."""
    return policy.stop(id)


@router.post("/{id}/step")
async def step_run(id: str, runs: RunService, policy: Policy, body: Steps | None = None) -> Run:
    """Take some steps of a paused run, whatever its pace, and answer when they are done."""
    await run_in_threadpool(policy.step, id, (body or Steps()).steps)
    return await runs.halted(id)
