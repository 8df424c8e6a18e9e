"""A run's scores on held-out examples."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from nablab.server.dependencies import RunService, Visit
from nablab.server.routes.views import Views
from nablab.tasks.task import Evaluation
from nablab.views.scores import evaluation

router = APIRouter(prefix="/runs/{id}/evaluation", tags=["evaluation"])


class TestOpenings(BaseModel):
    test_openings: int = Field(
        description="How often you have asked for test scores on this run's data, in any run."
    )


class RunEvaluation(TestOpenings, Evaluation):
    split: Literal["validation", "test"]
    step: int = Field(description="Of the weights that were scored.")


@router.get("")
def get_evaluation(
    id: str,
    runs: RunService,
    views: Views,
    visit: Visit,
    split: Literal["validation", "test"] = "validation",
) -> RunEvaluation:
    """On the whole split. Each answer for `test` counts as an opening of the test set."""
    seen = views.at(id, split, lambda model, _: evaluation(model, split))
    if split == "test":
        runs.store.note_test_opened(_person(visit), runs.get(id), seen.step)
    openings = get_test_openings(id, runs, visit)
    return RunEvaluation(**dict(seen.view), **dict(openings), split=split, step=seen.step)


@router.get("/openings")
def get_test_openings(id: str, runs: RunService, visit: Visit) -> TestOpenings:
    data_id = runs.get(id).spec.data.id
    return TestOpenings(test_openings=runs.store.test_openings(_person(visit), data_id))


def _person(visit: Visit) -> str:
    return visit.student.id if visit.student else ""
