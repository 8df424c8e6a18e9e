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
    app.field("Select narrow").check()
    app.field("Select wide").check()
    app.button("Compare 2 runs").click()

    settings = app.page.get_by_role("table", name="Settings that differ").locator("tbody").first
    expect(settings.locator("th, td")).to_have_text(["Layer 1 units", "4", "9"])
    assert lines(app)["wide"]["y"] == server.metrics(wide["id"])["validation"]["cost"]
    for axis, end in [("Epoch", 5), ("Time", wide["seconds"])]:
        app.page.get_by_role("radiogroup").get_by_text(axis).click()
        eventually(lambda end=end: lines(app)["wide"]["x"][-1] == pytest.approx(end))
    assert violations(app.page) == []


def test_a_sweep_is_mended_run_sorted_and_opened(visit, server):
    app = visit(small(20))
    follow(app, "Sweeps")
    app.field("Values of setting 1").fill("0.0001, 0.1")
    app.button("Add a setting").click()
    app.type("Values of setting 2", "0, 6")
    expect(app.page.get_by_text("and “Layer 1 units” at 0")).to_be_visible()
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
    expect(heat).to_contain_text("Layer 1 units down, Learning rate across")
    assert violations(app.page) == []

    app.button("Validation cost").click()
    top = app.page.get_by_role("table", name="Arms").get_by_role("link").first
    expect(top).to_have_text(best["label"])
    top.click()
    expect(app.status).to_contain_text("Finished")
    assert app.spec() == server.run(best["runs"][0])["spec"]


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
    expect(app.page.get_by_text("0 of 20 runs done, stopped")).to_be_visible()
    follow(app, "All sweeps")
    row = app.page.get_by_role("row", name="Learning rate on XOR")
    row.get_by_role("button", name="Delete").click()
    app.button("Delete for good").click()
    expect(row).to_be_hidden()


def compare(app, *runs):
    app.page.evaluate("ids => location.hash = `#/compare/${ids}`", ",".join(r["id"] for r in runs))
    expect(app.page.get_by_role("table", name="Settings that differ")).to_be_visible()


def test_a_fork_and_its_shorter_parent_are_one_line_up_to_the_fork(visit, server):
    parent = server.train(small(100, name="parent"))
    changes = {"name": "fork", "training": {"batch_size": 2, "epochs": 200}}
    fork = server.call("POST", f"runs/{parent['id']}/fork", {"step": 800, "changes": changes})
    app = visit()
    compare(app, parent, server.wait(fork["id"]))
    app.field("Measure").select_option("Training cost")
    for axis, at, end in [("Step", 800, 8000), ("Epoch", 80, 80 + 7200 / 40)]:
        app.page.get_by_role("radiogroup").get_by_text(axis).click()
        drawn = eventually(
            lambda: lines(app),
            lambda drawn, end=end: (
                len(drawn["parent"]["x"]) > 200 and drawn["fork"]["x"][-1] == end
            ),
        )
        shared = [
            [(x, y) for x, y in zip(line["x"], line["y"], strict=True) if x <= at]
            for line in drawn.values()
        ]
        assert shared[0] == shared[1] != []


def test_accuracy_and_r_squared_each_go_by_their_name(visit, server):
    runs = server.train(small(data={"id": "plane"})), server.train(small())
    app = visit()
    compare(app, *runs)
    accuracy = f"{runs[1]['validation']['accuracy']:.1%}"
    cells = app.page.get_by_role("row", name="Validation accuracy").get_by_role("cell")
    expect(cells).to_have_text(["–", accuracy])
    expect(app.page.get_by_role("row", name="Validation R²").get_by_role("cell").last).to_have_text(
        "–"
    )
    app.field("Measure").select_option("Validation accuracy or R²")


def show(app, server, spec, vary, **fields):
    sweep = server.call("POST", "sweeps", {"spec": spec, "vary": vary, **fields})
    app.page.evaluate("id => location.hash = `#/sweeps/${id}`", sweep["id"])
    expect(app.page.get_by_text(f"{sweep['total']} runs, finished")).to_be_visible()


def test_a_tie_is_no_lead_and_too_few_seeds_can_be_made_more(visit, server):
    app = visit()
    show(app, server, small(), {"optimizer.clip_norm": [1000, 2000, 3000]})
    expect(app.page.get_by_text("They tie")).not_to_contain_text("lower ones")
    show(app, server, small(40), {"optimizer.learning_rate": [0.0001, 0.1]}, seeds=1)
    expect(app.page.get_by_role("cell", name="Too few seeds to tell")).to_be_visible()
    app.button("Try 10 seeds").click()
    expect(app.page.get_by_text("Its lead is more than noise")).to_be_visible()
    expect(app.page.get_by_text("means over 10 seeds")).to_be_visible()


def test_odd_values_get_plain_words_and_folds_cross_validate(visit):
    app = visit(small(20))
    follow(app, "Sweeps")
    for typed, told in [
        ("", "Give at least 1 value to try."),
        ("low to high", "With “Learning rate” at low: This should be a number."),
        ("1 to 0.1", "first number must be less than its last"),
        ("0,01", "Write a decimal with a point"),
    ]:
        app.type("Values of setting 1", typed)
        expect(app.page.get_by_text(told)).to_be_visible()
    app.field("Values of setting 1").fill("0.001, 0.1")
    app.page.get_by_text("Folds", exact=True).click()
    app.button("Start 10 runs").click()
    expect(app.page.get_by_text("10 runs, finished")).to_be_visible()
    expect(app.page.get_by_text("means over 5 folds")).to_be_visible()
    app.button("Use the best").click()
    expect(app.status).to_be_visible()
    assert (app.spec()["optimizer"]["learning_rate"], app.spec()["data"]["folds"]) == (0.1, None)
