"""Gradients, activations and their measures, against JAX, NumPy and the run's own next step."""

from dataclasses import replace

import jax
import numpy as np
import pytest

from nablab.spec import SpecError
from tests.training.nets import JaxNet, bits, blueprint, dense, layer, trainer, weights

DIGITS = {"id": "digits", "train_examples": 40}
CONV = layer("conv", filters=4, activation="relu")
NETS = {
    "dense": {"data": {"id": "spiral", "examples": 50}, "layers": [dense(5), dense(4, "relu")]},
    "conv": {"data": DIGITS, "layers": [CONV, layer("max_pool")]},
    "recurrent": {
        "data": {"id": "first-names", "train_examples": 30},
        "layers": [layer("embedding", units=3), layer("lstm", units=4)],
    },
}
STATEFUL = [dense(6), layer("batch_norm"), layer("dropout")]
SIAMESE = {"data": {"id": "digits"}, "layers": [CONV], "loss": {"type": "pair"}}


def tensors(one):
    return {(t.name, t.kind): t for t in one.histograms().tensors}


def rms(x):
    return np.sqrt(np.mean(np.square(x, dtype=float)))


@pytest.mark.parametrize("name", NETS)
def test_gradients_match_jax(name):
    one = trainer(**NETS[name], regularization={"l2": 5}, optimizer={"clip_norm": 1e-3})
    one.advance(3)
    expected = jax.grad(JaxNet(one.spec, one.dataset, one.dataset.train).cost)(weights(one))
    found = {name: t for (name, kind), t in tensors(one).items() if kind == "gradients"}
    assert set(found) == {name for name in expected if name[-1] in "WE"}
    for name, tensor in found.items():
        g = np.asarray(expected[name])
        assert sum(tensor.counts) == g.size
        measured = tensor.min, tensor.max, tensor.measures["size"]
        assert measured == pytest.approx((g.min(), g.max(), rms(g)), rel=2e-3)


def test_activations_and_their_shares_match_numpy():
    layers = [dense(9, init_scale=6), dense(30, "relu", init="constant", init_scale=0)]
    one = trainer(data={"id": "spiral", "examples": 50}, layers=layers)
    state, w = one.checkpoint(), weights(one)
    state["weights/2.b"][:] = np.where(np.arange(30) < 12, -1, 1)
    one.restore(state)
    a = np.tanh(one.dataset.train.inputs[one.dataset.train.rows] @ w["1.W"].T)
    found = tensors(one)
    assert found["1.A", "activations"].measures == pytest.approx(
        {"variance": a.var(), "saturated": (abs(a) > 0.98).mean()}, rel=1e-3
    )
    assert found["2.A", "activations"].measures["dead"] == 0.4
    assert found["2.W", "weights"].measures["near_zero"] == 1
    assert "saturated" not in found["3.A", "activations"].measures


def test_a_pooled_convolution_has_its_own_activations():
    tensor = tensors(trainer(**NETS["conv"]))["1.A", "activations"]
    assert (sum(tensor.counts), tensor.min) == (40 * 8 * 8 * 4, 0)
    assert tensor.max > 0


def test_padding_is_not_counted():
    one = trainer(**NETS["recurrent"])
    real = (one.dataset.train.inputs[one.dataset.train.rows] >= 0).sum()
    assert sum(tensors(one)["2.A", "activations"].counts) == 4 * real


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "rmsprop", "adamw"])
def test_in_full_batch_the_update_ratio_is_that_of_the_next_step(optimizer):
    settings = {"optimizer": {"type": optimizer}, "regularization": {"l2": 2}}
    one = trainer(**NETS["dense"], **settings, training={"batch_size": 100})
    one.advance(4)
    ratio, before = tensors(one)["2.W", "weights"].measures["update_ratio"], weights(one)["2.W"]
    one.advance(1)
    assert ratio == pytest.approx(rms(weights(one)["2.W"] - before) / rms(before), rel=2e-3)


@pytest.mark.parametrize("net", [*NETS.values(), {"layers": STATEFUL}, SIAMESE])
def test_measuring_changes_no_bits_and_depends_only_on_the_step(net):
    plain, watched = trainer(**net), trainer(**net, training={"histogram_every": 1})
    plain.advance(5)
    last = watched.advance(5).histograms[-1]
    assert bits(plain) == bits(watched)
    assert plain.histograms() == last
    assert {t.kind for t in last.tensors} == {"weights", "biases", "gradients", "activations"}


def test_a_measure_that_overflows_is_null():
    found = tensors(trainer(layers=[dense(4, "linear", init_scale=1e30)] * 3))
    assert found["3.A", "activations"].measures == {"variance": None}


def test_balanced_classes_give_the_mean_of_each_class_s_own_gradient():
    sgd = {"type": "sgd", "learning_rate": 1}
    training = {"batch_size": 1000, "balance_classes": True}
    one = trainer(data={"id": "penguins"}, layers=[dense(3)], optimizer=sgd, training=training)
    before, train = weights(one), one.dataset.train
    classes = [replace(train, rows=train.rows[train.targets[train.rows] == c]) for c in range(3)]
    nets = [JaxNet(one.spec, one.dataset, split) for split in classes]
    expected = jax.grad(lambda p: sum(net.cost(p) for net in nets) / 3)(before)
    plain_cost = float(JaxNet(one.spec, one.dataset, train).cost(before))
    assert one.advance(1).cost[0] == pytest.approx(plain_cost, rel=1e-5)
    for name, after in weights(one).items():
        np.testing.assert_allclose(before[name] - after, expected[name], atol=1e-5)


def test_numbers_have_no_classes_to_balance():
    with pytest.raises(SpecError, match="classes to balance"):
        blueprint(data={"id": "plane"}, training={"balance_classes": True})
