"""A zip of images: which class and which part each is in, and storing them at one size."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from os.path import commonprefix
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
import orjson
import safetensors.numpy
from numpy.typing import NDArray
from PIL import Image

from nablab.data import limits
from nablab.data.errors import Unreadable
from nablab.data.reading.images import ImageFiles, Pixels, Range, Size, as_photo, resized
from nablab.data.reading.table import Remarks, quoted, some, tidy
from nablab.data.uploads import storage
from nablab.data.uploads.storage import PARTS, Part, Upload

LONGEST_SIDE = 64
_PART_WORDS: dict[Part, str] = {
    "unlabelled": "unlabell?ed|pred|predict|predictions?",
    "validation": "val|valid|validation|dev",
    "test": "test|testing",
    "train": "train|training",
}
_NUMBERED = re.compile(r"(.*?[^\W\d_].*?)[\W_]+\d+\)?|(\D+)\d+|\d+[\W_]+(\D+)")
_FRAME = re.compile(r"(.*/recording-\d+)-frame-\d+\.\w+")
_NO_CLASS = "images"  # the one class of an upload without labels
_CAMERAS = {"img", "image", "dsc", "dscn", "dscf", "pxl", "photo", "pic", "frame", "screenshot"}


class Place(NamedTuple):
    part: Part
    label: str  # empty if it is unlabelled


def part_named(name: str) -> Part | None:
    """As in train, seg_test, x_val, test1 or TrainingSet."""
    for part, words in _PART_WORDS.items():
        if re.search(rf"(?<![a-z])(?:{words})(?:set|data|images)?(?![a-z])", name, re.I):
            return part
    return None


def keep_folders(title: str, files: ImageFiles, remarks: Remarks) -> str:
    places = _places(list(files.sizes), remarks)
    names = sorted(places, key=lambda name: PARTS.index(places[name].part))
    size = common_size([files.sizes[name] for name in names], remarks)
    span, photos = files.pixel_range(), Photos(size)
    pixels, kept = np.empty((len(names), *size[::-1], 3), np.uint8), dict[str, Place]()
    for name, image in files.decoded(names, span):
        pixels[len(kept)] = photos.shrink(image)
        kept[name] = places[name]
    files.report(remarks)
    return keep_images(title, pixels[: len(kept)], kept, span, photos, remarks)


def common_size(sizes: Sequence[Size], remarks: Remarks) -> Size:
    usual = np.median(sizes or [(1, 1)], axis=0)
    scale = min(1, LONGEST_SIDE / usual.max())
    width, height = (usual * scale).round().clip(1).astype(int).tolist()
    kept = len(sizes) * width * height
    limits.require_total(len(sizes), "images", kept, limits.MAX_KEPT_PIXELS, "resized pixels")
    if any(size != (width, height) for size in sizes):
        note = f"Every image is resized, uncropped, to {width} pixels wide by {height} high."
        remarks.note(note + " A pretrained net can read larger copies." * bool(scale < 1))
    return width, height


class Photos:
    """Shrinks images for training, and keeps a larger copy of each, as the upload isn't kept."""

    def __init__(self, size: Size) -> None:
        self._size, self._copies = size, list[bytes]()
        self._any_larger = False

    def shrink(self, image: Image.Image) -> Pixels:
        if max(self._size) == LONGEST_SIDE:
            self._any_larger |= max(image.size) > LONGEST_SIDE
            self._copies.append(as_photo(image))
        return resized(image, self._size)

    def files(self) -> Iterable[tuple[str, bytes]]:
        if self._any_larger:
            with ZipFile(file := io.BytesIO(), "w") as archive:
                for number, copy in enumerate(self._copies):
                    archive.writestr(f"{number}.jpg", copy)
            yield storage.PHOTOS, file.getvalue()


def keep_images(
    title: str,
    pixels: Pixels,
    places: dict[str, Place],
    span: Range | None,
    photos: Photos,
    remarks: Remarks,
) -> str:
    """`places` has each image by name, in the order of PARTS."""
    labels = [place.label for place in places.values() if place.part != "unlabelled"]
    counts = dict(sorted(Counter(labels).items(), key=lambda item: _in_order(item[0])))
    limits.require_within(len(counts), limits.MAX_CLASSES, "classes")
    if len(labels) < 2:
        raise Unreadable(" ".join(["Give two or more images to train on.", *remarks.notes]))
    if len(counts) < 2:
        remarks.note(
            "These images are all of one kind, so a net can compress them or make more. To classify"
            " them, give two or more classes: a folder of images for each, or names like cat.1.jpg."
        )
    if span:
        remarks.note(f"Values from {span[0]:g} to {span[1]:g} become pixels from 0 to 255.")
    if all((image == image[..., :1]).all() for image in pixels):
        pixels = np.ascontiguousarray(pixels[..., :1])
    codes = {label: code for code, label in enumerate(counts)}
    arrays: dict[str, NDArray[Any]] = {
        "images": pixels[: len(labels)],
        "labels": np.array([codes[label] for label in labels], np.int32),
    }
    if recordings := _recordings(list(places)[: len(labels)]):
        arrays["recordings"] = np.array(recordings, np.int64)
    files = [(storage.IMAGES, safetensors.numpy.save(arrays)), *photos.files()]
    if unlabelled := list(places)[len(labels) :]:
        remarks.note(f"{len(unlabelled):,} images have no class, and are kept to be predicted.")
        files += [
            (storage.UNLABELLED, safetensors.numpy.save({"images": pixels[len(labels) :]})),
            (storage.UNLABELLED_NAMES, orjson.dumps(unlabelled)),
        ]
    upload = Upload(
        form="images",
        title=title,
        rows=len(labels),
        notes=tuple(remarks.notes),
        alternatives=tuple(remarks.alternatives),
        classes=counts,
        shape=pixels.shape[1:],
        pixel_range=span,
        parts=storage.count_parts(place.part for place in places.values()),
    )
    return storage.add(upload, files)


def _recordings(names: list[str]) -> list[int] | None:
    """A number for each frame's recording, and −1 for any other image. None without frames."""
    numbers: dict[str, int] = {}
    frames = map(_FRAME.fullmatch, names)
    found = [numbers.setdefault(frame[1], len(numbers)) if frame else -1 for frame in frames]
    return found if numbers else None


def _in_order(label: str) -> tuple[int, str]:
    """9 comes before 10."""
    return (len(label) if label.isdecimal() else 1_000, label)


def _places(names: list[str], remarks: Remarks) -> dict[str, Place]:
    folders = _unwrapped({name: [*map(tidy, name.split("/")[:-1])] for name in names})
    if parts := _parts_among(folders.values()):
        groups = {
            top: {name: path[1:] for name, path in folders.items() if path[:1] == [top]}
            for top in sorted(parts, key=lambda top: PARTS.index(parts[top]))
        }
    else:
        parts, groups = {"": "train"}, {"": folders}
    places: dict[str, Place] = {}
    for top, group in groups.items():
        known = {place.label.casefold(): place.label for place in places.values() if place.label}
        labels = _labels(group, known, remarks)
        if parts[top] == "train":
            places |= {name: Place("train", label) for name, label in labels.items()}
        else:
            places |= {name: Place("unlabelled", "") for name in group}
            if parts[top] != "unlabelled":
                places |= {name: Place(parts[top], label) for name, label in labels.items()}
    if not any(place.label for place in places.values()):
        return dict.fromkeys(names, Place("train", _NO_CLASS))
    if "" in parts:
        places = _parted_within_classes(places, folders)
    if loose := [quoted(name) for name in names if name not in places]:
        remarks.note(f"Skipped images that are in no class's folder: {some(loose)}.")
    return places


def _unwrapped(folders: dict[str, list[str]]) -> dict[str, list[str]]:
    """Without the folders that hold everything. An image beside them, like a cover, has none."""
    depth = len(commonprefix([path for path in folders.values() if path]))  # noqa: RUF071 (lists)
    return {name: path[depth:] for name, path in folders.items()}


def _parts_among(paths: Iterable[list[str]]) -> dict[str, Part]:
    """Beside “bus” and “car”, a folder “train” is a class."""
    nested: dict[str, bool] = {}
    for path in filter(None, paths):
        nested[path[0]] = nested.get(path[0], False) or len(path) > 1
    parts = {top: part for top in nested if (part := part_named(top))}
    if "train" not in parts.values() or len(parts) < len(nested) / 2:
        return {}
    others_are_flat = all(nested[top] == (top in parts) for top in nested)
    return parts if len(set(parts.values())) > 1 or others_are_flat else {}


def _parted_within_classes(
    places: dict[str, Place], folders: dict[str, list[str]]
) -> dict[str, Place]:
    """As in cats/train and cats/test."""
    inner = _parts_among(folders[name][1:] for name in places)
    parted = {}
    for name, (part, label) in places.items():
        part = inner.get("".join(folders[name][1:2]), part)
        parted[name] = Place(part, "" if part == "unlabelled" else label)
    return parted


def _labels(
    folders: dict[str, list[str]], known: dict[str, str], remarks: Remarks
) -> dict[str, str]:
    """A folder that is `known` as a class, or the first in which they differ, or else the name."""
    own = _unwrapped(folders)
    if any(len(path) > 1 and not part_named(path[1]) for path in own.values()):
        remarks.note("Folders within a class's folder count as that class.")
    labels = {name: known.get(path[0].casefold(), path[0]) for name, path in own.items() if path}
    if labels:
        return labels
    innermost = next(("".join(path[-1:]) for path in folders.values()), "")
    if innermost.casefold() in known:
        return dict.fromkeys(folders, known[innermost.casefold()])
    named = {name: label for name in folders if (label := _label_in(name))}
    if known:
        return {name: same for name in named if (same := known.get(named[name].casefold()))}
    classes = set(named.values())
    if len(classes) > 1 and len(named) >= max(2 * len(classes), 0.9 * len(folders)):
        name, label = next(iter(named.items()))
        remarks.note(f"Classes are read from the files' names: {quoted(name)} is {quoted(label)}.")
        return named
    return {name: path[-2] for name in folders if len(path := name.split("/")) > 1}


def _label_in(path: str) -> str | None:
    """As in cat.12.jpg, cat12.jpg or 12_cat.jpg."""
    match = _NUMBERED.fullmatch(path.rpartition("/")[2].rsplit(".", 1)[0][:200])
    label = tidy(match[match.lastindex or 0]) if match else ""
    return None if re.split(r"[\W_]", label.lower())[0] in _CAMERAS else label
