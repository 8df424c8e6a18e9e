import numpy as np
import pytest

from nablab.views.errors import Unsuitable
from nablab.views.feature_maps import first_weights, inside
from nablab.views.preview import preview
from tests.views.nets import (
    affine,
    assert_shows,
    conv,
    convolved,
    dense,
    levels,
    model,
    scaled,
    softmax,
)

DIGITS = {"id": "digits"}


def test_maps_outputs_and_saliency_match_numpy():
    block = {"type": "residual", "layers": [conv(3)], "activation": "linear"}
    net = model(DIGITS, [conv(3), block, dense(7)])

    def forward(x):
        first = convolved(net, 1, x)
        inner = convolved(net, "2.1", first)
        hidden = np.tanh(affine(net, 3, first + inner))
        return first, inner, first + inner, hidden, affine(net, 4, hidden)

    split = net.dataset.validation
    image = split.inputs[split.rows[5]][None]
    x = scaled(net.dataset, image)
    *maps, hidden, z = forward(x)
    view = inside(net, 5, full=True)
    assert np.array_equal(levels(view.image), image)
    assert (view.truth, view.predicted) == (split.targets[split.rows[5]], z.argmax())
    assert view.outputs == pytest.approx(softmax(z)[0], abs=1e-5)
    assert [layer.name for layer in view.layers] == ["1", "2.1", "2", "3", "4"]
    for layer, expected in zip(view.layers, maps, strict=False):
        assert_shows(layer.pictures, expected.transpose(3, 1, 2, 0))
    assert_shows(view.layers[3].pictures, hidden.reshape(7, 1, 1, 1))
    assert_shows(view.first.pictures, net.parameters["1.W"].transpose(3, 0, 1, 2))

    nudges = 1e-5 * np.eye(64).reshape(64, 8, 8, 1)
    slopes = (forward(x + nudges)[-1] - forward(x - nudges)[-1])[:, z.argmax()] / 2e-5
    assert_shows(view.saliency, slopes.reshape(1, 8, 8, 1))

    assert [layer.name for layer in inside(net, 5, full=False).layers] == ["1", "2", "3", "4"]
    with pytest.raises(Unsuitable, match="from 0 to"):
        inside(net, len(split.rows), full=False)


@pytest.mark.parametrize(
    ("layers", "name", "shape"),
    [
        ([], "1", (10, 8, 8, 1)),
        ([{"type": "flatten"}, {"type": "dropout", "rate": 0.1}, dense(20)], "3", (20, 8, 8, 1)),
        ([{"type": "avg_pool", "size": 2}], "2", (10, 4, 4, 1)),
    ],
)
def test_a_first_dense_layers_units_are_laid_out_as_its_input(layers, name, shape):
    net = model(DIGITS, layers)
    first = first_weights(net, 12)
    assert (first.name, first.shows, first.units) == (name, "weights", shape[0])
    assert_shows(first.pictures, net.parameters[f"{name}.W"].reshape(shape)[:12])


@pytest.mark.needs_data("cifar-10")
def test_filters_on_colour_images_are_in_colour():
    net = model({"id": "cifar-10"}, [conv(4, 5, stride=4)], steps=1)
    assert_shows(first_weights(net, 12).pictures, net.parameters["1.W"].transpose(3, 0, 1, 2))


def test_the_augmentation_preview_starts_each_row_with_the_original():
    net = model(DIGITS, steps=0, augmentation={"flip": True})
    sheet, train = preview(net.dataset, net.spec).images, net.dataset.train
    images = train.inputs[train.rows[:30]]
    assert np.array_equal(levels(sheet.pictures), images)
    assert sheet.labels == train.targets[train.rows[:30]].tolist()
    rows = levels(sheet.augmented).reshape(3, 7, 8, 8, 1)
    same = (rows == images[:3, None]).all(axis=(2, 3, 4))
    mirrored = (rows == images[:3, None, :, ::-1]).all(axis=(2, 3, 4))
    assert same[:, 0].all()
    assert (same | mirrored).all()
    assert 0 < mirrored.sum() < 18
