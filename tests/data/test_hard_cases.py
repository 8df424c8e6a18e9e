"""Label noise, rare classes, copies and the curve."""

import numpy as np
import pytest

from nablab.data import load, outline
from nablab.spec import DataSpec, SpecError
from nablab.views.budget import Budget
from nablab.views.curve import curve
from tests.export.nets import layer, trained


@pytest.mark.parametrize("name", ["moons", "penguins", "digits", "recall"])
def test_label_noise_changes_that_share_of_the_training_labels_alone(name):
    clean, some, more = (load(DataSpec(id=name, label_noise=x), 3) for x in (0, 0.1, 0.3))
    wrong = [np.flatnonzero(one.train.targets != clean.train.targets) for one in (some, more)]
    assert [*map(len, wrong)] == [round(x * len(clean.train.rows)) for x in (0.1, 0.3)]
    assert set(wrong[0]) < set(wrong[1]) < set(clean.train.rows)
    assert np.array_equal(more.validation.targets, clean.validation.targets)
    assert np.array_equal(load(DataSpec(id=name), 3).train.targets, clean.train.targets)


def test_numbers_have_no_labels_to_change():
    with pytest.raises(SpecError, match="one class for each example"):
        outline(DataSpec(id="hills", label_noise=0.1))


def test_imbalance_and_copies():
    rare = load(DataSpec(id="blobs", classes=3, examples=1200, imbalance=10), 0)
    assert np.bincount(rare.train.targets).tolist() == [1000, 100, 100]
    for split, leaks in (("auto", False), ("random", True)):
        data = load(DataSpec(id="moons", copies=5, split=split), 0)
        train, held = ({*data.points[one.rows, 0]} for one in (data.train, data.validation))
        assert len(train | held) == 100
        assert bool(train & held) == leaks == ("too good" in data.outline.split_reason)
    with pytest.raises(SpecError, match="no examples"):
        outline(DataSpec(id="moons", examples=20, imbalance=1000))


def test_the_curve_is_what_predict_gives():
    spec = {"data": {"id": "curve", "noise": 0}, "layers": [layer("dense", units=4)]}
    model = trained(spec, steps=5)
    seen = curve(model, Budget.FULL)
    np.testing.assert_allclose(seen.net.y, model.predict(seen.net.x).labels, atol=1e-5)
    np.testing.assert_allclose(
        seen.train.y, np.sin(1.5 * np.pi * np.array(seen.train.x)), atol=1e-5
    )
