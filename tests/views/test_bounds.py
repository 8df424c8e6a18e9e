"""Whatever the net, looking is harmless: small, finite, and without a trace."""

import tracemalloc

import numpy as np
import pytest

from nablab.views import results
from nablab.views.budget import Budget
from nablab.views.feature_maps import inside
from nablab.views.neurons import diagram
from nablab.views.plane import boundary, neuron
from nablab.views.preview import preview
from tests.servers import strict_json
from tests.views.nets import conv, dense, model, trainer


def every_view(net, budget=Budget.LIVE):
    outline = net.dataset.outline
    yield preview(net.dataset, net.spec)
    yield (results.confusion if outline.classes else results.fit)(net, budget)
    if outline.kind == "points":
        yield from (boundary(net, budget), neuron(net, budget, "1", 0), diagram(net))
    else:
        yield from (results.samples(net), results.mistakes(net, budget))
        yield from (inside(net, 0, full=True), inside(net, ([(0, 0), (1, 5)],), full=False))


@pytest.mark.parametrize(
    ("data", "layers"),
    [
        ({"id": "spiral"}, [dense(100_000)]),
        ({"id": "spiral"}, [dense(10)] * 300),
        ({"id": "hills", "examples": 1_000_000}, [dense(4)]),
        ({"id": "mnist-small"}, [conv(2, 1)] * 300),
        ({"id": "digits"}, [conv(1, 1, padding=60), {"type": "global_avg_pool"}, dense(100_000)]),
    ],
    ids=["wide", "deep", "a million points", "deep on images", "large maps"],
)
def test_the_largest_runs_give_small_replies(data, layers):
    net = model(data, layers, steps=0, training={"batch_size": 1})
    batch = 4 * net.network.numbers_per_example * net.network.evaluation_batch  # `check` allows it
    tracemalloc.start()
    try:
        sizes = [len(view.model_dump_json()) for view in every_view(net)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert max(sizes) < 1_000_000
    assert peak < batch + 100e6


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("data", [{"id": "plane"}, {"id": "blobs", "classes": 3}, {"id": "digits"}])
def test_a_net_that_overflows_gives_strict_json(data):
    net = model(data, [dense(4, "linear"), dense(4, "linear")], steps=0)
    for array in net.parameters.values():
        array *= 1e30
    for view in every_view(net, Budget.FULL):
        # Only what the schema lets be null is, or it wouldn't validate again.
        type(view).model_validate(strict_json(view.model_dump_json()))


@pytest.mark.parametrize(("data", "first"), [("moons", dense(5)), ("digits", conv(2))])
def test_looking_changes_no_bits(data, first):
    layers = [first, {"type": "batch_norm"}, {"type": "dropout", "rate": 0.1}]
    watched, alone = (trainer({"id": data}, layers, steps) for steps in (0, 30))
    for _ in range(3):
        assert list(every_view(watched.model()))
        watched.advance(10)
    np.testing.assert_equal(watched.checkpoint(), alone.checkpoint())
