import copy
import sys
import tracemalloc

import numpy as np
import pytest

from nablab.spec import SpecError
from tests.faults import estimates
from tests.training.nets import blueprint, dense, layer, trainer, weights

MNIST, NAMES = {"id": "mnist"}, {"id": "first-names"}
POOL = layer("max_pool", size=2)


def nested(depth):
    return layer("residual", layers=[nested(depth - 1)] if depth > 1 else [])


def test_shapes_parameters_and_receptive_fields_of_lenet():
    layers = [layer("conv", filters=6, size=5, padding=2), POOL]
    layers += [layer("conv", filters=16, size=5, padding="valid"), POOL, dense(120), dense(84)]
    plan = blueprint(data=MNIST, layers=layers)
    assert plan.parameters == 61_706
    assert [(one.shape, one.parameters, one.receptive_field) for one in plan.layers] == [
        ([28, 28, 6], 156, 5),
        ([14, 14, 6], 0, 6),
        ([10, 10, 16], 2416, 14),
        ([5, 5, 16], 0, 16),
        ([120], 48120, None),
        ([84], 10164, None),
        ([10], 850, None),
    ]
    assert plan.layers[2].working.endswith("⌊(14 + 2·0 − 5)/1⌋ + 1 = 10")


@pytest.mark.parametrize(
    ("data", "fields", "activation"),
    [
        ("moons", {}, "sigmoid"),
        ("moons", {"loss": {"type": "two_term_cross_entropy"}}, "softmax"),
        ("digits", {}, "softmax"),
        ("plane", {}, "linear"),
        ("plane", {"output": {"activation": "tanh"}}, "tanh"),
        ("digits", {"loss": {"type": "triplet"}}, "linear"),
        ("digits", {"loss": {"type": "pair"}}, "sigmoid"),
    ],
)
def test_the_output_layer_names_its_activation(data, fields, activation):
    assert blueprint(data={"id": data}, **fields).layers[-1].activation == activation


def test_a_block_counts_its_children_and_its_projection():
    block = layer("residual", layers=[layer("conv", filters=4, stride=2), layer("batch_norm")])
    summary = blueprint(data=MNIST, layers=[block]).layers[0]
    assert [(child.name, child.parameters) for child in summary.children] == [
        ("1.1", 40),
        ("1.2", 8),
    ]
    assert (summary.shape, summary.parameters) == ([14, 14, 4], 40 + 8 + 8)


FAULTS = [
    ({"layers": [layer("conv")]}, ("layers", 0), "needs an image"),
    (
        {"data": MNIST, "layers": [POOL] * 3 + [layer("conv", size=5, padding="valid")]},
        ("layers", 3),
        "5×5 filter doesn't fit a 3×3 input",
    ),
    ({"data": MNIST, "layers": [POOL | {"padding": 2}]}, ("layers", 0), "at most 1"),
    (
        {"data": MNIST, "layers": [layer("parallel", branches=[[], [POOL]])]},
        ("layers", 0, "branches", 1, 0),
        "branch 2 gives 14×14×1",
    ),
    (
        {"layers": [layer("parallel", branches=[[], [layer("residual", layers=[POOL])]])]},
        ("layers", 0, "branches", 1, 0, "layers", 0),
        "needs an image",
    ),
    (
        {"layers": [layer("batch_norm")], "training": {"batch_size": 1}},
        ("layers", 0),
        "batch of one",
    ),
    ({"data": {"id": "plane"}, "loss": {"type": "cross_entropy"}}, ("loss",), "quadratic"),
    (
        {"data": {"id": "plane"}, "output": {"activation": "softmax"}},
        ("output",),
        "always add up to 1",
    ),
    (
        {"loss": {"type": "cross_entropy"}, "output": {"activation": "relu"}},
        ("output",),
        "probabilities",
    ),
    ({"output": {"units": 3}}, ("output",), "data decides"),
    ({"augmentation": {"flip": True}}, ("augmentation",), "Only images"),
    (
        {"data": {"id": "xor", "validation": 0}, "training": {"early_stopping": 2}},
        ("training",),
        "Hold",
    ),
    ({"layers": [layer("lstm")]}, ("layers", 0), "needs a sequence"),
    ({"data": MNIST, "layers": [layer("embedding")]}, ("layers", 0), "words or characters"),
    ({"data": NAMES, "layers": [layer("gru", bidirectional=True)]}, ("layers", 0), "is to predict"),
    ({"data": NAMES, "layers": [layer("batch_norm")]}, ("layers", 0), "padding or later steps"),
    ({"data": NAMES, "layers": [layer("flatten")]}, ("layers", 0), "every step"),
    (
        {"data": MNIST, "loss": {"type": "pair"}, "training": {"batch_size": 3}},
        ("training",),
        "4 or more",
    ),
    (
        {"data": MNIST, "loss": {"type": "triplet"}, "training": {"batch_size": 2000}},
        ("training",),
        "too many triplets",
    ),
    ({"layers": [dense(9000), dense(9000)]}, ("layers", 1), "50,000,000"),
    ({"training": {"epochs": 10**8}}, ("training", "epochs"), "100,000,000"),
    ({"layers": [nested(9)]}, ("layers", 0) * 9, "nested 8 deep"),
    (
        {"layers": [layer("residual", layers=[dense(2)] * 200)] * 2},
        ("layers", 1, "layers", 99),
        "300",
    ),
    (
        {"data": MNIST, "layers": [layer("conv", filters=64)], "training": {"batch_size": 55_000}},
        ("training", "batch_size"),
        "GB",
    ),
]


@pytest.mark.parametrize(("spec", "loc", "words"), FAULTS)
def test_a_fault_is_named_with_nothing_allocated_and_its_fix_works(spec, loc, words):
    blueprint(data=NAMES)  # the first time, it reads the file to count the names
    tracemalloc.start()
    with pytest.raises(SpecError) as caught:
        blueprint(**spec)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert caught.value.loc == loc
    assert words in caught.value.msg
    assert peak < 5e6
    if caught.value.fix:
        mended = place = copy.deepcopy(spec)
        for step in loc:
            place = place[step]
        place.update(caught.value.fix)
        assert blueprint(**mended).parameters > 0


def test_full_batch_mnist_is_allowed():
    plan = blueprint(data=MNIST, layers=[dense(256)], training={"batch_size": 10**9})
    assert plan.steps_per_epoch == 1


@pytest.mark.parametrize(
    "spec",
    [
        {
            "data": {"id": "digits"},
            "layers": [layer("conv", filters=64), layer("batch_norm"), POOL],
        },
        {"data": {"id": "digits"}, "layers": [dense(1000), dense(1000)], "loss": {"type": "pair"}},
        {"data": NAMES, "layers": [layer("gru", units=200), layer("lstm", units=200)]},
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak as Linux shows it")
def test_the_memory_estimate_is_an_upper_bound(spec):
    spec |= {"training": {"batch_size": 200}}
    trainer(**spec).histograms()  # loads the data and the kernels
    # Resident memory, since a tape's arrays are never touched before it plans where they lie.
    peak = estimates.peak(lambda: estimates.train(blueprint(**spec).spec))
    assert peak < blueprint(**spec).memory < 4 * peak


@pytest.mark.parametrize(
    ("init", "variance"),
    [
        *((f"lecun_{kind}", 1 / 200) for kind in ("normal", "uniform")),
        *((f"xavier_{kind}", 2 / 300) for kind in ("normal", "uniform")),
        *((f"he_{kind}", 2 / 200) for kind in ("normal", "uniform")),
        *((kind, 1) for kind in ("normal", "uniform")),
        ("orthogonal", 1 / 200),
        ("auto", 2 / 300),
    ],
)
def test_initial_weights_have_their_variance(init, variance):
    w = weights(trainer(layers=[dense(200), dense(100, init=init, init_scale=3)]))["2.W"] / 3
    assert w.var() == pytest.approx(variance, rel=0.04)
    assert abs(w.mean()) < 0.03 * variance**0.5
    if "uniform" in init:
        assert abs(w).max() == pytest.approx((3 * variance) ** 0.5, rel=0.001)
    if init == "orthogonal":
        np.testing.assert_allclose(w @ w.T, np.eye(100), atol=1e-5)


def test_auto_gives_he_before_a_later_relu_and_counts_a_filters_inputs():
    layers = [layer("conv", filters=30), layer("conv", filters=50), layer("batch_norm")]
    layers.append(layer("activation", activation="relu"))
    w = weights(trainer(data={"id": "digits"}, layers=layers))["2.W"]
    assert w.var() == pytest.approx(2 / (9 * 30), rel=0.04)


def test_thirty_residual_blocks_without_batch_norm_start_stable():
    block = layer("residual", layers=[dense(32, "relu"), dense(32, "linear")], activation="relu")
    one = trainer(layers=[dense(32, "relu"), *[block] * 30], optimizer={"type": "sgd"})
    assert one.advance(100).cost.max() < 5
    assert one.step == 100


def test_three_convolutions_on_small_digits_fit_a_students_quota():
    plan = blueprint(data={"id": "mnist-small"}, layers=[layer("conv", filters=32)] * 3)
    assert plan.memory < 256 << 20
