"""One lesson and one challenge, from the header's link to the remembered tick."""

from playwright.sync_api import expect

from tests.browser.test_access import violations


def open_entry(playground, title):
    playground.page.get_by_role("link", name="Lessons", exact=True).click()
    playground.region("Course").get_by_role("button", name=title).click()


def judge(playground, ruling):
    playground.button("Challenge").click()
    playground.button("Judge my run").click()
    expect(playground.page.get_by_text(ruling)).to_be_visible()
    assert violations(playground.page) == []
    playground.page.keyboard.press("Escape")


def test_predict_run_and_open_an_arm(visit, server):
    playground = visit()
    page = playground.page
    open_entry(playground, "Logistic regression against a hidden layer")
    expect(playground.button("Run the experiment")).to_be_disabled()
    page.get_by_role("radio", name="A little worse").check()
    playground.button("Run the experiment").click()
    outcome = playground.region("Outcome")
    expect(outcome).to_contain_text("Not quite. The answer is “Hardly better than a coin”")
    [sweep] = server.call("GET", "sweeps", lesson="hidden-layer")["sweeps"]
    for arm in server.call("GET", f"sweeps/{sweep['id']}")["arms"]:
        measured = arm["scores"]["validation_accuracy"]["mean"]
        expect(outcome.get_by_role("row", name=arm["label"])).to_contain_text(f"{measured:.1%}")
    expect(playground.region("Result")).to_be_visible()
    assert violations(page) == []

    page.reload()
    expect(outcome).to_be_visible()
    expect(playground.region("Course")).to_contain_text("1 of")
    playground.button("One hidden layer").click()
    expect(playground.status).to_be_visible()
    spec = playground.spec()
    assert (spec["data"]["id"], spec["layers"][0]["units"]) == ("circle", 6)
    server.call("DELETE", f"sweeps/{sweep['id']}")


def test_repair_a_net(visit):
    playground = visit()
    page = playground.page
    open_entry(playground, "The cost that runs away")
    playground.button("Give me a hint").click()
    expect(page.get_by_role("list", name="Hints").get_by_role("listitem")).to_have_count(1)
    assert violations(page) == []
    playground.button("Open in the playground").click()
    playground.button("Play").click()
    expect(playground.status).to_contain_text("Diverged")
    judge(playground, "Not yet.")

    playground.type("Learning rate", 0.05)
    playground.train()
    judge(playground, "Solved!")
    page.reload()
    open_entry(playground, "The cost that runs away")
    expect(page.get_by_role("heading", name="you have solved this")).to_be_visible()
