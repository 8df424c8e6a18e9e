"""The instructor and the students at their pages, each in a browser of their own."""

import pytest
from playwright.sync_api import expect

from tests.browser.playground import Playground
from tests.classes import ClassServer, clear


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    with ClassServer(tmp_path_factory.mktemp("class"), "--student-runs", "1") as server:
        yield server


@pytest.fixture
def server(classroom):
    """With no students and no assignment from earlier tests."""
    yield classroom
    clear(classroom)


def join(page, server, name, address=None):
    """By the join link. The result's `server` calls as that student."""
    page.goto(f"{address or server.url + '/'}?join={server.code}")
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    return_code = page.get_by_role("status", name="Return code").inner_text()
    page.get_by_role("button", name="Go to the playground").click()
    admission = server.holding(None).call("POST", "classroom/return", {"code": return_code})
    app = Playground(page, server.holding(admission["token"]))
    app.return_code = return_code
    expect(app.status).to_be_visible()
    return app


def class_page(app):
    app.page.get_by_role("link", name="Class", exact=True).click()
    expect(app.region("Students")).to_be_visible()
    return app


def tile(teacher, name):
    return teacher.region("Students").get_by_role("listitem").filter(has_text=name)
