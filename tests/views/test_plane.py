from base64 import b64decode

import numpy as np
import pytest

from nablab.views.budget import Budget
from nablab.views.errors import Unsuitable
from nablab.views.neurons import diagram
from nablab.views.plane import boundary, neuron
from nablab.views.preview import preview
from tests.views.nets import affine, assert_shows, dense, model, softmax, trainer

FEATURES = {"features": ["x", "y", "xy"]}


def inputs_over_the_plane(net, radius, side):
    """x, y and xy at the pixels' centres, standardized as the training points were."""
    edges = np.linspace(-radius, radius, side + 1)
    centres = (edges[1:] + edges[:-1]) / 2
    x, y = (a.ravel() for a in np.meshgrid(centres, centres[::-1]))
    known_x, known_y = net.dataset.points[net.dataset.train.rows].T
    known = np.column_stack([known_x, known_y, known_x * known_y])
    return (np.column_stack([x, y, x * y]) - known.mean(axis=0)) / known.std(axis=0)


def drawn_and_expected(data, **fields):
    net = model(data | FEATURES, [dense(5)], **fields)
    view = boundary(net, Budget.LIVE)
    side = view.surface.width
    hidden = np.tanh(affine(net, 1, inputs_over_the_plane(net, view.radius, side)))
    return net, view, affine(net, 2, hidden).reshape(1, side, side, -1)


def test_two_classes_run_from_minus_one_to_one():
    _, view, z = drawn_and_expected({"id": "moons"})
    assert_shows(view.surface, 2 / (1 + np.exp(-z)) - 1)
    assert (view.winners, view.surface.scales) == (None, [1])


def test_a_kept_recording_draws_each_model_with_its_own_weights():
    one = trainer({"id": "blobs", "classes": 3}, [dense(5), {"type": "batch_norm"}], steps=1)
    early = one.model()
    one.advance(30)
    nets = [early, one.model(), early]
    drawn = [(boundary(net, Budget.LIVE), diagram(net)) for net in nets]
    assert len(early.recordings) == 2
    assert drawn[0] != drawn[1]
    for net, views in zip(nets, drawn, strict=True):
        net.recordings = None
        assert views == (boundary(net, Budget.LIVE), diagram(net))


def test_two_softmax_units_look_like_one_sigmoid():
    _, view, z = drawn_and_expected({"id": "moons"}, output={"activation": "softmax"})
    assert_shows(view.surface, 2 * softmax(z)[..., 1:] - 1)


def test_more_classes_give_the_winner_and_its_lead():
    _, view, z = drawn_and_expected({"id": "blobs", "classes": 4})
    ranked = np.sort(softmax(z))
    assert_shows(view.surface, ranked[..., 3:] - ranked[..., 2:3])
    assert np.mean(np.frombuffer(b64decode(view.winners), np.uint8) == z.argmax(-1).ravel()) > 0.999


def test_a_surface_is_in_the_units_and_colours_of_its_points():
    net, view, z = drawn_and_expected({"id": "hills"})
    points = preview(net.dataset, net.spec).points
    heights = np.array(points.train.target)
    assert_shows(view.surface, z * heights.std() + heights.mean())
    assert (view.radius, view.surface.scales) == (points.radius, [points.scale])
    assert np.abs([*points.train.x, *points.train.y]).max() < view.radius


def test_neurons_and_their_weights():
    net = model({"id": "xor"} | FEATURES, [dense(20), {"type": "dropout", "rate": 0.5}, dense(3)])
    layers = diagram(net).layers
    radius, side = boundary(net, Budget.LIVE).radius, layers[0].pictures.width
    x = inputs_over_the_plane(net, radius, side)
    first = np.tanh(affine(net, 1, x))
    second = np.tanh(affine(net, 3, first))
    output = np.tanh(affine(net, 4, second) / 2)  # which is 2σ(z) − 1
    assert [(one.name, one.units) for one in layers] == [
        *zip("01234", (3, 20, 20, 3, 1), strict=True)
    ]
    for layer, values in zip(layers, (x, first, first, second, output), strict=True):
        assert_shows(layer.pictures, values.T[:8].reshape(-1, side, side, 1))
    assert layers[1].weights == net.parameters["1.W"][:8].tolist()
    assert layers[2].weights is None
    assert layers[3].weights == net.parameters["3.W"][:, :8].tolist()
    assert layers[3].biases == net.parameters["3.b"].tolist()

    large = neuron(net, Budget.LIVE, "1", 17).surface
    values = np.tanh(affine(net, 1, inputs_over_the_plane(net, radius, large.width)))
    assert_shows(large, values[:, 17].reshape(1, large.width, large.width, 1))
    for layer, unit in (("1", 20), ("9", 0)):
        with pytest.raises(Unsuitable, match="no unit"):
            neuron(net, Budget.LIVE, layer, unit)


def test_on_a_table_a_neuron_shows_its_mean_for_each_class():
    net = model({"id": "penguins"}, [dense(6)])
    train = net.dataset.train
    hidden, labels = np.tanh(affine(net, 1, train.inputs[train.rows])), train.targets[train.rows]
    means = np.column_stack([hidden[labels == k].mean(axis=0) for k in range(3)])
    assert_shows(diagram(net).layers[1].pictures, means[:, None, :, None])
