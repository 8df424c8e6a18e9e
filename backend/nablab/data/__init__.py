"""Data sets: the catalogue, and loading, splitting and scaling them."""

from nablab.data.catalogue import (
    CATALOGUE,
    CatalogueEntry,
    as_released,
    load,
    outline,
    with_defaults,
    without_guessed_target,
)
from nablab.data.dataset import PADDING, Dataset, Outline, Split, Trials
from nablab.data.errors import DataUnavailable, InputError, Unreadable

__all__ = [
    "CATALOGUE",
    "PADDING",
    "CatalogueEntry",
    "DataUnavailable",
    "Dataset",
    "InputError",
    "Outline",
    "Split",
    "Trials",
    "Unreadable",
    "as_released",
    "load",
    "outline",
    "with_defaults",
    "without_guessed_target",
]
