"""A student who asks for the heaviest things that the quota allows, and hangs up at random."""

import asyncio
import math
import random
import time
from collections import Counter
from contextlib import suppress
from typing import Any, NoReturn

import httpx
import orjson

_BYTES_PER_PARAMETER = 80  # a little more than a run is charged
_STEPS = 100
_PATIENCE = 0.2, 10  # seconds, between which it hangs up
_AT_ONCE = 3
_TABLE = b"a,b,c,kind\n" + b"".join(
    b"%d,0.%d,%d,%d\n" % (n % 997, n % 9_973, n % 89, n % 3) for n in range(500_000)
)
_POINTS = orjson.dumps({"inputs": [[0.25, -0.5]] * 100_000})


class HeavyStudent:
    def __init__(self, port: int, token: str, quota: int, outcomes: Counter[str]) -> None:
        self._quota, self._outcomes, self._runs = quota, outcomes, list[str]()
        self._http = httpx.AsyncClient(
            base_url=f"http://127.0.0.1:{port}/api/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=None,
            trust_env=False,
        )

    async def toil(self) -> None:
        """On the largest net that can train, and on one with room beside it for a surface."""
        async with self._http, asyncio.TaskGroup() as group:
            for share in (1, 0.2):
                units = math.isqrt(int(self._quota * share) // _BYTES_PER_PARAMETER)
                spec = {
                    "data": {"id": "moons"},
                    "layers": [{"type": "dense", "units": units}] * 2,
                    "training": {"epochs": 100_000},
                }
                created = await self._http.post("runs", json=spec, params={"paused": True})
                self._runs.append(created.raise_for_status().json()["id"])
            for _ in range(_AT_ONCE):
                group.create_task(self._ask_for_ever())

    async def halt(self) -> float:
        """Pause, stop and delete its largest run as it trains. Gives the slowest one's seconds."""
        run, seconds = self._runs.pop(0), []
        await self._http.post(f"runs/{run}/resume")
        for method, end in (("POST", "/pause"), ("POST", "/stop"), ("DELETE", "")):
            began = time.monotonic()
            (await self._http.request(method, f"runs/{run}{end}")).raise_for_status()
            seconds.append(time.monotonic() - began)
        return max(seconds)

    async def _ask_for_ever(self) -> NoReturn:
        while True:
            try:
                async with asyncio.timeout(random.uniform(*_PATIENCE)):
                    answer = await self._ask(random.choice(self._runs))
            except TimeoutError:
                self._outcomes["dropped"] += 1
                continue
            if answer.is_server_error:
                raise RuntimeError(f"{answer.url}: {answer.status_code} {answer.text}")
            self._outcomes["answered" if answer.is_success else "refused"] += 1

    async def _ask(self, run: str) -> httpx.Response:
        step = random.randint(0, (await self._http.get(f"runs/{run}")).json().get("step", 0))
        looks = "views/boundary", "surface", "walk", "walk/check", "findings"
        requests: list[tuple[str, str, dict[str, Any]]] = [
            *(("GET", f"runs/{run}/{look}", {"params": {"step": step}}) for look in looks),
            ("GET", f"runs/{run}/export/{random.choice(['onnx', 'model', 'pytorch'])}", {}),
            ("POST", f"runs/{run}/predict", {"content": _POINTS}),
            ("POST", f"runs/{run}/step", {"json": {"steps": _STEPS}}),
            ("POST", "datasets", {"files": {"file": ("large.csv", _TABLE)}}),
        ]
        method, path, options = random.choice(requests)
        answer = await self._http.request(method, path, **options)
        if path == "datasets":
            with suppress(KeyError):  # it was refused
                await self._http.delete(f"datasets/{answer.json()['id']}")
        return answer
