"""The Data panel says how the data is split and why, and changes it."""

import numpy as np
from playwright.sync_api import expect

from tests.browser.test_own_data import _no_uploads_left, drop  # noqa: F401 (a fixture)
from tests.data.own.test_series import shops
from tests.data.own.test_splits import days, table
from tests.series import starter


def test_the_split_is_explained_and_can_be_changed(visit):
    app = visit()
    panel = app.region("Data")
    drop(panel, "shops.csv", shops(sorted))
    app.button("Done").click()
    expect(panel).to_contain_text("156 to train, 48 to validate, 36 to test. The latest dates in")
    split = panel.get_by_label("Split", exact=True)
    split.select_option(label="At random")
    expect(panel).to_contain_text("Later examples are trained on, so the score may be too good.")
    split.select_option(label="By shop")
    expect(panel).to_contain_text("Rows with the same “shop” stay on one side")
    app.train()
    [run] = app.runs()
    assert (run["spec"]["data"]["split"], run["spec"]["data"]["group"]) == ("group", "shop")
    app.pick("2-D", "Spiral")
    expect(panel).to_contain_text("Split at random, each example by itself.")


def test_a_series_starts_with_the_net_that_is_measured(visit, server):
    app = visit()
    prices = np.random.default_rng(0).normal(0.5, 1, 200).cumsum().round(2)
    drop(app.region("Data"), "prices.csv", table(day=days(range(200)), price=prices))
    app.button("Done").click()
    app.train()
    [run] = app.runs()
    entry = server.call("GET", "datasets")["datasets"][-1]
    expected = starter(entry["id"], entry["train_examples"])
    [layer] = run["spec"]["layers"]
    assert expected.pop("layers")[0].items() <= layer.items()
    for group, settings in expected.items():
        assert settings.items() <= run["spec"][group].items()
