"""Labelled images, for classification or, with identities held out, for one-shot recognition."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nablab.data import identities
from nablab.data.dataset import Dataset, Outline, ProgressCallback, Split
from nablab.data.encoding import encode_images
from nablab.data.errors import DataUnavailable
from nablab.data.files import PackagedFiles, RemoteFiles
from nablab.data.formats import Labelled, read_cifar, read_idx, read_idx_labels
from nablab.data.identities import Counts
from nablab.data.recipe import scaled
from nablab.data.scaling import PixelTotals, Scaling
from nablab.data.source import About, Source, held_out
from nablab.data.splitting import split_rows
from nablab.data.stored import Stored
from nablab.spec.data import DataSpec

COLOURS = ("red", "green", "blue")


class Pictures:
    def __init__(
        self, train: Labelled, test: Labelled | None = None, standard_test: Split | None = None
    ) -> None:
        self.train = train
        self.test = test or Labelled(train.images[:0], train.labels[:0])
        self.standard_test = standard_test
        self.totals = PixelTotals(train.images)


class StandardTest(NamedTuple):
    """The size of a one-shot test that a publisher has fixed, on identities of its own."""

    identities: int
    pictures: int


class Images(Stored[Pictures, Counts]):
    standard_test: ClassVar[StandardTest | None] = None

    def __init__(
        self,
        about: About,
        files: PackagedFiles | RemoteFiles,
        shape: tuple[int, int, int],
        classes: Sequence[int | str],
        published: tuple[int | Sequence[int], int | Sequence[int]],
        validation: float,
    ) -> None:
        """`published` is how many training and test pictures there are of each class."""
        counts = np.array([np.broadcast_to(each, len(classes)) for each in published])
        super().__init__(about, files, counts, validation=validation)
        self.shape = shape
        self.classes = tuple(classes)
        self.one_shot = OneShotImages(self, validation if about.one_shot else 0.3)

    def outline(self, data: DataSpec) -> Outline:
        return self._outline(data, *self.size().sum(axis=1).tolist())

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        pictures = self.content(progress)
        train, test = pictures.train, pictures.test
        outline = self._outline(data, len(train.labels), len(test.labels))
        train_rows, validation_rows = split_rows(train.labels, outline, seed)
        splits = (
            Split(*train, train_rows),
            Split(*train, validation_rows),
            Split(*test, np.arange(len(test.labels), dtype=np.int64)),
        )
        return _dataset(outline, data, pictures, splits)

    def count(self, labels: NDArray[np.int32]) -> NDArray[np.int64]:
        return np.bincount(labels, minlength=len(self.classes))

    def _outline(self, data: DataSpec, train: int, test: int) -> Outline:
        whole = Outline("image", "classification", self.shape, self.classes, (), train, 0, test)
        return held_out(whole, data)


class OneShotImages(Source):
    """The same pictures, where validation and test show only identities never trained on."""

    def __init__(self, images: Images, validation: float) -> None:
        super().__init__(images.about, validation)
        self.origin = images.origin
        self._images = images

    def outline(self, data: DataSpec) -> Outline:
        return self._outline(data, self._images.size())

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        pictures = self._images.content(progress)
        train, test = pictures.train, pictures.test
        counts = np.array([self._images.count(part.labels) for part in (train, test)])
        outline = self._outline(data, counts)
        division = identities.divide(counts, data, seed)
        rows = identities.in_pairs(train.labels, division.trained, seed)
        splits = (
            Split(*train, rows[: outline.train_examples]),
            identities.unseen(train, division.validated, seed),
            pictures.standard_test or identities.unseen(test, division.tested, seed),
        )
        return _dataset(outline, data, pictures, splits)

    def _outline(self, data: DataSpec, counts: Counts) -> Outline:
        train, validation, test = identities.sizes(counts, data)
        classes = self._images.classes
        if standard := self._images.standard_test:
            classes += tuple(range(len(classes), len(classes) + standard.identities))
            test = standard.pictures
        shape = self._images.shape
        return Outline("image", "one_shot", shape, classes, (), train, validation, test)


def _dataset(
    outline: Outline, data: DataSpec, pictures: Pictures, splits: tuple[Split, Split, Split]
) -> Dataset:
    scaling = Scaling.fit(data.normalize, pictures.totals.statistics(splits[0].rows))
    return Dataset(
        outline,
        *splits,
        offset=scaling.offset.astype(np.float32),
        scale=scaling.scale.astype(np.float32),
        encoder=partial(encode_images, shape=outline.shape),
        target_scaling=Scaling.identity(1),
        recipe=scaled(("grey",) if outline.shape[2] == 1 else COLOURS, scaling, "channel"),
    )


class IdxImages(Images):
    """Files of training images and labels, then of test images and labels if there are any."""

    def _measure(self, paths: list[Path]) -> Counts:
        counts = self._published.copy()
        for split, labels in enumerate(paths[1::2]):
            with suppress(DataUnavailable):
                counts[split] = self.count(read_idx_labels(labels, len(self.classes)))
        return counts

    def _read(self, paths: list[Path]) -> Pictures:
        read = partial(read_idx, shape=self.shape, classes=len(self.classes))
        return Pictures(read(*paths[:2]), read(*paths[2:]) if paths[2:] else None)


class CifarImages(Images):
    """One archive, with both splits."""

    files: RemoteFiles

    def _measure(self, paths: list[Path]) -> Counts:
        with suppress(DataUnavailable, FileNotFoundError):
            # Counting means unpacking it all, which for the published archive takes seconds.
            if paths[0].stat().st_size != self.files.files[0].size:
                return np.array([self.count(part.labels) for part in read_cifar(paths[0])])
        return self._published

    def _read(self, paths: list[Path]) -> Pictures:
        return Pictures(*read_cifar(paths[0]))
