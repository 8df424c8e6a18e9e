"""The server's workers, and which of them each run goes to.

Dask's scheduler says which workers there are. Everything else goes to them directly.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from distributed.core import send_recv
from distributed.security import Security

from nablab.cluster import wire
from nablab.cluster.remote import Link, Remote
from nablab.runs import Run
from nablab.runs.drivers import Driver, Place
from nablab.runs.failures import logged

_log = logging.getLogger(__name__)
_POLL_INTERVAL = 0.25  # seconds between two questions to the scheduler
_SETTLING = 1.0  # seconds that a run stays on a worker, at least
_BETWEEN_MOVES = 0.25  # seconds, for one run to be seated before the next is weighed


_WORTHWHILE = 0.25  # of a core's load


class Pool:
    def __init__(self, scheduler: str, security: Security) -> None:
        self._scheduler, self._security = scheduler, security
        self._edition = wire.edition()
        self._links: tuple[Link, ...] = ()  # replaced, never changed: any thread may read it
        self._trouble: str | None = None  # with the scheduler
        self._followed: dict[str, asyncio.Task[None]] = {}  # by the worker's address
        self._refusals: dict[str, str] = {}
        self._next_move = 0.0
        self._closed = False

    def start(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        threading.Thread(
            target=asyncio.run, args=[self._keep()], name="nablab-cluster", daemon=True
        ).start()

    def close(self) -> None:
        self._closed = True

    def places(self) -> list[Place]:
        return [link.place for link in self._links]

    def memory(self) -> int:
        return sum(link.memory for link in self._links)

    def obstacle(self, need: int) -> str | None:
        if not (links := self._links):
            why = self._trouble or next(iter(self._refusals.copy().values()), "None has joined.")
            return f"Waiting for a worker of the cluster. {why}"
        if need > (most := max(link.memory for link in links)):
            return (
                f"Waiting for a worker with more memory. This run needs {need / 2**30:.2f} GB, and"
                f" the largest has {most / 2**30:.2f} for runs. Try a smaller net or batch."
            )
        return None

    def seat(self, run: Callable[[], Run], need: int) -> Remote | None:
        if not (link := least_busy(self._links, need)):
            return None
        seat = Remote(link, run, need)
        link.seats.add(seat)
        return seat

    def should_move(self, driver: Driver) -> bool:
        if not isinstance(driver, Remote):
            return True  # it was loaded on the server, only to be looked at
        now = time.perf_counter()
        if now < max(self._next_move, driver.opened + _SETTLING):
            return False
        if move := better_elsewhere(driver, driver.link, self._links):
            self._next_move = now + _BETWEEN_MOVES
        return move

    async def _keep(self) -> None:
        while not self._closed:
            with logged("Following the cluster"):
                try:
                    await self._poll_scheduler()
                except OSError as error:
                    self._note(wire.trouble_with(self._scheduler, error))
            await asyncio.sleep(wire.BEAT_SECONDS)
        self._on_change = lambda: None

    async def _poll_scheduler(self) -> None:
        comm = await wire.dial(self._scheduler, self._security)
        try:
            while not self._closed:
                async with asyncio.timeout(wire.SILENCE):
                    workers = (await send_recv(comm, op="identity"))["workers"]
                self._note(None)
                for address in workers.keys() - self._followed.keys():
                    following = self._follow(address, workers[address])
                    self._followed[address] = asyncio.create_task(following)
                for address in self._refusals.keys() - workers.keys():
                    self._refuse(address, None)
                await asyncio.sleep(_POLL_INTERVAL)
        finally:
            comm.abort()

    async def _follow(self, address: str, facts: dict[str, Any]) -> None:
        """Use a worker for as long as its beat goes on. If it is still listed, it is tried anew."""
        link = Link(address, self._security, facts["nthreads"], facts["memory_limit"])
        try:
            with suppress(OSError):
                await self._listen_to(link)
        finally:
            link.gone.set_result(None)
        if link in self._links:
            self._links = tuple(other for other in self._links if other is not link)
            _log.warning("The worker at %s has gone.", address)
            self._on_change()
        elif address not in self._refusals:
            self._refuse(address, f"The server can't reach the worker at {address}.")
        await asyncio.sleep(wire.BEAT_SECONDS)
        del self._followed[address]

    async def _listen_to(self, link: Link) -> None:
        comm = await link.dial(wire.BEAT, expected=self._edition)
        try:
            edition = await asyncio.wait_for(comm.read(), wire.SILENCE)
            if edition == self._edition:
                self._links += (link,)
                _log.info("The worker at %s has joined.", link.address)
                self._refuse(link.address, None)
            else:
                self._refuse(
                    link.address,
                    f"The worker at {link.address} is refused: it has nablab {edition}, and the"
                    f" server has {self._edition}. Install the same on both.",
                )
            while True:
                await asyncio.wait_for(comm.read(), wire.SILENCE)
        finally:
            comm.abort()

    def _refuse(self, address: str, why: str | None) -> None:
        self._refusals.pop(address, None)
        if why:
            self._refusals[address] = why
            _log.warning(why)
        self._on_change()

    def _note(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            _log.warning(trouble or "The scheduler answers.")
            self._on_change()


def least_busy(links: Iterable[Link], need: int, mover: Remote | None = None) -> Link | None:
    """Of those with so many bytes free, leaving out what a run that is to move takes."""

    def others(link: Link) -> list[Remote]:
        return [seat for seat in tuple(link.seats) if seat is not mover]

    def crowding(link: Link) -> tuple[float, int]:
        seats = others(link)
        return (sum(seat.load for seat in seats) + 1) / link.place.cores, len(seats)

    roomy = [link for link in links if sum(s.size for s in others(link)) + need <= link.memory]
    return min(roomy, key=crowding, default=None)


def better_elsewhere(seat: Remote, here: Link, links: Iterable[Link]) -> bool:
    """Whether its worker has more to do than it can, and the move would even things out."""
    before = _load(here) / here.place.cores
    if before <= 1 or (there := least_busy(links, seat.size, seat)) is None or there is here:
        return False
    return (_load(there) + seat.load) / there.place.cores <= before - _WORTHWHILE


def _load(link: Link) -> float:
    return sum(seat.load for seat in tuple(link.seats))
