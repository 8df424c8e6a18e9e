"""What several routers take."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial, wraps
from inspect import iscoroutinefunction
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Query
from fastapi.routing import APIRoute
from starlette.requests import HTTPConnection

from nablab.access import AccessPolicy
from nablab.classroom.policy import StudentPolicy
from nablab.classroom.records import Student
from nablab.classroom.service import Classroom
from nablab.lessons import Course
from nablab.runs import Runs
from nablab.runs.history import MIN_POINTS
from nablab.server.authentication import Visitor
from nablab.sweeps import Sweeps

LARGEST_INTEGER = 2**53  # past this, JavaScript can't count
MOST_THREADS = 1_000  # a request waits for its turn on one, and mustn't keep it from a quick call
_threads = ThreadPoolExecutor(MOST_THREADS)


class OneTripRoute(APIRoute):
    """For calls that come often. FastAPI goes to a thread twice for a `def`, and this once.

    Each of FastAPI's trips also waits for four rounds of the event loop, and this one for two.
    """

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        @wraps(endpoint)
        async def on_thread(**arguments: Any) -> Any:
            call = partial(copy_context().run, endpoint, **arguments)
            return await asyncio.get_running_loop().run_in_executor(_threads, call)

        super().__init__(path, endpoint if iscoroutinefunction(endpoint) else on_thread, **options)


async def _runs(connection: HTTPConnection) -> Runs:
    runs: Runs = connection.app.state.runs
    return runs


async def _sweeps(connection: HTTPConnection) -> Sweeps:
    sweeps: Sweeps = connection.app.state.sweeps
    return sweeps


async def _course(connection: HTTPConnection) -> Course:
    course: Course = connection.app.state.course
    return course


async def _visitor(connection: HTTPConnection) -> Visitor:
    visitor: Visitor = connection.scope["visitor"]
    return visitor


Visit = Annotated[Visitor, Depends(_visitor)]


async def _classroom(visit: Visit) -> Classroom:
    if visit.classroom is None:
        raise HTTPException(404, "This server has no class. Start it with --classroom.")
    return visit.classroom


async def _student(visit: Visit) -> Student:
    if visit.student is None:
        raise HTTPException(409, "This is for students. `nablab token` prints your token.")
    return visit.student


async def policy_of(connection: HTTPConnection) -> AccessPolicy:
    visit = await _visitor(connection)
    if visit.classroom and visit.student:
        return StudentPolicy(visit.classroom, visit.student.id)
    return AccessPolicy(await _runs(connection), await _sweeps(connection))


async def _whose(
    visit: Visit,
    student: Annotated[str | None, Query(description="For an instructor: whose to list.")] = None,
) -> str | None:
    return visit.student.id if visit.student else student


Policy = Annotated[AccessPolicy, Depends(policy_of)]
Whose = Annotated[str | None, Depends(_whose)]
ClassroomService = Annotated[Classroom, Depends(_classroom)]
Me = Annotated[Student, Depends(_student)]
RunService = Annotated[Runs, Depends(_runs)]
SweepService = Annotated[Sweeps, Depends(_sweeps)]
CourseService = Annotated[Course, Depends(_course)]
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
