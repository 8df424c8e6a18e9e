"""Cells as categories, where spellings of one thing count as one."""

import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nablab.data.reading.numbers import spell
from nablab.data.reading.table import MISSING, tidy
from nablab.data.scaling import Floats


class Categories(NamedTuple):
    labels: list[str]  # in order
    codes: NDArray[np.int32]  # each row's place among them; −1 where it is missing


def likeness(label: str) -> str:
    """A last full stop is ignored, and so is case, except in short codes like Aa and AA."""
    label = unicodedata.normalize("NFKC", tidy(label)).removesuffix(".")
    return label.casefold() if len(label) > 2 or label.lower() == "no" else label


def of_text(cells: list[str]) -> Categories:
    """Each goes by its commonest spelling."""
    keys = {cell: likeness(cell) for cell, _ in Counter(cells).most_common() if cell not in MISSING}
    spelling = {key: cell for cell, key in reversed(keys.items())}
    places = {key: place for place, key in enumerate(sorted(spelling))}
    codes = dict.fromkeys(MISSING, -1) | {cell: places[key] for cell, key in keys.items()}
    return Categories(
        [tidy(spelling[key]) for key in places],
        np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells)),
    )


def of_numbers(values: Floats) -> Categories:
    present = ~np.isnan(values)
    distinct, places = np.unique(values[present], return_inverse=True)
    codes = np.full(len(values), -1, np.int32)
    codes[present] = places
    return Categories([spell(value) for value in distinct.tolist()], codes)
