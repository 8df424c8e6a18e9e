"""The cost over a plane through the space of weights, and paths across it."""

from nablab.views.surface.landscape import Surface, path_steps, surface
from nablab.views.surface.race import race

__all__ = ["Surface", "path_steps", "race", "surface"]
