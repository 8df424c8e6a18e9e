"""Timed HTTP calls. A full client would take much of the two cores that the server needs."""

import asyncio
import re
import time
from collections import defaultdict
from typing import Any

import orjson

_KEPT_ALIVE = 4  # seconds; the server hangs up after five


class Timings(defaultdict[str, list[float]]):
    """Seconds that calls took, by kind."""

    def __init__(self) -> None:
        super().__init__(list)
        self.refusals = 0


class Line:
    """One connection, with one call on it at a time."""

    def __init__(self, port: int, token: str, timings: Timings) -> None:
        self._port, self._token, self._timings = port, token, timings
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._last_used = 0.0

    async def call(self, kind: str, method: str, path: str, body: Any = None) -> bytes:
        """One that the server has no memory for is tried again, and timed to its end."""
        began = time.monotonic()
        while (answer := await self._try(method, path, body)) is None:
            self._timings.refusals += 1
            await asyncio.sleep(1)
        self._timings[kind].append(self._last_used - began)
        return answer

    async def _try(self, method: str, path: str, body: Any) -> bytes | None:
        if self._streams is None or time.monotonic() > self._last_used + _KEPT_ALIVE:
            self.close()
            self._streams = await asyncio.open_connection("127.0.0.1", self._port)
        reader, writer = self._streams
        content = b"" if body is None else orjson.dumps(body)
        writer.write(
            f"{method} /api/{path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"Authorization: Bearer {self._token}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(content)}\r\n\r\n".encode()
            + content
        )
        head = await reader.readuntil(b"\r\n\r\n")
        [length] = re.findall(rb"content-length: (\d+)", head)
        answer = await reader.readexactly(int(length))
        self._last_used = time.monotonic()
        if head.startswith(b"HTTP/1.1 409") and b"memory" in answer:
            return None
        if not head.startswith(b"HTTP/1.1 2"):
            raise RuntimeError(f"{method} {path}: {head[:12]!r} {answer!r}")
        return answer

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
