"""A person's drawing or picture, made to look like the images that the net was trained on.

MNIST's digits were scaled to fit a 20×20 box, and their centre of mass put in the middle of 28×28.
The strokes are scaled before they are inked, so that a small drawing gets no thicker a pen.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from nablab.data import Dataset, Outline
from nablab.data.encoding import encode_images
from nablab.engine.native import Array
from nablab.registry import TASKS
from nablab.views.errors import Unsuitable
from nablab.views.results import held_out_example

Strokes = tuple[Sequence[tuple[float, float]], ...]  # x to the right and y down, in any unit
Pixels = list[list[list[float]]]
Source = int | Pixels | Strokes  # a held-out example, an image or a drawing

_DARK, _LIGHT, _SAMPLE = 16, 128, 60
_FINE = 8  # it is inked this many times larger, and averaged down


class _Style(NamedTuple):
    """In pixels: the box that the ink fills, the width of the pen, and where the ink lies."""

    width: float
    height: float
    pen: float
    centre: float  # of mass, from the top left corner


_STYLES: dict[tuple[int, ...], _Style] = {
    (28, 28, 1): _Style(20, 20, 2.5, 14.5),
    (8, 8, 1): _Style(6, 8, 1.4, 4),
}
_CHARACTERS = _Style(19, 19, 1.2, 14)


def image_of(dataset: Dataset, source: Source) -> tuple[Array, int | None]:
    """As a batch of one, with the index of its class if that is known."""
    outline, train = dataset.outline, dataset.train
    if outline.kind != "image":
        raise Unsuitable(f"A picture needs image data, but the run has {outline.kind} data.")
    if isinstance(source, int):
        image, target = held_out_example(dataset, source)
        return image, int(target)
    if isinstance(source, tuple):
        draw = as_picture if TASKS[outline.task].embeds else as_digit
        return draw(source, outline)[None], None
    image = np.rint(encode_images([source], outline.shape)).astype(np.uint8)
    # People write dark on light, but sets of handwriting are light on black.
    on_black = np.quantile(train.inputs[train.rows[:_SAMPLE]], 0.25) < _DARK
    return (255 - image if on_black and np.median(image) > _LIGHT else image), None


def as_digit(strokes: Strokes, outline: Outline) -> Array:
    """uint8 pixels of the data's shape, white on black."""
    if not _are_digits(outline):
        raise Unsuitable("Only a net that is trained on digits can read a drawing.")
    return np.array(_drawn(strokes, _STYLES[outline.shape], outline.shape[0]))[:, :, None]


def as_picture(strokes: Strokes, outline: Outline) -> Array:
    """Likewise for any images. Unless they are digits, the style is as fine as Omniglot's."""
    if _are_digits(outline):
        return as_digit(strokes, outline)
    height, width, channels = outline.shape
    drawn = _drawn(strokes, _CHARACTERS, 28).resize((width, height))
    return np.array(drawn)[:, :, None].repeat(channels, axis=2)


def _are_digits(outline: Outline) -> bool:
    return outline.classes == tuple(range(10)) and outline.shape in _STYLES


def _drawn(strokes: Strokes, style: _Style, pixels: int) -> Image.Image:
    side = pixels * _FINE
    lines = [np.array(stroke, np.float64) for stroke in strokes]
    points = np.concatenate(lines)
    low, high = points.min(axis=0), points.max(axis=0)
    room = _FINE * (np.array([style.width, style.height]) - style.pen)
    shrink = max(((high - low) / room).max(), 1e-12)
    inked = _inked([(line - (low + high) / 2) / shrink + side / 2 for line in lines], style, side)

    ink = np.asarray(inked, np.float64)
    centre = [np.average(np.arange(side) + 0.5, weights=ink.sum(axis=axis)) for axis in (0, 1)]
    spare = np.maximum(side - (high - low) / shrink - _FINE * style.pen, 0) / 2  # no ink is cut off
    shift = np.clip(np.subtract(centre, _FINE * style.centre), -spare, spare)
    left, top = shift.round().astype(int).tolist()
    return inked.crop((left, top, left + side, top + side)).reduce(_FINE)


def _inked(lines: list[Array], style: _Style, side: int) -> Image.Image:
    image, width = Image.new("L", (side, side)), round(_FINE * style.pen)
    pen = ImageDraw.Draw(image)
    for line in lines:
        pen.line(line.ravel().tolist(), fill=255, width=width)
        for point in line.tolist():
            pen.circle(point, (width - 1) / 2, fill=255)
    return image
