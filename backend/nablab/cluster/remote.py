"""The server's side of one worker: connections to it, and stand-ins for its trainers."""

import asyncio
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import nullcontext, suppress
from typing import Any, Literal, TypeVar

from distributed.comm.core import Comm
from distributed.security import Security

from nablab.cluster import wire
from nablab.cluster.transfer import Bytes, pack
from nablab.data import Dataset
from nablab.data.dataset import ProgressCallback
from nablab.runs import Run
from nablab.runs.checkpoints import Position
from nablab.runs.drivers import Place
from nablab.runs.failures import WorkerLost, WorkerUnreachable
from nablab.runs.store import Revision
from nablab.spec import RunSpec
from nablab.training import Model
from nablab.training.events import Ending, Histograms, Progress, Scores
from nablab.training.network import build_network
from nablab.training.start import StartingWeights
from nablab.training.trainer import Checkpoint

Result = TypeVar("Result")


_PIECE = 4 << 20  # bytes of data in one call
_MODEL_SHARE = 0.05  # of a running run's time, for fetching weights to look at


class Link:
    """Make it on the event loop. `run` and `hang_up` are for other threads."""

    def __init__(self, address: str, security: Security, cores: int, memory: int) -> None:
        self.address, self.place = address, Place(cores)
        self.memory = int(memory * wire.TRAINER_SHARE)
        self.seats: set[Remote] = set()
        self.sending = threading.Lock()  # so that runs which start together send their data once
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


class Remote:
    """The trainer lives as long as this connection: it is freed even if the server is killed."""

    def __init__(self, link: Link, run: Callable[[], Run], size: int) -> None:
        self.link, self.place, self.size = link, link.place, size
        self.step = 0
        self.ending: Ending | None = None
        self.delay = 0.0
        self.closed = False
        self.opened = float("inf")  # when, by `time.perf_counter`
        self._run = run
        self._comm: Comm | None = None
        self._delays: deque[float] = deque(maxlen=8)
        self._worked = self._waited = 0.0
        self._step_cost: float | None = None  # in processor seconds
        self._recent: tuple[float, Model] | None = None  # with the time until which it will do

    def open(
        self,
        dataset: Dataset,
        step: int,
        revisions: list[Revision],
        nearest: tuple[Position, Checkpoint] | None,
        start: StartingWeights | None,
        report: ProgressCallback,
    ) -> None:
        self._dataset, self._spec, self._start = dataset, revisions[-1].spec, start
        try:
            self._comm = self.link.run(self.link.dial(wire.HOST))
        except WorkerLost as error:
            raise WorkerUnreachable(*error.args) from None
        self._require_code()
        packed, parts = pack(dataset)
        self._send(parts, report)
        report("Building the net on a worker", None)
        self._call("open", packed, step, revisions, nearest, start)
        self._require_code()  # its file may have been saved meanwhile
        self.opened = time.perf_counter()

    def _require_code(self) -> None:
        if plugins := self._run().plugins:
            self._call("require", plugins)

    def _send(self, parts: dict[str, Bytes], report: ProgressCallback) -> None:
        sizes = {digest: part.size for digest, part in parts.items()}
        with self.link.sending if parts else nullcontext():
            missing = self._call("missing", sizes)
            pieces = [(digest, at) for digest in missing for at in range(0, sizes[digest], _PIECE)]
            for index, (digest, at) in enumerate(pieces):
                report("Sending the data to a worker", index / len(pieces))
                self._call("receive", digest, at, parts[digest][at : at + _PIECE])

    def advance(self, steps: int, threads: int) -> Progress:
        before = self._worked
        progress: Progress = self._call("advance", steps, threads)
        cost = (self._worked - before) / max(steps, 1)
        self._step_cost = 0.8 * (self._step_cost or cost) + 0.2 * cost
        return progress

    def histograms(self) -> Histograms:
        histograms: Histograms = self._call("histograms")
        return histograms

    def scores(self, split: Literal["validation", "test"]) -> Scores | None:
        scores: Scores | None = self._call("scores", split)
        return scores

    def checkpoint(self) -> Checkpoint:
        checkpoint: Checkpoint = self._call("checkpoint")
        return checkpoint

    def model(self) -> Model:
        """While the run trains, a recent one may do, since fetching weights holds it up."""
        began = time.perf_counter()
        if self._recent and began < self._recent[0] and self._run().active:
            return self._recent[1]
        parameters = self._call("parameters")
        good_until = began + (time.perf_counter() - began) / _MODEL_SHARE
        network = build_network(self._spec, self._dataset.outline)
        model = Model(self._spec, self._dataset, network, network.weights(), self.step)
        for name, array in model.parameters.items():
            array[...] = parameters[name]
        model.start = self._start
        self._recent = good_until, model
        return model

    def revise(self, spec: RunSpec) -> None:
        self._spec, self._network, self._recent = spec, None, None
        with suppress(WorkerLost):  # the change is stored, and the next call finds the loss too
            self._call("revise", spec)

    def worked(self) -> float:
        return self._worked

    def occupied(self) -> float:
        return self._waited + time.thread_time()

    @property
    def load(self) -> float:
        """How much of a core its run asks for."""
        run = self._run()
        pace = run.spec.training.steps_per_second
        if not run.active:
            return 0
        return min(pace * self._step_cost, 1) if pace and self._step_cost else 1

    @property
    def lost(self) -> bool:
        return self.closed or self.link.gone.done()

    def close(self) -> None:
        self.closed = True
        self.link.seats.discard(self)
        if self._comm:
            self.link.hang_up(self._comm)

    def _call(self, name: str, *arguments: object) -> Any:
        if self.lost:
            raise WorkerLost(f"The worker at {self.link.address} has gone.")
        began = time.perf_counter()
        try:
            reply = self.link.run(self._exchange(pickle.dumps((name, arguments))))
        except WorkerLost:
            self.close()
            raise
        answer: wire.Answer = pickle.loads(reply)
        waited = time.perf_counter() - began
        self._waited += waited
        self._worked += answer.processor_seconds
        self._delays.append(max(waited - answer.seconds, 0))
        self.delay = min(self._delays)  # the others include transfers and hiccups
        if answer.error:
            raise answer.error
        self.step, self.ending = answer.step, answer.ending
        return answer.value

    async def _exchange(self, call: bytes) -> bytes:
        assert self._comm
        await self._comm.write(call)
        reply: bytes = await self._comm.read()
        return reply
