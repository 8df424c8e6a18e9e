import jax
import numpy as np
import pytest
from jax import numpy as jnp

from nablab.training.state import TrainState
from nablab.views.walk import check_gradients, walk
from tests.export.judging import TOLERANCE, error, needs_torch
from tests.export.nets import layer, trained, trainer

NORM = layer("layer_norm")
ROWS = {"data": {"id": "penguins"}, "layers": [layer("dense", units=5), NORM]}
NETS = [
    ROWS,
    {"data": {"id": "digits"}, "layers": [layer("conv", filters=5), NORM]},
    {"data": {"id": "first-names"}, "layers": [layer("embedding", units=5), NORM]},
]


@pytest.mark.parametrize("spec", NETS)
def test_it_normalizes_the_features_as_jax_does(spec):
    model = trained(spec)
    outputs, train = model.network.outputs, model.dataset.train
    x, y = model.compute([outputs["1"], outputs["2"]], train.inputs, train.rows[:9])
    gamma, beta = model.parameters["2.gamma"], model.parameters["2.beta"]
    assert (gamma != 1).all()
    expected = gamma * jax.nn.standardize(jnp.asarray(x), epsilon=1e-5) + beta
    np.testing.assert_allclose(y, expected, atol=1e-4)


@pytest.mark.parametrize("spec", NETS)
def test_its_gradients_agree_and_the_walk_shows_its_statistics(spec):
    state = TrainState.of(trainer(spec))
    assert check_gradients(state).verdict == "agrees"
    assert {"μ", "σ²"} <= {name.partition("[")[0] for name in walk(state).arrays}


@pytest.mark.parametrize("format", ["onnx", "numpy", pytest.param("pytorch", marks=needs_torch)])
def test_its_exports_predict_as_the_engine_does(format):
    for spec in [ROWS] if format == "numpy" else NETS:
        assert error(trained(spec), format) < TOLERANCE
