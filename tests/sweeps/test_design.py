import numpy as np
import pytest

from nablab.spec import RunSpec
from nablab.sweeps.design import Design, rate_trial
from tests.specs import ENDLESS, small

RATE = "optimizer.learning_rate"


def arms(vary, spec=None, **fields):
    return Design(spec=spec or small(), vary=vary, **fields).arms()


def values(path, span, **fields):
    return [arm.settings[path] for arm in arms({path: span}, **fields)]


def test_a_grid_has_every_combination():
    made = arms({"layers.0.units": [2, 3], RATE: [0.1, 1]})
    found = [(arm.spec.layers[0].units, arm.spec.optimizer.learning_rate) for arm in made]
    assert found == [(2, 0.1), (2, 1), (3, 0.1), (3, 1)]
    assert made[0].label == "units 2, learning rate 0.1"


@pytest.mark.parametrize(
    ("vary", "label"),
    [
        ({"optimizer.type": "sgd"}, "optimizer SGD"),
        ({"layers.0.activation": "leaky_relu"}, "activation Leaky ReLU"),
        (
            {"regularization.l2": 1e-5, "training.balance_classes": True},
            "L2 1e-5, balance classes on",
        ),
        (
            {"layers.0.init": "zeros", "output.init": "zeros"},
            "layer 1 initial weights Zeros, output initial weights Zeros",
        ),
        ({"layers.0": {"units": 3, "activation": "tanh"}}, "layer 1 Dense (3, Tanh)"),
        ({"layers": []}, "hidden layers none"),
        ({"data.id": "xor"}, "data set XOR"),
    ],
)
def test_arms_are_labelled_in_the_words_of_the_forms(vary, label):
    [arm] = arms({path: [value] for path, value in vary.items()})
    assert arm.label == label


def test_a_span_is_scaled_as_suits_the_setting():
    assert values(RATE, {"min": 0.001, "max": 1, "count": 4}) == [0.001, 0.01, 0.1, 1]
    assert values(RATE, {"min": 1, "max": 3, "count": 3, "log": False}) == [1, 2, 3]
    assert values("optimizer.beta1", {"min": 0.1, "max": 0.9, "count": 3}) == [0.1, 0.5, 0.9]
    assert values("optimizer.beta2", {"min": 0.998, "max": 0.999, "count": 3})[1] == 0.9985
    assert values("training.batch_size", {"min": 1, "max": 64, "count": 4}) == [1, 4, 16, 64]
    assert values("layers.0.units", {"min": 1, "max": 2}) == [1, 2]


def test_random_draws_repeat_and_fill_each_decade():
    drawn = values(RATE, {"min": 1e-4, "max": 1}, samples=200)
    assert drawn == values(RATE, {"min": 1e-4, "max": 1}, samples=200)
    counts, _ = np.histogram(np.log10(drawn), range(-4, 1))
    assert counts.sum() == len(drawn)
    assert counts.min() > 30


def test_another_type_keeps_the_settings_that_it_shares():
    [arm] = arms({"optimizer.beta": [0.5], RATE: [0.3], "optimizer.type": ["momentum"]})
    optimizer = arm.spec.optimizer
    assert (optimizer.type, optimizer.beta, optimizer.learning_rate) == ("momentum", 0.5, 0.3)
    recurrent = {"data": {"id": "recall"}, "layers": [{"type": "gru", "units": 7}]}
    [arm] = arms({"layers.0.type": ["lstm"]}, recurrent)
    assert (arm.spec.layers[0].type, arm.spec.layers[0].units) == ("lstm", 7)


@pytest.mark.parametrize(("epochs", "tried"), [(3, 3), (ENDLESS, 200)])
def test_a_rate_is_tried_on_a_short_run(epochs, tried):
    assert rate_trial(RunSpec.model_validate(small(epochs))).spec.training.epochs == tried
