from playwright.sync_api import expect

from tests.browser.test_access import violations
from tests.servers import eventually
from tests.specs import ENDLESS, small


def go_to_runs(app):
    app.page.get_by_role("link", name="Runs", exact=True).click()


def test_a_scripts_run_is_reopened_with_its_net_and_curves(visit, server):
    run = server.train(small(name="from a script"))
    app = visit()
    go_to_runs(app)
    app.page.get_by_role("link", name="from a script").click()
    expect(app.status).to_contain_text("Finished")
    assert app.spec() == run["spec"]
    cost = server.metrics(run["id"])["cost"]
    eventually(lambda: app.trace("Cost", "each step")["y"] == cost)


def test_opening_other_runs_neither_halts_nor_deletes_any(visit, server):
    waiting = server.start(small(name="waiting"), paused=True)
    app = visit(small(ENDLESS, pace=100))
    app.button("Play").click()
    app.see_it_move()
    go_to_runs(app)
    app.page.get_by_role("link", name="waiting").click()
    expect(app.status).to_have_text("Ready to train")
    app.add("Dense", 1)
    app.train()
    assert server.run(waiting)["status"] == "paused"
    assert [run["status"] for run in app.runs()] == ["finished", "running"]


def test_the_run_on_show_is_renamed_and_deleted(visit):
    app = visit(small())
    app.train()
    go_to_runs(app)
    app.button("Rename").click()
    app.type("Name", "<i>best</i>")
    expect(app.page.get_by_role("link", name="<i>best</i>")).to_be_visible()
    assert app.runs()[0]["name"] == "<i>best</i>"

    app.button("Delete").click()
    app.button("Delete for good").click()
    expect(app.page.get_by_text("No runs yet")).to_be_visible()
    assert app.runs() == []
    app.page.get_by_role("link", name="Train one").click()
    expect(app.status).to_have_text("Ready to train")


def test_an_unplayed_net_is_no_run_and_a_plain_server_is_no_classroom(visit, server):
    app = visit()
    expect(app.region("Network").locator("canvas").first).to_be_visible()
    assert server.call("GET", "runs")["total"] == 0
    expect(app.page.get_by_role("link", name="Class", exact=True)).to_have_count(0)
    expect(app.page.get_by_role("button", name="Signed in as")).to_have_count(0)


def test_runs_are_noted_starred_found_sorted_and_deleted_together(visit, server):
    best, *_ = (server.train(small(n, name=f"net {n}"))["id"] for n in (9, 1, 5))
    app = visit()
    page, links = app.page, app.page.get_by_role("table").get_by_role("link")
    row = page.get_by_role("row").filter(has_text="net 9")
    note = page.get_by_role("dialog").get_by_role("textbox")
    go_to_runs(app)
    row.get_by_role("button", name="Note").click()
    note.fill("<b>mine</b>")
    page.reload()
    expect(row).to_contain_text("Not saved yet: <b>mine</b>")

    server.call("PATCH", f"runs/{best}/annotation", {"note": "from elsewhere"})
    row.get_by_role("button", name="Note").click()
    app.button("Save").click()
    expect(note).to_have_value("from elsewhere\n\n<b>mine</b>")
    assert violations(page) == []
    app.button("Save").click()
    expect(note).to_be_hidden()
    assert server.run(best)["note"] == "from elsewhere\n\n<b>mine</b>"

    row.get_by_role("button", name="Star").dblclick()
    expect(row.get_by_role("button", name="Star")).to_have_attribute("aria-pressed", "true")
    app.button("Steps").click()
    expect(links).to_have_text(["net 9", "net 5", "net 1"])
    app.field("Search the runs").press_sequentially("MINE")
    expect(links).to_have_text(["net 9"])
    links.click()
    expect(app.status).to_contain_text("Finished")
    page.go_back()
    expect(app.field("Search the runs")).to_have_value("MINE")
    app.button("Clear the search").click()
    expect(links).to_have_text(["net 9", "net 5", "net 1"])

    app.field("Select all on this page").check()
    app.button("Delete 3 runs").click()
    expect(app.button("Delete for good")).to_be_visible()
    assert violations(page) == []
    app.button("Delete for good").click()
    expect(links).to_have_text(["net 9"])
