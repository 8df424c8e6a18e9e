"""The timeline, forks, the walk through a step, and the cost surface."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.test_access import violations
from tests.servers import eventually
from tests.specs import small


def rewind(app, step):
    app.field("Timeline").fill(str(step))
    expect(app.status).to_have_text("Rewound")


def test_rewinding_and_forking(visit, server):
    app = visit(small(20))
    app.train()
    [parent] = app.runs()
    picture = app.region("Result").locator("canvas").first
    track = app.field("Timeline").bounding_box()
    middle = track["y"] + track["height"] / 2
    app.page.mouse.move(track["x"] + track["width"] - 8, middle)
    app.page.mouse.down()
    with app.page.expect_response(lambda reply: "views/boundary?step=" in reply.url):
        app.page.mouse.move(track["x"] + track["width"] / 2, middle, steps=5)
    app.page.mouse.up()
    assert 90 < int(app.field("Timeline").input_value()) < 110
    late = picture.evaluate("canvas => canvas.toDataURL()")
    with app.page.expect_response(lambda reply: reply.url.endswith("/histograms/3")):
        rewind(app, 3)
    eventually(lambda: picture.evaluate("canvas => canvas.toDataURL()") != late)
    assert violations(app.page) == []

    rewind(app, 40)
    app.button("Fork here").click()
    expect(app.status).to_have_text("Forked")
    app.field("Optimizer").select_option("sgd")
    app.type("Learning rate", 0.5)
    app.train()
    fork, same = app.runs()  # those made on the way are gone
    assert (same, fork["parent"]) == (parent, {"id": parent["id"], "step": 40})
    assert {"type": "sgd", "learning_rate": 0.5}.items() <= fork["spec"]["optimizer"].items()
    eventually(lambda: app.last_step() == 200)
    assert app.trace("Cost", "change")["text"][-1].startswith("SGD")
    old, new = (np.array(app.trace("Cost", name)["y"]) for name in ("previous run", "training"))
    assert np.flatnonzero(old != new)[0] == 41  # step 42 is the first to feel the new optimizer


def test_a_fork_with_a_star_is_not_cleared_away_by_the_next_edit(visit, server):
    app = visit(small())
    app.train()
    rewind(app, 20)
    app.button("Fork here").click()
    expect(app.status).to_have_text("Forked")
    starred = eventually(app.shown, lambda shown: shown == app.runs()[0]["id"])
    server.call("PATCH", f"runs/{starred}/annotation", {"starred": True})
    app.type("Batch size", 4)
    app.train()
    assert [run["starred"] for run in app.runs()] == [False, True, False]


def test_an_edit_while_rewound_forks_and_leaves_the_run_alone(visit):
    app = visit(small())
    app.train()
    [parent] = app.runs()
    rewind(app, 10)
    app.button("Back to now").click()
    expect(app.status).to_contain_text("Finished")
    rewind(app, 20)
    app.type("Batch size", 4)
    expect(app.status).to_have_text("Forked")
    fork, same = app.runs()
    assert same == parent
    assert fork["changes"] == [{"step": 20, "settings": {"training.batch_size": 4}}]


def test_walking_through_a_step(visit, server):
    app = visit(small())
    app.train()
    rewind(app, 7)
    app.button("Walk through a step").click()
    dialog = app.page.get_by_role("dialog", name="Inside step 8")
    heading = dialog.get_by_role("heading", level=3)
    expect(heading).to_have_text("The batch")
    app.button("Next").click()
    expect(heading).to_have_text("Weighted sum")
    expect(dialog.get_by_role("figure", name="Z[1]")).to_contain_text("4×8")
    expect(dialog.locator(".katex")).to_have_count(1)
    app.page.keyboard.press("ArrowRight")
    expect(heading).to_have_text("Tanh")
    app.button("J").click()
    cost = server.metrics(app.runs()[0]["id"])["cost"][7]
    expect(dialog.get_by_role("figure", name="J")).to_contain_text(f"{cost:.4f}")
    assert violations(app.page) == []
    dialog.get_by_text("Update", exact=True).click()
    expect(dialog.get_by_role("figure", name="S_dW[1] new")).to_be_visible()
    app.button("Check the gradients").click()
    expect(dialog.get_by_role("status")).to_have_text("The gradients are right")
    expect(dialog.get_by_role("cell", name="agrees")).to_have_count(4)
    assert violations(app.page) == []


@pytest.mark.parametrize("size", [(1280, 800), (390, 720)])
def test_the_walk_reaches_every_number_and_skips_no_stop(visit, size):
    spec = small(layers=[{"type": "dense", "units": 20, "activation": "tanh"}])
    app = visit(spec, viewport={"width": size[0], "height": size[1]})
    app.train()
    app.button("Walk through a step").click()
    dialog = app.page.get_by_role("dialog")
    heading = dialog.get_by_role("heading", level=3)
    app.button("Backward").click()
    app.page.keyboard.press("ArrowRight")
    expect(heading).to_have_text("Cross-entropy")
    app.page.keyboard.press("ArrowRight")
    expect(heading).to_have_text("Weighted sum")
    app.button("Later columns of W[2]").click()
    expect(dialog.get_by_role("figure", name="W[2]", exact=True)).to_contain_text("[0:1, 8:16]")
    app.type("First of the rows of A[1]", 17)
    app.button("Later examples").click()
    expect(dialog.get_by_role("figure", name="A[1]", exact=True)).to_contain_text("[17:20, 4:8]")
    stage = dialog.get_by_role("group", name="This stop")
    assert stage.evaluate("stage => stage.scrollWidth <= stage.clientWidth")
    assert violations(app.page) == []


def test_the_surface_and_a_race(visit):
    app = visit(small())
    app.train()
    app.button("Cost surface").click()
    paths = app.page.get_by_role("list", name="Paths")
    expect(paths).to_contain_text("at step 50")
    app.button("Try a model with two parameters").click()
    expect(app.page.get_by_text("The exact cost")).to_be_visible()
    expect(paths).to_contain_text("at step 60")
    app.type("Learning rate of SGD", 5)
    app.button("Race").click()
    expect(paths.get_by_text("at step 100")).to_have_count(3)
    expect(paths).to_contain_text("SGD exploded")
    assert violations(app.page) == []
