"""The worker's side: it keeps trainers for the server, and nothing on disk."""

import asyncio
import logging
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
from distributed.comm.core import Comm

from nablab import work
from nablab.cluster.transfer import ArrayCache, Bytes, unpack
from nablab.cluster.wire import BEAT_SECONDS, Answer, edition
from nablab.engine.native import Array
from nablab.plugins.errors import PluginChanged, PluginError
from nablab.plugins.versions import code_problem
from nablab.plugins.watchdog import thread_time
from nablab.runs.checkpoints import Position
from nablab.runs.drivers import Local
from nablab.runs.rewind import Replay
from nablab.runs.store import Revision
from nablab.runs.warmup import Warmup
from nablab.training.start import StartingWeights
from nablab.training.trainer import Checkpoint

_log = logging.getLogger(__name__)
SHORTEST_HANG = 120.0  # seconds without a sign of progress
_FIRST_HANG = 900.0  # until a step has shown how long it takes
_HANG_PER_PIECE = 30  # times the longest piece of work so far


class Host:
    """Dask hands the connection to a handler whose first parameter is named `comm`."""

    def __init__(self, cache: ArrayCache, warmup: Warmup) -> None:
        self._cache, self._warmup = cache, warmup

    async def beat(self, comm: Comm, expected: str) -> None:
        if expected != edition():
            _log.warning("Refused by a server with nablab %s: this is %s.", expected, edition())
        with suppress(OSError):
            while True:
                await comm.write(edition())
                await asyncio.sleep(BEAT_SECONDS)
        self._cache.clear()

    async def host(self, comm: Comm) -> None:
        hosted, loop = _HostedRun(self._cache, self._warmup), asyncio.get_running_loop()
        thread = ThreadPoolExecutor(1, "nablab-run")
        try:
            with suppress(OSError):
                while True:
                    call = await comm.read()
                    hosted.pulse.begin()
                    answer = loop.run_in_executor(thread, hosted.answer, call)
                    while not (await asyncio.wait([answer], timeout=BEAT_SECONDS))[0]:
                        if hosted.pulse.has_stopped():
                            _log.error("A run hangs, and is given up. Restart this worker.")
                            return
                    await comm.write(answer.result())
        finally:
            hosted.pulse.abandoned = True
            comm.abort()  # after a fault here, Dask would keep it open and the server waiting
            thread.shutdown(wait=False)


class Pulse(work.Supervisor):
    """The worker's beat goes on while a kernel hangs. This tells when a run last got anywhere."""

    def __init__(self) -> None:
        self.has_trained = self.abandoned = False
        self._last, self._longest = time.perf_counter(), 0.0

    def begin(self) -> None:
        self._last = time.perf_counter()

    def proceed(self, rest: float) -> None:
        if self.abandoned:
            raise work.Abandoned
        self._longest = max(self._longest, time.perf_counter() - self._last)
        self.begin()

    def has_stopped(self) -> bool:
        least = SHORTEST_HANG if self.has_trained else _FIRST_HANG
        return time.perf_counter() - self._last > max(least, _HANG_PER_PIECE * self._longest)


class _HostedRun:
    """One run. A call names a method of this, or else of its trainer's driver."""

    def __init__(self, cache: ArrayCache, warmup: Warmup) -> None:
        self._cache, self._warmup = cache, warmup
        self._parts: dict[str, Bytes] = {}
        self._driver: Local | None = None
        self.pulse = Pulse()

    def answer(self, call: bytes) -> bytes:
        began, worked = time.perf_counter(), thread_time()
        value = None
        error: Exception | None = None
        try:
            name, arguments = pickle.loads(call)
            with work.supervised_by(self.pulse):
                value = getattr(self if hasattr(self, name) else self._driver, name)(*arguments)
                work.proceed()
            self.pulse.has_trained |= name == "advance"
        except PluginError as raised:
            error = raised
        except Exception as raised:
            _log.exception("A call from the server failed")
            error = MemoryError() if isinstance(raised, MemoryError) else RuntimeError(repr(raised))
        state = (self._driver.step, self._driver.ending) if self._driver else (0, None)
        seconds = time.perf_counter() - began, thread_time() - worked
        return pickle.dumps(Answer(value, error, *state, *seconds))

    def require(self, plugins: dict[str, str]) -> None:
        """Code is never sent: a worker has the same files, or refuses the run."""
        if code_problem(plugins):
            raise PluginChanged(
                f"A worker lacks this run's plug-ins ({', '.join(plugins)}), or has other code for"
                " them. Start each worker with --plugins and the server's files."
            )

    def missing(self, sizes: dict[str, int]) -> list[str]:
        """Take hold of the parts that are here, and make room for the others."""
        found = {digest: self._cache.find(digest) for digest in sizes}
        for digest, part in found.items():
            self._parts[digest] = np.empty(sizes[digest], np.uint8) if part is None else part
        return [digest for digest, part in found.items() if part is None]

    def receive(self, digest: str, start: int, piece: Bytes) -> None:
        part, end = self._parts[digest], start + piece.size
        part[start:end] = piece
        if end == part.size:
            self._cache.keep(digest, part)
            _log.info("Received %s bytes of data.", f"{part.size:,}")

    def open(
        self,
        packed: bytes,
        step: int,
        revisions: list[Revision],
        nearest: tuple[Position, Checkpoint] | None,
        start: StartingWeights | None,
    ) -> None:
        replay = Replay(unpack(packed, self._parts), lambda *_: nearest, start)
        with self._warmup.held_back():
            self._driver = Local(replay.seek(step, revisions))

    def parameters(self) -> dict[str, Array]:
        assert self._driver
        return self._driver.model().parameters
