"""Image files into pixels from 0 to 255: upright, opaque, and of one size."""

import io
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any
from zipfile import ZipFile, ZipInfo

import numpy as np
import pi_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from nablab.data import limits
from nablab.data.dataset import ProgressCallback
from nablab.data.formats import UNREADABLE
from nablab.data.reading.table import Remarks, Table, quoted, some

Pixels = NDArray[np.uint8]
Size = tuple[int, int]  # width and height
Range = tuple[float, float]  # the values that become 0 and 255
Opener = Callable[[], IO[bytes]]

PHOTO_SIDE = 128
FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "GIF", "BMP", "TIFF", "PPM")
_BROKEN = (*UNREADABLE, SyntaxError)  # as Pillow calls some damage
_DEEP_COLOUR = re.compile(r"RGBA?;16[BLN]")
_PIXEL_NAME = re.compile(r"(?:pixel|px|pix)[\W_]*\d+(?:[\W_]+\d+)?|\d+x\d+", re.I)

pi_heif.register_heif_opener()


class ImageFiles:
    """The files that are images. Their headers are read first, to refuse too much cheaply."""

    def __init__(self, files: Mapping[str, Opener], progress: ProgressCallback) -> None:
        limits.require_within(len(files), limits.MAX_IMAGES, "files")
        self._files, self._progress = files, progress
        self.sizes: dict[str, Size] = {}
        self._deep: set[str] = set()  # those with more than 8 bits
        for done, name in enumerate(files):
            progress("Looking through the zip", done / len(files))
            limits.require_within(self._area(name), limits.MAX_PIXELS, "pixels", quoted(name))
        total = sum(width * height for width, height in self.sizes.values())
        limits.require_total(len(self.sizes), "images", total, limits.MAX_TOTAL_PIXELS, "pixels")
        self._skipped = [name for name in files if name not in self.sizes]

    @classmethod
    def in_zip(
        cls, archive: ZipFile, members: dict[str, ZipInfo], progress: ProgressCallback
    ) -> "ImageFiles":
        return cls({path: partial(archive.open, one) for path, one in members.items()}, progress)

    def pixel_range(self) -> Range | None:
        """One for all the images of more than 8 bits, so that a darker one stays darker."""
        ends: list[float] = []
        for name in self._deep:
            with suppress(*_BROKEN):
                ends += value_range(self._deep_values(name))
        return value_range(np.array(ends)) if ends else None

    def decoded(self, names: list[str], span: Range | None) -> Iterator[tuple[str, Image.Image]]:
        """In RGB. Any that turns out to be damaged is left out."""
        for done, name in enumerate(names):
            self._progress("Resizing images", done / len(names))
            try:
                image = self._decode(name, span)
            except _BROKEN:
                self._skipped.append(name)
            else:
                yield name, image

    def report(self, remarks: Remarks) -> None:
        if self._skipped:
            remarks.note(
                f"Skipped what is damaged, or none of {', '.join(FORMATS)}: "
                f"{some([*map(quoted, sorted(self._skipped))])}."
            )

    @contextmanager
    def _opened(self, name: str) -> Iterator[Any]:
        with self._files[name]() as file, Image.open(file, formats=FORMATS) as image:
            yield image

    def _area(self, name: str) -> int:
        try:
            with self._opened(name) as image:
                # Asking a PNG for its EXIF data would decode it.
                exif = image.getexif() if "exif" in image.info else Image.Exif()
                turned = exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
                self.sizes[name] = (image.height, image.width) if turned else image.size
                if image.mode[0] in "IF" or _DEEP_COLOUR.search(str(image.tile[:1])):
                    self._deep.add(name)
                return int(image.width * image.height)
        except Image.DecompressionBombError:
            return int(Image.MAX_IMAGE_PIXELS or 0) * 2
        except _BROKEN:
            return 0

    def _deep_values(self, name: str) -> NDArray[Any]:
        with self._opened(name) as image:
            values = np.asarray(ImageOps.exif_transpose(image))
        if values.ndim == 2:
            return values
        # Of 16-bit colour Pillow keeps the high bytes. Told the other byte order, it keeps the low.
        with self._opened(name) as image:
            image.tile = [tile._replace(args=_swapped(tile.args)) for tile in image.tile]
            low = np.asarray(ImageOps.exif_transpose(image))
        return np.asarray(values.astype(np.uint16) << 8 | low)[..., :3]

    def _decode(self, name: str, span: Range | None) -> Image.Image:
        if name in self._deep:
            values = self._deep_values(name)
            return as_image(to_bytes(values, span or value_range(values)))
        with self._opened(name) as image:
            image.draft(None, (PHOTO_SIDE, PHOTO_SIDE))  # a JPEG decodes much faster when smaller
            return _on_white(ImageOps.exif_transpose(image))


def _swapped(args: Any) -> Any:
    """A decoder's arguments, which begin with a mode such as RGB;16B."""
    if not isinstance(args, str):
        return (_swapped(args[0]), *args[1:])
    return args[:-1] + ("L" if args.endswith("B") else "B")


def _on_white(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def as_image(pixels: Pixels) -> Image.Image:
    return _on_white(Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))


def value_range(values: NDArray[Any]) -> Range:
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    return (float(finite.min()), float(finite.max())) if finite.size else (0, 0)


def to_bytes(values: NDArray[Any], span: Range | None) -> Pixels:
    """A missing value is black."""
    low, high = span or (0, 255)
    low, high = (low, high) if low < high else (min(low, 0), max(high, 1))
    scaled = (values.astype(np.float32) - low) * (255 / (high - low))
    return np.nan_to_num(scaled, copy=False).round().clip(0, 255).astype(np.uint8)


def resized(image: Image.Image, size: Size) -> Pixels:
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR, reducing_gap=3))


def as_photo(image: Image.Image) -> bytes:
    """A JPEG whose shorter side is PHOTO_SIDE, unless the image is smaller than that."""
    size = (np.array(image.size) * min(1, PHOTO_SIDE / min(image.size))).round().clip(1, 1_024)
    file = io.BytesIO()
    Image.fromarray(resized(image, (int(size[0]), int(size[1])))).save(file, "JPEG", quality=92)
    return file.getvalue()


def from_photo(photo: bytes, shape: tuple[int, ...]) -> Pixels:
    """The pixels of what `as_photo` gave."""
    with Image.open(io.BytesIO(photo), formats=["JPEG"]) as image:
        return in_shape(image, shape)


def in_shape(image: Image.Image, shape: tuple[int, ...]) -> Pixels:
    height, width, channels = shape
    colour = resized(image, (width, height))
    return colour if channels == 3 else np.asarray(Image.fromarray(colour).convert("L"))[..., None]


def pixel_columns(table: Table) -> list[str]:
    """Those named like pixel7 or 3x4, in the order of their numbers."""
    named = filter(_PIXEL_NAME.fullmatch, table.columns)
    return sorted(named, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
