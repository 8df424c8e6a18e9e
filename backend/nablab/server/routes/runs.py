"""Starting, finding, steering and deleting runs."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nablab.runs import Run
from nablab.runs.annotations import Annotation
from nablab.runs.listing import Order, Selection, SortKey, listed
from nablab.server.dependencies import LARGEST_INTEGER, OneTripRoute, Policy, RunService, Whose
from nablab.server.errors import Invalid
from nablab.server.problems import validation_problems
from nablab.spec import RunSpec
from nablab.spec.limits import MAX_STEPS

router = APIRouter(prefix="/runs", tags=["runs"], route_class=OneTripRoute)


class RunList(BaseModel):
    runs: list[Run]
    total: int = Field(description="How many there are on all pages.")


class RunIds(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    ids: list[Annotated[str, Field(max_length=100)]] = Field(max_length=500)


class Deleted(BaseModel):
    deleted: list[str] = Field(description="The ids of the runs that this call deleted.")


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
    search: Annotated[str, Query(max_length=200)] = "",
    starred: Annotated[bool, Query(description="List only the runs with a star.")] = False,
    sort: SortKey = "created",
    order: Order = "descending",
) -> RunList:
    """Newest first, unless sorted otherwise. `cost` and `score` are those of validation.

    Each word of `search` must be in a run's name, note, status, data set, optimizer or layers.
    """
    ids = listed(runs.store, owner, Selection(search, starred, sort, order))
    return RunList(runs=runs.get_many(ids[offset : offset + limit]), total=len(ids))


@router.post("/delete")
def delete_runs(body: RunIds, policy: Policy) -> Deleted:
    """Delete several runs. Those with a star are kept, and unknown ids are passed over."""
    return Deleted(deleted=policy.delete_unstarred(body.ids))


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


@router.patch("/{id}/annotation")
def annotate_run(id: str, annotation: Annotation, policy: Policy) -> Run:
    """Give a run a star or a note. What is left out stays as it is."""
    return policy.annotate(id, annotation)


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
