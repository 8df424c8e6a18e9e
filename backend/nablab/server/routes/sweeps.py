"""Starting, reading, stopping and deleting sweeps."""

from operator import eq
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from nablab.runs import WrongState
from nablab.server.dependencies import LARGEST_INTEGER, CourseService, Policy, SweepService, Whose
from nablab.server.errors import Invalid
from nablab.server.problems import Problem, spec_problem, validation_problems
from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import dotted, location
from nablab.spec.settings import Settings
from nablab.sweeps import BadArm, Sweep
from nablab.sweeps.design import Design, rate_trial, seeds_from
from nablab.sweeps.naming import as_given
from nablab.sweeps.records import MAX_SEEDS, MeanCurves, Measure, SweepSummary

router = APIRouter(prefix="/sweeps", tags=["sweeps"])


class SweepList(BaseModel):
    sweeps: list[SweepSummary]
    total: int = Field(description="How many there are on all pages.")


class Repeat(Settings):
    seeds: int = Field(ge=1, le=MAX_SEEDS)


@router.post("", status_code=201)
def create_sweep(design: Design, policy: Policy) -> Sweep:
    """Train every arm on every seed or fold. If any arm can't work, nothing starts."""
    try:
        return policy.sweep(design.title(), design.arms(), design.seed_list())
    except BadArm as error:
        raise Invalid(_arm_problems(error)) from None


@router.post("/learning-rate", status_code=201)
def find_learning_rate(spec: RunSpec, policy: Policy, course: CourseService) -> Sweep:
    """A sweep of short runs at rates from 0.0001 to 10."""
    if policy.in_challenge(spec) or course.is_challenge(policy.owner, spec):
        raise WrongState("In a challenge on this data, finding the learning rate is up to you.")
    return create_sweep(rate_trial(spec, policy.is_locked), policy)


@router.get("")
def list_sweeps(
    sweeps: SweepService,
    owner: Whose,
    limit: Annotated[int, Query(ge=1, le=2_000)] = 100,
    offset: Annotated[int, Query(ge=0, le=LARGEST_INTEGER)] = 0,
    lesson: Annotated[str | None, Query(description="List this lesson's instead.")] = None,
) -> SweepList:
    """Newest first, without those that lessons made."""
    found, total = sweeps.newest(limit, offset, lesson, owner)
    return SweepList(sweeps=found, total=total)


@router.get("/{id}")
def get_sweep(id: str, sweeps: SweepService) -> Sweep:
    return sweeps.get(id)


@router.get("/{id}/curves")
def get_sweep_curves(
    id: str, sweeps: SweepService, measure: Measure = "validation_cost"
) -> MeanCurves:
    """Each arm's mean over the seeds, with the lowest and the highest."""
    return sweeps.curves(id, measure)


@router.post("/{id}/repeat", status_code=201)
def repeat_sweep(id: str, body: Repeat, sweeps: SweepService, policy: Policy) -> Sweep:
    """A new sweep of the same arms, on so many seeds."""
    old = sweeps.get(id)
    try:
        return policy.sweep(old.name, sweeps.arms(id), seeds_from(old.spec, body.seeds))
    except BadArm as error:
        raise Invalid(_arm_problems(error)) from None


@router.post("/{id}/stop")
def stop_sweep(id: str, sweeps: SweepService) -> Sweep:
    """End it for good, keeping what has been measured."""
    return sweeps.stop(id)


@router.delete("/{id}", status_code=204)
def delete_sweep(id: str, sweeps: SweepService, policy: Policy) -> None:
    """With its runs."""
    policy.mark_now(id)
    sweeps.delete(id)


def _arm_problems(arm: BadArm) -> list[Problem]:
    if isinstance(arm.fault, SpecError):
        problems = [spec_problem(arm.fault)]
    else:
        problems = validation_problems(arm.fault.errors(), RunSpec)
    return [
        Problem.at(
            ("vary", _nearest(problem, list(arm.settings))),
            f"With {as_given(arm.settings)}: {_told(problem, arm)}",
        )
        if arm.settings
        else Problem.at(("spec", *problem.loc), problem.msg)
        for problem in problems
    ]


def _told(problem: Problem, arm: BadArm) -> str:
    """Without the place, if that is the one setting just named."""
    return problem.msg if [dotted(tuple(problem.loc))] == list(arm.settings) else str(problem)


def _nearest(problem: Problem, paths: list[str]) -> str:
    """The varied path that shares most with the place of the fault."""
    return max(paths, key=lambda path: list(map(eq, problem.loc, location(path))))
