import numpy as np
import pytest

import nablab
from nablab.training.state import TrainState
from nablab.views.walk import walk
from tests.export.nets import trainer


def dense(units=4, **wrong):
    class Affine:
        def parameters(self, shape, rng):
            return {"W": rng.normal(size=(units, shape[-1])), "b": np.zeros(units)}

        def forward(self, x, W, b):
            return x @ W.T + b

        def backward(self, dy, x, W, b):
            right = {"x": dy @ W, "W": dy.T @ x, "b": dy.sum(0)}
            return right | {name: slip(dy, x, W) for name, slip in wrong.items()}

    return Affine()


def function(forward, backward):
    members = {"forward": lambda _, z: forward(z), "backward": lambda _, da, z: backward(da, z)}
    return nablab.activation(type("Mine", (), members))


def test_the_manuals_parts_pass(example):
    for name in ("Softsign", "Gain", "Absolute"):
        assert nablab.gradcheck(example[name]()).ok
    assert nablab.gradcheck(example["Gain"](start=0.0), shape=(2, 2, 3)).ok
    with pytest.raises(TypeError, match="no `forward`"):
        nablab.gradcheck(example["SignDescent"]())


@pytest.mark.parametrize(
    ("part", "words"),
    [
        (dense(x=lambda dy, x, W: -dy @ W), ["dx[0, 0]", "sign"]),
        (dense(W=lambda dy, x, W: dy.T @ x / len(x)), ["dW[0, 0]", "too small by a factor of N"]),
        (dense(b=lambda dy, x, W: dy.sum(0) * len(x)), ["db[0]", "too large by a factor of N"]),
        (dense(W=lambda dy, x, W: 2 * dy.T @ x), ["dW", "2 times"]),
        (dense(W=lambda dy, x, W: x.T @ dy), ["dW", "(6, 4)", "transpose"]),
        (dense(6, W=lambda dy, x, W: x.T @ dy), ["dW[0, 1]", "transpose"]),
        (dense(6, x=lambda dy, x, W: dy @ W.T), ["dx", "transpose of W"]),
        (dense(x=lambda dy, x, W: dy @ W.T), ["transpose", "test_gradcheck.py, line"]),
        (dense(5000, W=lambda dy, x, W: -dy.T @ x), ["400 of 400", "sign"]),
        (dense(b=lambda dy, x, W: dy), ["db", "sum is missing"]),
        (dense(b=lambda dy, x, W: dy[0]), ["db", "sum over the examples is missing"]),
        (dense(b=lambda dy, x, W: dy.sum(0) * np.nan), ["db[0] is nan"]),
        (dense(x=lambda dy, x, W: 1.001 * dy @ W), ["dx", "1.001 times"]),
    ],
)
def test_it_names_the_gradient_and_the_slip(part, words):
    verdict = nablab.gradcheck(part)
    assert not verdict.ok
    assert [word for word in words if word not in verdict.message] == [], verdict


def test_a_parameter_may_be_one_number():
    class Scale:
        factor = 1

        def parameters(self, shape, rng):
            return {"s": 2.0}

        def forward(self, x, s):
            return s * x

        def backward(self, dy, x, s):
            return {"x": s * dy, "s": self.factor * (dy * x).sum()}

    assert nablab.gradcheck(Scale).ok
    nablab.layer(Scale)
    net = trainer({"data": {"id": "circle"}, "layers": [{"type": "scale"}]})
    assert net.model().parameters["1.s"] != 2
    assert "Scale" in {stop.title for stop in walk(TrainState.of(net)).stops}
    assert "1.s" in {tensor.name for tensor in net.histograms().tensors}
    Scale.factor = -1
    assert nablab.gradcheck(Scale).wrong == "ds"


def test_slips_in_an_activation():
    forgetful = function(np.tanh, lambda da, z: 1 - np.tanh(z) ** 2)
    assert "ignores the gradient that comes in" in nablab.gradcheck(forgetful).message
    leaky = function(lambda z: np.maximum(z, 0.01 * z), lambda da, z: da * (z > 0))
    assert "only where the input is negative" in nablab.gradcheck(leaky).message


@pytest.mark.parametrize(
    ("forward", "backward"),
    [
        (lambda z: np.maximum(z, 0), lambda da, z: da * (z > 0)),
        (lambda z: np.clip(z, -1, 1), lambda da, z: da * (abs(z) < 1)),
        (lambda z: abs(z * 1e3 % 1 - 0.5), lambda da, z: da * 1e3 * np.sign(z * 1e3 % 1 - 0.5)),
        (np.floor, lambda da, z: 0 * da),
        (np.sqrt, lambda da, z: da / 2 / np.sqrt(z)),
        (lambda z: np.exp(3 * z), lambda da, z: 3 * da * np.exp(3 * z)),
        (lambda z: 1e-6 * z**3, lambda da, z: 3e-6 * da * z**2),
    ],
)
def test_kinks_jumps_and_scales_raise_no_false_alarm_and_hide_no_fault(forward, backward):
    def wrong(da, z):
        return np.where(backward(da, z), -backward(da, z), da)

    assert nablab.gradcheck(function(forward, backward)).ok
    assert not nablab.gradcheck(function(forward, wrong)).ok


def test_a_number_exactly_on_a_kink_passes():
    class Tied:
        def forward(self, x):
            return np.maximum(x, np.random.default_rng(0).normal(size=x.shape))  # x itself

        def backward(self, dy, x):
            return dy / 2

    assert nablab.gradcheck(Tied()).ok


def test_a_loss_is_checked_on_large_errors_too():
    class Huber:
        def forward(self, a, y):
            return np.where(abs(a - y) < 1, (a - y) ** 2 / 2, abs(a - y) - 0.5).sum(1)

        def backward(self, a, y):
            return a - y

    assert "da[" in nablab.gradcheck(Huber()).message
    Huber.backward = lambda self, a, y: np.clip(a - y, -1, 1)
    assert nablab.gradcheck(Huber()).ok
