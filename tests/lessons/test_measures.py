import math

import numpy as np
import pytest

from nablab.lessons.challenge import Goal
from nablab.lessons.checks import Check
from nablab.lessons.measures import MEASURES
from nablab.spec import RunSpec
from tests.lessons.training import train


@pytest.mark.parametrize(
    ("rule", "a", "b", "holds"),
    [
        ({"above": "b"}, 1, 1, False),
        ({"above": "b", "by": 0.5}, 1.6, 1, True),
        ({"above": "b", "by": 0.5}, 1.4, 1, False),
        ({"below": "b", "times": 3}, 1, 3.1, True),
        ({"below": "b", "times": 3}, 1, 2.9, False),
        ({"above": "b", "times": 3}, -1, -1, False),
        ({"below": "b", "times": 3}, 1, math.inf, True),
        ({"below": "b"}, math.inf, math.inf, False),
        ({"above": "b"}, 1, math.nan, False),
        ({"near": "b", "within": 0.1}, 1, 1.05, True),
        ({"near": "b", "within": 0.1}, 1, 1.15, False),
        ({"below": 2}, 1, 0, True),
    ],
)
def test_comparisons(rule, a, b, holds):
    check = Check(measure="training_cost", arm="a", **rule)
    assert check.judge({"a": a, "b": b}, MEASURES[check.measure]).holds is holds


def test_a_condition_gives_its_numbers():
    check = Check(measure="validation_accuracy", arm="a", above="b", by=0.25)
    met, missed = (check.judge({"a": a, "b": 0.5}, MEASURES[check.measure]) for a in (0.9, 0.6))
    assert met.text == "Validation accuracy was 90.0% for “a” and 50.0% for “b”."
    assert missed.text.endswith("expected the first to be above the second by 25 points.")


@pytest.mark.parametrize(
    ("data", "measure", "limit", "words"),
    [
        ("moons", "validation_accuracy", 0.95, "Validation accuracy: at least 95.0%"),
        ("plane", "validation_accuracy", 0.95, "Validation R²: at least 0.950"),
        ("plane", "training_cost", 0.00001234, "Training cost: at least 1.2e−5"),
        ("plane", "training_cost", 0.005, "Training cost: at least 0.0050"),
        ("plane", "parameters", 52, "Parameters: at least 52"),
    ],
)
def test_a_goal_is_worded_as_the_page_would(data, measure, limit, words):
    assert Goal(measure=measure, at_least=limit).worded(RunSpec(data={"id": data})) == words


def test_measures_agree_with_plain_numpy():
    spec = {"data": {"id": "mnist-small", "train_examples": 500}, "output": {"init": "zeros"}}
    net = train(RunSpec(**spec, training={"epochs": 1}))
    w, split = net.model.parameters["1.W"], net.model.dataset.validation
    assert net.measure("parameters") == 784 * 10 + 10
    assert net.measure("small_weights") == np.mean(abs(w) < 0.01)
    assert net.measure("distance_moved") == pytest.approx(np.sqrt(np.mean(w**2)), rel=1e-4)
    before = split.inputs.copy()
    moved = np.zeros((len(split.rows), 34, 34, 1))
    for n, row in enumerate(split.rows):
        top, left = [(6, 6), (6, 0), (0, 6), (0, 0)][n % 4]
        moved[n, top : top + 28, left : left + 28] = split.inputs[row]
    right = np.array(net.model.predict(moved[:, 3:-3, 3:-3]).labels) == split.targets[split.rows]
    assert net.measure("shifted_accuracy") == pytest.approx(right.mean(), abs=0.002)
    assert np.array_equal(split.inputs, before)
