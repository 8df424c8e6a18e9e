import re

import pytest
from playwright.sync_api import expect

from tests.browser.playground import dense
from tests.browser.test_access import violations
from tests.servers import eventually
from tests.specs import ENDLESS, small


def follow(app, link):
    app.page.get_by_role("link", name=link, exact=True).click()


def lines(app):
    """The named curves of the first chart."""
    drawn = app.page.locator(".js-plotly-plot").first.evaluate(
        "plot => plot.data.map(({name, x, y}) => ({name, x, y}))"
    )
    return {trace["name"]: trace for trace in drawn if trace["name"]}


def test_runs_are_overlaid_over_the_settings_that_differ(visit, server):
    server.train(small(name="narrow"))
    wide = server.train(small(name="wide", layers=[dense(9)]))
    app = visit()
    follow(app, "Runs")
    app.field("Compare narrow").check()
    app.field("Compare wide").check()
    app.button("Compare 2 runs").click()

    settings = app.page.get_by_role("table", name="Settings that differ").locator("tbody").first
    expect(settings.locator("th, td")).to_have_text(["Layer 1: Units", "4", "9"])
    assert lines(app)["wide"]["y"] == server.metrics(wide["id"])["validation"]["cost"]
    for axis, end in [("Epoch", 5), ("Time", wide["seconds"])]:
        app.page.get_by_text(axis, exact=True).click()
        eventually(lambda end=end: lines(app)["wide"]["x"][-1] == pytest.approx(end))
    assert violations(app.page) == []


def test_a_sweep_is_mended_run_sorted_and_opened(visit, server):
    app = visit(small(20))
    follow(app, "Sweeps")
    app.field("Values of setting 1").fill("0.0001, 0.1")
    app.button("Add a setting").click()
    app.type("Values of setting 2", "0, 6")
    expect(app.page.get_by_text("layers.0.units = 0")).to_be_visible()
    assert violations(app.page) == []
    app.field("Values of setting 2").fill("2, 6")
    app.button("Start 20 runs").click()

    expect(app.page.get_by_text("20 runs, finished")).to_be_visible()
    sweep = server.call("GET", f"sweeps/{app.page.url.rpartition('/')[2]}")
    best = min(sweep["arms"], key=lambda arm: arm["scores"]["validation_cost"]["mean"])
    expect(app.page.get_by_text(f"Best: {best['label']}")).to_be_visible()
    mean = best["scores"]["validation_cost"]["mean"]
    eventually(lambda: lines(app)[best["label"]]["y"][-1:] == [pytest.approx(mean, 1e-4)])
    heat = app.page.get_by_role("table", name="Heat map")
    expect(heat.locator("[data-verdict=best]")).to_have_text(f"{mean:.3f}")
    expect(heat).to_contain_text("Layer 1: Units down, Learning rate across")
    assert violations(app.page) == []

    app.button("Validation cost").click()
    top = app.page.get_by_role("table", name="Arms").get_by_role("link").first
    expect(top).to_have_text(best["label"])
    top.click()
    expect(app.status).to_contain_text("Finished")
    assert app.spec() == server.run(best["runs"][0])["spec"] | {"name": ""}


def test_one_click_finds_a_rate_and_another_uses_it(visit):
    app = visit(small(300, pace=50, optimizer={"type": "sgd", "learning_rate": 0.0001}))
    before = app.spec()
    app.button("Find a learning rate").click()
    said = app.page.get_by_text("Best: learning rate").inner_text()
    rate = float(re.search(r"rate ([\d.]+),", said)[1])
    app.button("Use the best").click()
    expect(app.status).to_be_visible()
    assert rate > 0.01
    assert app.spec()["optimizer"] == before["optimizer"] | {"learning_rate": rate}
    assert app.spec()["training"] == before["training"]


def test_a_best_value_at_the_edge_of_the_range_is_pointed_out(visit):
    app = visit(small(20))
    hint = app.page.get_by_text("“Learning rate” did best at the highest value tried")
    for rates, hints in [("0.00001, 0.0001, 0.001", 1), ("0.00001, 0.03, 50", 0)]:
        follow(app, "Sweeps")
        app.type("Values of setting 1", rates)
        expect(app.page.get_by_text("15 runs, finished")).to_be_visible()
        expect(hint).to_have_count(hints)
    assert violations(app.page) == []
    follow(app, "Sweeps")
    app.button("Delete").first.click()
    expect(app.button("Delete for good")).to_be_focused()
    assert violations(app.page) == []


def test_a_sweep_is_stopped_and_deleted(visit):
    app = visit(small(ENDLESS, data={"id": "xor", "examples": 100, "validation": 0.2}))
    follow(app, "Sweeps")
    app.button("Start 20 runs").click()
    app.button("Stop").click()
    expect(app.page.get_by_text("20 runs, stopped")).to_be_visible()
    follow(app, "All sweeps")
    row = app.page.get_by_role("row", name="Learning rate on XOR")
    row.get_by_role("button", name="Delete").click()
    app.button("Delete for good").click()
    expect(row).to_be_hidden()
