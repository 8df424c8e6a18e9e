"""What every data set provides. A new kind of data is a new subclass of `Source`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any, Generic, TypeVar

from nablab.data.dataset import Dataset, Origin, Outline, ProgressCallback
from nablab.data.files import PackagedFiles, RemoteFiles
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError

MOST_STEPS = 10_000_000  # examples × length


@dataclass(frozen=True)
class About:
    id: str
    title: str
    description: str
    credit: str | None = None
    licence: str | None = None
    source: str | None = None
    one_shot: bool = False  # whether it is meant for one-shot recognition


class Source(ABC):
    """One entry of the catalogue. The `data` that its methods take has its defaults filled in."""

    origin: Origin
    one_shot: "Source | None" = None  # the same data with whole identities held out

    def __init__(self, about: About, validation: float = 0.2, **settings: Any) -> None:
        self.about = about
        # Every DataSpec field that applies to this set, with its default.
        self.defaults: dict[str, Any] = {
            "split": "random",
            **settings,
            "validation": validation,
            **dict.fromkeys(("test", "folds", "fold")),
            "normalize": "standard",
            "train_examples": None,
            "label_noise": None,
        }

    def defaults_for(self, data: DataSpec) -> dict[str, Any]:
        """The defaults, where some follow from the settings that are given."""
        return self.defaults

    def without_guessed_target(self, data: DataSpec) -> DataSpec:
        """For a net that needs no labels, and so shouldn't lose a column to a guess at them."""
        return data

    def bytes_to_download(self) -> int:
        return 0

    def at_side(self, side: int) -> "Source":
        """The same data with images nearer that many pixels a side, if it has sharper copies."""
        return self

    @abstractmethod
    def outline(self, data: DataSpec) -> Outline: ...

    @abstractmethod
    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset: ...


def require_steps(examples: int, data: DataSpec) -> int:
    """The spec's length, if that many examples of it are within the limit."""
    assert data.length
    if examples * data.length > MOST_STEPS:
        name, most = ("length", MOST_STEPS // examples)
        if data.examples:
            name, most = ("examples", MOST_STEPS // data.length)
        raise SpecError(
            ("data",),
            f"{examples:,} examples of {data.length:,} steps are over the limit of "
            f"{MOST_STEPS:,} steps in all. Make {name} {most:,} or less.",
            {name: most},
        )
    return data.length


def require_windows(longest: int, data: DataSpec) -> int:
    """The spec's length, if it is no more than the `longest` that leaves two examples."""
    assert data.length
    if data.length > longest:
        raise SpecError(
            ("data",),
            f"This data is too short for two windows of {data.length:,} steps. Make length "
            f"{longest:,} or less.",
            {"length": longest},
        )
    return data.length


Content = TypeVar("Content")
Size = TypeVar("Size")
Stamp = tuple[tuple[Path, int, int], ...]  # changes when a file appears or is replaced


class Stored(Source, Generic[Content, Size]):
    def __init__(
        self, about: About, files: PackagedFiles | RemoteFiles, published: Size, **defaults: Any
    ) -> None:
        super().__init__(about, **defaults)
        self.origin = files.origin
        self.files = files
        self._published = published
        self._measured: tuple[Stamp, Size] | None = None
        self._loaded: tuple[Stamp, Content] | None = None
        self._lock = Lock()
        self._status: tuple[str, float | None] = (f"Reading {about.title}", None)

    @abstractmethod
    def _measure(self, paths: list[Path]) -> Size:
        """Quickly, since a user's copy may be a different size from the published one.

        A missing or damaged file counts as published: loading is what reports it.
        """

    @abstractmethod
    def _read(self, paths: list[Path]) -> Content: ...

    def bytes_to_download(self) -> int:
        return self.files.bytes_to_download()

    def size(self) -> Size:
        stamp, measured = self._stamp(), self._measured
        if measured is None or measured[0] != stamp:
            measured = self._measured = (stamp, self._measure(self.files.find()))
        return measured[1]

    def content(self, progress: ProgressCallback) -> Content:
        """One thread fetches and reads; any others wait for it and pass on its progress."""

        def report(message: str, share: float | None) -> None:
            self._status = (message, share)
            progress(message, share)

        while not self._lock.acquire(timeout=0.2):
            progress(*self._status)
        try:
            if self._loaded is None or self._loaded[0] != self._stamp():
                paths = self.files.fetch(report)
                report(f"Reading {self.about.title}", None)
                self._loaded = (self._stamp(), self._read(paths))
            return self._loaded[1]
        finally:
            self._lock.release()

    def _stamp(self) -> Stamp:
        found = {path: path.stat() for path in self.files.find() if path.exists()}
        return tuple((path, stat.st_size, stat.st_mtime_ns) for path, stat in found.items())
