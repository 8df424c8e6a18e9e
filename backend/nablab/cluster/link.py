"""The server's side of one worker: whether it is still there, and connections to it."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from distributed.comm.core import Comm
from distributed.security import Security

from nablab.cluster import wire
from nablab.runs.drivers import WorkerLost
from nablab.runs.places import Place

Result = TypeVar("Result")


class Tenant(Protocol):
    size: int  # bytes

    @property
    def load(self) -> float: ...


class Link:
    """Make it on the event loop. `run` and `hang_up` are for other threads."""

    def __init__(self, address: str, security: Security, cores: int, memory: int) -> None:
        self.address, self.place = address, Place(cores)
        self.memory = int(memory * wire.TRAINER_SHARE)
        self.seats: set[Tenant] = set()
        self.shipping = threading.Lock()  # so that runs which start together send their data once
        self.gone: Future[None] = Future()
        self._security = security
        self._loop = asyncio.get_running_loop()

    async def dial(self, operation: str, **arguments: str) -> Comm:
        comm = await wire.dial(self.address, self._security)
        await comm.write({"op": operation, "reply": False, **arguments})
        return comm

    def run(self, exchange: Coroutine[Any, Any, Result]) -> Result:
        """It may take any time, as long as the worker's beat goes on."""
        future = asyncio.run_coroutine_threadsafe(exchange, self._loop)
        either: list[Future[Any]] = [future, self.gone]
        wait(either, return_when=FIRST_COMPLETED)
        if future.cancel() or isinstance(future.exception(), OSError):
            raise WorkerLost(f"The worker at {self.address} has gone.")
        return future.result()

    def hang_up(self, comm: Comm) -> None:
        with suppress(RuntimeError):  # the pool has closed, and its loop too
            self._loop.call_soon_threadsafe(comm.abort)
