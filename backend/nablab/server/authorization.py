"""What a student may call, and how many such calls run at once. Every route passes through here.

A route is the instructor's alone unless `lane_of` says otherwise.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import NamedTuple

from fastapi import Depends, HTTPException
from fastapi.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from nablab.server.authentication import Visitor
from nablab.server.dependencies import policy_of


class Lane(NamedTuple):
    """How many calls run at once. The pool has 40 threads, and the rest wait without one."""

    name: str
    for_each: int
    for_all: int | None = None


QUICK = Lane("quick", 4)
HEAVY = Lane("heavy", 3, 16)
BULK = Lane("bulk", 1, 8)  # each takes much disk at once, so two mustn't count on the same room
UPLOAD = Lane("upload", 1, 2)  # each holds its file in memory
COACH = Lane("coach", 1, 4)  # its trials may take seconds, and mustn't hold up pictures
STEPPING = Lane("stepping", 4)  # a call lasts as long as its steps, and mustn't block a pause
STREAM = Lane("stream", 100)

_ROUTES = {
    QUICK: """
        get_progress update_progress
        health status list_presets list_activations start_layer check_spec translate_playground_link
        create_run list_runs get_run edit_run delete_run pause_run resume_run stop_run
        word_settings list_starters list_sweeps stop_sweep delete_sweep list_lessons list_challenges
        list_datasets get_dataset delete_dataset upload_points upload_progress choose_columns
        who_am_i join_class return_to_class sign_out make_script_token renew_return_code
        delete_lesson_runs
    """,
    HEAVY: "list_misfits race_optimizers predict sample encode decode preview_data judge_challenge",
    BULK: "fork_run create_sweep repeat_sweep find_learning_rate run_lesson",
    UPLOAD: "upload_dataset predict_table predict_images",
    COACH: "get_findings",
    STEPPING: "step_run",
    STREAM: "stream",
}
_LANES = {name: lane for lane, names in _ROUTES.items() for name in names.split()}
_RUN, _SWEEP = "/runs/{id}/", "/sweeps/{id}/"


def lane_of(name: str, method: str | None, path: str) -> Lane | None:
    """Besides the routes named above, a student may look at their own runs and sweeps."""
    looks = method == "GET" and path.startswith((_RUN, _SWEEP))
    return _LANES.get(name, HEAVY if looks or path.startswith(f"{_RUN}views/") else None)


class CallLimit:
    def __init__(self) -> None:
        self._turns: dict[Lane, dict[str | None, asyncio.Semaphore]] = defaultdict(dict)

    def take(self, lane: Lane, student_id: str | None) -> AbstractAsyncContextManager[None]:
        """Among one student's calls, or with None among everyone's."""
        if (most := lane.for_each if student_id else lane.for_all) is None:
            return nullcontext()
        return self._turns[lane].setdefault(student_id, asyncio.Semaphore(most))


async def _authorize(connection: HTTPConnection) -> AsyncIterator[Lane | None]:
    """The student's own turn lasts until the answer has been sent."""
    visitor: Visitor = connection.scope["visitor"]
    if visitor.student is None:
        yield None
        return
    route = connection.scope["route"]
    path = f"{route.path.removeprefix('/api')}/"
    if (lane := lane_of(route.name, connection.scope.get("method"), path)) is None:
        raise HTTPException(403, "Only the instructor can do this.")
    async with connection.app.state.call_limit.take(lane, visitor.student.id):
        policy = await policy_of(connection)
        for start, require in ((_RUN, policy.require_run), (_SWEEP, policy.require_sweep)):
            if path.startswith(start):
                await run_in_threadpool(require, connection.path_params["id"])
        yield lane


_AUTHORIZE = Depends(_authorize)


async def _turn(connection: HTTPConnection, lane: Lane | None = _AUTHORIZE) -> AsyncIterator[None]:
    """The class's turn ends with the work, so that a slow reader holds up nobody else."""
    visitor: Visitor = connection.scope["visitor"]
    if lane is None or visitor.classroom is None:
        yield
        return
    async with connection.app.state.call_limit.take(lane, None):
        if visitor.classroom.roster.holder(visitor.token) is None:
            raise HTTPException(401, "You were signed out while this waited.")
        yield


AUTHORIZED = Depends(_turn, scope="function")
