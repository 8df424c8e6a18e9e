"""Walking through a run's next step."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import StringConstraints

from nablab import work
from nablab.server.dependencies import RunService, ViewedStep
from nablab.server.view_cache import state_of
from nablab.views.walk import GradientCheck, Walk, check_gradients, walk
from nablab.views.walk.gradient_check import MOST_EXAMPLES

router = APIRouter(prefix="/runs/{id}/walk", tags=["rewind"])
Start = Annotated[str, StringConstraints(pattern=r"^.+@[0-9]{1,9}(,[0-9]{1,9})*$")]
_COPIES, _COPIES_IN_CHECK = 6, 14  # of the weights


@router.get("")
def walk_through(
    id: str,
    runs: RunService,
    step: ViewedStep = None,
    example: Annotated[int, Query(ge=0, description="The first of the batch to show.")] = 0,
    start: Annotated[
        list[Start] | None, Query(description="Where an array's excerpt begins, as in W[1]@0,8.")
    ] = None,
) -> Walk:
    """The very step that the run takes next, stop by stop. The run itself doesn't move."""
    size = runs.footprint(id)
    work.reserve(size.step(size.batch, _COPIES), "The walk-through")
    places = (one.rpartition("@") for one in start or ())
    starts = {name: [int(index) for index in at.split(",")] for name, _, at in places}
    return walk(state_of(runs, id, step), example, starts)


@router.get("/check")
def check_step(id: str, runs: RunService, step: ViewedStep = None) -> GradientCheck:
    """Compare that step's gradients with numerical ones."""
    size = runs.footprint(id)
    examples = min(size.batch, MOST_EXAMPLES)
    work.reserve(size.step(examples, _COPIES_IN_CHECK), "The gradient check")
    return check_gradients(state_of(runs, id, step))
