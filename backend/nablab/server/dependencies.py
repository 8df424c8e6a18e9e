"""What several routers take."""

from typing import Annotated

from fastapi import Depends, Query
from starlette.requests import HTTPConnection

from nablab.runs import Runs
from nablab.runs.series import MIN_POINTS
from nablab.sweeps import Sweeps

LARGEST_INTEGER = 2**53  # past this, JavaScript can't count


async def _runs(connection: HTTPConnection) -> Runs:
    runs: Runs = connection.app.state.runs
    return runs


async def _sweeps(connection: HTTPConnection) -> Sweeps:
    sweeps: Sweeps = connection.app.state.sweeps
    return sweeps


RunService = Annotated[Runs, Depends(_runs)]
SweepService = Annotated[Sweeps, Depends(_sweeps)]
After = Annotated[int, Query(ge=0, le=LARGEST_INTEGER, description="Skip up to this step.")]
Until = Annotated[int | None, Query(ge=0, le=LARGEST_INTEGER, description="End at this step.")]
ViewedStep = Annotated[
    int | None, Query(ge=0, le=LARGEST_INTEGER, description="Rewind to this step.")
]
Points = Annotated[
    int | None,
    Query(ge=MIN_POINTS, le=1_000_000, description="Thin to at most this many, keeping extremes."),
]
Smoothing = Annotated[
    float | None,
    Query(ge=0, le=0.9999, description="β of a moving average, taken before thinning."),
]
