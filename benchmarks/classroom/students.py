"""What a student does: start a run, watch every step of it, and make a call now and then."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import closing
from functools import partial
from typing import Any, NoReturn

import orjson
from websockets.asyncio.client import connect

from benchmarks.classroom.calls import Line, Timings
from tests.specs import Spec

_BETWEEN_CALLS = 5  # seconds
# As the page asks, but with so many points that no step is thinned away.
_AS_THE_PAGE = "?points=1000000&smoothing=0.9"


class Student:
    def __init__(self, port: int, token: str, spec: Spec, timings: Timings) -> None:
        self._port, self._token, self._spec = port, token, spec
        self.line = partial(Line, port, token, timings)
        self.run = ""
        self.seen = 0  # steps, each of which came once and in order
        self.status = ""
        self.updates = self.histograms = 0

    async def start(self) -> None:
        with closing(self.line()) as line:
            self.run = orjson.loads(await line.call("start", "POST", "runs", self._spec))["id"]

    async def pause(self) -> None:
        """Until the stream has brought every step that the server says was taken."""
        with closing(self.line()) as line:
            run = orjson.loads(await line.call("pause", "POST", f"runs/{self.run}/pause"))
        while self.status != "paused":
            await asyncio.sleep(0.01)
        if self.seen != run["step"]:
            raise RuntimeError(f"a student saw {self.seen} steps of {run['step']}")

    def habits(self, page: bool) -> list[Coroutine[Any, Any, None]]:
        habits = [self._watch(_AS_THE_PAGE if page else ""), self._potter()]
        if page:
            habits += [
                poll(self.line(), "REST", "classroom/me", 5),
                poll(self.line(), "findings", f"runs/{self.run}/findings", 3),
                *(self._look(view) for view in ("boundary", "neurons") if self.is_paced),
            ]
        return habits

    @property
    def is_paced(self) -> bool:
        return "steps_per_second" in self._spec["training"]

    async def _watch(self, query: str) -> None:
        address = f"ws://127.0.0.1:{self._port}/api/runs/{self.run}/stream{query}"
        headers = {"Authorization": f"Bearer {self._token}"}
        async with connect(address, additional_headers=headers, proxy=None) as socket:
            while True:
                message = orjson.loads(await socket.recv(decode=False))
                if message["type"] == "metrics":
                    steps = message["step"]
                    if steps != list(range(self.seen + 1, self.seen + 1 + len(steps))):
                        raise RuntimeError(f"after step {self.seen} came {steps}")
                    self.seen, self.updates = steps[-1], self.updates + 1
                self.histograms += message["type"] == "histograms"
                self.status = message.get("status", self.status)

    async def _potter(self) -> None:
        calls = [
            ("GET", f"runs/{self.run}"),
            ("GET", "runs"),
            ("GET", "classroom/me"),
            ("POST", "check", self._spec),
            ("PATCH", f"runs/{self.run}", {"name": "Another name"}),
        ]
        with closing(self.line()) as line:
            await _every(_BETWEEN_CALLS, lambda: line.call("REST", *random.choice(calls)))

    async def _look(self, view: str) -> None:
        """Like the page, it asks again as soon as the answer says that there may be more."""
        step = None
        with closing(self.line()) as line:
            while self.status != "paused":
                if self.status != "running":
                    await asyncio.sleep(0.1)
                    continue
                path = f"runs/{self.run}/views/{view}"
                look = orjson.loads(await line.call("picture", "GET", path))
                await asyncio.sleep(max(look["wait"], 0.2 if look["step"] == step else 0))
                step = look["step"]


async def poll(line: Line, kind: str, path: str, seconds: float) -> None:
    with closing(line):
        await _every(seconds, lambda: line.call(kind, "GET", path))


async def _every(seconds: float, call: Callable[[], Awaitable[object]]) -> NoReturn:
    await asyncio.sleep(random.uniform(0, seconds))
    while True:
        await asyncio.gather(call(), asyncio.sleep(seconds))
