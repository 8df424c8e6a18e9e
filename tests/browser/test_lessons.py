"""One lesson and one challenge, from the header's link to the remembered tick."""

import pytest
from playwright.sync_api import expect

from tests.browser.playground import Playground
from tests.browser.test_access import violations
from tests.servers import eventually
from tests.specs import small


def open_entry(playground, week, title):
    playground.page.get_by_role("link", name="Lessons", exact=True).click()
    course = playground.region("Course")
    folded = course.locator("details", has_text=f"Week {week}:")
    if folded.get_attribute("open") is None:
        folded.locator("summary").click()
    course.get_by_role("link", name=title).click()
    expect(playground.page.get_by_role("heading", name=title)).to_be_visible()


def judge(playground, ruling):
    playground.button("Challenge").click()
    playground.button("Judge my run").click()
    expect(playground.page.get_by_text(ruling)).to_be_visible()
    assert violations(playground.page) == []
    playground.page.keyboard.press("Escape")


def test_predict_run_and_open_an_arm(visit, server):
    playground = visit(small())
    page = playground.page
    playground.train()
    draft = playground.spec()
    open_entry(playground, 2, "A hidden layer")
    expect(page.get_by_role("img", name="A plot of the data")).to_be_visible()
    why = page.get_by_text("Several straight pieces make a fence")
    expect(why).to_have_count(0)
    assert violations(page) == []
    expect(playground.button("Run the experiment")).to_be_disabled()
    page.get_by_role("radio", name="A little worse").click()
    playground.button("Run the experiment").click()
    outcome = playground.region("Outcome")
    expect(outcome).to_contain_text("Not quite. The answer is “Hardly better than a coin”")
    [sweep] = server.call("GET", "sweeps", lesson="hidden-layer")["sweeps"]
    for arm in server.call("GET", f"sweeps/{sweep['id']}")["arms"]:
        measured = arm["scores"]["validation_accuracy"]["mean"]
        expect(outcome).to_contain_text(f"got {measured:.1%}")
    expect(why).to_be_visible()
    line, fence = (
        playground.region(arm).locator("canvas").evaluate("canvas => canvas.toDataURL()")
        for arm in ("Logistic regression", "One hidden layer")
    )
    assert line != fence
    assert violations(page) == []

    link = page.url
    page.get_by_role("link", name="Next:").press("Enter")
    expect(page.get_by_role("heading", name="The chain rule")).to_be_focused()
    page.get_by_role("link", name="Playground").click()
    expect(playground.status).to_contain_text("Finished")
    assert playground.spec() == draft

    page.goto(link)
    page.reload()
    expect(outcome).to_be_visible()
    expect(playground.region("Course")).to_contain_text("1 of")
    playground.button("One hidden layer").click()
    expect(playground.status).to_be_visible()
    spec = playground.spec()
    assert (spec["data"]["id"], spec["layers"][0]["units"]) == ("circle", 6)
    server.call("DELETE", f"sweeps/{sweep['id']}")


@pytest.mark.parametrize(
    ("lesson", "arm", "picture"),
    [("symmetry", "Random", "[data-wire]"), ("input-scaling", "Raw", ".scatterlayer .trace")],
)
def test_a_linked_lesson_shows_each_arms_insides(new_page, server, lesson, arm, picture):
    app = Playground(new_page(), server)
    app.page.goto(f"{server.link}#/lessons/{lesson}")
    app.page.get_by_role("radio").first.click()
    app.button("Run the experiment").click()
    expect(app.region("Outcome")).to_be_in_viewport()
    expect(app.region(arm).locator(picture).first).to_be_attached()
    assert violations(app.page) == []
    app.page.get_by_text("More about these runs").click()
    app.region("All scores").get_by_role("combobox").select_option("training_cost")
    expect(app.page.get_by_role("columnheader", name="Batch cost")).to_be_visible()
    [sweep] = server.call("GET", "sweeps", lesson=lesson)["sweeps"]
    server.call("DELETE", f"sweeps/{sweep['id']}")


def test_repair_a_net(visit, server):
    playground = visit()
    page = playground.page
    open_entry(playground, 1, "The cost that runs away")
    playground.button("Give me a hint").click()
    expect(page.get_by_role("list", name="Hints").get_by_role("listitem")).to_have_count(1)
    assert violations(page) == []
    expect(page.get_by_text("Validation R²: at least 0.950")).to_be_visible()
    playground.button("Open in the playground").click()
    expect(playground.field("Batch size")).to_be_disabled()
    playground.button("Play").click()
    expect(playground.status).to_contain_text("Diverged")
    judge(playground, "Not yet.")

    page.get_by_role("button", name="Coach:").click()
    expect(page.get_by_role("dialog")).to_contain_text("the repair is yours to find")
    expect(playground.button("Run the repair")).to_have_count(0)
    page.keyboard.press("Escape")
    elsewhere = visit()  # another browser, so only the server can tell it of the challenge
    expect(elsewhere.button("Challenge")).to_be_visible()
    elsewhere.page.close()
    playground.type("Learning rate", 0.05)
    playground.train()
    judge(playground, "Solved!")
    expect(playground.button("Train longer")).to_have_count(0)
    page.reload()
    expect(playground.field("Batch size")).to_be_disabled()
    playground.button("Challenge").click()
    playground.button("Leave the challenge").click()
    expect(playground.field("Batch size")).to_be_enabled()
    eventually(lambda: not server.call("GET", "progress")["challenge/runaway"]["attempting"])
    open_entry(playground, 1, "The cost that runs away")
    expect(page.get_by_role("heading", name="you have solved this")).to_be_visible()


def test_two_tabs_and_an_older_browser_add_to_one_progress(visit, server):
    first = visit()
    older = '{"state": {"entries": {"softmax": {"done": true}}}, "version": 0}'
    first.page.evaluate("text => localStorage.setItem('nablab-lessons', text)", older)
    first.page.reload()
    second = Playground(first.page.context.new_page(), server).open()
    for tab in (first, second):
        open_entry(tab, 6, "Sixteen identical twins")
    first.button("Give me a hint").click()
    open_entry(second, 2, "Layers with and without an activation")
    second.page.get_by_role("radio").first.click()
    expect(second.page.get_by_role("radio").first).to_be_checked()
    exercise = second.region("Course").get_by_role("link", name="Exercise: ReLU and its slope")
    exercise.click()
    second.field("My work has passed the check").click()
    expect(exercise.get_by_role("img", name="done")).to_be_visible()
    entries = {"softmax", "challenge/identical-twins", "non-linearity", "exercise/relu"}
    progress = eventually(lambda: server.call("GET", "progress"), entries.issubset)
    assert (progress["challenge/identical-twins"]["hints"], progress["softmax"]["done"]) == (
        1,
        True,
    )
