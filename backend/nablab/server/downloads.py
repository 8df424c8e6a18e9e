"""Answers that are sent bit by bit, or that a browser saves as a file."""

from collections.abc import Iterator
from itertools import chain
from typing import Any
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse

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
    return StreamingResponse(chain([first], pieces), headers=headers, media_type=media_type)
