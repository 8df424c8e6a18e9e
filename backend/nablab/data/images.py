"""Labelled images. Each set is read once, and every run on it shares those bytes."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np

from nablab.data.dataset import Dataset, Outline, ProgressCallback, Split
from nablab.data.encoding import encode_images
from nablab.data.errors import DataUnavailable
from nablab.data.files import PackagedFiles, RemoteFiles
from nablab.data.formats import Labelled, count_cifar, count_idx, read_cifar, read_idx
from nablab.data.scaling import PixelTotals, Scaling
from nablab.data.source import About, Source, held_out
from nablab.data.splitting import split_rows
from nablab.spec.data import DataSpec

Counts = tuple[int, int]  # training and test images
Stamp = tuple[tuple[Path, int, int], ...]  # changes when a file appears or is replaced


class Loaded(NamedTuple):
    stamp: Stamp
    train: Labelled
    test: Labelled
    totals: PixelTotals


class Images(Source):
    def __init__(
        self,
        about: About,
        files: PackagedFiles | RemoteFiles,
        shape: tuple[int, int, int],
        classes: Sequence[int | str],
        published: Counts,
        validation: float,
    ) -> None:
        super().__init__(about, validation)
        self.origin = files.origin
        self.files = files
        self._shape = shape
        self._classes = tuple(classes)
        self._published = published
        self._counts = lru_cache(maxsize=1)(lambda stamp: self._count(files.find()))
        self._loaded: Loaded | None = None
        self._lock = Lock()
        self._status: tuple[str, float | None] = (f"Reading {about.title}", None)

    @abstractmethod
    def _count(self, paths: list[Path]) -> Counts:
        """Quickly, since a user's copy may be a different size from the published one.

        A missing or damaged file counts as published: loading is what reports it.
        """

    @abstractmethod
    def _read(self, paths: list[Path]) -> tuple[Labelled, Labelled]: ...

    def bytes_to_download(self) -> int:
        return self.files.bytes_to_download()

    def outline(self, data: DataSpec) -> Outline:
        return self._outline(data, *self._counts(self._stamp()))

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        _, train, test, totals = self._shared(progress)
        outline = self._outline(data, len(train.labels), len(test.labels))
        train_rows, validation_rows = split_rows(train.labels, outline, seed)
        scaling = Scaling.fit(data.normalize, totals.statistics(train_rows))
        return Dataset(
            outline,
            train=Split(*train, train_rows),
            validation=Split(*train, validation_rows),
            test=Split(*test, np.arange(len(test.labels), dtype=np.int64)),
            offset=scaling.offset.astype(np.float32),
            scale=scaling.scale.astype(np.float32),
            encoder=partial(encode_images, shape=self._shape),
            target_scaling=Scaling.identity(1),
        )

    def _outline(self, data: DataSpec, train: int, test: int) -> Outline:
        whole = Outline("image", "classification", self._shape, self._classes, (), train, 0, test)
        return held_out(whole, data)

    def _stamp(self) -> Stamp:
        found = {path: path.stat() for path in self.files.find() if path.exists()}
        return tuple((path, stat.st_size, stat.st_mtime_ns) for path, stat in found.items())

    def _shared(self, progress: ProgressCallback) -> Loaded:
        """One thread fetches and reads; any others wait for it and pass on its progress."""

        def report(message: str, share: float | None) -> None:
            self._status = (message, share)
            progress(message, share)

        while not self._lock.acquire(timeout=0.2):
            progress(*self._status)
        try:
            if self._loaded is None or self._loaded.stamp != self._stamp():
                paths = self.files.fetch(report)
                report(f"Reading {self.about.title}", None)
                stamp = self._stamp()
                train, test = self._read(paths)
                self._loaded = Loaded(stamp, train, test, PixelTotals(train.images))
            return self._loaded
        finally:
            self._lock.release()


class IdxImages(Images):
    """Files of training images and labels, then of test images and labels if there are any."""

    def _count(self, paths: list[Path]) -> Counts:
        counts = list(self._published)
        for split, labels in enumerate(paths[1::2]):
            with suppress(DataUnavailable):
                counts[split] = count_idx(labels)
        return counts[0], counts[1]

    def _read(self, paths: list[Path]) -> tuple[Labelled, Labelled]:
        train = read_idx(paths[0], paths[1], self._shape, len(self._classes))
        if len(paths) == 2:
            return train, Labelled(train.images[:0], train.labels[:0])
        return train, read_idx(paths[2], paths[3], self._shape, len(self._classes))


class CifarImages(Images):
    """One archive, with both splits."""

    files: RemoteFiles

    def _count(self, paths: list[Path]) -> Counts:
        with suppress(DataUnavailable, FileNotFoundError):
            # Counting means unpacking it all, which for the published archive takes seconds.
            if paths[0].stat().st_size != self.files.files[0].size:
                return count_cifar(paths[0])
        return self._published

    def _read(self, paths: list[Path]) -> tuple[Labelled, Labelled]:
        return read_cifar(paths[0])
