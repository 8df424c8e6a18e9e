"""The data sets' file formats. A user's copy has no checksum, so nothing is assumed."""

import gzip
import math
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import IO, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from PIL.Image import DecompressionBombError

from nablab.data.errors import DataUnavailable

MOST_IMAGES = 500_000
MOST_TEXT = 10_000_000  # characters in a file
CIFAR_RECORD = 1 + 3 * 32 * 32  # a label, then the red, green and blue planes
CIFAR_MEMBER = re.compile(r"(?:.*/)?(?:data_batch_\d+|(?P<test>test_batch))\.bin")
UNREADABLE = (
    *(OSError, EOFError, ValueError, zlib.error, tarfile.TarError, zipfile.BadZipFile),
    RuntimeError,  # a zip with a password, or compressed in a way that Python lacks
    DecompressionBombError,
)


class Labelled(NamedTuple):
    images: NDArray[np.uint8]  # (N, H, W, C)
    labels: NDArray[np.int32]


def read_idx_labels(labels: Path, classes: int) -> NDArray[np.int32]:
    with _opened(labels) as stream:
        return _checked_labels(_idx_array(stream, ()), classes)


def read_idx(images: Path, labels: Path, shape: tuple[int, ...], classes: int) -> Labelled:
    """A pair of IDX files, MNIST's format: a header of sizes, then a byte per pixel or label."""
    label_bytes = read_idx_labels(labels, classes)
    with _opened(images) as stream:
        pixels = _idx_array(stream, shape[:2])
        if len(pixels) != len(label_bytes):
            raise ValueError(
                f"it holds {len(pixels):,} images, but {labels.name} {len(label_bytes):,} labels"
            )
    return Labelled(pixels[..., None], label_bytes)


def read_cifar(path: Path) -> tuple[Labelled, Labelled]:
    """The training and test images of CIFAR-10's binary archive."""
    with _opened(path) as stream, tarfile.TarFile(fileobj=stream) as archive:
        batches: tuple[dict[str, NDArray[np.uint8]], ...] = ({}, {})
        for member, is_test in _cifar_members(archive):
            content = cast(IO[bytes], archive.extractfile(member)).read()
            batches[is_test][member.name] = np.frombuffer(content, np.uint8)
        while stream.read(1 << 20):  # gzip checks its checksum only at the very end
            pass
        return _cifar_images(batches[0]), _cifar_images(batches[1])


def read_text(path: Path | zipfile.Path) -> str:
    """With or without a byte-order mark, and with any system's line ends."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_TEXT + 1)
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not saved as UTF-8") from None
    if len(text) > MOST_TEXT:
        raise ValueError(f"{path.name} is over the limit of {MOST_TEXT:,} characters")
    return text


def members(archive: zipfile.ZipFile, pattern: re.Pattern[str]) -> dict[str, re.Match[str]]:
    """The members whose paths end in the pattern, sorted, in whatever folder they were zipped."""
    ending = re.compile(rf"(?:^|(?<=/)){pattern.pattern}$")
    return {name: match for name in sorted(archive.namelist()) if (match := ending.search(name))}


@contextmanager
def opened_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    with reading(path), zipfile.ZipFile(path) as archive:
        yield archive


@contextmanager
def _opened(path: Path) -> Iterator[BufferedIOBase]:
    with reading(path), gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        yield file


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever goes wrong in reading a file is reported with its name."""
    try:
        yield
    except UNREADABLE as error:
        raise DataUnavailable(
            f"{path} can't be read ({error}). Replace it with a fresh copy, or remove it to have "
            "it downloaded."
        ) from error


def _idx_count(stream: BufferedIOBase, shape: tuple[int, ...]) -> int:
    axes = 1 + len(shape)
    header = stream.read(4 + 4 * axes)
    if len(header) < 4 + 4 * axes or header[:4] != bytes([0, 0, 8, axes]):
        raise ValueError(f"it is not an IDX file of {'images' if shape else 'labels'}")
    count, *sizes = struct.unpack(f">{axes}I", header[4:])
    if tuple(sizes) != shape:
        raise ValueError(f"its images are {sizes[0]}×{sizes[1]}, not {shape[0]}×{shape[1]}")
    if not 1 <= count <= MOST_IMAGES:
        raise ValueError(f"it claims {count:,} examples, outside the range 1 to {MOST_IMAGES:,}")
    return int(count)


def _idx_array(stream: BufferedIOBase, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    count = _idx_count(stream, shape)
    size = count * math.prod(shape)
    content = stream.read(size + 1)
    if len(content) != size:
        length = "shorter" if len(content) < size else "longer"
        raise ValueError(f"it is {length} than the {count:,} examples that its header promises")
    return np.frombuffer(content, np.uint8).reshape(count, *shape).copy()


def _checked_labels(labels: NDArray[np.uint8], classes: int) -> NDArray[np.int32]:
    if labels.max() >= classes:
        raise ValueError(f"it has the label {labels.max()}, but there are only {classes} classes")
    return labels.astype(np.int32)


def _cifar_members(archive: tarfile.TarFile) -> Iterator[tuple[tarfile.TarInfo, bool]]:
    """Each batch, and whether it is the test batch."""
    seen: set[bool] = set()
    images = 0
    for member in archive:
        if not member.isfile() or not (match := CIFAR_MEMBER.fullmatch(member.name)):
            continue
        if member.size == 0 or member.size % CIFAR_RECORD:
            raise ValueError(f"{member.name} is not made of {CIFAR_RECORD:,}-byte records")
        images += member.size // CIFAR_RECORD
        if images > MOST_IMAGES:
            raise ValueError(f"it holds more than {MOST_IMAGES:,} images")
        is_test = match["test"] is not None
        seen.add(is_test)
        yield member, is_test
    if seen != {False, True}:
        raise ValueError("it needs data_batch_1.bin and test_batch.bin, as in the binary version")


def _cifar_images(batches: dict[str, NDArray[np.uint8]]) -> Labelled:
    # The archive doesn't keep its batches in order.
    records = np.concatenate([batches.pop(name) for name in sorted(batches)])
    records = records.reshape(-1, CIFAR_RECORD)
    planes = records[:, 1:].reshape(-1, 3, 32, 32)
    return Labelled(planes.transpose(0, 2, 3, 1).copy(), _checked_labels(records[:, 0], 10))
