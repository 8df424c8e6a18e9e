"""What the charts draw, against what the API says."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.playground import dense
from tests.servers import eventually
from tests.specs import DIVERGING, ENDLESS, small


def zoom(app, start, end):
    """Drag between two shares of the cost chart's width."""
    box = app.plot("Cost").locator(".nsewdrag").bounding_box()
    middle = box["y"] + box["height"] / 2
    app.page.mouse.move(box["x"] + start * box["width"], middle)
    app.page.mouse.down()
    app.page.mouse.move(box["x"] + end * box["width"], middle, steps=4)
    app.page.mouse.up()
    expect(app.region("Cost").get_by_role("button", name="Reset zoom")).to_be_visible()


def step_range(app, chart="Cost"):
    return app.plot(chart).evaluate("plot => plot.layout.xaxis.range")


@pytest.fixture
def long_run(visit):
    """The page after 100,000 steps, and the cost of each."""
    app = visit(small(epochs=10_000))
    app.train()
    eventually(lambda: app.last_step() == 100_000)
    return app, np.array(app.server.metrics(app.runs()[0]["id"])["cost"])


def test_thinning_keeps_the_ends_and_the_highest_spike(long_run):
    app, cost = long_run
    drawn = app.trace("Cost", "each step")
    assert {1, cost.argmax() + 1, 100_000} <= set(drawn["x"])
    assert drawn["y"] == list(cost[np.array(drawn["x"]) - 1])
    assert len(drawn["x"]) <= 2 * app.plot("Cost").locator(".nsewdrag").bounding_box()["width"]


def test_smoothing_is_of_every_step_and_not_of_those_drawn(long_run):
    app, cost = long_run
    before = app.trace("Cost", "training")
    app.button("Cost chart options").click()
    app.field("Smoothing").select_option("0.99")
    drawn = eventually(lambda: app.trace("Cost", "training"), lambda now: now != before)
    for step, value in zip(drawn["x"][::20], drawn["y"][::20], strict=True):
        weights = 0.99 ** np.arange(step)[::-1]
        assert value == pytest.approx(np.average(cost[:step], weights=weights), rel=1e-4)


def test_a_zoom_fetches_detail(long_run):
    app, _ = long_run
    for _ in range(2):
        wide = step_range(app)
        zoom(app, 0.5, 0.53 + 10 / 400)
        eventually(lambda wide=wide: step_range(app, "Accuracy") == step_range(app) != wide)
    start, end = step_range(app)
    eventually(lambda: app.trace("Cost", "each step")["x"] == list(range(start, end + 1)))


def test_a_zoom_survives_updates_until_it_is_reset(visit):
    app = visit(small(ENDLESS, pace=1000))
    app.button("Play").click()
    eventually(lambda: app.last_step() > 100)
    zoom(app, 0.25, 0.5)
    zoomed = eventually(lambda: step_range(app), lambda steps: steps[0] > 0)
    redraws = """plot => new Promise(done => {
        let left = 10;
        plot.on("plotly_react", () => --left || done());
    })"""
    app.plot("Cost").evaluate(redraws)
    assert step_range(app) == pytest.approx(zoomed, abs=1)

    app.region("Cost").get_by_role("button", name="Reset zoom").click()
    eventually(lambda: step_range(app)[0] == 0)
    app.see_it_move()


def test_the_page_does_not_grow_with_the_run(visit):
    app = visit(small(ENDLESS))
    app.button("Play").click()
    sizes = []
    for steps in (20_000, 200_000):
        eventually(lambda steps=steps: app.last_step() > steps)
        sizes.append(app.plot("Cost").locator("*").count())
    assert sizes[1] < 1.5 * sizes[0]


def test_every_histogram_of_a_20_layer_net_is_drawn(visit):
    app = visit(small(layers=[dense(4)] * 20))
    app.train()
    expect(app.plot("Histograms").locator(".trace .js-fill")).to_have_count(21)
    app.field("Histograms of").select_option("biases")
    expect(app.page.get_by_role("img", name="21 histograms of biases")).to_be_visible()


def test_log_scale_hover_and_the_summary_in_words(visit):
    app = visit(small())
    app.train()
    first = app.server.metrics(app.runs()[0]["id"])["cost"][0]
    expect(app.page.get_by_role("img", name=f"Cost went from {first:.3f} to")).to_be_visible()
    eventually(lambda: app.last_step() == 50)
    expect(app.region("Cost").get_by_text("Step", exact=True)).to_be_visible()
    app.plot("Cost").hover()
    expect(app.plot("Cost").locator(".hoverlayer")).to_contain_text("each step")

    app.button("Cost chart options").click()
    app.field("Log scale").check()
    eventually(lambda: app.plot("Cost").evaluate("plot => plot.layout.yaxis.type") == "log")


def test_a_cost_that_blows_up_gets_a_log_scale_until_it_is_switched_off(visit):
    app = visit(DIVERGING)
    app.button("Play").click()
    expect(app.status).to_have_text("Diverged")
    scale = "plot => plot.layout.yaxis.type"
    eventually(lambda: app.plot("Cost").evaluate(scale) == "log")
    app.button("Cost chart options").click()
    app.field("Log scale").uncheck()
    eventually(lambda: app.plot("Cost").evaluate(scale) == "linear")
