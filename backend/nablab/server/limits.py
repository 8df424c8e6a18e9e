"""Limits on requests: a body's size, a student's open connections, and wrong codes."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import Literal, TypeVar
from weakref import WeakValueDictionary

from fastapi import Request
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nablab.classroom.service import Classroom
from nablab.data.limits import MAX_BYTES
from nablab.data.uploads.ownership import acting_for

MAX_BODY = 1 << 20
MAX_PREDICT_BODY = 32 << 20
MAX_UPLOAD_BODY = MAX_BYTES + (64 << 10)  # with room for the form round the file


class BodyLimit:
    """Starlette's own limit answers in plain text, without saying what the limit is."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = _limit(scope["path"])
        declared = int(Headers(scope=scope).get("content-length", 0))
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(413, f"The body is over the limit of {limit >> 20} MiB. Send less.")

        return await self._app(scope, receive_within_limit, send)


def _limit(path: str) -> int:
    if path in ("/api/datasets", "/api/models") or fnmatchcase(path, "/api/runs/*/images/predict"):
        return MAX_UPLOAD_BODY
    ends = "predict", "encode", "decode", "views/photo"
    inputs = any(fnmatchcase(path, f"/api/runs/*/{end}") for end in ends)
    return MAX_PREDICT_BODY if inputs else MAX_BODY


SIGNED_OUT = 4401  # a WebSocket close code
MOST_OPEN = {"http": 100, "websocket": 32}  # open at once, for each student
_GOODBYE_SECONDS = 1


class ConnectionLimit:
    """Round each of a student's connections: whose it is, how many are open, and cutting it off."""

    def __init__(self, app: ASGIApp, room: Classroom) -> None:
        self._app, self._room = app, room
        self._open: Counter[tuple[str, str]] = Counter()
        self._large_bodies: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or (student := scope["visitor"].student) is None:
            return await self._app(scope, receive, send)
        self._room.roster.notice(student)
        kind = student.id, scope["type"]
        if self._open[kind] >= MOST_OPEN[scope["type"]]:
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


Found = TypeVar("Found")

_FORGIVEN = 10  # wrong codes in a row. One more is forgiven each `_RECOVERY` seconds.
_RECOVERY = 2
_PENALTY = 0.25  # seconds
_LONGEST_LINE = 200


@dataclass
class _Line:
    front: asyncio.Lock = field(default_factory=asyncio.Lock)
    length: int = 0


class LoginThrottle:
    """Slows down whoever guesses codes, without locking anybody out.

    Attempts from one address stand in one line, which a wrong one holds up once the server has seen
    many. A whole class may share an address, so a right code only waits. Other lines don't.
    """

    def __init__(self) -> None:
        self._lines: WeakValueDictionary[str, _Line] = WeakValueDictionary()  # by address
        self._clear_at = 0.0  # when all wrong codes so far will have been forgotten

    async def attempt(
        self, request: Request, look: Callable[[], Found | Literal[False] | None], wrong: str
    ) -> Found:
        """What `look` finds with the code. If nothing, the answer is `wrong`."""
        line = self._lines.setdefault(request.client.host if request.client else "", _Line())
        if line.length >= _LONGEST_LINE:
            raise _too_many("Try again in a moment.")
        line.length += 1
        try:
            async with line.front:
                if found := look():
                    return found
                now = time.perf_counter()
                if self._clear_at - now <= (_FORGIVEN - 1) * _RECOVERY:
                    self._clear_at = max(self._clear_at, now) + _RECOVERY
                    raise HTTPException(403, wrong)
                await asyncio.sleep(_PENALTY)
                raise _too_many(wrong)
        finally:
            line.length -= 1


def _too_many(advice: str) -> HTTPException:
    message = f"Too many wrong codes have been tried. {advice}"
    return HTTPException(429, message, {"Retry-After": str(_RECOVERY)})
