"""A newcomer's first minutes: the guide line, the introduction, the simple view and the pace."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.playground import dense
from tests.browser.test_access import PHONE, overflow, violations
from tests.servers import eventually
from tests.specs import small


@pytest.fixture(autouse=True)
def _newcomer(server):
    server.http.patch("/api/progress/opening", json={"done": None}).raise_for_status()


def link(app, name):
    return app.page.get_by_role("link", name=name)


def test_a_newcomer_goes_from_one_neuron_to_a_layer(visit, server):
    app = visit()
    page, card = app.page, app.region("Introduction")
    expect(app.region("Guide")).to_contain_text("Tell each point's colour")
    expect(app.region("Network").get_by_role("button", name="Input x₂")).to_be_visible()
    link(app, "New here?").click()

    loss, handle = app.field("Your loss"), page.get_by_role("button", name="Handle 1")
    handle.hover()
    assert float(loss.inner_text()) > 0.3
    box = handle.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"], box["y"] + 330)
    page.mouse.up()
    for _ in range(9):
        page.get_by_role("button", name="Handle 2").press("ArrowUp")
    expect(card).to_contain_text("trained a neuron by hand")
    assert float(loss.inner_text()) < 0.1
    assert violations(page) == []

    link(app, "Next").click()
    app.button("Play").click()
    expect(card).to_contain_text("100.0% right")
    link(app, "Next").click()
    expect(app.status).to_contain_text("Ready")
    app.button("Play").click()
    expect(card).to_contain_text(re.compile(r"[45]\d\.\d% right"))
    link(app, "Next").click()
    app.add("Dense", 1)
    expect(app.status).to_contain_text("Ready")
    app.button("Play").click()
    expect(card).to_contain_text("fence the disc in")
    page.reload()
    expect(card).to_contain_text("fence the disc in")
    link(app, "Next").click()
    app.button("Walk through a step").click()
    expect(page.get_by_role("dialog")).to_contain_text("Backward")
    page.keyboard.press("Escape")
    expect(card).to_contain_text("The formulas can wait")
    assert violations(page) == []
    assert [run["spec"]["data"]["id"] for run in app.runs()] == ["circle", "circle", "blobs"]

    app.button("Go on in the simple view").click()
    expect(page.get_by_role("radio", name="Spiral")).to_be_checked()
    expect(page.get_by_role("switch", name="Simple view")).to_be_checked()
    expect(link(app, "Introduction")).to_be_visible()
    expect(link(app, "New here?")).to_have_count(0)


def test_the_offer_once_skipped_is_gone_in_any_browser(visit, server):
    app = visit(**PHONE)
    app.button("Skip the introduction").tap()
    eventually(lambda: server.call("GET", "progress").get("opening", {}).get("done"))
    other = visit(small(), **PHONE)
    link(other, "Introduction").tap()
    expect(other.page.get_by_role("button", name="Handle 1")).to_be_in_viewport()
    assert overflow(other.page)[0] == 0
    other.button("Skip the rest").tap()
    expect(other.page.get_by_role("radio", name="Moons")).to_be_checked()


def test_on_a_phone_the_fourth_stage_shows_the_net_and_then_its_result(visit, server):
    app = visit(**PHONE)
    app.page.goto(f"{server.url}/#/introduction/4")
    expect(app.button("Add a layer at place 1")).to_be_in_viewport()
    app.add("Dense", 1)
    expect(app.status).to_contain_text("Ready")
    app.button("Play").tap()
    expect(app.region("Result")).to_be_in_viewport(ratio=0.7)


def test_the_simple_view_names_the_settings_that_it_hides(visit):
    spec = small(optimizer={"type": "momentum", "learning_rate": 0.3}, regularization={"l2": 2})
    app = visit(spec | {"data": {"id": "moons", "noise": 0.2, "examples": 500}})
    app.page.get_by_role("switch", name="Simple view").check()
    note = app.page.get_by_role("note", name="Other settings")
    expect(note).to_have_text(
        "Also set · Noise: 0.2 · Optimizer: Momentum · L2: 2 · Batch size: 8 · Show all settings"
    )
    for hidden in (app.field("Optimizer"), app.field("Noise"), app.region("Histograms")):
        expect(hidden).to_have_count(0)
    app.train()
    expect(app.region("Guide")).to_contain_text("What next")
    assert violations(app.page) == []
    app.page.reload()
    app.button("Show all settings").click()
    expect(app.field("Optimizer")).to_have_value("momentum")


def test_the_page_paces_a_small_run_unless_told_not_to(visit):
    app = visit(small(), reduced_motion="no-preference")
    expect(app.field("Pace")).to_have_value("10")  # 50 steps in five seconds
    assert app.spec()["training"]["steps_per_second"] is None
    app.button("Step").click()
    expect(app.region("Player")).to_contain_text("Step 1 of")
    [run] = eventually(app.runs)
    assert run["spec"]["training"]["steps_per_second"] == 10
    app.field("Pace").select_option(label="Flat out")
    app.train()
    app.button("Reset").click()
    expect(app.status).to_contain_text("Ready")
    app.train()
    assert [run["spec"]["training"]["steps_per_second"] for run in app.runs()] == [None, None]


def test_a_layer_is_not_added_to_a_net_that_has_changed_meanwhile(visit):
    app, held = visit(small(layers=[dense(3), dense(4)])), []
    app.button("Dense, layer 1").press("Delete")
    app.page.route("**/api/layers", lambda route: held.append(route))
    app.button("Add a layer at place 2").click()
    with app.page.expect_request("**/api/layers"):
        app.page.get_by_role("dialog").get_by_role("button", name="Dropout", exact=True).click()
    app.button("Undo").click()
    expect(app.button("Dense, layer 2")).to_be_visible()
    held.pop().continue_()
    expect(app.page.get_by_text("The net changed meanwhile")).to_be_visible()
    assert [layer["units"] for layer in app.spec()["layers"]] == [3, 4]
