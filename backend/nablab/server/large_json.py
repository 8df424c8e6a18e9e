"""Parsing a large JSON body without holding up other requests."""

import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute


def parse_in_turns(body: bytes) -> Any:
    """A thread isn't enough: the C parser gives up the GIL only when it calls into Python."""
    return json.loads(
        body,
        parse_int=lambda digits: int(digits),
        parse_float=lambda digits: float(digits),
        object_hook=lambda fields: fields,
    )


class _LargeRequest(Request):
    async def json(self) -> Any:
        return await run_in_threadpool(parse_in_turns, await self.body())


class LargeJsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_large(request: Request) -> Response:
            return await handle(_LargeRequest(request.scope, request.receive))

        return handle_large
