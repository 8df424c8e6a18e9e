"""Where a trainer is, in this process or on a cluster's worker, and a job's handle on it."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar

from nablab.data import Dataset
from nablab.data.builtin import SOURCES
from nablab.data.dataset import ProgressCallback
from nablab.machine import usable_cores
from nablab.plugins.versions import plugins_of
from nablab.plugins.watchdog import supervised, thread_time
from nablab.runs.checkpoints import Position
from nablab.runs.state import Run
from nablab.runs.store import Revision
from nablab.spec import RunSpec
from nablab.training import Blueprint, Model, Trainer
from nablab.training.events import Ending, Histograms, Progress, Scores
from nablab.training.start import StartingWeights
from nablab.training.state import revised
from nablab.training.trainer import Checkpoint

Result = TypeVar("Result")

_OVERHEAD = 16 << 20  # a run's tapes, and its share of images, which all runs have in common
_PER_ROW = 32  # beside its features: a target, an index and a raw point
_PER_PARAMETER = 32  # on the server, of a net on a worker: a checkpoint and a model, as they arrive


def bytes_needed(blueprint: Blueprint, beside_worker: bool = False) -> int:
    """Where its trainer is; or with `beside_worker`, on the server while the trainer is away."""
    net = _PER_PARAMETER * blueprint.parameters if beside_worker else blueprint.memory
    return net + data_bytes(blueprint) + _OVERHEAD


def data_bytes(blueprint: Blueprint) -> int:
    data = blueprint.outline
    rows = data.train_examples + data.validation_examples + data.test_examples
    return rows * (4 * len(data.features) + _PER_ROW)


def data_key(blueprint: Blueprint) -> Hashable | None:
    """Runs with the same one hold a single copy of an upload. Each makes its own built-in data."""
    if (spec := blueprint.spec).data.id in SOURCES:
        return None
    side = spec.layers[0].photo_side if spec.layers else None
    return spec.data.model_dump_json(), spec.seed, spec.one_shot, side


@dataclass(eq=False)
class Place:
    cores: int

    @property
    def turns(self) -> int:
        """At once. Two even on one core, so that one net's long steps don't stop all others."""
        return max(2, self.cores)

    @property
    def all_turns(self) -> int:
        """There is one more for brief turns, so that no long step holds up a paced run."""
        return self.turns + 1


HERE = Place(usable_cores())  # `--threads` changes it, before any run is loaded


class Driver(Protocol):
    """The trainer's own methods may raise WorkerLost. The others never do."""

    place: Place
    delay: float  # seconds that a call spends on its way there and back

    @property
    def step(self) -> int: ...
    @property
    def ending(self) -> Ending | None: ...
    def advance(self, steps: int, threads: int) -> Progress: ...
    def histograms(self) -> Histograms: ...
    def scores(self, split: Literal["validation", "test"]) -> Scores | None: ...
    def checkpoint(self) -> Checkpoint: ...
    def model(self) -> Model: ...

    def revise(self, spec: RunSpec) -> None:
        """Go on from the same step with these settings."""

    def worked(self) -> float:
        """A clock of the processor time that this thread's calls take where the trainer is."""

    def occupied(self) -> float:
        """A clock of the time that this thread takes from training, transfers included."""

    @property
    def lost(self) -> bool: ...
    def close(self) -> None: ...


class Local:
    place, delay = HERE, 0.0
    worked = occupied = staticmethod(thread_time)  # waiting for a core isn't counted

    def __init__(self, trainer: Trainer) -> None:
        self._trainer, self._closed = trainer, threading.Event()
        self._has_plugins = any(plugins_of(trainer.spec))

    def _supervised(self, work: Callable[[], Result]) -> Result:
        """Closing it, from any thread, ends the wait for a plug-in."""
        return supervised(work, self._closed.is_set) if self._has_plugins else work()

    @property
    def step(self) -> int:
        return self._trainer.step

    @property
    def ending(self) -> Ending | None:
        return self._trainer.ending

    def advance(self, steps: int, threads: int) -> Progress:
        return self._supervised(lambda: self._trainer.advance(steps, threads))

    def histograms(self) -> Histograms:
        return self._supervised(self._trainer.histograms)

    def scores(self, split: Literal["validation", "test"]) -> Scores | None:
        return self._supervised(lambda: self._trainer.scores(split))

    def checkpoint(self) -> Checkpoint:
        return self._trainer.checkpoint()

    def model(self) -> Model:
        return self._trainer.model()

    def revise(self, spec: RunSpec) -> None:
        self._trainer = revised(self._trainer, spec)
        self._has_plugins = any(plugins_of(spec))

    @property
    def lost(self) -> bool:
        return self._closed.is_set()

    def close(self) -> None:
        self._closed.set()


class Seat(Driver, Protocol):
    """Room on a worker, kept until it is closed. Once it is opened, it drives a trainer there."""

    def open(
        self,
        dataset: Dataset,
        step: int,
        revisions: list[Revision],
        nearest: tuple[Position, Checkpoint] | None,
        start: StartingWeights | None,
        report: ProgressCallback,
    ) -> None: ...


class Workers(Protocol):
    """What runs need of a cluster."""

    def start(self, on_change: Callable[[], None]) -> None:
        """Look for workers from now on, and call back whenever one joins or leaves."""

    def places(self) -> list[Place]: ...

    def memory(self) -> int:
        """Bytes for trainers, on all workers together."""

    def obstacle(self, need: int) -> str | None:
        """Why no worker could hold so many bytes, even with nothing else to hold."""

    def seat(self, run: Callable[[], Run], need: int) -> Seat | None:
        """On the least busy worker that has so many bytes free."""

    def should_move(self, driver: Driver) -> bool:
        """Whether its run would be better off with a new seat."""
