"""Choosing several targets, tags, text and forecasts on the page, and seeing their results."""

import csv

from playwright.sync_api import expect

from tests.browser.test_own_data import _no_uploads_left, drop, target_field  # noqa: F401 (a fixture)
from tests.tasks.test_real_tables import PLACES, SHOPS, as_csv


def test_tags_then_two_numbers_from_text_and_columns(visit):
    app = visit()
    result = app.region("Result")
    drop(app.region("Network"), "places.csv", as_csv(PLACES).decode())
    expect(target_field(app)).to_have_value("tags")
    app.button("Done").click()
    app.train()
    expect(result.get_by_role("group", name="Tags of each example")).to_contain_text("right")

    app.button("Columns and notes").click()
    target_field(app).select_option("price")
    app.page.get_by_placeholder("No other number").click()
    app.page.get_by_role("option", name="heat").last.click()
    app.page.get_by_role("heading", name="places.csv").click()
    app.field("Use review").check()
    app.field("Use tags").uncheck()
    app.button("Done").click()
    app.train()
    data = app.spec()["data"]
    assert (data["target"], data["inputs"]) == (["price", "heat"], ["x", "y", "cool", "review"])
    result.get_by_label("Output").select_option("heat")
    expect(result.get_by_role("img", name="Predicted against")).to_contain_text("1000")
    result.get_by_text("Scores", exact=True).click()
    expect(result.get_by_role("rowheader")).to_have_text(["price", "heat"])


def test_the_future_of_two_shops(visit):
    app = visit()
    result = app.region("Result")
    drop(app.region("Network"), "shops.csv", as_csv(SHOPS).decode())
    app.field("From").select_option("series")
    app.field("Use promo").check()
    app.button("Done").click()
    app.button("Use a net that suits it").click()
    app.type("Steps ahead", 3)
    app.train()
    result.get_by_text("Future", exact=True).click()
    expect(result.get_by_role("row")).to_have_count(7)
    with app.page.expect_download() as download:
        app.button("Save as CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert [(row["shop"], row["day"]) for row in rows[2:4]] == [
        ("north", "2024-07-21"),
        ("south", "2024-07-09"),
    ]
