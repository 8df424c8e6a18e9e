"""Each activation and its derivative, as the engine computes them, for the page to draw."""

import functools

import numpy as np
from pydantic import BaseModel

from nablab.plugins.errors import PluginError
from nablab.registry import ACTIVATIONS, Registry


class ActivationCurve(BaseModel):
    name: str
    z: list[float]
    value: list[float]
    derivative: list[float]


def activation_curves() -> list[ActivationCurve]:
    return _curves(Registry.changes)


@functools.lru_cache(1)
def _curves(_: int) -> list[ActivationCurve]:
    z = np.linspace(-4, 4, 161, dtype=np.float32)
    a, slope, curves = np.empty_like(z), np.empty_like(z), []
    for name, activation in ACTIVATIONS.items():
        try:
            activation.forward(a, z)
            activation.backward(slope, np.ones_like(z), z, a)
        except PluginError:  # a run that uses it says why
            continue
        if not np.isfinite([a, slope]).all():
            continue
        points, values, slopes = (x.astype(float).round(4).tolist() for x in (z, a, slope))
        curves.append(ActivationCurve(name=name, z=points, value=values, derivative=slopes))
    return curves
