"""Round each of a student's connections: whose it is, how many there are, and cutting it off."""

import asyncio
from collections import Counter, defaultdict
from contextlib import nullcontext, suppress
from functools import partial

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nablab.classroom.service import Classroom
from nablab.data.uploads.ownership import acting_for
from nablab.server.body_limit import MAX_BODY

SIGNED_OUT = 4401  # a WebSocket close code
MOST = {"http": 100, "websocket": 32}  # open at once, for each student
_GOODBYE_SECONDS = 1


class Attendance:
    def __init__(self, app: ASGIApp, room: Classroom) -> None:
        self._app, self._room = app, room
        self._open: Counter[tuple[str, str]] = Counter()
        self._large_bodies: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or (student := scope["visitor"].student) is None:
            return await self._app(scope, receive, send)
        self._room.roster.notice(student)
        kind = student.id, scope["type"]
        if self._open[kind] >= MOST[scope["type"]]:
            message = "You have too many requests open at once. Close a tab, or slow your script."
            refusal = JSONResponse({"detail": message}, 429, {"Retry-After": "1"})
            return await refusal(scope, receive, send)
        self._open[kind] += 1
        try:
            with acting_for(self._room.principal(student.id)):
                if scope["type"] == "websocket":
                    return await self._stream(scope, receive, send)
                async with self._large_bodies[student.id] if _is_large(scope) else nullcontext():
                    await self._app(scope, receive, partial(_send_and_drain, send))
        finally:
            self._open[kind] -= 1

    async def _stream(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Until it ends, or its token stops working."""
        roster, token = self._room.roster, scope["visitor"].token
        serving = asyncio.ensure_future(self._app(scope, receive, send))
        loop = asyncio.get_running_loop()

        def review() -> None:
            if roster.holder(token) is None:
                loop.call_soon_threadsafe(serving.cancel)

        roster.watchers.add(review)
        try:
            review()
            await serving
        except asyncio.CancelledError:
            if roster.holder(token):
                raise
            goodbye = {"type": "websocket.close", "code": SIGNED_OUT, "reason": "Signed out."}
            with suppress(OSError, RuntimeError):  # it may have closed, or have stopped reading
                await asyncio.wait_for(send(goodbye), _GOODBYE_SECONDS)
        finally:
            roster.watchers.discard(review)


def _is_large(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    return "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY


async def _send_and_drain(send: Send, message: Message) -> None:
    """A large answer counts as open until it has left, so that unread ones can't pile up."""
    if len(message.get("body", b"")) > MAX_BODY and not message.get("more_body"):
        await send({**message, "more_body": True})
        message = {"type": "http.response.body"}
    await send(message)
