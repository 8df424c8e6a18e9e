"""Zip archives with a folder of pictures per identity: faces, and Omniglot's characters."""

import hashlib
import re
from abc import abstractmethod
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile
from zipfile import Path as Member

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nablab.data.dataset import Split, Trials
from nablab.data.errors import DataUnavailable
from nablab.data.formats import MOST_IMAGES, Labelled, members, opened_zip, read_text
from nablab.data.identities import Counts
from nablab.data.images import Images, Pictures, StandardTest
from nablab.home import home, make_home

FACE = re.compile(r"s(\d+)/\d+\.pgm")
DRAWING = re.compile(r"([^/]+/character\d+)/\d+_\d+\.png")
RUNS = WAYS = 20  # of Omniglot's standard test


class Album(Images):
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


class Faces(Album):
    published_size = (92, 112)

    def _labels(self, archive: ZipFile) -> dict[str, int]:
        return {name: int(match[1]) - 1 for name, match in members(archive, FACE).items()}

    def _read(self, paths: list[Path]) -> Pictures:
        with opened_zip(paths[0]) as archive:
            names, labels = self._index(archive)
            return Pictures(Labelled(self._shrunk(archive, names), labels))


class Omniglot(Album):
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
