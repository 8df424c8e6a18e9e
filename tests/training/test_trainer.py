from dataclasses import replace

import numpy as np
import pytest

from nablab.data import Split
from nablab.engine import optimizers
from nablab.spec.changes import merged
from nablab.training import Trainer
from tests.training.nets import bits, dense, layer, trainer, weights

NORM = layer("batch_norm")
FROZEN = {"learning_rate": 0}


def with_rows(one, inputs, targets):
    """The trainer's spec, on these rows for both training and validation."""
    split = Split(np.float32(inputs), targets, np.arange(len(targets)))
    outline = replace(one.dataset.outline, train_examples=len(targets))
    return Trainer(one.spec, replace(one.dataset, outline=outline, train=split, validation=split))


def test_a_short_last_batch_is_trained_on_and_weighed_by_its_size():
    base = trainer(
        data={"id": "plane"}, output={"init": "zeros"}, optimizer=FROZEN, training={"batch_size": 2}
    )
    one = with_rows(base, np.zeros((3, 2)), np.sqrt(np.float32([10, 10, 9])))
    assert one.steps_per_epoch == 2
    assert one.advance(2).cost @ [2, 1] == pytest.approx(29)
    assert one.scores("validation").cost == pytest.approx(9.667, abs=1e-3)


def test_each_epoch_sees_every_example_once_in_a_new_order():
    base = trainer(
        data={"id": "plane"}, output={"init": "zeros"}, optimizer=FROZEN, training={"batch_size": 1}
    )
    one = with_rows(base, np.zeros((50, 2)), np.arange(50, dtype="f"))
    first, second = np.sqrt(one.advance(100).cost).reshape(2, 50).tolist()
    assert sorted(first) == sorted(second) == list(range(50))
    assert sorted(first) != first != second


def test_scores_agree_with_predictions():
    one = trainer(data={"id": "hills"}, layers=[dense(8)])
    one.advance(130)
    split, outputs = one.dataset.validation, one.model().predict(one.dataset.points).labels
    truth, guess = one.dataset.unscale(split.targets[split.rows]), np.array(outputs)[split.rows]
    r_squared = 1 - ((truth - guess) ** 2).mean() / truth.var()
    assert one.scores("validation").accuracy == pytest.approx(r_squared, abs=1e-4)

    one = trainer(data={"id": "digits"})
    one.advance(20)
    split = one.dataset.validation
    labels = one.model().predict(split.inputs[split.rows]).labels
    right = (labels == split.targets[split.rows]).mean()
    assert one.scores("validation").accuracy == pytest.approx(right, abs=1e-6)


def test_divergence_names_its_step_and_keeps_the_last_finite_weights():
    spec = {"data": {"id": "plane"}, "optimizer": {"type": "sgd", "learning_rate": 1000}}
    one, stepped, careful = (trainer(**spec) for _ in range(3))
    progress = one.advance(10**6)
    assert one.ending.status == "diverged"
    assert f"step {one.step + 1} " in one.ending.message
    assert "overflowed" in one.ending.message
    assert len(progress.cost) == one.step > 0
    assert np.isfinite(progress.cost).all()
    while not stepped.ending:
        stepped.advance(1)
    careful.advance(one.step)
    assert careful.ending is None
    assert bits(one) == bits(stepped) == bits(careful)
    assert all(np.isfinite(array).all() for array in weights(one).values())


@pytest.mark.parametrize(
    "part", [{"optimizer": {"learning_rate": 1e300}}, {"regularization": {"l2": 1e300}}]
)
def test_a_live_change_can_diverge_too(part):
    one = trainer(layers=[dense(4, "relu")])
    one.advance(30)
    one.change(merged(one.spec, part))
    one.advance(100)
    assert one.ending.status == "diverged"
    assert 30 <= one.step <= 31


def test_batch_norm_takes_a_last_batch_of_one_and_predicts_one_row():
    one = trainer(
        data={"id": "spiral", "train_examples": 65},
        layers=[dense(4), NORM],
        training={"batch_size": 64},
    )
    one.advance(20)
    assert one.ending.status == "finished"
    assert np.isfinite(one.model().predict([[0.1, 0.2]]).outputs).all()


def test_batch_norm_evaluates_well_after_twenty_steps_and_evaluating_changes_nothing():
    inputs = np.random.default_rng(0).normal(100, 1, (640, 2))
    base = trainer(layers=[NORM], optimizer={"learning_rate": 0.02}, training={"batch_size": 128})
    one = with_rows(base, inputs, np.int32(inputs[:, 0] > 100))
    training_cost, before = one.advance(20).cost[-3:].mean(), bits(one)
    assert one.scores("validation").cost == pytest.approx(training_cost, rel=0.15)
    assert bits(one) == before


def test_running_statistics_are_unbiased_moving_averages():
    inputs = np.random.default_rng(0).normal(3, 2, (5, 2))
    one = with_rows(trainer(layers=[NORM]), inputs, np.int32([0, 1, 0, 1, 0]))
    one.advance(3)
    expected = np.array([inputs.mean(0), inputs.var(0, ddof=1), [1, 1]]) * (1 - 0.9**3)
    np.testing.assert_allclose(weights(one)["1.running"], expected, rtol=1e-5)


def test_no_subnormal_numbers_in_optimizer_state():
    w, g, rate = np.ones(3, "f"), np.float32([1, 1e-17, 1e-21]), np.float32([0.01])
    state, everything = np.zeros((5, 3), "f"), range(3)
    for step in range(1001):
        settings = 0.9, 0.9, 1e-8, True
        optimizers.adam(everything, w, g, *state[:2], rate, np.array([step]), 0, *settings)
        optimizers.momentum(everything, w, g, state[2], rate, 0.9)
        optimizers.rmsprop(everything, w, g, state[3], rate, 0.9, 1e-8)
        optimizers.adagrad(everything, w, g, state[4], rate, 1e-8)
        assert ((state == 0) | (abs(state) >= np.finfo("f").tiny)).all()
        g[:] = 0


OVERFITTING = {
    "data": {"id": "moons", "noise": 0.4, "train_examples": 20},
    "layers": [dense(64, "relu")],
}


def test_early_stopping_restores_the_best_weights_and_more_epochs_go_on():
    training = {"epochs": 2000, "early_stopping": 3, "validate_every": 5}
    one, twin = (trainer(**OVERFITTING, training=training) for _ in range(2))
    validations = one.advance(10**6).validations
    best = min(validations, key=lambda validation: validation.cost)
    assert one.ending.status == "finished"
    assert f"step {best.step}" in one.ending.message
    assert one.step == best.step + 15
    assert one.scores("validation").cost == best.cost < validations[-1].cost
    twin.advance(best.step)
    assert (weights(one)["1.W"] == weights(twin)["1.W"]).all()
    one.change(merged(one.spec, {"training": {"epochs": 3000}}))
    assert len(one.advance(5).cost) == 5


def test_the_plateau_schedule_drops_after_each_spell_without_a_new_best():
    optimizer = {"learning_rate": 0.05, "schedule": {"type": "plateau", "patience": 2}}
    one = trainer(**OVERFITTING, optimizer=optimizer, training={"epochs": 60, "validate_every": 1})
    progress, rate, best, waited = one.advance(60), 0.05, np.inf, 0
    for used, validation in zip(
        progress.series["learning_rate"], progress.validations, strict=True
    ):
        assert used == pytest.approx(rate)
        waited, best = 0 if validation.cost < best else waited + 1, min(best, validation.cost)
        if waited == 2:
            rate, waited = rate / 2, 0
    assert rate < 0.01


@pytest.mark.parametrize("training", [{"epochs": 1}, {"epochs": 333, "validate_every": 1}])
def test_validation_comes_at_most_1000_times_and_after_the_last_step(training):
    one = trainer(training=training)
    steps = [validation.step for validation in one.advance(10**6).validations]
    assert 1 < len(steps) <= 1000
    assert steps[-1] == one.total_steps == one.step


def test_histograms_come_when_asked_and_count_every_number():
    one = trainer(layers=[dense(7), NORM], training={"histogram_every": 2})
    taken, arrays = one.advance(6).histograms, weights(one)
    assert [histograms.step for histograms in taken] == [2, 4, 6]
    parameters = [t for t in taken[-1].tensors if t.kind in ("weights", "biases")]
    assert {t.name: (sum(t.counts), t.min, t.max) for t in parameters} == {
        name: (a.size, a.min(), a.max()) for name, a in arrays.items() if "running" not in name
    }
