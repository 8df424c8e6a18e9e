"""Forecasts follow trends, and each window is from one series."""

import numpy as np
import pytest

from nablab.data import load, outline, with_defaults
from nablab.spec import DataSpec, SpecError
from tests.data.own.test_splits import days, table
from tests.export.judging import TOLERANCE, error, needs_torch
from tests.export.nets import trained
from tests.series import SHAPES, error_ratio, starter


@pytest.mark.parametrize("shape", SHAPES)
def test_the_starter_net_against_repeating_the_last_value(upload, shape):
    make, seasonal = SHAPES[shape]
    values = make(np.random.default_rng(2024), np.arange(400))
    entry = upload(table(price=values.round(3)))
    model = trained(starter(entry.id, entry.train_examples), steps=2_000)
    assert error_ratio(model, model.dataset.test) < (0.8 if seasonal else 1.1)


def shops(order, dated=True):
    """Each shop's sales are its own thousand plus the day."""
    rows = [(day, shop, item) for shop in (1, 2, 3) for item in (0, 1) for day in range(40)]
    day, shop, item = np.array(order(rows)).T
    columns = {"date": days(day)} if dated else {}
    columns |= {"weather": np.array(["sun", "rain"])[day % 2], "shop": [f"s{n}" for n in shop]}
    return table(**columns, item=item, sales=2_000 * shop + 1_000 * item + day + 0.5)


def shuffled(rows):
    return np.random.default_rng(0).permutation(rows)


@pytest.mark.parametrize(
    ("text", "settings", "keys"),
    [
        (shops(sorted), {}, {"shop", "item"}),
        (shops(shuffled), {}, {"shop", "item"}),
        (shops(lambda rows: [row for row in rows if row[2]], dated=False), {}, {"shop"}),
        (shops(lambda rows: sorted(r for r in rows if r[2]), False), {"group": "shop"}, {"shop"}),
    ],
    ids=["by date", "shuffled", "stacked with no dates", "named"],
)
def test_no_window_mixes_two_series(upload, text, settings, keys):
    data = DataSpec(id=upload(text).id, target="sales", length=4, **settings)
    dataset, latest = load(data, 0), -1
    assert set(with_defaults(data).series_by) == keys
    assert "is a series of its own" in dataset.outline.split_reason
    for split in (dataset.train, dataset.validation, dataset.test):
        targets = dataset.targets_of(split, split.rows)
        windows = dataset.inputs_of(split, split.rows)[..., 0]
        np.testing.assert_allclose(targets[:, None] - windows, [[4, 3, 2, 1]] * len(targets), 1e-4)
        np.testing.assert_allclose(dataset.last_values(split, split.rows), targets - 1)
        assert (targets % 1_000).min() > latest
        latest = (targets % 1_000).max()


def test_a_weekday_does_not_cut_one_series_into_seven(upload):
    day = np.arange(200)
    entry = upload(table(date=days(day), weekday=[f"d{n % 7}" for n in day], sales=np.sin(day)))
    data = DataSpec(id=entry.id, target="sales", length=7)
    assert with_defaults(data).series_by == ()
    with pytest.raises(SpecError, match="can't have the split random"):
        outline(data.model_copy(update={"split": "random"}))


@pytest.mark.parametrize("format", ["onnx", pytest.param("pytorch", marks=needs_torch), "numpy"])
@pytest.mark.parametrize("level", [0, 1e7])
def test_predictions_and_exports_are_in_the_series_own_units(upload, format, level):
    values = level + np.random.default_rng(0).normal(1, 1, 120).cumsum()
    layers = [{"type": "flatten"}, {"type": "dense", "units": 3, "activation": "tanh"}]
    model = trained({"data": {"id": upload(table(price=values.round(3))).id}, "layers": layers})
    window = values[:12]
    near, far = model.predict([window.tolist(), (window + 500).tolist()]).labels
    assert far - near == pytest.approx(500, abs=1e-3)
    assert near == pytest.approx(window[-1], abs=10)
    assert error(model, format) <= TOLERANCE
