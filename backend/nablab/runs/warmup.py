"""Loading the engine's kernels ahead of need. The first time, that means compiling them."""

import importlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from pydantic import BaseModel

from nablab.engine.native import all_kernels
from nablab.presets import PRESETS
from nablab.training import Trainer, check, load_data

_all_kernels = cache(all_kernels)  # finding them reads folders, and progress is asked for often


class KernelCount(BaseModel):
    ready: int
    total: int


def count_kernels() -> KernelCount:
    every = _all_kernels()
    return KernelCount(ready=sum(kernel.loaded for kernel in every), total=len(every))


class Warmup:
    def __init__(self) -> None:
        self._state = threading.Condition()
        self._building = 0

    def start(self, *modules: str) -> None:
        """The modules are imported after the kernels."""
        threading.Thread(
            target=self._load_all, args=modules, name="nablab-warmup", daemon=True
        ).start()

    @contextmanager
    def held_back(self) -> Iterator[None]:
        """One kernel compiles at a time, so let those that a run is waiting for go first."""
        with self._state:
            self._building += 1
        try:
            yield
        finally:
            with self._state:
                self._building -= 1
                self._state.notify_all()

    def _load_all(self, *modules: str) -> None:
        spec = check(PRESETS[0].spec).spec
        trainer = Trainer(spec, load_data(spec))
        trainer.advance(1)
        trainer.histograms()
        for kernel in _all_kernels():
            with self._state:
                self._state.wait_for(lambda: not self._building)
            kernel.load()
        for module in modules:
            importlib.import_module(module)
