"""Slowing down whoever guesses codes, without locking anybody out.

A whole class may share one address, and a header that names another can be forged. So addresses
play no part: all attempts stand in one line, which a wrong one holds up once there have been many.
"""

import asyncio
import time
from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

from fastapi import Depends, HTTPException, Request

Found = TypeVar("Found")

_FORGIVEN = 10  # wrong codes in a row. One more is forgiven each `_RECOVERY` seconds.
_RECOVERY = 2
_PENALTY = 0.25  # seconds
_LONGEST_LINE = 200


class Guesses:
    def __init__(self) -> None:
        self._line = asyncio.Lock()
        self._waiting = 0
        self._clear_at = 0.0  # when all wrong codes so far will have been forgotten

    async def attempt(self, look: Callable[[], Found | Literal[False] | None], wrong: str) -> Found:
        """What `look` finds with the code. If nothing, the answer is `wrong`."""
        if self._waiting >= _LONGEST_LINE:
            raise _too_many("Try again in a moment.")
        self._waiting += 1
        try:
            async with self._line:
                if found := look():
                    return found
                now = time.monotonic()
                if self._clear_at - now <= (_FORGIVEN - 1) * _RECOVERY:
                    self._clear_at = max(self._clear_at, now) + _RECOVERY
                    raise HTTPException(403, wrong)
                await asyncio.sleep(_PENALTY)
                raise _too_many(wrong)
        finally:
            self._waiting -= 1


def _too_many(advice: str) -> HTTPException:
    message = f"Too many wrong codes have been tried. {advice}"
    return HTTPException(429, message, {"Retry-After": str(_RECOVERY)})


async def _guesses(request: Request) -> Guesses:
    guesses: Guesses = request.app.state.guesses
    return guesses


GuessService = Annotated[Guesses, Depends(_guesses)]
