"""The walk is the step that training takes, and the gradient check can be believed."""

import itertools

import numpy as np
import pytest

from nablab.engine.ops.plain import NumPyOperation
from nablab.layers import dense as layers
from nablab.training.network import build_network
from nablab.training.state import TrainState
from nablab.views.walk import check_gradients, walk
from tests.training.nets import dense, layer, trainer

DIGITS, NAMES = {"id": "digits"}, {"id": "first-names"}
CONV = layer("conv", filters=3, size=3, activation="relu")
NETS = {
    "dense": {
        "layers": [dense(5, "relu"), layer("batch_norm"), layer("dropout", rate=0.2), dense(3)],
        "optimizer": {"type": "adamw", "clip_norm": 0.1, "schedule": {"type": "cosine"}},
        "regularization": {"l1": 0.1, "l2": 0.3},
        "training": {"batch_size": 130},  # so that the fourth batch is short
    },
    "regression": {
        "data": {"id": "hills"},
        "layers": [dense(4, "gelu")],
        "optimizer": {"type": "sgd"},
    },
    "balanced": {"data": {"id": "penguins"}, "training": {"balance_classes": True}},
    "image": {
        "data": DIGITS,
        "augmentation": {"shift": 1},
        "layers": [
            CONV,
            layer("max_pool", size=2),
            layer("residual", layers=[CONV | {"filters": 4}], activation="leaky_relu"),
            layer("parallel", branches=[[CONV], []]),
            layer("avg_pool", size=2),
            layer("flatten"),
        ],
        "optimizer": {"type": "momentum"},
    },
    "two terms": {
        "data": DIGITS,
        "layers": [CONV, layer("global_avg_pool")],
        "loss": {"type": "two_term_cross_entropy"},
        "optimizer": {"type": "adagrad"},
    },
    "rows": {
        "data": DIGITS,
        "layers": [layer("gru", units=3, bidirectional=True), layer("rnn", units=3)],
        "loss": {"type": "quadratic"},
        "optimizer": {"type": "rmsprop"},
    },
    "text": {
        "data": NAMES,
        "layers": [
            layer("embedding", units=3),
            layer("lstm", units=4),
            layer("gru", units=3, gates="simple"),
        ],
    },
    "transformer": {
        "data": NAMES,
        "layers": [
            layer("embedding", units=6),
            layer("conv1d", filters=6),
            layer("transformer", heads=2),
        ],
    },
    "triplet": {"data": DIGITS, "layers": [dense(6, "elu")], "loss": {"type": "triplet"}},
    "pair": {"data": DIGITS, "layers": [dense(6)], "loss": {"type": "pair"}},
}


def part(array, excerpt):
    spans = [[int(end) for end in span.split(":")] for span in excerpt.part.split(",")]
    return array[tuple(slice(*span) if len(span) == 2 else span[0] for span in spans)].ravel()


@pytest.mark.parametrize("name", NETS)
def test_the_walk_is_the_step_that_training_takes_next(name):
    one = trainer(**NETS[name])
    one.advance(3)
    walked = walk(TrainState.of(one))
    assert walked.cost == pytest.approx(one.advance(1).cost[0], rel=1e-5)
    state = one.checkpoint()
    trained = [p.name for p in one.model().network.graph.parameters if p.needs_gradient]
    updates = [stop for stop in walked.stops if stop.title.startswith("Update")]
    for parameter, stop in zip(trained, updates, strict=True):
        for new in (walked.arrays[name] for name in stop.writes if name.endswith("new")):
            group = new.name[0] if new.name[1] == "_" else "weights"
            expected = part(state[f"{group}/{parameter}"], new)
            np.testing.assert_array_equal(np.float32(new.values).ravel(), expected)
    names = [node.name for node in walked.nodes]
    assert len(set(names)) == len(names)
    assert {stop.node for stop in walked.stops} <= set(names)
    assert not any("$" in formula for stop in walked.stops for formula in stop.formulas)


def test_the_numbers_shown_obey_the_formulas_shown():
    walked = walk(TrainState.of(trainer(layers=[dense(3)], training={"batch_size": 4})))
    a = {name: np.array(excerpt.values) for name, excerpt in walked.arrays.items()}
    for name, expected in {
        "Z[1]": a["W[1]"] @ a["X"] + a["b[1]"],
        "A[1]": np.tanh(a["Z[1]"]),
        "dZ[2]": (a["A[2]"] - a["Y"]) / 4,
        "dA[1]": a["W[2]"].T @ a["dZ[2]"],
        "dZ[1]": a["dA[1]"] * (1 - a["A[1]"] ** 2),
        "dW[1]": a["dZ[1]"] @ a["X"].T,
        "V_dW[1] new": 0.1 * a["dW[1]"],
    }.items():
        np.testing.assert_allclose(a[name], expected, atol=1e-6, err_msg=name)


def whole_arrays(state):
    """Every array of the walk, put together from excerpts as a student would page through them."""
    first = walk(state)
    arrays = {name: np.full(one.shape, np.nan) for name, one in first.arrays.items()}
    for example, row, column in itertools.product(range(0, first.batch, 4), (0, 8), (0, 8)):
        for name, one in walk(state, example, dict.fromkeys(arrays, (row, column))).arrays.items():
            place = arrays[name][tuple(slice(span.start, span.stop) for span in one.spans)]
            place[...] = np.reshape(one.values, place.shape)
    return {stop.title + stop.phase: stop for stop in first.stops}, arrays


def test_every_number_that_a_formula_needs_can_be_reached():
    net = [dense(11, "linear"), layer("batch_norm"), layer("dropout", rate=0.25), dense(9)]
    settings = {"optimizer": {"type": "sgd", "clip_norm": 0.01}, "regularization": {"l2": 40}}
    one = trainer(layers=net, training={"batch_size": 6}, **settings)
    stops, a = whole_arrays(TrainState.of(one))
    assert not any(np.isnan(array).any() for array in a.values())
    assert "p = 0.25" in stops["Dropoutforward"].formulas
    assert "M[3]" in stops["Dropoutbackward"].reads
    assert r"\varepsilon = 10^{-5}" in stops["Batch normforward"].formulas[-1]
    g = a["dW[4]"] + 40 / one.dataset.outline.train_examples * a["W[4]"]
    lengths = [a[name] for name in stops["The norm of all gradientsupdate"].reads]
    for name, expected in {
        "Z[4]": a["W[4]"] @ a["D[3]"] + a["b[4]"][:, None],
        "D[3]": a["M[3]"] * a["Z̃[2]"] / 0.75,
        "μ[2]": a["Z[1]"].mean(1, keepdims=True),
        "x̂[2]": (a["Z[1]"] - a["μ[2]"]) / np.sqrt(a["σ²[2]"] + 1e-5),
        "Z̃[2]": a["γ[2]"][:, None] * a["x̂[2]"] + a["β[2]"][:, None],
        "dZ[5]": a["dL"] * (a["ŷ"] - a["Y"]),
        "n_dW[4]": np.linalg.norm(g),
        "‖g‖": np.linalg.norm(lengths),
        "g_dW[4]": g * 0.01 / a["‖g‖"],
    }.items():
        np.testing.assert_allclose(a[name], expected, rtol=1e-4, atol=1e-6, err_msg=name)


def test_the_reply_does_not_grow_with_the_width_or_the_batch():
    wide = trainer(layers=[dense(700)] * 2, training={"batch_size": 400})
    assert len(walk(TrainState.of(wide)).model_dump_json()) < 40_000


HARD = {
    "vanishing": {"layers": [dense(4, "sigmoid")] * 20},
    "dead inputs put units on the kink": {"layers": [dense(2, "relu")] * 6},
    "wholly on kinks": {"layers": [dense(4, "relu", init="zeros")]},
    "saturated": {"layers": [dense(8, init_scale=30)] * 3},
}


@pytest.mark.parametrize("net", [*NETS.values(), *HARD.values()], ids=[*NETS, *HARD])
@pytest.mark.parametrize("steps", [0, 30])
def test_right_gradients_pass(net, steps):
    one = trainer(**net)
    one.advance(steps)
    checked = check_gradients(TrainState.of(one))
    assert checked.verdict == "agrees", checked


class Cube(NumPyOperation):
    """A student's own."""

    slope = staticmethod(lambda z: 3 * z**2)

    def compute(self, z):
        return z**3

    def gradients(self, gradient, z):
        return [gradient * self.slope(z)]


@pytest.fixture
def with_cube(monkeypatch):
    """A moment of a net whose first activation is the student's, below a vanishing gradient."""
    activate = layers.activate
    monkeypatch.setattr(
        layers, "activate", lambda z, name: Cube(z.shape, z) if name == "elu" else activate(z, name)
    )
    build_network.cache_clear()
    return TrainState.of(trainer(layers=[dense(4, "elu"), *[dense(4, "sigmoid")] * 12]))


def test_a_students_operation_gets_plain_stops(with_cube):
    forward, backward = (stop for stop in walk(with_cube).stops if stop.title == "Cube")
    assert (forward.note, forward.reads, backward.writes) == (Cube.__doc__, ["Z[1]"], ["dZ[1]"])
    assert check_gradients(with_cube).verdict == "agrees"


@pytest.mark.parametrize(
    "slope", [lambda z: 3.1 * z**2, lambda z: 3 * z, lambda z: 0 * z, lambda z: 3 * z[::-1] ** 2]
)
def test_a_wrong_backward_pass_is_named(with_cube, monkeypatch, slope):
    monkeypatch.setattr(Cube, "slope", staticmethod(slope))
    checked = check_gradients(with_cube)
    assert checked.verdict == "differs"
    assert [one.title for one in checked.operations if one.outcome == "differs"] == ["Cube"]
