"""The coach and the layers' measurements."""

from playwright.sync_api import expect

from tests.browser.playground import dense
from tests.browser.test_access import violations
from tests.servers import eventually
from tests.specs import small

DEEP = small(40, layers=[dense(6, "sigmoid")] * 8, optimizer={"type": "sgd", "learning_rate": 0.1})


def drawn(app, tile):
    plot = app.page.get_by_role("group", name=tile, exact=True).locator(".js-plotly-plot")
    return plot.evaluate("plot => plot.data.map(({name, y}) => ({name, y}))")


def test_one_click_runs_the_repair_beside_the_original(visit):
    # This repair changes only the rate, which could have been done to the sick run itself.
    app = visit(small(200, optimizer={"type": "adam", "learning_rate": 1e-6}))
    app.train()
    app.button("Coach: The learning rate is too low").click()
    expect(app.page.get_by_role("dialog")).to_contain_text("Weights have moved by")
    tried = app.page.get_by_text("Tried:").locator("..").inner_text()
    app.button("Run the repair").press("Enter")
    expect(app.button("Play").or_(app.button("Pause"))).to_be_focused()
    repaired, sick = eventually(
        app.runs, lambda runs: [r["status"] for r in runs] == ["finished"] * 2
    )
    assert sick["spec"]["optimizer"]["learning_rate"] == 1e-6
    assert repaired["validation"]["cost"] < 0.5 * sick["validation"]["cost"]
    assert f"{repaired['validation']['accuracy']:.1%}." in tried
    eventually(lambda: app.last_step(trace="previous run") == app.last_step() == 2000)
    expect(app.page.get_by_role("button", name="Coach")).to_be_hidden()


def test_a_run_that_blew_up_does_not_flatten_its_repair(visit):
    app = visit(small(200, optimizer={"type": "adam", "learning_rate": 1000}))
    app.train()
    app.button("Coach: The learning rate is too high").click()
    app.button("Run the repair").click()
    eventually(lambda: app.last_step() == 2000)
    top = app.plot("Cost").evaluate("plot => plot.layout.yaxis.range[1]")
    traces = app.traces("Cost")
    assert max(traces["each step"]["y"]) < top < max(traces["previous run"]["y"]) / 2


def test_a_vanishing_gradient_shows_in_the_layers(visit):
    app = visit(DEEP)
    app.train()
    app.button("Coach: The gradient vanishes").click()
    expect(app.button("Run the repair")).to_be_visible()
    assert violations(app.page) == []
    app.button("See it in the layers").click()
    sizes = drawn(app, "Gradient size")[0]["y"]
    last = app.server.call("GET", f"runs/{app.runs()[0]['id']}/histograms")["histograms"][-1]
    assert sizes == [t["measures"]["size"] for t in last["tensors"] if t["kind"] == "gradients"]
    assert sizes[0] < sizes[-1] / 100
    ridges = eventually(lambda: drawn(app, "Gradients"), lambda ridges: len(ridges) == 12)
    assert (ridges[0]["name"], ridges[-1]["name"]) == ("Step 0", "Step 400")
    assert violations(app.page) == []


def test_see_it_in_the_layers_opens_the_layer_at_fault(visit):
    app = visit(small(200, layers=[dense(8), dense(8, "relu") | {"init": "zeros"}]))
    app.train()
    app.button("Coach: The units started as copies").click()
    app.button("See it in the layers").click()
    expect(app.field("Layer")).to_have_value("2")


def test_a_layer_opens_its_own_histograms(visit):
    app = visit(small(layers=[dense(4), dense(3, "relu")]))
    app.train()
    app.button("Dense, layer 2").click()
    app.button("Histograms through time").click()
    expect(app.field("Layer")).to_have_value("2")
    expect(app.page.get_by_role("img", name="activations. Step 0 from 0.000")).to_be_visible()
