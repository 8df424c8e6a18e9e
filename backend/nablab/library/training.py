"""Driving a trainer to its end, in slices between which Ctrl-C can safely stop it."""

import signal
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from nablab.engine.native import Array
from nablab.library.progress import Display
from nablab.training import Trainer
from nablab.training.events import Validation

_SLICE_SECONDS = 0.1


@dataclass
class Record:
    """The curves so far."""

    pieces: list[Mapping[str, Array]] = field(default_factory=list)
    validations: list[Validation] = field(default_factory=list)

    @property
    def series(self) -> dict[str, Array]:
        pieces = self.pieces
        whole = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
        self.pieces = [whole]
        return whole


def train(trainer: Trainer, record: Record, display: Display, threads: int) -> float:
    """Until it ends or is interrupted. Gives the seconds that it took."""
    began, steps = time.perf_counter(), 1
    with _interrupts() as interrupted:
        while not (trainer.ending or interrupted.is_set()):
            before = time.perf_counter()
            progress = trainer.advance(steps, threads)
            record.pieces.append(progress.series)
            record.validations += progress.validations
            fitting = steps * _SLICE_SECONDS / max(time.perf_counter() - before, 1e-6)
            steps = max(1, min(int(fitting), 16 * steps))
            display.update(trainer, lambda: record.series, record.validations)
    return time.perf_counter() - began


@contextmanager
def _interrupts() -> Iterator[threading.Event]:
    """The first only asks, since a step can't be left half done. A second raises as usual."""
    asked = threading.Event()

    def ask(*_: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    usual = signal.getsignal(signal.SIGINT)
    ours = threading.current_thread() is threading.main_thread() and callable(usual)
    if ours:
        signal.signal(signal.SIGINT, ask)
    try:
        yield asked
    finally:
        if ours:
            signal.signal(signal.SIGINT, usual)
