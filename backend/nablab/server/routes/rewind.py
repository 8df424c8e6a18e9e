"""Going back to an earlier step of a run, and forking it there."""

import math
from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import APIRouter, Path
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nablab.runs import Run
from nablab.server.dependencies import LARGEST_INTEGER, Policy, RunService
from nablab.server.errors import Invalid
from nablab.server.problems import spec_problem, validation_problems
from nablab.server.view_cache import rewound
from nablab.spec import RunSpec, SpecError
from nablab.sweeps import naming
from nablab.training import check
from nablab.training.events import Histograms

router = APIRouter(prefix="/runs/{id}", tags=["rewind"])


class ForkRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    step: int = Field(ge=0, le=LARGEST_INTEGER, description="How many steps the two runs share.")
    changes: dict[str, Any] = Field(
        {},
        description="Part of a spec, merged into the settings that the run had at that step.",
        examples=[{"optimizer": {"type": "sgd"}}],
    )


class WordedRevision(BaseModel):
    step: int = Field(description="It was in force for the steps after this.")
    label: str = Field(description="What was changed. Empty for the settings of the start.")
    steps_per_epoch: int


@router.get("/revisions")
def list_revisions(id: str, runs: RunService) -> list[WordedRevision]:
    """The run's start, and then each of its `changes`."""
    run = runs.get(id)
    paths: list[Iterable[str]] = [(), *(change.settings for change in run.changes)]
    return [
        WordedRevision(
            step=step, label=naming.change(spec, changed), steps_per_epoch=_epoch_length(run, spec)
        )
        for (step, spec), changed in zip(runs.store.revisions(id), paths, strict=False)
    ]


def _epoch_length(run: Run, spec: RunSpec) -> int:
    """Before a fork, the batches may have had another size."""
    then, now = spec.training.batch_size, run.spec.training.batch_size
    if then == now:
        return run.steps_per_epoch
    try:
        return check(spec).steps_per_epoch
    except SpecError:  # its data has been deleted, so this is as near as can be known
        return math.ceil(run.steps_per_epoch * now / then)


@router.post("/fork", status_code=201)
def fork_run(id: str, body: ForkRequest, policy: Policy, paused: bool = False) -> Run:
    """A new run that shares the first steps. Data, seed and the net's shape can't change."""
    try:
        return policy.fork(id, body.step, body.changes, paused)
    except ValidationError as error:
        problems = validation_problems(error.errors(), RunSpec)
    except SpecError as error:
        if error.loc == ("step",):
            raise
        problems = [spec_problem(error)]
    raise Invalid([one.model_copy(update={"loc": ["changes", *one.loc]}) for one in problems])


@router.get("/histograms/{step}")
def get_histograms_at(
    id: str, step: Annotated[int, Path(ge=0, le=LARGEST_INTEGER)], runs: RunService
) -> Histograms:
    """Of that very step, whether or not any were stored for it."""
    with rewound(runs, id, step) as trainer:
        return trainer.histograms()
