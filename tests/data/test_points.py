import numpy as np
import pytest

from nablab.data import load
from nablab.spec import DataSpec

PATTERNS = ["spiral", "circle", "xor", "blobs", "moons"]


def generate(name, seed=0, **settings):
    return load(DataSpec(id=name, **settings), seed)


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("name", PATTERNS)
def test_classes_are_balanced_and_apart_and_fill_the_picture(name, classes):
    dataset = generate(name, classes=classes, noise=0, examples=900)
    points, labels = dataset.points, dataset.train.targets
    assert np.bincount(labels).tolist() == [900 // classes] * classes
    assert 0.8 < np.abs(points).max() < (1.3 if name == "blobs" else 1.001)
    distances = np.linalg.norm(points[:, None] - points, axis=2) + 9 * np.eye(900)
    assert (labels[distances.argmin(axis=1)] == labels).mean() > 0.98


def test_xor_is_the_sign_of_the_product():
    dataset = generate("xor", noise=0)
    assert np.array_equal(dataset.points.prod(axis=1) < 0, dataset.train.targets)


@pytest.mark.parametrize("name", PATTERNS)
def test_noise_is_a_standard_deviation_on_the_same_points(name):
    clean, noisy = (generate(name, noise=noise, examples=5000) for noise in (0, 0.3))
    assert (noisy.points - clean.points).std() == pytest.approx(0.3, rel=0.03)
    assert np.array_equal(clean.train.targets, noisy.train.targets)


def test_in_regression_noise_is_on_the_height():
    dataset = generate("plane", noise=0.3, examples=5000)
    errors = dataset.unscale(dataset.train.targets) - dataset.points.mean(axis=1)
    assert errors.std() == pytest.approx(0.3, rel=0.03)


@pytest.mark.parametrize("name", [*PATTERNS, "plane", "hills"])
def test_the_seed_alone_decides_the_points(name):
    first, again, other = generate(name, 1), generate(name, 1), generate(name, 2)
    assert np.array_equal(first.train.inputs, again.train.inputs)
    assert np.array_equal(first.train.rows, again.train.rows)
    assert not np.array_equal(first.points, other.points)


def test_features_come_in_the_order_asked():
    names = ("sin_y", "xy", "y", "x_squared", "x", "y_squared", "sin_x")
    dataset = generate("circle", features=names, normalize="none")
    assert (dataset.outline.features, dataset.outline.shape) == (names, (7,))
    expected = [-1, -0.125, -0.25, 0.25, 0.5, 0.0625, 0]
    np.testing.assert_allclose(dataset.encode([[0.5, -0.25]]), [expected], atol=1e-7)
