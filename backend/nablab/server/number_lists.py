"""Nested JSON lists of numbers, read straight into an array.

A thousand MNIST images are 800,000 lists, and making them takes many times as long as the net.
So the numbers are parsed as one flat list, and the brackets are only compared with a grid's.
"""

from collections.abc import Iterator

import numpy as np
import orjson
from numpy.typing import NDArray

SPACE = b" \t\r\n"
_IN_NUMBERS = b"0123456789+-.eE"
_AS_ZEROS = bytes.maketrans(_IN_NUMBERS, b"0" * len(_IN_NUMBERS))
_MOST_AXES = 4  # a batch of images
_PIECE = 1 << 18  # bytes: a few milliseconds of parsing, during which other threads wait


def as_array(text: bytes) -> NDArray[np.float64]:
    """Raises ValueError unless it is valid JSON, of lists that are alike and hold only numbers."""
    marks = text.translate(_AS_ZEROS, SPACE)
    if b"0[" in marks or b"]0" in marks:
        raise ValueError("a number is outside its list")
    shape = _shape(marks.translate(None, b"0"))
    pieces = _pieces(text.translate(None, b"[]"))
    numbers = [np.array(orjson.loads(b"[%b]" % piece), np.float64) for piece in pieces]
    return np.concatenate(numbers).reshape(shape)


def _shape(brackets: bytes) -> list[int]:
    """Of brackets and commas such as `[[,,],[,,]]`. The first list of each depth sets its size."""
    axes = min(len(brackets) - len(brackets.lstrip(b"[")), _MOST_AXES)
    shape, grid = list[int](), b""
    for depth in range(1, axes + 1):
        start, end = axes - depth, brackets.index(b"]" * depth) + depth
        shape.insert(0, (end - start - 1) // (len(grid) + 1))
        grid = b"[%b%b]" % ((grid + b",") * (shape[0] - 1), grid)
    if not shape or grid != brackets:
        raise ValueError("the lists differ, or hold more than numbers")
    return shape


def _pieces(numbers: bytes) -> Iterator[bytes]:
    start = 0
    while (comma := numbers.find(b",", start + _PIECE)) >= 0:
        yield numbers[start:comma]
        start = comma + 1
    yield numbers[start:]
