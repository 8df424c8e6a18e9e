"""One training step, stop by stop, and a numerical check of its gradients."""

from nablab.views.walk.gradient_check import GradientCheck, check_gradients
from nablab.views.walk.stops import Walk, walk

__all__ = ["GradientCheck", "Walk", "check_gradients", "walk"]
