"""Labelled images, for classification or, with identities held out, for one-shot recognition."""

import hashlib
import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar, NamedTuple
from zipfile import BadZipFile, ZipFile
from zipfile import Path as Member

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nablab.data.dataset import Dataset, Outline, ProgressCallback, Rows, Split, Trials
from nablab.data.encoding import encode_images
from nablab.data.errors import DataUnavailable
from nablab.data.files import PackagedFiles, RemoteFiles
from nablab.data.formats import (
    MOST_IMAGES,
    Labelled,
    members,
    opened_zip,
    read_cifar,
    read_idx,
    read_idx_labels,
    read_text,
)
from nablab.data.recipe import scaled
from nablab.data.scaling import PixelTotals, Scaling
from nablab.data.source import About, Source, Stored
from nablab.data.splitting import Examples, held_out, interleaved, split_rows, trained_on
from nablab.engine.randomness import generator
from nablab.home import home, make_home
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError

MOST_WAYS = 20
TRIALS = 2_000
# Each validation embeds every picture in the trials, so they draw on a limited pool.
POOL_PICTURES = 1_500
POOL_IDENTITIES = 150

Counts = NDArray[np.int64]  # (2, classes): how many training and test pictures each class has
Identities = NDArray[np.int64]


class HeldIdentities(NamedTuple):
    trained: Identities
    validated: Identities
    tested: Identities


def divide_identities(counts: Counts, data: DataSpec, seed: int) -> HeldIdentities:
    """Hold out the identities with the fewest pictures, the seed choosing among equals.

    That way no picture is wasted, and the splits' sizes are known before the seed is.
    """
    train, test = counts
    order = np.lexsort((generator(seed, "identities").permutation(len(train)), test, train))
    matchable = train[order] >= 2
    held, trained = np.split(order[matchable], [_number_held(int(matchable.sum()), data)])
    tested = held[test[held] >= 2]
    return HeldIdentities(
        np.append(trained, order[~matchable]), held, tested if len(tested) > 1 else held[:0]
    )


def one_shot_sizes(counts: Counts, data: DataSpec) -> tuple[int, int, int]:
    """How many training, validation and test pictures there are, whatever the seed."""
    trained, validated, tested = divide_identities(counts, data, seed=0)
    if data.train_examples is not None and data.train_examples < 4:
        raise SpecError(
            ("data",),
            "One-shot training needs two pictures each of two identities: make train_examples 4 "
            "or more.",
            {"train_examples": 4},
        )
    left, validation = int(counts[0, trained].sum()), int(counts[0, validated].sum())
    return trained_on(left, validation, data), validation, int(counts[1, tested].sum())


def _number_held(identities: int, data: DataSpec) -> int:
    held = round((data.validation or 0) * identities)
    if identities < 2:
        raise SpecError(
            ("data", "id"),
            "One-shot training needs two pictures each of two identities, which this data "
            "doesn't have.",
        )
    if data.validation and not 2 <= held <= identities - 2:
        nearest = min(max(held, 2), identities - 2) if identities >= 4 else 0
        raise SpecError(
            ("data",),
            f"A validation share of {data.validation:.3g} holds out {held} of {identities} "
            f"identities, but one-shot recognition needs at least 2 on each side. Use "
            f"{nearest / identities:.3g}.",
            {"validation": nearest / identities},
        )
    return held


def in_pairs(labels: NDArray[np.int32], identities: Identities, seed: int) -> Rows:
    """Their rows, two of each identity in turn, so that even the first few hold matches."""
    rows = generator(seed, "split").permutation(len(labels))
    members = [rows[labels[rows] == identity] for identity in identities]
    turns = np.concatenate([np.arange(len(own)) // 2 for own in members])
    paired: Rows = np.concatenate(members)[np.argsort(turns, kind="stable")]
    return paired


def unseen(pictures: Labelled, identities: Identities, seed: int) -> Split:
    """All the pictures of these identities, with trials among them."""
    labels = pictures.labels
    random = generator(seed, "trials")
    rows = interleaved(labels, random.permutation(np.flatnonzero(np.isin(labels, identities))))
    if not len(rows):
        return Split(*pictures, rows)
    pooled = random.permutation(identities)[:POOL_IDENTITIES]
    pool = [rows[labels[rows] == identity][: POOL_PICTURES // len(pooled)] for identity in pooled]
    return Split(*pictures, rows, _trials(pool, random))


def _trials(pool: list[Rows], random: np.random.Generator) -> Trials:
    """In each round, one picture of each of some identities is matched to another of each."""
    ways = min(len(pool), MOST_WAYS)
    rounds = math.ceil(TRIALS / ways)
    chosen = random.random((rounds, len(pool))).argsort(axis=1)[:, :ways]
    lengths = np.array([len(own) for own in pool])
    start, size = (lengths.cumsum() - lengths)[chosen], lengths[chosen]
    first = random.integers(size)
    second = (first + random.integers(1, size)) % size
    answers = random.permuted(np.tile(np.arange(ways), (rounds, 1)), axis=1)
    rows = np.concatenate(pool)
    return Trials(
        rows[start + first], np.take_along_axis(rows[start + second], answers, 1), answers
    )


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
        if counts[1].any():
            del self.defaults["test"]
        self.shape = shape
        self.classes = tuple(classes)
        self.one_shot = OneShotImages(self, validation if about.one_shot else 0.3)

    def outline(self, data: DataSpec) -> Outline:
        return self._outline(data, *self.size().sum(axis=1).tolist())

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        pictures = self.content(progress)
        train, test = pictures.train, pictures.test
        outline = self._outline(data, len(train.labels), len(test.labels))
        splits = Split.each(
            *train, split_rows(self.examples() or Examples(train.labels), data, seed)
        )
        if len(test.labels):
            splits = (*splits[:2], Split(*test, np.arange(len(test.labels), dtype=np.int64)))
        return _dataset(outline, data, pictures, splits)

    def examples(self) -> Examples | None:
        """How the pictures belong together, where that is known."""
        return None

    def count(self, labels: NDArray[np.int32]) -> NDArray[np.int64]:
        return np.bincount(labels, minlength=len(self.classes))

    def _outline(self, data: DataSpec, train: int, test: int) -> Outline:
        whole = Outline("image", "classification", self.shape, self.classes, (), train, 0, test)
        return held_out(whole, data, self.examples())


class OneShotImages(Source):
    """The same pictures, where validation and test show only identities never trained on."""

    def __init__(self, images: Images, validation: float) -> None:
        super().__init__(images.about, validation)
        for name in ("split", "test", "folds", "fold"):
            del self.defaults[name]
        self.origin = images.origin
        self._images = images

    def outline(self, data: DataSpec) -> Outline:
        return self._outline(data, self._images.size())

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        pictures = self._images.content(progress)
        train, test = pictures.train, pictures.test
        counts = np.array([self._images.count(part.labels) for part in (train, test)])
        outline = self._outline(data, counts)
        division = divide_identities(counts, data, seed)
        rows = in_pairs(train.labels, division.trained, seed)
        splits = (
            Split(*train, rows[: outline.train_examples]),
            unseen(train, division.validated, seed),
            pictures.standard_test or unseen(test, division.tested, seed),
        )
        return _dataset(outline, data, pictures, splits)

    def _outline(self, data: DataSpec, counts: Counts) -> Outline:
        train, validation, test = one_shot_sizes(counts, data)
        classes = self._images.classes
        if standard := self._images.standard_test:
            classes += tuple(range(len(classes), len(classes) + standard.identities))
            test = standard.pictures
        shape = self._images.shape
        whole = Outline("image", "one_shot", shape, classes, (), train, validation, test)
        reason = "Whole identities are held out, since the net is to recognise strangers."
        return replace(whole, split="group", split_reason=reason)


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


FACE = re.compile(r"s(\d+)/\d+\.pgm")
DRAWING = re.compile(r"([^/]+/character\d+)/\d+_\d+\.png")
RUNS = WAYS = 20  # of Omniglot's standard test


class FolderImages(Images):
    """A zip archive with a folder of pictures for each identity."""

    published_size: tuple[int, int]  # width and height, before shrinking

    @abstractmethod
    def _labels(self, archive: ZipFile) -> dict[str, int]:
        """The label of each picture, by its member's name."""

    def _measure(self, paths: list[Path]) -> Counts:
        counts = self._published.copy()
        with suppress(DataUnavailable), opened_zip(paths[0]) as archive:
            counts[0] = self.count(self._index(archive)[1])
        return counts

    def _index(self, archive: ZipFile) -> tuple[list[str], NDArray[np.int32]]:
        labels = self._labels(archive)
        if not 2 <= len(labels) <= MOST_IMAGES:
            raise ValueError(f"it has {len(labels):,} pictures in the publisher's folders")
        if strays := [name for name in labels if labels[name] not in range(len(self.classes))]:
            raise ValueError(f"{strays[0]} is not of one of the {len(self.classes)} identities")
        return list(labels), np.array(list(labels.values()), np.int32)

    def _shrunk(self, archive: ZipFile, names: list[str]) -> NDArray[np.uint8]:
        height, width, _ = self.shape
        pixels = np.empty((len(names), *self.shape), np.uint8)
        for row, name in enumerate(names):
            with archive.open(name) as member, Image.open(member, formats=("PNG", "PPM")) as image:
                if image.size != self.published_size:
                    raise ValueError("{} is not {}×{} pixels".format(name, *self.published_size))
                small = image.convert("L").resize((width, height), Image.Resampling.BILINEAR)
                pixels[row, ..., 0] = np.asarray(small)
        return pixels


class Faces(FolderImages):
    published_size = (92, 112)

    def _labels(self, archive: ZipFile) -> dict[str, int]:
        return {name: int(match[1]) - 1 for name, match in members(archive, FACE).items()}

    def _read(self, paths: list[Path]) -> Pictures:
        with opened_zip(paths[0]) as archive:
            names, labels = self._index(archive)
            return Pictures(Labelled(self._shrunk(archive, names), labels))


class Omniglot(FolderImages):
    """Black on white in the archives, and turned to ink high on 0 here, like MNIST."""

    published_size = (105, 105)
    standard_test = StandardTest(identities=RUNS * WAYS, pictures=2 * RUNS * WAYS)

    def _labels(self, archive: ZipFile) -> dict[str, int]:
        found = members(archive, DRAWING)
        _, labels = np.unique([match[1] for match in found.values()], return_inverse=True)
        return dict(zip(found, labels.tolist(), strict=True))

    def _read(self, paths: list[Path]) -> Pictures:
        with opened_zip(paths[1]) as archive:
            test = self._standard_test(archive)
        with opened_zip(paths[0]) as archive:
            names, labels = self._index(archive)
            # Decoding takes seconds, so its result is kept, for as long as neither the archive
            # nor the code that shrinks it changes.
            key = hashlib.sha256(paths[0].read_bytes() + Path(__file__).read_bytes())
            cache = home() / "cache" / f"omniglot-{key.hexdigest()[:16]}.npz"
            pixels = _recall(cache)
            if pixels is None:
                pixels = ~self._shrunk(archive, names)
                _remember(cache, pixels)
        return Pictures(Labelled(pixels, labels), standard_test=test)

    def _standard_test(self, archive: ZipFile) -> Split:
        """A run's class_labels.txt has a line per query: its picture, then its match."""
        found = members(archive, re.compile(r"run\d+/(?:class_labels\.txt|\w+/\w+\.png)"))
        full_name = {match[0]: name for name, match in found.items()}
        keys = [name for name in found if name.endswith(".txt")]
        runs = [read_text(Member(archive, key)).split() for key in keys]
        if [len(run) for run in runs] != [2 * WAYS] * RUNS:
            raise ValueError(f"it doesn't hold {RUNS} runs of {WAYS} trials")
        listed = [name for run in runs for name in run]
        if missing := [name for name in listed if name not in full_name]:
            raise ValueError(f"it has no {missing[0]}")
        pixels = ~self._shrunk(archive, [full_name[name] for name in listed])
        rows = np.arange(len(listed), dtype=np.int64)
        queries, matches = rows.reshape(RUNS, WAYS, 2).transpose(2, 0, 1).copy()
        columns = np.array([run[1::2] for run in runs]).argsort(axis=1)
        trials = Trials(np.take_along_axis(matches, columns, 1), queries, columns.argsort(axis=1))
        return Split(pixels, (len(self.classes) + rows // 2).astype(np.int32), rows, trials)


def _recall(cache: Path) -> NDArray[np.uint8] | None:
    with suppress(OSError, EOFError, ValueError, BadZipFile), cache.open("rb") as file:
        return np.asarray(np.load(file)["pixels"])
    return None


def _remember(cache: Path, pixels: NDArray[np.uint8]) -> None:
    with suppress(OSError):  # with a full disk or a read-only home, the next launch decodes again
        make_home()
        cache.parent.mkdir(exist_ok=True)
        for stale in cache.parent.glob("omniglot-*.npz"):
            stale.unlink()
        with TemporaryDirectory(dir=cache.parent) as folder:
            np.savez(Path(folder, cache.name), pixels=pixels)
            Path(folder, cache.name).replace(cache)
