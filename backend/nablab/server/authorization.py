"""What a student may call, and the way into the work queue. Every route passes through here.

A route is the instructor's alone unless `lane_of` says otherwise.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import NamedTuple

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, HTTPConnection

from nablab import work
from nablab.runs.work_queue import Work
from nablab.server.authentication import Visitor
from nablab.server.dependencies import policy_of


class Lane(NamedTuple):
    """A kind of call. Past so many at once, a student's wait without taking a thread."""

    name: str
    at_once: int
    queued: bool = False  # whether it takes turns, reserves memory, and stops when nobody waits


QUICK = Lane("quick", 4)
WORK = Lane("work", 4, queued=True)
WRITING = Lane("writing", 1, queued=True)  # two mustn't count on the same room on the disk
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
        delete_lesson_runs annotate_run delete_runs
        list_my_assignments save_answer choose_nickname get_leaderboard
    """,
    WORK: """
        race_optimizers predict sample encode decode preview_data judge_challenge
        picture_lesson_data list_misfits predict_table predict_images submit_run
    """,
    WRITING: "upload_dataset fork_run create_sweep repeat_sweep find_learning_rate run_lesson",
    STEPPING: "step_run",
    STREAM: "stream",
}
_LANES = {name: lane for lane, names in _ROUTES.items() for name in names.split()}
_RUN, _SWEEP = "/runs/{id}/", "/sweeps/{id}/"


def lane_of(name: str, method: str | None, path: str) -> Lane | None:
    """Besides the routes named above, a student may look at their own runs and sweeps."""
    looks = method == "GET" and path.startswith((_RUN, _SWEEP))
    return _LANES.get(name, WORK if looks or path.startswith(f"{_RUN}views/") else None)


class CallLimit:
    def __init__(self) -> None:
        self._open: dict[Lane, dict[str, asyncio.Semaphore]] = defaultdict(dict)

    def take(self, lane: Lane, student_id: str) -> asyncio.Semaphore:
        return self._open[lane].setdefault(student_id, asyncio.Semaphore(lane.at_once))


def _path(connection: HTTPConnection) -> str:
    return f"{connection.scope['route'].path.removeprefix('/api')}/"


async def _authorize(connection: HTTPConnection) -> AsyncIterator[Lane]:
    """A student's call counts as open until its answer has been sent."""
    student, path = connection.scope["visitor"].student, _path(connection)
    lane = lane_of(connection.scope["route"].name, connection.scope.get("method"), path)
    if student is None:  # managing a class mustn't stop half way
        yield lane or (QUICK if path.startswith("/classroom/") else WORK)
        return
    if lane is None:
        raise HTTPException(403, "Only the instructor can do this.")
    async with connection.app.state.call_limit.take(lane, student.id):
        policy, id = await policy_of(connection), connection.path_params.get("id", "")
        if path.startswith(_SWEEP):
            await run_in_threadpool(policy.require_sweep, id)
        elif path.startswith(_RUN) and connection.app.state.runs.owner_if_open(id) != student.id:
            await run_in_threadpool(policy.require_run, id)
        yield lane


_AUTHORIZE = Depends(_authorize)


async def _enqueue(connection: HTTPConnection, lane: Lane = _AUTHORIZE) -> AsyncIterator[None]:
    """It leaves the queue before its answer is sent, so that a slow reader holds up nobody."""
    visitor: Visitor = connection.scope["visitor"]
    person = quota = None
    if visitor.classroom and visitor.student:
        if visitor.classroom.roster.holder(visitor.token) is None:
            raise HTTPException(401, "You were signed out while this waited.")
        person, quota = visitor.student.id, visitor.classroom.limits.memory
    if not (lane.queued and isinstance(connection, Request)):
        yield
        return
    if connection.scope["route"].body_field is None:  # or watching the line would swallow it
        try:
            await connection.body()
        except ClientDisconnect:
            raise work.Abandoned from None
    run_id = connection.path_params["id"] if _path(connection).startswith(_RUN) else None
    with connection.app.state.runs.requests.open(person, quota, run_id) as request:
        watching: asyncio.Task[None] | asyncio.TimerHandle

        def watch() -> None:
            nonlocal watching
            watching = asyncio.create_task(_abandon_on_disconnect(connection, request))

        watching = asyncio.get_running_loop().call_later(work.SLICE, watch)  # most are over by then
        try:
            yield
        finally:
            watching.cancel()


async def _abandon_on_disconnect(connection: Request, request: Work) -> None:
    with suppress(HTTPException):  # a body that the route has no use for is too large
        while (await connection.receive())["type"] != "http.disconnect":
            pass
        request.abandon()


AUTHORIZED = Depends(_enqueue, scope="function")
