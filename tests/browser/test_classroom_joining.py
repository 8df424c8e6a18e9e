"""Getting into a class and out of it, in the page."""

from playwright.sync_api import expect

from tests.browser.classmates import class_page, classroom, join, server, tile  # noqa: F401
from tests.browser.playground import Playground
from tests.browser.test_access import PHONE, overflow, violations
from tests.browser.test_photos import send
from tests.classes import ClassServer
from tests.data.own.files import picture
from tests.proxy import prefix_proxy
from tests.specs import small

# ruff: noqa: F811 (fixtures)


KEPT_PHOTOS = """() => new Promise((done) => {
    indexedDB.open("nablab-photos").onsuccess = ({ target }) => {
        const counting = target.result.transaction("images").objectStore("images").count();
        counting.onsuccess = () => done(counting.result);
    };
})"""


def come_back(app, code):
    app.page.get_by_role("tab", name="I’ve joined before").click()
    app.type("Return code", code)


def test_refusals_are_explained_and_keep_what_was_typed(new_page, server):
    server.join("Ada")
    app = Playground(new_page(), server)
    app.page.goto(server.url)
    alert = app.page.get_by_role("alert")
    app.field("Class code").fill("AAAA-AAAA")
    app.type("Your name", "ada")
    expect(alert).to_contain_text("isn't the class's code")
    app.type("Class code", server.code.lower())
    expect(alert).to_contain_text("Someone has joined under this name")
    server.call("PATCH", "classroom", {"open": False})
    app.type("Your name", "Ada L")
    expect(alert).to_contain_text("Joining is closed")
    come_back(app, "AAAA")
    expect(alert).to_contain_text("isn't anyone's return code")


def test_a_shared_computer_keeps_nothing_for_the_next_student(new_page, server):
    page = new_page()
    ada = join(page, server, "Ada")
    assert "join" not in page.url
    ada.button("Step").click()
    expect(ada.status).to_have_text("Paused")
    ada.type("Learning rate", 0.0123)
    other_tab = page.context.new_page()
    other_tab.goto(server.url)
    expect(other_tab.get_by_label("Learning rate", exact=True)).to_have_value("0.0123")

    ada.button("Add your own data").click()
    ada.button("Gather photos").click()
    first = page.get_by_role("group", name="Class 1")
    send(ada, first, "drop", picture("red", (12, 12)))
    expect(first).to_contain_text("1 image")
    assert page.evaluate(KEPT_PHOTOS) == 1
    page.reload()

    ada.button("Signed in as Ada").click()
    expect(page.get_by_role("dialog")).to_contain_text("of 500 MB")
    expect(page.get_by_role("dialog")).to_contain_text("haven’t used are deleted")
    ada.button("Sign out").click()
    for tab in (page, other_tab):
        expect(tab.get_by_role("heading", name="Welcome to class")).to_be_visible()
    for tab in (page, other_tab):
        assert "0.0123" not in tab.evaluate("JSON.stringify([localStorage, sessionStorage])")
    assert page.evaluate(KEPT_PHOTOS) == 0

    bo = join(page, server, "Bo")
    expect(bo.field("Learning rate")).to_have_value("0.03")
    expect(bo.button("Undo")).to_be_disabled()
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_text("No runs yet")).to_be_visible()
    expect(page.get_by_role("link", name="Class", exact=True)).to_have_count(0)

    at_home = Playground(new_page(), server)
    at_home.page.goto(server.url + "/#/runs")
    come_back(at_home, ada.return_code)
    expect(at_home.page.get_by_role("row")).to_have_count(2)


def test_the_instructor_decides_who_gets_in(visit, new_page, server):
    teacher, old_code = class_page(visit()), server.code
    ada = join(new_page(), server, "Ada")
    teacher.button("Change the code").click()
    teacher.button("Make a new code").click()
    expect(teacher.field("Class code")).not_to_have_text(old_code)
    expect(teacher.field("Class code")).to_have_text(server.code)
    teacher.field("Open to new students").press("Space")
    expect(teacher.field("Open to new students")).not_to_be_checked()
    assert not server.call("GET", "classroom")["open"]

    old_code = server.code
    for name in ("Manage Ada", "Remove", "Yes, remove"):
        teacher.button(name).click()
    expect(ada.page.get_by_text("Your instructor has removed you")).to_be_visible()
    expect(tile(teacher, "Ada")).to_have_count(0)
    assert server.code != old_code

    teacher.button("Ada").click()
    teacher.button("Take back").click()
    come_back(ada, teacher.field("Return code").inner_text())
    expect(ada.button("Signed in as Ada")).to_be_visible()

    ada.page.context.clear_cookies()
    ada.page.reload()
    expect(ada.page.get_by_text("as happens when cookies are cleared")).to_be_visible()


def test_axe_finds_nothing_on_a_phone_under_a_prefix(new_page, tmp_path, free_port):
    def look(page):
        assert violations(page) == []
        assert overflow(page)[0] == 0

    with (
        prefix_proxy(free_port) as public,
        ClassServer(tmp_path, "--public-url", public, port=free_port) as server,
    ):
        request = {"spec": small(), "locked": ["data", "layers"], "free_play": True}
        server.call("PUT", "classroom/assignment", request)
        page = new_page(**PHONE)
        page.goto(public)
        expect(page.get_by_label("Class code")).to_be_visible()
        look(page)
        ada = join(page, server, "Ada", public)
        ada.train()
        look(page)

        teacher = class_page(Playground(new_page(**PHONE), server).open())
        expect(tile(teacher, "Ada")).to_contain_text("Finished")
        look(teacher.page)
        teacher.button("New assignment").click()
        look(teacher.page)
        teacher.button("Close").click()
        teacher.region("Assignments").get_by_role("listitem").click()
        with teacher.page.expect_download() as download:
            teacher.page.get_by_role("link", name="Results as CSV").click()
        assert "Ada" in download.value.path().read_text(encoding="utf-8")

        ada.button("Signed in as Ada").click()
        ada.button("Sign out").click()
        expect(page.get_by_label("Class code")).to_be_visible()
        assert page.url == public
