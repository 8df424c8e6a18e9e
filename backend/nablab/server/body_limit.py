"""Refuses a large body as soon as it is known to be one, however it is sent."""

from fnmatch import fnmatchcase

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nablab.data.limits import MAX_BYTES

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
    if path == "/api/datasets":
        return MAX_UPLOAD_BODY
    return MAX_PREDICT_BODY if fnmatchcase(path, "/api/runs/*/predict") else MAX_BODY
