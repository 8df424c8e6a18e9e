"""Data sets: the catalogue, and loading, splitting and scaling them."""

from nablab.data.catalogue import CATALOGUE, CatalogueEntry
from nablab.data.dataset import Dataset, Outline, Split
from nablab.data.errors import DataUnavailable, InputError
from nablab.data.loading import load, outline, with_defaults

__all__ = [
    "CATALOGUE",
    "CatalogueEntry",
    "DataUnavailable",
    "Dataset",
    "InputError",
    "Outline",
    "Split",
    "load",
    "outline",
    "with_defaults",
]
