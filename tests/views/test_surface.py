"""The cost surface, against the formula of least squares and against training's own costs."""

import numpy as np
import pytest

from nablab.spec.optimizers import Adam, Sgd
from nablab.training.state import TrainState
from nablab.views.surface import race, surface
from tests.training.nets import dense, trainer
from tests.views.test_walk import NETS

LINE = {"data": {"id": "plane", "features": ["x"]}, "training": {"batch_size": 1000}}


def travelled(one, steps):
    moments = [TrainState.of(one)]
    for _ in range(steps):
        one.advance(1)
        moments.append(TrainState.of(one))
    return surface(moments[-1], [("run", moments)])


def examples(one):
    train = one.dataset.train
    return train.inputs[train.rows, 0], train.targets[train.rows]


def test_two_parameters_get_the_exact_surface_with_its_penalty():
    one = trainer(**LINE, regularization={"l2": 40})
    drawn, (x, y) = travelled(one, 5), examples(one)
    w, b = np.meshgrid(drawn.x, drawn.y)
    cost = ((w[..., None] * x + b[..., None] - y) ** 2).mean(-1) + 40 / (2 * len(x)) * w**2
    assert (drawn.exact, drawn.axes) == (True, ["1.W", "1.b"])
    np.testing.assert_allclose(drawn.cost, cost, rtol=1e-4)
    [trail] = drawn.trails
    assert [trail.x[-1], trail.y[-1]] == [p.item() for p in one.model().parameters.values()]


def test_racers_share_a_start_and_a_good_one_finds_least_squares():
    one = trainer(**LINE)
    racers = [Sgd(learning_rate=0.3), Adam(), Sgd(learning_rate=5), Sgd(learning_rate=1e38)]
    trails = race(TrainState.of(one), racers, 40).trails
    assert len({(trail.x[0], trail.y[0]) for trail in trails}) == 1
    assert [trail.escaped for trail in trails] == [False, False, True, True]
    best = np.polyfit(*examples(one), 1)
    np.testing.assert_allclose([trails[0].x[-1], trails[0].y[-1]], best, atol=1e-4)


def test_a_path_of_two_steps_lies_in_its_plane_at_its_true_costs():
    spec = {"layers": [dense(4)], "training": {"batch_size": 1000}}
    drawn = travelled(trainer(**spec), 2)
    [trail] = drawn.trails
    assert drawn.share == pytest.approx(1)
    np.testing.assert_allclose(trail.cost, trainer(**spec).advance(3).cost, rtol=1e-5)
    for x, y, cost in zip(trail.x, trail.y, trail.cost, strict=True):
        along = [np.interp(x, drawn.x, row) for row in drawn.cost]
        assert np.interp(y, drawn.y, along) == pytest.approx(cost, rel=1e-4)


@pytest.mark.parametrize("name", ["dense", "text", "triplet"])
def test_other_kinds_of_net_have_a_surface_round_their_path(name):
    drawn = travelled(trainer(**NETS[name]), 4)
    [trail] = drawn.trails
    assert 0 < np.min(drawn.cost) < np.max(drawn.cost) < 100
    assert drawn.x[0] < min(trail.x) < max(trail.x) < drawn.x[-1]
