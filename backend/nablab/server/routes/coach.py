"""What is wrong with a run."""

import numpy as np
from fastapi import APIRouter, Request
from pydantic import BaseModel

from nablab.coach import Finding, Record, diagnose
from nablab.engine.native import Array
from nablab.runs import Runs
from nablab.runs.store import SERIES
from nablab.server.dependencies import RunService
from nablab.server.view_cache import ViewCache
from nablab.training import Model

router = APIRouter(tags=["coach"])


class Findings(BaseModel):
    findings: list[Finding]


@router.get("/runs/{id}/findings")
def get_findings(id: str, runs: RunService, request: Request) -> Findings:
    """The root cause comes first. During a run, asking often gives the same answer again."""
    return findings_of(runs, request.app.state.view_cache, id)


def findings_of(runs: Runs, looks: ViewCache, id: str) -> Findings:
    run = runs.get(id)
    if run.status in ("queued", "failed") or not (run.step or run.status == "diverged"):
        return Findings(findings=[])
    asked = run.spec.model_dump_json()
    return looks.at(id, "findings", lambda model, _: _examine(runs, id, model), asked).view


def _examine(runs: Runs, run_id: str, model: Model) -> Findings:
    run, history = runs.get(run_id), runs.history(run_id, until=model.step)

    def series(name: str, after: int, until: int) -> Array:
        if after == until:
            return np.empty(0)
        return history.store.metrics(run_id, after, until)[:, SERIES.index(name)]

    status = run.status if run.step == model.step else "running"  # it may have ended since
    validation = history.validation()
    by_step = dict(zip(validation["step"], validation["cost"], strict=True))
    return Findings(findings=diagnose(Record.of(model, status, series, by_step)))
