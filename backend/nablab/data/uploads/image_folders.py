"""A zip with a folder of images for each class, brought to one size."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from nablab.data import limits
from nablab.data.dataset import ProgressCallback
from nablab.data.errors import Unreadable
from nablab.data.files import PackagedFiles
from nablab.data.formats import UNREADABLE, Labelled
from nablab.data.identities import Counts
from nablab.data.images import Images, OneShotImages, Pictures
from nablab.data.limits import require_within
from nablab.data.reading.table import Remarks, quoted, some, tidy
from nablab.data.source import About
from nablab.data.uploads import storage
from nablab.data.uploads.storage import Upload

LONGEST_SIDE = 64
_FILE = "images.safetensors"
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM")
_LITTER = re.compile(r"(?:^|/)(?:\.[^/.]|__MACOSX/|thumbs\.db$|desktop\.ini$|icon\r$)|/$", re.I)
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_BROKEN = (*UNREADABLE, SyntaxError)  # as Pillow calls some damage


def _path(member: ZipInfo) -> str:
    return member.filename.replace("\\", "/")


def contents(archive: ZipFile) -> list[ZipInfo]:
    """Without folders, and without what systems leave in them."""
    return sorted((one for one in archive.infolist() if not _LITTER.search(_path(one))), key=_path)


def keep_images(title: str, archive: ZipFile, progress: ProgressCallback) -> str:
    members, remarks = contents(archive), Remarks()
    require_within(len(members), limits.MAX_IMAGES, "files")
    if any(member.flag_bits & 1 for member in members):
        raise Unreadable("The zip has a password. Make one without.")
    sizes = _upright_sizes(archive, members, progress)
    labels = _labels(list(sizes), remarks)
    size = _common_size([sizes[member] for member in labels], remarks)
    pixels, kept = np.empty((len(labels), *size[::-1], 3), np.uint8), list[ZipInfo]()
    for done, member in enumerate(labels):
        progress("Resizing images", done / len(labels))
        with suppress(*_BROKEN), _opened(archive, member) as image:
            pixels[len(kept)] = _shrunk(image, size)
            kept.append(member)
    if skipped := sorted(map(_path, set(members) - set(kept) - (sizes.keys() - labels.keys()))):
        remarks.note(
            f"Skipped what is damaged, or none of {', '.join(_FORMATS)}: "
            f"{some([*map(quoted, skipped)])}."
        )
    counts = dict(sorted(Counter(labels[member] for member in kept).items()))
    if len(counts) < 2:
        found = f"only {quoted(next(iter(counts)))}" if counts else "none"
        advice = f"Put each class's images in a folder of its own: two or more. This has {found}."
        raise Unreadable(" ".join([advice, *remarks.notes]))
    pixels = pixels[: len(kept)]
    if all((image == image[..., :1]).all() for image in pixels):
        pixels = np.ascontiguousarray(pixels[..., :1])
    places = {name: place for place, name in enumerate(counts)}
    numbers = np.array([places[labels[member]] for member in kept], np.int32)
    upload = Upload(
        form="images",
        title=title,
        rows=len(kept),
        notes=tuple(remarks.notes),
        classes=counts,
        shape=pixels.shape[1:],
    )
    return storage.add(
        upload, [(_FILE, safetensors.numpy.save({"images": pixels, "labels": numbers}))]
    )


@contextmanager
def _opened(archive: ZipFile, member: ZipInfo) -> Iterator[Image.Image]:
    with archive.open(member) as file, Image.open(file, formats=_FORMATS) as image:
        yield image


def _upright_sizes(
    archive: ZipFile, members: list[ZipInfo], progress: ProgressCallback
) -> dict[ZipInfo, tuple[int, int]]:
    """From headers alone, so that too many pixels are refused before any is decoded."""
    sizes, total = {}, 0
    for done, member in enumerate(members):
        progress("Looking through the zip", done / len(members))
        try:
            with _opened(archive, member) as image:
                # Asking a PNG for its EXIF data would decode it.
                exif = image.getexif() if "exif" in image.info else Image.Exif()
                turned = exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
                sizes[member] = (image.height, image.width) if turned else image.size
                area = image.width * image.height
        except Image.DecompressionBombError:
            area = limits.MAX_PIXELS + 1
        except _BROKEN:
            continue
        require_within(area, limits.MAX_PIXELS, "pixels", quoted(_path(member)))
        require_within(total := total + area, limits.MAX_TOTAL_PIXELS, "pixels in all")
    return sizes


def _labels(members: list[ZipInfo], remarks: Remarks) -> dict[ZipInfo, str]:
    """The first folder in which the images differ, leaving aside train and test."""
    paths = {member: _path(member).split("/")[:-1] for member in members}
    if splits := sorted(
        {part for path in paths.values() for part in path if part.lower() in _SPLITS}
    ):
        # Beside “bus” and “car”, a folder “train” is a class.
        bare = {
            member: [part for part in path[:-1] if part not in splits] + path[-1:]
            for member, path in paths.items()
        }
        if bare != paths:
            remarks.note(f"{some([*map(quoted, splits)])} are pooled, and split afresh for a run.")
        paths = bare
    levels = zip(*filter(None, paths.values()), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    if all(len(path) <= depth for path in paths.values()):
        depth = max(depth - 1, 0)
    if loose := [quoted(_path(member)) for member, path in paths.items() if len(path) <= depth]:
        remarks.note(f"Skipped images that are in no class's folder: {some(loose)}.")
    if any(len(path) > depth + 1 for path in paths.values()):
        remarks.note("Folders within a class's folder count as that class.")
    labels = {member: tidy(path[depth]) for member, path in paths.items() if len(path) > depth}
    require_within(len(set(labels.values())), limits.MAX_CLASSES, "classes")
    return labels


def _common_size(sizes: list[tuple[int, int]], remarks: Remarks) -> tuple[int, int]:
    usual = np.median(sizes or [(1, 1)], axis=0)
    width, height = (
        (usual * min(1, LONGEST_SIDE / usual.max())).round().clip(1).astype(int).tolist()
    )
    if any(size != (width, height) for size in sizes):
        remarks.note(f"Every image is resized, uncropped, to {width} pixels wide by {height} high.")
    return width, height


def _shrunk(image: Image.Image, size: tuple[int, int]) -> NDArray[np.uint8]:
    image.draft(None, (2 * LONGEST_SIDE,) * 2)  # a JPEG decodes much faster at a smaller size
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB").resize(size, Image.Resampling.BILINEAR))


class UploadedImages(Images):
    def __init__(self, about: About, folder: Path, upload: Upload) -> None:
        height, width, channels = upload.shape
        counts, files = list(upload.classes.values()), PackagedFiles((_FILE,), folder)
        shape = (height, width, channels)
        super().__init__(about, files, shape, list(upload.classes), (counts, 0), validation=0.2)
        self.origin = "upload"
        # Matching unseen identities takes two of them, and training takes two more.
        matchable = sum(count >= 2 for count in counts)
        self.one_shot = OneShotImages(self, max(0.3, 2 / matchable) if matchable >= 4 else 0)

    def _measure(self, paths: list[Path]) -> Counts:
        return self._published

    def _read(self, paths: list[Path]) -> Pictures:
        arrays = safetensors.numpy.load(storage.read(paths[0].parent, _FILE))
        return Pictures(Labelled(arrays["images"], arrays["labels"]))
