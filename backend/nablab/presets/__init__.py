"""Nets known to work. The first is the page's default; the first on a data set is offered for it."""

from nablab.presets import dense, images
from nablab.presets.preset import Preset

PRESETS = [*dense.PRESETS, *images.PRESETS]

__all__ = ["PRESETS", "Preset"]
