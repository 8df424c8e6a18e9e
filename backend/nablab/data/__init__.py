"""Data sets: the catalogue, and loading, splitting and scaling them."""

from nablab.data.catalogue import CATALOGUE, CatalogueEntry
from nablab.data.dataset import PADDING, Dataset, Outline, Split, Trials
from nablab.data.errors import DataUnavailable, InputError, Unreadable
from nablab.data.loading import load, outline, with_defaults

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
    "load",
    "outline",
    "with_defaults",
]
