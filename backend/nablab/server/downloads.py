"""Answers that are sent bit by bit, or that a browser saves as a file."""

import logging
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse

from nablab.runs import UnknownRun
from nablab.runs.history import batches

A_FILE: dict[int | str, dict[str, Any]] = {200: {"description": "A file", "content": {"*/*": {}}}}


def download(content: bytes | Iterator[bytes], name: str, media_type: str) -> Response:
    escaped = quote(name, safe="")
    label = f'filename="{name}"' if escaped == name else f"filename*=utf-8''{escaped}"
    headers = {"Content-Disposition": f"attachment; {label}", "Cache-Control": "no-store"}
    if isinstance(content, bytes):
        return Response(content, headers=headers, media_type=media_type)
    return streamed(content, media_type, headers)


def streamed(
    parts: Iterator[bytes], media_type: str, headers: dict[str, str] | None = None
) -> Response:
    pieces = map(b"".join, batches(parts))
    first = next(pieces)  # until it is sent, a run that is deleted meanwhile can still get its 404

    def whole() -> Iterator[bytes]:
        yield first
        try:
            yield from pieces
        except UnknownRun:
            raise _CutShort from None

    return StreamingResponse(whole(), headers=headers, media_type=media_type)


class _CutShort(Exception):
    """Only an exception makes uvicorn hang up, which tells the client that the file isn't whole."""


logging.getLogger("uvicorn.error").addFilter(
    lambda record: not (record.exc_info and record.exc_info[0] is _CutShort)
)
