"""Parsing a large JSON body without holding up other requests."""

import json
import re
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from nablab.server.number_lists import SPACE, as_array

_LISTS_BEGIN = re.compile(rb'[%b]*\{[%b]*"inputs"[%b]*:(?=[%b]*\[[%b]*\[)' % ((SPACE,) * 5))


def parse(body: bytes) -> Any:
    """Where `inputs` is all there is, and is a grid of numbers, it comes as an array."""
    if (start := _LISTS_BEGIN.match(body)) and (whole := body.rstrip(SPACE)).endswith(b"}"):
        with suppress(ValueError):
            return {"inputs": as_array(whole[start.end() : -1])}
    return parse_in_turns(body)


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
        return await run_in_threadpool(parse, await self.body())


class LargeJsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_large(request: Request) -> Response:
            return await handle(_LargeRequest(request.scope, request.receive))

        return handle_large
