"""Parts that are defined in this process, as in a notebook."""

import subprocess
import sys
from typing import Literal

import numpy as np
import pytest

import nablab
from nablab.export.errors import CannotExport
from nablab.export.onnx_model import onnx_file
from nablab.export.scripts import numpy_script, pytorch_script
from nablab.plugins.errors import PluginError
from nablab.spec import RunSpec, SpecError
from nablab.training.state import TrainState
from nablab.views.walk import check_gradients, walk
from tests.export.nets import layer, trained, trainer
from tests.plugins.conftest import EVERY_KIND

CIRCLE = {"data": {"id": "circle"}, "layers": [layer("dense", activation="tanh")]}


def test_importing_nablab_imports_nothing_heavy():
    code = "import nablab, sys; assert not {'numpy', 'pydantic', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_manuals_example_trains_and_can_be_walked_through(example):
    run = trainer(EVERY_KIND | {"training": {"epochs": 50}}, steps=0)
    costs = run.advance(500).cost
    assert costs[-10:].mean() < 0.8 * costs[:10].mean()
    state = TrainState.of(run)
    assert check_gradients(state).verdict == "agrees"
    titles = {stop.title for stop in walk(state).stops}
    assert {"Softsign", "Gain", "Absolute", "Update by Sign descent"} <= titles
    assert "2.g" in {tensor.name for tensor in run.histograms().tensors}


def test_an_own_activation_after_a_transformer_trains_as_the_built_in_one():
    @nablab.activation
    class MyTanh:
        def forward(self, z):
            return np.tanh(z)

        def backward(self, da, z):
            return da * (1 - np.tanh(z) ** 2)

    def costs(name):
        layers = [layer("embedding", units=12), layer("transformer", heads=2)]
        layers.append(layer("activation", activation=name))
        data = {"id": "lookahead", "length": 12}
        spec = {"data": data, "layers": layers, "training": {"batch_size": 8}}
        return trainer(spec, steps=0).advance(10).cost

    assert costs("my_tanh") == pytest.approx(costs("tanh"), rel=1e-4)


def test_r_squared_is_that_of_the_predictions_under_any_loss(example):
    run = trainer(EVERY_KIND, steps=40)
    split = run.dataset.validation
    y, a = split.targets[split.rows].ravel(), run.model().outputs(split.inputs, split.rows).ravel()
    scores = run.scores("validation")
    assert scores.cost == pytest.approx(abs(a - y).mean(), rel=1e-4)
    assert scores.accuracy == pytest.approx(1 - ((a - y) ** 2).mean() / y.var(), abs=1e-4)


def test_a_checkpoint_carries_random_draws_statistics_and_the_optimizers_state():
    @nablab.layer
    class Jitter:
        def statistics(self, shape):
            return {"seen": np.zeros(1)}

        def forward(self, x, seen, rng, training):
            seen += 1
            self.factor = rng.uniform(0.5, 1.5, x.shape) if training else 1
            x *= self.factor
            return x

        def backward(self, dy, x):
            return dy * self.factor

    @nablab.optimizer
    class Counting:
        def update(self, w, dw, state, rate):
            state["t"] = state.get("t", 0) + 1
            state["rows"] = state.get("rows", 1) + (dw**2).mean(-1, keepdims=True)
            state["v"] += dw
            assert type(state["t"]) is int
            return w - rate * state["v"] / state["t"] / state["rows"]

    spec = CIRCLE | {"optimizer": {"type": "counting"}}
    spec["layers"] = [*spec["layers"], layer("jitter")]
    whole, resumed = trainer(spec, 30), trainer(spec, 0)
    resumed.restore(trainer(spec, 11).checkpoint())
    resumed.advance(19)
    assert whole.model().parameters["2.seen"] == 30
    assert whole.checkpoint()["t/1.W"].flat[0] == 30
    for name, array in whole.checkpoint().items():
        assert np.array_equal(array, resumed.checkpoint()[name]), name


def test_a_loss_gets_each_step_of_a_sequence_as_an_example():
    @nablab.loss
    class Squares:
        def forward(self, a, y):
            return ((a - y) ** 2).sum(1)

        def backward(self, a, y):
            return 2 * (a - y)

    spec = {"data": {"id": "names"}, "layers": [layer("rnn", units=4)]}
    own, built_in = (trained(spec | {"loss": {"type": t}}) for t in ("squares", "quadratic"))
    assert own.task.per_step
    np.testing.assert_allclose(own.weights.values, built_in.weights.values, atol=1e-4)


def scaling(factor):
    @nablab.layer
    class Scale:
        way: Literal["up", "down"] = "up"

        def forward(self, x):
            return factor * x

        def backward(self, dy, x):
            return factor * dy

    return trained(CIRCLE | {"layers": [layer("scale")]}, steps=0)


def test_defining_a_class_again_replaces_it_and_leaves_older_models_alone():
    x = np.float32([[0.3, 0.4]])
    old = scaling(1)
    before = old.outputs(x)
    assert scaling(0).outputs(x) == 0.5
    assert old.outputs(x) == before != 0.5
    schema = RunSpec.model_json_schema()["$defs"]["OwnLayerScale"]
    assert schema["properties"]["way"]["enum"] == ["up", "down"]


def part(name="Mine", **members):
    return type(name, (), {"forward": lambda _, x: x, "backward": lambda _, dy, x: dy} | members)


@pytest.mark.parametrize(
    ("decorator", "cls", "message"),
    [
        (nablab.layer, part("Dense"), "built-in layer named 'dense'"),
        (nablab.activation, part("ReLU"), "built-in activation named 'relu'"),
        (nablab.activation, part("Softmax"), "built-in activation named 'softmax'"),
        (nablab.optimizer, part(), "needs a method `update`"),
        (nablab.layer, len, "goes on a class"),
        (nablab.layer, part(takes="tables"), "must be 'rows' or"),
        (nablab.layer, part(__annotations__={"n": int}), "needs a default"),
        (nablab.layer, part(__annotations__={"type": int}, type=1), "a name that nablab uses"),
        (nablab.layer, part(__annotations__={"n": int}, n="a"), "can't make a form"),
        (nablab.layer, part(__annotations__={"n": list}, n=[1]), "must be a number"),
    ],
)
def test_an_unusable_class_is_refused_with_the_reason(decorator, cls, message):
    with pytest.raises(PluginError, match=message):
        decorator(cls)


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda _, x: x + nothing, r"NameError.*\ntest_parts.py, line \d+: .*x \+ nothing"),  # noqa: F821
        (lambda _, x: sys.exit(), "raised SystemExit"),
        (lambda _, x: None, "returned nothing"),
        (lambda _, x: x.T, "Keep the examples first"),
        (lambda _, x: x * np.random.default_rng().random(), "add an argument `rng`"),
    ],
)
def test_a_faulty_forward_pass_is_found_when_the_net_is_built(forward, message):
    nablab.layer(part(forward=forward))
    with pytest.raises(SpecError, match=message) as caught:
        trained(CIRCLE | {"layers": [layer("mine")]})
    assert caught.value.loc == ("layers", 0)


def test_an_export_names_the_part_in_its_way(example):
    model = trained(EVERY_KIND)
    with pytest.raises(CannotExport, match="your own activation 'softsign'"):
        onnx_file(model)
    model = trained(EVERY_KIND | {"layers": []})
    assert onnx_file(model)
    for script in (numpy_script, pytorch_script):
        with pytest.raises(CannotExport, match="your own loss 'absolute'"):
            script(model, "data.npz")
