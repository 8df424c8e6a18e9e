"""Playing, steering and editing runs."""

import json

from playwright.sync_api import expect

from tests.browser.playground import Playground, dense
from tests.servers import eventually
from tests.specs import DIVERGING, ENDLESS, small


def test_a_net_built_by_clicking_learns_and_the_charts_move(visit):
    app = visit({"data": {"id": "spiral"}, "training": {"epochs": 5000}})
    app.pick("2-D", "Circle")
    app.add("Dense", 1)
    app.add("Dense", 2)
    app.card("layers.1").get_by_role("button", name="Decrease Units").click()
    expect(app.region("Network")).to_contain_text(f"{3 * 8 + 9 * 7 + 8} parameters")
    app.field("Pace").select_option("300")
    app.button("Play").click()

    app.see_it_move("Cost")
    app.see_it_move("Accuracy")
    weights = eventually(lambda: app.traces("Histograms"))
    assert len(weights) == 3
    eventually(lambda: app.traces("Histograms") != weights)
    eventually(lambda: app.trace("Accuracy", "validation")["y"], lambda y: y and y[-1] > 0.9)
    [run] = app.runs()
    assert [layer["units"] for layer in run["spec"]["layers"]] == [8, 7]


def test_space_plays_and_pauses_and_step_takes_one(visit):
    app = visit(small(ENDLESS, pace=100))
    app.button("Increase Batch size").click()  # Space mustn't press it again
    app.page.keyboard.press("Space")
    app.see_it_move()
    app.page.keyboard.press("Space")
    expect(app.status).to_have_text("Paused")
    expect(app.field("Batch size")).to_have_value("10")

    [run] = app.runs()
    app.button("Step").click()
    expect(app.region("Player")).to_contain_text(f"Step {run['step'] + 1:,} of")
    eventually(lambda: app.last_step() == run["step"] + 1)

    app.button("Reset").click()
    expect(app.status).to_have_text("Ready to train")
    eventually(lambda: app.last_step() == 0)


def test_a_live_change_keeps_the_run_and_leaves_a_mark(visit):
    app = visit(small(ENDLESS, pace=100))
    app.button("Play").click()
    app.see_it_move()
    app.button("Increase Learning rate").click()
    mark = eventually(lambda: app.trace("Cost", "change"), lambda mark: any(mark["text"]))
    [run] = app.runs()
    assert run["spec"]["optimizer"]["learning_rate"] == 0.03
    assert (mark["x"], mark["text"]) == ([run["changes"][0]["step"]], ["Learning rate 0.03"])

    app.button("Chart the learning rate").click()
    eventually(lambda: set(app.trace("Learning rate", "training")["y"]) == {0.01, 0.03})


def test_any_other_edit_starts_a_new_run_beside_the_last(visit):
    app = visit(small(ENDLESS, pace=100))
    app.button("Play").click()
    app.see_it_move()
    app.add("Dense", 2)
    new, old = eventually(app.runs, lambda runs: len(runs) == 2)
    assert (new["status"], len(new["spec"]["layers"])) == ("running", 2)
    assert old["status"] == "paused"
    eventually(lambda: app.last_step(trace="previous run") == old["step"])


def test_looking_and_editing_leave_no_runs_behind(visit):
    app = visit(small())
    for _ in range(3):
        app.add("Dense", 1)
    app.train()
    assert app.server.call("GET", "runs")["total"] == 1


def test_divergence_is_explained(visit):
    app = visit(DIVERGING)
    app.button("Play").click()
    expect(app.status).to_have_text("Diverged")
    [run] = app.runs()
    expect(app.region("Network").get_by_role("alert")).to_contain_text(run["message"])


def test_a_reload_restores_the_run_the_previous_one_and_undo(visit):
    app = visit(small(layers=[dense(4)]))
    app.train()
    app.add("Dropout", 2)
    expect(app.status).to_have_text("Ready to train")
    app.train()
    eventually(lambda: app.last_step() == app.last_step(trace="previous run") == 50)
    before = app.traces("Cost")

    app.page.reload()
    expect(app.status).to_contain_text("Finished")
    eventually(lambda: app.traces("Cost") == before)
    app.button("Undo").click()
    expect(app.card("layers.1")).to_be_hidden()


def test_a_wait_shows_what_for_and_how_far_and_a_failure_says_why(new_page, server):
    """The stream is played by hand, since tests never download."""
    page, streams = new_page(), []
    page.route_web_socket("**/stream?*", lambda stream: streams.append(stream))
    app = Playground(page, server).open(small())
    eventually(lambda: app.status.is_visible() and streams)

    def announce(status, message, progress):
        state = {"step": 0, "total_steps": 50, "seconds": 0, "progress": progress}
        streams[-1].send(
            json.dumps({"type": "status", "status": status, "message": message} | state)
        )

    announce("queued", "Downloading MNIST", 0.4)
    expect(app.status).to_have_text("Downloading MNIST")
    expect(page.get_by_role("progressbar", name="Progress")).to_have_attribute(
        "aria-valuenow", "40"
    )
    announce("failed", "No mirror answered.", None)
    expect(app.region("Network").get_by_role("alert")).to_contain_text("No mirror answered.")
    expect(app.button("Try again")).to_be_visible()
