"""NumPy's .npz files, and tables of pixels."""

import io
import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nablab.data import limits
from nablab.data.errors import Unreadable
from nablab.data.formats import UNREADABLE
from nablab.data.reading.cells import all_numbers, of_text, typed_text
from nablab.data.reading.images import as_image, pixel_columns, to_bytes, value_range
from nablab.data.reading.table import Remarks, Table, quoted, some
from nablab.data.uploads.image_folders import Photos, Place, common_size, keep_images, part_named
from nablab.data.uploads.storage import PARTS, Part

Array = NDArray[Any]

_TARGET_NAME = re.compile(r"(?:^|[\W_])(?:y|labels?|targets?|classes)(?:$|[\W_])", re.I)
_SMALLEST_SIDE = 8
_ADVICE = "Save the inputs as x and the targets as y, or as x_train, y_train, x_test and y_test."


class Arrays:
    """The examples of an .npz file, in the order of their parts."""

    def __init__(self, content: bytes, remarks: Remarks) -> None:
        groups: dict[Part, dict[str, Array]] = {}
        for name, array in _load(content).items():
            groups.setdefault(part_named(name) or "train", {})[name] = array
        pairs = {part: _pair(groups[part], remarks) for part in PARTS if part in groups}
        if "train" not in pairs or pairs["train"][1] is None:
            names = [quoted(name) for group in groups.values() for name in group]
            raise Unreadable(f"There are no targets among {some(names or ['nothing'])}. {_ADVICE}")
        if len({inputs.shape[1:] for inputs, _ in pairs.values()}) > 1:
            raise Unreadable("The examples of the file's parts differ in shape. Make them alike.")
        order = sorted(pairs, key=lambda part: pairs[part][1] is None)  # the unlabelled go last
        self.inputs = np.concatenate([pairs[part][0] for part in order])
        self.places: list[Place] = []
        for part in order:
            inputs, targets = pairs[part]
            if targets is None or part == "unlabelled":
                self.places += [Place("unlabelled", "")] * len(inputs)
            else:
                self.places += [Place(part, typed_text(one)) for one in targets.tolist()]

    def table(self, remarks: Remarks) -> Table:
        inputs = self.inputs.reshape(len(self.inputs), -1)
        limits.require_table_size(len(inputs), inputs.shape[1] + 1)
        names = [*(f"x{place + 1}" for place in range(inputs.shape[1])), "target"]
        columns = ([*map(typed_text, column.tolist())] for column in inputs.T)
        return Table.of(names, chain(columns, [[place.label for place in self.places]]), remarks)


def _load(content: bytes) -> dict[str, Array]:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            return {name: array for name in file if (array := np.asarray(file[name])).ndim}
    except (*UNREADABLE, MemoryError) as error:
        raise Unreadable(
            f"The arrays can't be read ({error}). Save arrays of numbers or strings, not objects."
        ) from None


def _pair(arrays: dict[str, Array], remarks: Remarks) -> tuple[Array, Array | None]:
    """The largest array is the inputs, and one of the same length is their targets."""
    x = max(arrays, key=lambda name: (not _TARGET_NAME.search(name), arrays[name].size))
    inputs = arrays[x]
    if not inputs.size or inputs.dtype.kind not in ("biuf" if inputs.ndim > 2 else "biufU"):
        raise Unreadable(f"{quoted(x)} holds no plain numbers. {_ADVICE}")
    fitting = [name for name in arrays if name != x and len(arrays[name]) == len(inputs)]
    named = [name for name in arrays if name != x and _TARGET_NAME.search(name)]
    if named and not set(named) & set(fitting):
        lengths = f"{len(inputs):,} examples, but {quoted(named[0])} {len(arrays[named[0]]):,}"
        raise Unreadable(f"{quoted(x)} has {lengths}. Give one target for each.")
    y = next((name for name in fitting if name in named or len(fitting) == 1), None)
    if unused := [quoted(name) for name in arrays if name not in (x, y)]:
        remarks.note(f"These arrays aren't used: {some(unused)}.")
    if y is None:
        return inputs, None
    targets = arrays[y].reshape(len(inputs), -1)
    if targets.shape[1] == 1:
        return inputs, targets[:, 0].astype(str) if targets.dtype.kind == "S" else targets[:, 0]
    binary = targets.dtype.kind in "biuf" and np.isin(targets, (0, 1)).all()
    if not (binary and (targets.sum(1) == 1).all()):
        raise Unreadable(f"{quoted(y)} has several numbers for each example. Give one, or one-hot.")
    return inputs, targets.argmax(1)


def keep_pixels(title: str, values: Array, places: Sequence[Place], remarks: Remarks) -> str:
    """`values` is (N, H, W), (N, H, W, C) or (N, C, H, W)."""
    values = values[..., None] if values.ndim == 3 else values
    if values.ndim == 4 and values.shape[3] not in (1, 3, 4):
        values = values.transpose(0, 2, 3, 1)
    if values.ndim != 4 or values.shape[3] not in (1, 3, 4):
        raise Unreadable("The inputs are neither rows, nor images of 1, 3 or 4 channels.")
    if any(re.fullmatch(r"-?\d+\.\d+", place.label) for place in places):
        raise Unreadable("Images need classes, but these targets are fractions.")
    limits.require_within(len(values), limits.MAX_IMAGES, "images")
    limits.require_within(math.prod(values.shape[1:3]), limits.MAX_PIXELS, "pixels", "An image")
    low, high = value_range(values)
    span = None if low >= 0 and 1 < high <= 255 else (low, high)
    size = common_size([(values.shape[2], values.shape[1])] * len(values), remarks)
    photos = Photos(size)
    if size[::-1] == values.shape[1:3] and values.shape[3] != 4:
        pixels = np.concatenate([to_bytes(batch, span) for batch in np.array_split(values, 32)])
    else:
        pixels = np.array([photos.shrink(as_image(to_bytes(one, span))) for one in values])
    rows = sorted(range(len(places)), key=lambda row: PARTS.index(places[row].part))
    named = {str(row + 1): places[row] for row in rows}
    return keep_images(title, pixels[rows], named, span, photos, remarks)


class PixelTable:
    """A table that has a square of pixels and a class in each row."""

    def __init__(self, table: Table) -> None:
        self._table, self._columns = table, pixel_columns(table)
        self.named = bool(self._columns)
        if not self.named:
            # The class is at one end. A corner pixel has one value, or many.
            names = table.columns[0], table.columns[-1]
            ends = {name: len(set(table.column(name))) for name in names}
            label = min(ends, key=lambda name: (ends[name] < 2, ends[name]))
            self._columns = [name for name in table.columns if name != label]
        self._others = sorted(set(table.columns) - set(self._columns))
        self.side = math.isqrt(len(self._columns))

    @property
    def fits(self) -> bool:
        square = self.side >= _SMALLEST_SIDE and self.side**2 == len(self._columns)
        return square and len(self._others) == 1

    def keep(self, title: str, parts: dict[Part, int] | None) -> str:
        table, side = self._table, self.side
        if not self.fits:
            raise Unreadable("Images need a column for the class, and a square number of pixels.")
        table.remarks.note(
            f"Each row is read as a grey image of {side}×{side}, of the class in "
            f"{quoted(self._others[0])}."
        )
        table.remarks.offer("Read as a table", form="table")
        labels, codes = of_text(table.column(self._others[0]))
        counts: dict[Part, int] = parts or {"train": len(codes)}
        places = [
            Place(part, labels[code]) if code >= 0 else Place("unlabelled", "")
            for part, code in zip(Counter(counts).elements(), codes, strict=True)
        ]
        values = all_numbers(table, self._columns).reshape(-1, side, side)
        return keep_pixels(title, values, places, table.remarks)
