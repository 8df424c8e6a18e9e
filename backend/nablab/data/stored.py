"""Data sets that are read from files. Each is read once, and every run on it shares that."""

from abc import abstractmethod
from pathlib import Path
from threading import Lock
from typing import Any, Generic, TypeVar

from nablab.data.dataset import ProgressCallback
from nablab.data.files import PackagedFiles, RemoteFiles
from nablab.data.source import About, Source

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
