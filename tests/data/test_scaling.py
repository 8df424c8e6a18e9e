import numpy as np
import pytest

from nablab.data import Outline, load, with_defaults
from nablab.data.scaling import PixelTotals
from nablab.data.tables import numeric_dataset
from nablab.spec import DataSpec

METHODS = ["standard", "minmax"]


def regression(values, targets, method):
    outline = Outline("table", "regression", (2,), (), ("a", "b"), 80, 20, 0)
    data = DataSpec(id="any", normalize=method, split="random", validation=0.2)
    return numeric_dataset(outline, data, 0, outline.features, values, targets)


def fed(dataset):
    """What the net sees of the training rows, with a column per feature or channel."""
    inputs = dataset.train.inputs[dataset.train.rows].astype(np.float64)
    return ((inputs - dataset.offset) * dataset.scale).reshape(-1, inputs.shape[-1])


@pytest.mark.parametrize("name", ["spiral", "breast-cancer", "digits"])
def test_each_method_does_what_its_formula_says(name):
    standard, minmax, raw = (
        fed(load(DataSpec(id=name, normalize=method, train_examples=60), 0))
        for method in (*METHODS, "none")
    )
    np.testing.assert_allclose(standard, (raw - raw.mean(axis=0)) / raw.std(axis=0), atol=1e-5)
    np.testing.assert_allclose(minmax, (raw - raw.min(axis=0)) / np.ptp(raw, axis=0), atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_a_wild_validation_row_changes_nothing_else(method):
    random = np.random.default_rng(0)
    values, targets = random.normal(size=(100, 2)), random.normal(size=100)
    tame = regression(values, targets, method)
    values[tame.validation.rows[0]] = targets[tame.validation.rows[0]] = 1e9
    wild = regression(values, targets, method)
    rows = tame.train.rows
    assert np.array_equal(wild.train.rows, rows)
    assert np.array_equal(wild.train.inputs[rows], tame.train.inputs[rows])
    assert np.array_equal(wild.train.targets[rows], tame.train.targets[rows])
    assert np.array_equal(wild.encode([[1, 2]]), tame.encode([[1, 2]]))


@pytest.mark.parametrize("method", METHODS)
def test_a_constant_column_is_zeros_and_a_tiny_one_is_scaled(method):
    tiny = np.random.default_rng(0).normal(0, 1e-10, 100)
    dataset = regression(np.column_stack([np.full(100, 0.1), tiny]), np.full(100, 0.7), method)
    assert not dataset.train.inputs[:, 0].any()
    assert np.ptp(fed(dataset)[:, 1]) > 0.99
    assert dataset.encode([[5, 0]])[0, 0] == 0
    np.testing.assert_allclose(dataset.unscale(dataset.train.targets), 0.7)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["plane", "adding"])
def test_held_out_targets_survive_when_the_training_ones_are_all_equal(name, method):
    one, raw = (
        load(DataSpec(id=name, normalize=how, train_examples=1), 0) for how in (method, "none")
    )
    np.testing.assert_allclose(
        one.unscale(one.validation.targets), raw.validation.targets, atol=1e-6
    )


def test_tokens_may_be_asked_to_stay_unscaled():
    assert with_defaults(DataSpec(id="recall", normalize="none")) == with_defaults(
        DataSpec(id="recall")
    )


@pytest.mark.parametrize("method", [*METHODS, "none"])
def test_targets_scale_back_in_any_shape(method):
    targets = np.linspace(1000, 5000, 100)
    dataset = regression(np.eye(100, 2), targets, method)
    scaled = dataset.train.targets
    assert (np.abs(scaled).max() < 2) == (method != "none")
    np.testing.assert_allclose(dataset.unscale(scaled), targets, rtol=1e-6)
    np.testing.assert_allclose(dataset.unscale(scaled[:, None]), targets[:, None], rtol=1e-6)


def test_pixel_totals_give_the_statistics_of_the_chosen_images_per_channel():
    random = np.random.default_rng(0)
    images = random.integers([5, 40, 0], [90, 256, 3], (300, 5, 7, 3)).astype(np.uint8)
    rows = random.permutation(300)[:170]
    images[np.setdiff1d(np.arange(300), rows)] = 255
    statistics = PixelTotals(images).statistics(rows)
    pixels = images[rows].reshape(-1, 3)
    np.testing.assert_allclose(statistics.mean, pixels.mean(axis=0))
    np.testing.assert_allclose(statistics.deviation, pixels.std(axis=0))
    assert np.array_equal(statistics.lowest, pixels.min(axis=0))
    assert np.array_equal(statistics.highest, pixels.max(axis=0))
