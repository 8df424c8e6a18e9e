"""Slowing down whoever guesses codes, without locking anybody out.

Attempts from one address stand in one line, which a wrong one holds up once the server has seen
many. A whole class may share an address, so a right code only waits. Other lines don't.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeVar
from weakref import WeakValueDictionary

from fastapi import HTTPException, Request

Found = TypeVar("Found")

_FORGIVEN = 10  # wrong codes in a row. One more is forgiven each `_RECOVERY` seconds.
_RECOVERY = 2
_PENALTY = 0.25  # seconds
_LONGEST_LINE = 200


@dataclass
class _Line:
    front: asyncio.Lock = field(default_factory=asyncio.Lock)
    length: int = 0


class Guesses:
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
                now = time.monotonic()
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
