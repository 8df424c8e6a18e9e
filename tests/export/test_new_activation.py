"""An activation that only the engine knows is exported from its own formula."""

import math

import numpy as np
import pytest

from nablab.engine.native import exp, log1p, sigmoid
from nablab.engine.ops.activations import Activation
from nablab.export import numpy_steps, onnx_operations, torch_forward
from nablab.export.errors import CannotExport
from nablab.export.tracing import as_python, formula
from nablab.registry import ACTIVATIONS
from tests.export.judging import TOLERANCE, error, needs_torch
from tests.export.nets import layer, trained

SOFTPLUS = Activation(
    "Softplus",
    "",
    "",
    lambda z: max(z, 0.0) + log1p(exp(-abs(z))),
    lambda z, a: sigmoid(z),
)
WAVE = Activation(
    "Wave",
    "",
    "",
    lambda z: np.sin(z) - np.log(np.sqrt(1.0 + z**2)) / 2.0,
    lambda z, a: np.cos(z) - z / (2.0 + 2.0 * z**2),
)


@pytest.mark.parametrize("format", ["onnx", "numpy", pytest.param("pytorch", marks=needs_torch)])
def test_exports_predict_as_the_engine_does(monkeypatch, format):
    monkeypatch.setitem(ACTIVATIONS, "soft-plus", SOFTPLUS)
    monkeypatch.setitem(ACTIVATIONS, "wave", WAVE)
    for exporter in (numpy_steps, onnx_operations, torch_forward):
        monkeypatch.setattr(exporter, "ACTIVATIONS", {})
    for name in ACTIVATIONS:
        model = trained({"data": {"id": "xor"}, "layers": [layer("dense", activation=name)]})
        assert error(model, format) < TOLERANCE, name


@pytest.mark.parametrize(
    "activation", [*ACTIVATIONS.values(), SOFTPLUS, WAVE], ids=lambda one: one.title
)
def test_the_written_slope_is_that_of_the_written_value(activation):
    def run(function, **values):
        code = as_python(formula(function, *values), "np")
        return eval(code, {"np": np, "sigmoid": lambda z: 1 / (1 + np.exp(-z)), **values})

    z = np.linspace(-12, 12, 50)
    rise = run(activation.value, z=z + 1e-6) - run(activation.value, z=z - 1e-6)
    slope = run(activation.derivative, z=z, a=run(activation.value, z=z))
    np.testing.assert_allclose(slope, rise / 2e-6, atol=1e-5)


@pytest.mark.parametrize("function", [lambda z: math.erf(z), lambda z: np.arctan(z)])
def test_a_function_that_cant_be_written_is_refused(function):
    with pytest.raises(CannotExport, match="activation"):
        formula(function, "z")
