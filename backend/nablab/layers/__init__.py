"""The hidden layers: a file for each family, with its settings, formula, card and operations."""

from nablab.layers.building import BuildContext, Built, LayerSummary, Place, Signal, chain
from nablab.registry import import_modules

__all__ = ["BuildContext", "Built", "LayerSummary", "Place", "Signal", "chain"]

import_modules(__name__)
