"""Walking through a run's next step."""

from fastapi import APIRouter

from nablab.server.dependencies import RunService, ViewedStep
from nablab.server.view_cache import moment_of
from nablab.views.walk import GradientCheck, Walk, check_gradients, walk

router = APIRouter(prefix="/runs/{id}/walk", tags=["rewind"])


@router.get("")
def walk_through(id: str, runs: RunService, step: ViewedStep = None) -> Walk:
    """The very step that the run takes next, stop by stop. The run itself doesn't move."""
    return walk(moment_of(runs, id, step))


@router.get("/check")
def check_step(id: str, runs: RunService, step: ViewedStep = None) -> GradientCheck:
    """Compare that step's gradients with numerical ones."""
    return check_gradients(moment_of(runs, id, step))
