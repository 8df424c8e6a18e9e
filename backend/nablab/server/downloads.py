"""Answers that a browser saves as a file."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse

A_FILE: dict[int | str, dict[str, Any]] = {200: {"description": "A file", "content": {"*/*": {}}}}


def download(content: bytes | Iterator[bytes], name: str, media_type: str) -> Response:
    escaped = quote(name, safe="")
    label = f'filename="{name}"' if escaped == name else f"filename*=utf-8''{escaped}"
    headers = {"Content-Disposition": f"attachment; {label}", "Cache-Control": "no-store"}
    if isinstance(content, bytes):
        return Response(content, headers=headers, media_type=media_type)
    return StreamingResponse(content, headers=headers, media_type=media_type)
