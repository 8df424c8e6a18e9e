"""Whole nets and whole optimizer paths, from the spec on, against JAX and optax in float64."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from nablab.registry import OPTIMIZERS
from tests.engine.checker import assert_close
from tests.training.nets import JaxNet, dense, layer, trainer, weights

FULL_BATCH = {"batch_size": 10**6, "epochs": 12}
DIGITS = {"id": "digits", "train_examples": 21}
NORM = layer("batch_norm")


def conv(filters, size=3, **fields):
    return layer("conv", filters=filters, size=size, **{"activation": "tanh"} | fields)


def sequences(name, length=7):
    return {"id": name, "length": length, "train_examples": 19}


NETS = {
    "logistic": {},
    "regression": {"data": {"id": "hills"}, "layers": [dense(5, "gelu"), NORM, dense(3, "elu")]},
    "quadratic": {"loss": {"type": "quadratic"}, "layers": [dense(3)]},
    "softmax on two classes": {"output": {"activation": "softmax"}},
    "quadratic on softmax": {"data": DIGITS, "loss": {"type": "quadratic"}},
    "sigmoid on ten classes": {"data": DIGITS, "output": {"activation": "sigmoid"}},
    "two-term": {"data": {"id": "penguins"}, "loss": {"type": "two_term_cross_entropy"}},
    "lenet": {
        "data": DIGITS,
        "layers": [
            conv(4, activation="relu"),
            layer("max_pool", size=2),
            conv(5, 2, padding=1),
            layer("avg_pool", size=3, stride=2, padding="same"),
            layer("flatten"),
        ],
    },
    "resnet": {
        "data": DIGITS,
        "layers": [
            conv(4),
            layer("residual", layers=[conv(4), NORM], activation="tanh"),
            layer("residual", layers=[conv(6, stride=2), layer("residual", layers=[conv(6)])]),
            layer("global_avg_pool"),
            layer("residual", layers=[dense(9)]),
        ],
    },
    "inception": {
        "data": DIGITS,
        "layers": [
            conv(3),
            layer("parallel", branches=[[], [conv(2, 1), conv(3, 5)], [layer("residual")]]),
            layer("parallel", branches=[[dense(4)], [layer("global_avg_pool")]]),
        ],
    },
    "rows of an image": {"data": DIGITS, "layers": [conv(2), layer("lstm", units=5), dense(4)]},
    "recall": {"data": sequences("recall"), "layers": [layer("rnn", units=6)]},
    "autoregression": {"data": sequences("sunspots")},
    "adding": {
        "data": sequences("adding"),
        "layers": [
            layer("gru", units=4, gates="simple"),
            layer("gru", units=3, bidirectional=True),
        ],
    },
    "tagging": {
        "data": sequences("lookahead"),
        "layers": [
            layer("embedding", units=3),
            layer("lstm", units=4, bidirectional=True),
            layer("residual", layers=[layer("rnn", units=3, bidirectional=True)]),
        ],
    },
    "next character": {
        "data": {"id": "first-names", "train_examples": 19},
        "layers": [layer("embedding", units=5), layer("gru", units=6), dense(4)],
    },
}
SENTENCES = {
    "bag of words": [layer("embedding", units=3), dense(2)],
    "bidirectional": [layer("embedding", units=3), layer("gru", units=4, bidirectional=True)],
}


@pytest.mark.parametrize(
    "spec",
    [
        *(pytest.param(spec, id=name) for name, spec in NETS.items()),
        *(
            pytest.param(
                {"data": sequences("sentiment", 12), "layers": layers},
                id=name,
                marks=pytest.mark.needs_data("sentiment"),
            )
            for name, layers in SENTENCES.items()
        ),
    ],
)
def test_a_step_of_a_whole_net_matches(spec):
    rate = 64  # large, so that the gradient isn't lost in the weights' rounding
    ours = trainer(**spec, optimizer={"type": "sgd", "learning_rate": rate}, training=FULL_BATCH)
    before = {name: array.astype(float) for name, array in weights(ours).items()}
    net = JaxNet(ours.spec, ours.dataset, ours.dataset.train)
    cost, gradients = jax.jit(jax.value_and_grad(net.cost))(before)
    assert ours.advance(1).cost[0] == pytest.approx(float(cost), rel=1e-5)
    for name, after in weights(ours).items():
        if not name.endswith(".running"):
            assert_close((before[name] - after) / rate, gradients[name], name, 1e-4)


@pytest.mark.parametrize("name", ["regression", "lenet", "tagging", "next character"])
def test_validation_is_the_mean_over_the_whole_split(name):
    spec = NETS[name] | {"layers": [one for one in NETS[name]["layers"] if one != NORM]}
    ours = trainer(**spec | {"data": spec["data"] | {"validation": 0.043}})
    ours.advance(5)
    expected = jax.jit(JaxNet(ours.spec, ours.dataset, ours.dataset.validation).cost)(weights(ours))
    assert ours.scores("validation").cost == pytest.approx(float(expected), rel=2e-5)


def is_weight(parameters):
    return {name: name.endswith(".W") for name in parameters}


def uncorrected_adam(rate):
    def update(g, state, _):
        v = optax.tree.update_moment(g, state[0], 0.9, 1)
        s = optax.tree.update_moment(g, state[1], 0.999, 2)
        return jax.tree.map(lambda v, s: -rate * v / (jnp.sqrt(s) + 1e-8), v, s), (v, s)

    return optax.GradientTransformation(lambda w: (optax.tree.zeros_like(w),) * 2, update)


def sgd(**schedule):
    return {"type": "sgd", "schedule": schedule}


RATE = 0.05
PATHS = {
    "sgd": ({"type": "sgd"}, optax.sgd(RATE)),
    "momentum": ({"type": "momentum", "beta": 0.8}, optax.sgd(RATE * 0.2, momentum=0.8)),
    "adagrad": ({"type": "adagrad"}, optax.adagrad(RATE, initial_accumulator_value=0, eps=1e-16)),
    "rmsprop": (
        {"type": "rmsprop", "epsilon": 0.01},
        optax.rmsprop(RATE, eps=0.01, eps_in_sqrt=False),
    ),
    "adam": ({"type": "adam"}, optax.adam(RATE)),
    "adam tuned": ({"beta1": 0.5, "beta2": 0.9, "epsilon": 0.01}, optax.adam(RATE, 0.5, 0.9, 0.01)),
    "adam uncorrected": ({"bias_correction": False}, uncorrected_adam(RATE)),
    "adamw": (
        {"type": "adamw", "weight_decay": 0.3},
        optax.adamw(RATE, weight_decay=0.3, mask=is_weight),
    ),
    "clipped": (
        {"type": "sgd", "clip_norm": 0.05},
        optax.chain(optax.clip_by_global_norm(0.05), optax.sgd(RATE)),
    ),
    "cosine": (sgd(type="cosine"), optax.sgd(optax.cosine_decay_schedule(RATE, 12))),
    "step": (
        sgd(type="step", every=4, factor=0.3),
        optax.sgd(optax.exponential_decay(RATE, 4, 0.3, staircase=True)),
    ),
    "exponential": (
        sgd(type="exponential", factor=0.8),
        optax.sgd(optax.exponential_decay(RATE, 1, 0.8)),
    ),
    "inverse time": (
        sgd(type="inverse_time", decay=0.5),
        optax.sgd(lambda e: RATE / (1 + 0.5 * e)),
    ),
    "warm-up": (sgd(warmup_steps=5), optax.sgd(optax.linear_schedule(RATE / 5, RATE, 4))),
}


@pytest.mark.parametrize("name", PATHS)
def test_an_optimizer_follows_the_path_of_optax(name):
    (settings, theirs), l1, l2 = PATHS[name], 0.5, 2.0
    ours = trainer(
        data={"id": "penguins"},
        layers=[dense(5)],
        optimizer=settings | {"learning_rate": RATE},
        regularization={"l1": l1, "l2": l2},
        training=FULL_BATCH,
    )
    net, m = JaxNet(ours.spec, ours.dataset, ours.dataset.train), len(ours.dataset.train.rows)

    def objective(p):
        matrices = [p[name] for name in p if name.endswith(".W")]
        penalty = sum(l1 / m * abs(w).sum() + l2 / (2 * m) * (w**2).sum() for w in matrices)
        return net.cost(p) + penalty, (net.cost(p), penalty)

    def step(state, _):
        gradients, measured = jax.grad(objective, has_aux=True)(state[0])
        change, memory = theirs.update(gradients, state[1], state[0])
        return (optax.apply_updates(state[0], change), memory), measured

    start = {name: array.astype(float) for name, array in weights(ours).items()}
    (expected, _), (costs, penalties) = jax.lax.scan(step, (start, theirs.init(start)), length=12)
    progress = ours.advance(12)
    np.testing.assert_allclose(
        [progress.cost, progress.series["penalty"]], [costs, penalties], rtol=1e-4
    )
    for name, array in weights(ours).items():
        assert_close(array, expected[name], name, 1e-4)


def test_every_optimizer_has_a_path():
    assert set(OPTIMIZERS) <= set(PATHS)
