"""The page and its server: behind a proxy, across a restart, and with no other host."""

from playwright.sync_api import expect

from tests.browser.playground import Playground
from tests.browser.test_access import violations
from tests.proxy import prefix_proxy
from tests.servers import Server, eventually
from tests.specs import ENDLESS, small


def test_the_page_its_help_and_the_reference_work_under_a_prefix(new_page, tmp_path, free_port):
    with (
        prefix_proxy(free_port) as public,
        Server(tmp_path, "--public-url", public, port=free_port) as server,
    ):
        page, asked = new_page(), []
        page.context.on("request", lambda request: asked.append(request.url))
        app = Playground(page, server).open(small())
        app.train()
        eventually(lambda: app.last_step() == 50)
        app.button("Dense, layer 1").click()
        expect(page.locator(".katex").first).to_be_visible()
        with page.context.expect_page() as opened:
            app.region("Data").get_by_role("link", name="Help").click()
        manual = opened.value
        menu = manual.get_by_role("navigation")
        menu.get_by_role("link", name="Settings", exact=True).click()
        expect(manual.locator(".katex").first).to_be_visible()
        menu.get_by_role("link", name="Try the API").click()
        expect(manual.get_by_text("/api/health").first).to_be_visible()
        assert [url for url in asked if not url.startswith((public, "data:"))] == []


def test_the_page_waits_for_a_killed_server_and_goes_on(new_page, tmp_path, free_port):
    with Server(tmp_path, port=free_port) as server:
        app = Playground(new_page(), server).open(small(ENDLESS, pace=30))
        app.button("Play").click()
        app.see_it_move()
    expect(app.page.get_by_text("Reconnecting")).to_be_visible()
    assert violations(app.page) == []

    with Server(tmp_path, port=free_port):
        expect(app.status).to_have_text("Paused")
        expect(app.page.get_by_text("Reconnecting")).to_be_hidden()
        app.button("Play").click()
        app.see_it_move()
        app.see_it_move()
        steps = app.trace("Cost", "each step")["x"]
        assert steps[0] == 1
        assert steps == sorted(set(steps))
