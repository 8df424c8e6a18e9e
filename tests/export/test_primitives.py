"""A layer that is composed of primitives has every export, a walk and a check, for nothing."""

from typing import Literal

import numpy as np
import pytest

from nablab.engine.graph import Constant, Parameter
from nablab.engine.ops.arithmetic import Mean, Sum
from nablab.engine.ops.attention import AddPositions, Attention, Rotary
from nablab.engine.ops.elementwise import exp, log, rsqrt, sqrt, square
from nablab.engine.ops.joins import Reshape, Slice, StopGradient, Transpose
from nablab.engine.ops.noise import Noise
from nablab.engine.ops.sequences import Lengths
from nablab.engine.ops.softmax import Softmax
from nablab.export.scripts import numpy_script, pytorch_script
from nablab.layers import Built
from nablab.registry import LAYERS
from nablab.spec.layers import Layer
from nablab.training.state import TrainState
from nablab.views.walk import check_gradients, walk
from tests.export.judging import TOLERANCE, error, needs_torch
from tests.export.nets import layer, trained, trainer
from tests.export.test_scripts import assert_trains_alike

FORMATS = ["onnx", pytest.param("pytorch", marks=needs_torch)]
COMPOSED = layer("composed")


def learned(name, shape):
    return Parameter(f"2.{name}", shape, "biases", lambda rng: rng.normal(0, 0.5, shape))


def on_features(x):
    width = x.shape[-1]
    centred = x - Mean(x)
    y = (1 + learned("g", (width,))) * centred * rsqrt(Mean(square(centred)) + 0.1)
    y = y * exp(learned("t", ())) + Slice(x, 1, 2) / sqrt(1 + Sum(square(x)))
    return Softmax(y) - log(2 + StopGradient(x) * x) * Constant(np.linspace(0, 1, width))


def on_pixels(x):
    height, width, channels = x.shape
    pixels = Reshape(x, (height * width, channels))
    mixed = Softmax(pixels @ Transpose(pixels)) @ pixels @ learned("m", (channels, channels))
    y = Transpose(Reshape(mixed, x.shape), (1, 0, 2), "image") + Mean(x, 0) * Slice(x, 2, 3, 1)
    return on_features(y * Mean(Sum(x, 1, keep=False), 0, keep=False) / height + Noise(x, 1))


def on_steps(x):
    steps, width = x.shape
    heads = Reshape(x, (steps, 2, width // 2), "tensor")
    return on_features(Reshape(Softmax(heads @ Transpose(heads)) @ heads, x.shape))


def attending(x):
    lengths = next(node for node in x.graph.nodes if isinstance(node, Lengths))
    x = AddPositions(x, learned("positions", (40, x.shape[-1])))
    y = Attention(Rotary(x, 1), Rotary(3 * x, 3), exp(x), lengths, 3, causal=True, rate=0.1)
    return Attention(y, x, x + 1, lengths, 2, scale=False) * learned("g", x.shape[-1:])


def register(monkeypatch, compose):
    class Composed(Layer):
        type: Literal["composed"] = "composed"

        def build(self, x, context):
            return Built(x.then(compose(x.node)))

    monkeypatch.setitem(LAYERS, "composed", Composed)


ROWS = {
    "data": {"id": "penguins"},
    "layers": [layer("dense", units=5, activation="tanh"), COMPOSED],
}
IMAGES = {
    "data": {"id": "digits"},
    "layers": [layer("conv", filters=3, activation="tanh"), COMPOSED],
}
TEXTS = {"data": {"id": "first-names"}, "layers": [layer("rnn", units=6), COMPOSED]}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("spec", "compose"),
    [(ROWS, on_features), (IMAGES, on_pixels), (TEXTS, on_steps), (TEXTS, attending)],
)
def test_exports_predict_as_the_engine_does(monkeypatch, spec, compose, format):
    register(monkeypatch, compose)
    model = trained(spec)
    assert "2.g" in model.parameters
    assert error(model, format) < TOLERANCE


@pytest.mark.parametrize(
    ("write", "load"),
    [
        (numpy_script, lambda script: script.unpack(script.WEIGHTS)),
        pytest.param(pytorch_script, lambda script: script.load_net(), marks=needs_torch),
    ],
)
def test_scripts_take_the_engines_steps(monkeypatch, write, load):
    register(monkeypatch, on_features)
    assert_trains_alike(ROWS, write, load)


@pytest.mark.parametrize(("spec", "compose"), [(IMAGES, on_pixels), (TEXTS, attending)])
def test_it_has_a_walk_and_a_gradient_check(monkeypatch, spec, compose):
    register(monkeypatch, compose)
    state = TrainState.of(trainer(spec))
    walked = walk(state)
    assert "g[2] new" in walked.arrays
    assert len({node.name for node in walked.nodes}) == len(walked.nodes)
    assert not any("$" in formula for stop in walked.stops for formula in stop.formulas)
    assert check_gradients(state).verdict == "agrees"
