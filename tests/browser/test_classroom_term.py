"""An instructor and three students, over three assignments and a restart."""

import csv
import io

from playwright.sync_api import expect

from tests.browser.classmates import class_page, join
from tests.browser.playground import Playground, fragment
from tests.browser.test_access import violations
from tests.classes import LESSON, ClassServer
from tests.specs import ENDLESS, small

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}}
ANSWER = "=More units\n  fit <b>better</b>."


def audit(app, name):
    page = app.page
    assert violations(page) == [], name
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name


def close(app):
    app.page.get_by_role("dialog").get_by_role("button", name="Close").click()
    expect(app.page.get_by_role("dialog")).to_have_count(0)


def set_assignment(teacher, fields, start=None):
    teacher.button("New assignment").click()
    if start:
        teacher.field("Students start from").select_option(start)
    for name, value in fields.items():
        teacher.field(name).fill(value)


def confirm(teacher):
    teacher.button("Assign to the class").click()
    expect(teacher.page.get_by_role("dialog")).to_have_count(0)


def pick(student, title):
    student.region("Assignment").get_by_role("button", name="Assignments").click()
    row = student.page.get_by_role("dialog").get_by_role("listitem").filter(has_text=title)
    row.get_by_role("button", name="Open").click()


def test_a_term(new_page, tmp_path, free_port):
    (tmp_path / "lessons").mkdir()
    (tmp_path / "lessons" / "quick.toml").write_text(LESSON)
    with ClassServer(tmp_path, port=free_port) as server:
        page = new_page(**DESKTOP, timezone_id="Europe/Berlin")
        teacher = class_page(Playground(page, server).open(small(20)))
        lab = {"Title": "Lab 1", "Due": "2999-03-05T17:00", "To pass: fewer parameters than": "50"}
        set_assignment(teacher, lab | {"Question to answer in writing": "What helped?"})
        page.get_by_role("switch", name="Mark on a secret test set").press("Space")
        teacher.field("Submissions for each student").fill("2")
        page.get_by_role("checkbox", name="Show a leaderboard").check()
        audit(teacher, "form")
        confirm(teacher)
        set_assignment(teacher, {"Title": "Reading"}, "lesson/quick")
        confirm(teacher)
        set_assignment(teacher, {"Title": "Repair", "Opens": "2999-01-01T09:00"}, "straight-lines")
        confirm(teacher)
        expect(teacher.region("Assignments")).to_contain_text("Mar 5, 2999, 5:00 PM GMT+1")

        ada = join(new_page(**DESKTOP, timezone_id="Asia/Tokyo"), server, "Ada")
        bo, cy = join(new_page(**PHONE), server, "Bo"), server.join("Cy")
        ada.button("Assignments (2 new)").click()
        expect(ada.page.get_by_role("dialog")).to_contain_text("Mar 6, 2999, 1:00 AM GMT+9")
        expect(ada.page.get_by_role("dialog")).not_to_contain_text("Repair")
        close(ada)
        for student, nickname in ((ada, "Countess"), (bo, "Bee")):
            pick(student, "Lab 1")
            student.button("Get to work").click()
            student.train()
            expect(student.region("Assignment").get_by_role("status")).to_have_text("Passed")
            student.button("Hand in").click()
            student.button("Submit this net").dblclick()
            expect(student.page.get_by_role("dialog")).to_contain_text("1 submission left")
            student.page.get_by_label("Appear as").fill(nickname)
            student.button("Save the name").click()
            expect(student.page.get_by_role("cell", name=nickname)).to_be_visible()
        audit(bo, "phone hand in")
        close(bo)
        ada.field("What helped?").fill(ANSWER)
        ada.page.reload()  # whether or not it has been saved
        ada.button("Hand in").click()
        expect(ada.field("What helped?")).to_have_value(ANSWER)
        expect(ada.page.get_by_text("Saved. Your instructor can read it.")).to_be_visible()
        close(ada)

        ada.button("Free play").click()
        endless = small(ENDLESS, pace=20, seed=1)
        ada.page.evaluate("hash => location.hash = hash", fragment(endless))
        expect(ada.status).to_have_text("Ready to train")
        ada.button("Play").click()
        expect(ada.status).to_have_text("Training")
        teacher.button("Pause the class").click()
        teacher.field("A word to the class").fill("Eyes front.")
        audit(teacher, "pausing")
        teacher.button("Pause everyone").click()
        for person in (teacher, ada, bo):
            expect(person.page.get_by_role("alert").filter(has_text="Eyes front.")).to_be_visible()
        expect(ada.status).to_contain_text("Paused")
        audit(bo, "phone paused")

    with ClassServer(tmp_path, port=free_port) as server:
        cy = server.holding(cy.token)
        teacher.button("Let them go on").click()
        expect(ada.status).to_have_text("Training")
        expect(ada.page.get_by_text("Eyes front.")).to_have_count(0)
        ada.button("Pause").click()
        expect(ada.status).to_contain_text("Paused")

        teacher.region("Assignments").get_by_role("button", name="Repair").click()
        teacher.button("Edit").click()
        teacher.field("Opens").fill("")
        audit(teacher, "edit")
        teacher.button("Save").click()
        expect(page.get_by_role("dialog")).to_contain_text("No due time")
        close(teacher)
        repair = cy.me()["assignment"]["spec"]
        cy.train(repair | {"training": repair["training"] | {"steps_per_second": None}})

        expect(bo.page.get_by_text("Eyes front.")).to_have_count(0)
        bo.button("Assignments (2 new)").click()
        audit(bo, "phone list")
        close(bo)
        pick(bo, "Reading")
        expect(bo.page.get_by_role("dialog", name="Reading")).to_be_visible()
        audit(bo, "phone lesson")
        bo.page.get_by_role("link", name="Go to the lesson").click()
        bo.page.get_by_role("radio", name="fast").click()
        bo.button("Run the experiment").click()
        page.get_by_role("switch", name="Students start in the simple view").press("Space")

        teacher.region("Students").get_by_text("Gradebook").click()
        book = page.get_by_role("table", name="Gradebook")
        row = book.get_by_role("row").filter(has_text="Bo")
        expect(row.get_by_role("img", name="Passed")).to_have_count(2)
        expect(book.get_by_role("row").filter(has_text="Cy")).to_contain_text("%")
        audit(teacher, "gradebook")
        with page.expect_download() as download:
            page.get_by_role("link", name="Gradebook as CSV").click()
        text = download.value.path().read_text("utf-8-sig")
        rows = {one["name"]: one for one in csv.DictReader(io.StringIO(text))}
        assert rows["Ada"]["1. Lab 1: answer"] == f"'{ANSWER}"
        assert [one["1. Lab 1: submissions"] for one in rows.values()] == ["1", "1", "0"]
        assert [one["2. Reading: done"] for one in rows.values()] == ["no", "yes", "no"]

        page.set_viewport_size(PHONE["viewport"])
        audit(teacher, "phone gradebook")
        book.get_by_role("button", name="Lab 1").click()
        expect(page.get_by_role("blockquote")).to_have_text(ANSWER)
        audit(teacher, "phone results")
        expect(ada.page.get_by_role("switch", name="Simple view")).to_be_checked()
        assert "Traceback" not in server.output
