"""Which gestures reach a saved run, and which make a new draft."""

from playwright.sync_api import expect

from tests.browser.playground import Playground, fragment
from tests.servers import eventually
from tests.specs import ENDLESS, small


def paused(visit, **settings):
    app = visit(small(ENDLESS, pace=200, **settings))
    app.button("Play").click()
    eventually(lambda: app.last_step() > 20)
    app.button("Pause").click()
    expect(app.status).to_have_text("Paused")
    return app, app.runs()[0]


def set_more(app, name, value):
    app.button("More training settings").click()
    app.type(name, value)
    app.page.keyboard.press("Escape")


def test_a_name_is_for_the_next_run_unless_the_run_is_renamed(visit, server):
    app = visit(small(name="baseline"))
    app.train()
    set_more(app, "Name", "wider")
    app.button("Increase Units").click()
    expect(app.status).to_have_text("Ready to train")
    app.train()
    assert [run["name"] for run in app.runs()] == ["wider", "baseline"]

    server.call("PATCH", f"runs/{app.shown()}", {"name": "from afar"})
    app.button("More training settings").click()
    expect(app.field("Name")).to_have_value("from afar")
    app.type("Name", "best")
    app.button("Rename the run on show too").click()
    eventually(lambda: app.runs()[0]["name"] == "best")


def test_a_link_to_the_same_net_is_a_new_draft(visit):
    app, run = paused(visit)
    other = small(ENDLESS, pace=200, name="other", optimizer={"learning_rate": 0.5})
    app.page.goto(f"{app.server.url}/{fragment(other)}")
    expect(app.status).to_have_text("Ready to train")
    assert app.runs() == [run]


def test_a_change_from_elsewhere_is_shown_and_told_in_the_list_and_on_sharing(visit, server):
    app, run = paused(visit)
    server.call("PATCH", f"runs/{run['id']}", {"optimizer": {"learning_rate": 0.2}})
    expect(app.field("Learning rate")).to_have_value("0.2")
    eventually(lambda: app.trace("Cost", "change")["x"] == [run["step"]])
    app.button("Share").click()
    expect(app.page.get_by_role("menu")).to_contain_text("another curve")
    app.page.get_by_role("link", name="Runs", exact=True).click()
    expect(app.region("Runs")).to_contain_text(f"at 0.2 after a change at step {run['step']}")


def test_a_refusal_is_shown_and_the_run_stays(visit):
    app, run = paused(visit)
    set_more(app, "Epochs", 1)
    expect(app.page.get_by_text("The run is already at step")).to_be_visible()
    assert app.spec()["training"]["epochs"] == ENDLESS
    assert app.shown() == run["id"]


def test_train_longer_acts_once_at_the_new_rate(visit):
    app = visit(small(epochs=5))
    app.train()
    app.type("Learning rate", "0,002")
    expect(app.page.get_by_text("This run ended before your change")).to_be_visible()
    app.button("Train longer").dblclick(delay=60)
    expect(app.region("Player")).to_contain_text("Step 100 of 100")
    [run] = app.runs()
    settings = {"optimizer.learning_rate": 0.002, "training.epochs": 10}
    assert run["changes"] == [{"step": 50, "settings": settings}]


def test_a_fork_outlives_a_reload_and_an_edit_that_it_cannot_take(visit):
    app = visit(small())
    app.train()
    [parent] = app.runs()
    app.field("Timeline").fill("20")
    app.button("Fork here").click()
    expect(app.status).to_have_text("Forked")
    app.page.reload()
    app.button("Increase Units").click()
    expect(app.page.get_by_text("A fork keeps its parent's net")).to_be_visible()
    app.type("Batch size", 4)
    fork, same = eventually(app.runs, lambda runs: len(runs) == 2 and runs[0]["changes"])
    assert (same, fork["parent"]) == (parent, {"id": parent["id"], "step": 20})
    assert app.spec()["layers"] == parent["spec"]["layers"]


def test_runs_and_pages_of_runs_have_addresses(visit, server):
    server.train(small(name="oldest", optimizer={"learning_rate": 0.07}))
    for _ in range(25):
        server.start(small(), paused=True)
    app = visit()
    app.page.get_by_role("link", name="Runs", exact=True).click()
    app.page.get_by_label("next page").click()
    link = app.page.get_by_role("link", name="oldest")
    with app.page.context.expect_page() as opened:
        link.click(button="middle")
    expect(Playground(opened.value, server).field("Learning rate")).to_have_value("0.07")

    link.click()
    expect(app.status).to_contain_text("Finished")
    app.page.go_back()
    expect(link).to_be_visible()


def test_the_keyboard_stays_near_a_control_that_goes(visit, server):
    server.train(small(name="older"))
    app = visit(small())
    app.train()
    app.button("Train longer").press("Enter")
    expect(app.region("Player")).to_contain_text("Step 100 of 100")
    expect(app.button("Play")).to_be_focused()
    app.button("Reset").press("Enter")
    expect(app.button("Play")).to_be_focused()
    app.button("Undo").press("Enter")
    expect(app.button("Redo")).to_be_focused()
    app.page.get_by_role("link", name="Runs", exact=True).press("Enter")
    app.button("Delete").first.press("Enter")
    app.button("Delete for good").press("Enter")
    expect(app.field("Select older")).to_be_focused()
