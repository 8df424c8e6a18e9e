"""The cost surface round a run's path, and races across it."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from nablab import work
from nablab.server.dependencies import Policy, RunService, ViewedStep
from nablab.server.view_cache import state_of
from nablab.spec.optimizers import AnyOptimizer
from nablab.views.surface import Surface, path_steps, race, surface
from nablab.views.surface.landscape import BYTES_PER_NUMBER, MOST_NUMBERS, extra_bytes

router = APIRouter(prefix="/runs/{id}/surface", tags=["rewind"])
_COPIES = 42  # of the weights: two states, a step, the shortest path and the plane through it
_FEWEST_EXAMPLES = 8


class Race(BaseModel):
    model_config = ConfigDict(extra="forbid")

    optimizers: list[AnyOptimizer] = Field(min_length=1, max_length=6)
    steps: int = Field(100, ge=1, le=1000, strict=True)


@router.get("")
def get_surface(id: str, runs: RunService, step: ViewedStep = None) -> Surface:
    """With the path up to that step. Where memory is short, it has fewer points and examples."""
    size = runs.footprint(id)
    least = size.step(_FEWEST_EXAMPLES, _COPIES)
    numbers = min(max(work.allowance() - least, 0) // BYTES_PER_NUMBER, MOST_NUMBERS)
    work.reserve(least + extra_bytes(size.weights, size.example, numbers), "The surface")
    last = state_of(runs, id, step)
    states = (state_of(runs, id, earlier) for earlier in path_steps(last, numbers))
    return surface(last, [("This run", states)], numbers)


@router.post("/race")
def race_optimizers(id: str, body: Race, runs: RunService, policy: Policy) -> Surface:
    """For a model with two parameters. All start from the run's initial weights."""
    policy.require_unpaused()
    return race(state_of(runs, id, None), body.optimizers, body.steps)
