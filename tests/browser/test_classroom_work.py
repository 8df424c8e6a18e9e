"""Assignments, limits, shared data and the wall, in the page."""

from playwright.sync_api import expect

from tests.browser.classmates import class_page, classroom, join, server, tile  # noqa: F401
from tests.browser.playground import dense, fragment
from tests.browser.test_access import violations
from tests.servers import eventually
from tests.specs import DIVERGING, ENDLESS, small

# ruff: noqa: F811 (fixtures)


def test_an_assignment_locks_controls_until_it_is_left(visit, new_page, server):
    teacher = class_page(visit(small()))
    teacher.button("New assignment").click()
    teacher.field("Title").fill("Lab <b>3</b>")
    teacher.field("Instructions").fill("Tune the rate.\nThen stop.")
    for part in ("Network", "Optimizer"):
        teacher.page.get_by_role("checkbox", name=part).check()
    teacher.button("Assign to the class").click()
    teacher.region("Assignments").get_by_role("button", name="Lab <b>3</b>").click()
    expect(teacher.page.get_by_role("dialog")).to_contain_text(
        "Locked: data, network, optimizer, seed"
    )

    ada = join(new_page(), server, "Ada")
    expect(ada.page.get_by_role("dialog", name="Lab <b>3</b>")).to_contain_text("Tune the rate.")
    assert "rate.\nThen" in ada.page.get_by_role("dialog").inner_text()
    ada.button("Get to work").click()
    for locked in ("Optimizer", "Noise", "Spiral"):
        expect(ada.field(locked)).to_be_disabled()
    expect(ada.button("Add a layer at place 1")).to_have_count(0)
    ada.button("About Noise, locked").focus()
    expect(ada.page.get_by_role("tooltip")).to_contain_text("Locked by your instructor")
    ada.button("Dense, layer 1").press("Delete")
    expect(ada.page.get_by_text("Hidden layers can’t be changed")).to_be_visible()
    ada.type("Learning rate", 0.05)
    ada.train()
    expect(ada.region("Assignment")).to_contain_text("Your best")
    expect(ada.region("Assignment")).to_contain_text("1 attempt")

    ada.page.reload()
    expect(ada.field("Optimizer")).to_be_disabled()
    ada.button("Free play").click()
    ada.pick("2-D", "Circle")
    expect(ada.status).to_have_text("Ready to train")
    ada.train()
    assert ada.runs()[0]["spec"]["data"]["id"] == "circle"
    assert ada.server.me()["best"]["data"] == "moons"
    ada.button("Back to the assignment").click()
    expect(ada.field("Moons")).to_be_checked()

    teacher.button("End").click()
    teacher.button("End the assignment").click()
    expect(ada.field("Optimizer")).to_be_enabled()
    expect(ada.region("Assignment")).to_have_count(0)


def test_a_challenge_waits_to_be_opened_and_is_passed(visit, new_page, server):
    ada = join(new_page(), server, "Ada")
    ada.type("Batch size", 7)
    teacher = class_page(visit())
    teacher.button("New assignment").click()
    teacher.field("Students start from").select_option("straight-lines")
    teacher.page.get_by_role("switch", name="Allow free play").press("Space")
    teacher.button("Assign to the class").click()
    teacher.region("Assignments").get_by_role("listitem").click()
    expect(teacher.page.get_by_role("dialog")).to_contain_text("validation accuracy at least 95.0%")
    teacher.button("Close").click()

    expect(ada.region("Assignment")).to_contain_text("New assignment")
    expect(ada.field("Batch size")).to_have_value("7")
    ada.button("Play").click()
    expect(ada.page.get_by_text("Start from the assignment's settings")).to_be_visible()
    ada.button("Open the assignment").click()
    expect(ada.button("Judge my run")).to_be_visible()
    assert violations(ada.page) == []
    ada.button("Get to work").click()
    expect(ada.button("Free play")).to_have_count(0)
    ada.field("Pace").select_option(label="Flat out")
    ada.train()
    expect(ada.region("Assignment")).to_contain_text("Not passed yet")

    ada.page.evaluate("hash => location.hash = hash", fragment(ada.spec() | {"layers": [dense(8)]}))
    expect(ada.status).to_have_text("Ready to train")
    ada.train()
    expect(ada.region("Assignment").get_by_role("status")).to_have_text("Passed")
    expect(tile(teacher, "Ada").get_by_role("img", name="Passed")).to_be_visible()

    ada.page.get_by_role("link", name="Sweeps").click()
    expect(ada.page.get_by_role("textbox", name="Seeds")).to_have_value("1")
    expect(ada.field("Setting 1")).not_to_contain_text("Learning rate")


def test_the_wall_outlasts_a_failure_and_says_what_is_not_comparable(visit, server):
    ada = server.join("Ada")
    ada.train(small())
    teacher = class_page(visit(small()))
    expect(tile(teacher, "Ada")).to_contain_text("Finished")
    failed = []

    def fail(route):
        failed.append(route.fulfill(status=500))

    teacher.page.route("**/api/classroom/wall?*", fail, times=2)
    teacher.button("New assignment").click()
    teacher.page.get_by_role("checkbox", name="Data").uncheck()
    expect(teacher.page.get_by_role("dialog")).to_contain_text("not comparable")
    teacher.button("Assign to the class").click()
    expect(tile(teacher, "Ada")).to_contain_text("Not started")
    ada.train(small(data={"id": "blobs"}))
    expect(tile(teacher, "Ada")).to_contain_text("1 not comparable")
    expect(tile(teacher, "Ada")).not_to_contain_text("%")
    assert len(failed) == 2


def test_the_coach_offers_no_repair_that_breaks_a_lock(new_page, server):
    server.call("PUT", "classroom/assignment", {"spec": DIVERGING, "locked": ["optimizer"]})
    ada = join(new_page(), server, "Ada")
    ada.button("Play").click()
    ada.page.get_by_role("button", name="Coach:").click()
    why = "since it changes “Learning rate”. Locked by your instructor"
    expect(ada.page.get_by_role("dialog")).to_contain_text(why)
    expect(ada.button("Run the repair")).to_have_count(0)
    expect(ada.button("Try a tenth of the rate")).to_have_count(0)


def test_the_coach_repairs_within_the_locks(new_page, server):
    spec = DIVERGING | {"training": {"epochs": 5}}
    server.call("PUT", "classroom/assignment", {"spec": spec, "locked": ["training.epochs"]})
    ada = join(new_page(), server, "Ada")
    ada.button("Play").click()
    ada.page.get_by_role("button", name="Coach:").click()
    expect(ada.page.get_by_role("dialog")).to_contain_text("Set the learning rate")
    expect(ada.page.get_by_role("dialog")).not_to_contain_text("Train for")
    expect(ada.page.get_by_role("dialog")).to_contain_text("Tried:")
    ada.button("Run the repair").click()
    expect(ada.status).to_contain_text("Finished")


def test_a_limit_is_explained_and_shared_data_appears(visit, new_page, server):
    server.upload(name="pets.csv")
    ada = join(new_page(), server, "Ada")
    ada.server.start(small(ENDLESS, pace=1, name="slow one"))
    ada.button("Play").click()
    expect(ada.page.get_by_role("alert").filter(has_text="slow one")).to_be_visible()
    expect(ada.button("Play")).to_be_visible()

    class_page(visit()).region("Shared data").get_by_role("switch").press("Space")
    ada.page.get_by_role("tab", name="Yours and the class’s").click()
    ada.page.get_by_role("radio", name="pets").check()
    expect(ada.region("Data")).to_contain_text("Shared with the class")
    ada.button("Columns and notes").click()
    expect(ada.button("Done")).to_be_visible()
    expect(ada.button("Delete")).to_have_count(0)


def test_watching_a_run_leaves_it_and_the_instructors_work_alone(visit, server):
    ada, bo, _ = map(server.join, ("Ada", "Bo", "Cy"))
    run = ada.start(small(ENDLESS, pace=50, data={"id": ada.upload()}))
    bo.train(DIVERGING)
    teacher = visit(small(layers=[dense(3)]))
    teacher.train()
    mine, page, writes = teacher.spec(), class_page(teacher).page, []
    page.on("request", lambda sent: sent.method != "GET" and writes.append(sent.url))

    curve = tile(teacher, "Ada").locator("path[d^=M]").last
    drawn = curve.get_attribute("d")
    eventually(lambda: curve.get_attribute("d") != drawn)
    for group, name in (("Stuck 1", "Bo"), ("Not started 1", "Cy")):
        teacher.region("Students").get_by_text(group).click()
        expect(teacher.region("Students").get_by_role("listitem")).to_contain_text([name])
        expect(tile(teacher, "Ada")).to_have_count(0)
    teacher.region("Students").get_by_text("All 3").click()
    expect(teacher.field("Training curve")).to_contain_text("Accuracy or R²")
    assert violations(page) == []
    for opener in ("Project", "Manage Bo"):
        teacher.button(opener).click()
        expect(page.get_by_role("dialog")).to_be_visible()
        assert violations(page) == [], opener
        page.keyboard.press("Escape")

    page.get_by_role("link", name="Ada").click()
    expect(teacher.region("Watching")).to_contain_text("Ada’s run")
    teacher.see_it_move()
    expect(teacher.button("Pause")).to_be_disabled()
    expect(teacher.region("Network")).to_contain_text("parameters")
    expect(teacher.button("Export")).to_be_enabled()
    assert violations(page) == []
    page.keyboard.press("Space")
    teacher.button("Dense, layer 1").press("Delete")
    ada.call("PATCH", f"runs/{run}", {"optimizer": {"learning_rate": 0.0456}})
    expect(teacher.field("Learning rate")).to_have_value("0.0456")
    page.reload()
    expect(teacher.region("Watching")).to_be_visible()
    page.get_by_role("link", name="Playground").click()
    expect(teacher.status).to_contain_text("Finished")
    assert teacher.spec() == mine

    page.go_back()
    teacher.button("Try a copy").click()
    expect(teacher.status).to_have_text("Ready to train")
    expect(teacher.field("Learning rate")).to_have_value("0.0456")
    teacher.button("Play").click()
    expect(teacher.status).to_have_text("Training")
    teacher.button("Pause").click()
    assert ada.run(run)["status"] == "running"
    assert [url for url in writes if run in url and "/views/" not in url] == []
