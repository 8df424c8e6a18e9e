"""The pictures and the walk of a net with a layer that they have never heard of."""

from typing import Literal

import pytest

from nablab.engine.graph import Parameter
from nablab.engine.ops.plain import NumPyOperation
from nablab.layers import Built
from nablab.registry import LAYERS
from nablab.spec.layers import Layer
from nablab.training.state import TrainState
from nablab.views.feature_maps import inside
from nablab.views.neurons import diagram
from nablab.views.walk import check_gradients, walk
from tests.views.nets import dense, model, trainer

NET = [{"type": "gain"}, dense(3)]


class Scale(NumPyOperation):
    def compute(self, a, w):
        return a * w[:, None]

    def gradients(self, gradient, a, w):
        return [self.compute(gradient, w), (gradient * a).sum(-1).reshape(-1, len(w)).sum(0)]


class Gain(Layer):
    type: Literal["gain"] = "gain"

    def build(self, x, context):
        w = Parameter(f"{context.name}.W", x.node.shape[-1:], "weights", lambda rng: 1)
        return Built(x.then(Scale(x.node.shape, x.node, w)))


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(LAYERS, "gain", Gain)


def test_only_a_dense_layers_weights_are_drawn_as_lines():
    drawn = diagram(model({"id": "xor"}, NET, steps=1)).layers
    assert [layer.name for layer in drawn if layer.weights] == ["2", "3"]


def test_its_weights_make_no_picture_but_its_output_does():
    shown = inside(model({"id": "digits"}, NET, steps=1), 0, full=True)
    assert shown.first is None
    assert shown.layers[0].shows == "maps"


def test_the_walk_stops_at_it_both_ways():
    state = TrainState.of(trainer({"id": "xor"}, NET, steps=1))
    phases = [stop.phase for stop in walk(state).stops if stop.title == "Scale"]
    assert phases == ["forward", "backward"]
    assert check_gradients(state).verdict == "agrees"
