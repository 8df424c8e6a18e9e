"""One Chromium and one real server for all these tests, and a fresh tab for each."""

from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from nablab.server.app import STATIC
from tests.browser.playground import Playground, launch
from tests.server.conftest import free_port  # noqa: F401 (a fixture)
from tests.servers import PATIENCE, Server

# With no fades, tests are quicker and colours are never measured halfway.
LAPTOP = {"viewport": {"width": 1366, "height": 768}, "reduced_motion": "reduce"}

SLOW_NETWORK = """{
  const [send, wait] = [fetch, () => new Promise((go) => setTimeout(go, Math.random() * %d / 2))];
  window.fetch = (...request) => wait().then(() => send(...request)).finally(wait);
}"""


# Not for the session: while Playwright is open, no other test can start an event loop.
@pytest.fixture(scope="package")
def playwright():
    assert (STATIC / "index.html").exists(), "Build the page first: make page"
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="package")
def browser(playwright):
    return launch(playwright)


@pytest.fixture(scope="package")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home")) as server:
        yield server


@pytest.fixture
def server(shared_server):
    """With no runs from earlier tests."""
    yield shared_server
    for run in shared_server.call("GET", "runs")["runs"]:
        shared_server.http.delete(f"/api/runs/{run['id']}")


@pytest.fixture
def new_page(browser, server, pytestconfig):
    """Opens tabs that share nothing. An uncaught error or a request to another host fails."""
    faults = []

    def watch(url):
        address = urlsplit(url)
        if address.scheme not in ("data", "blob") and address.hostname != "127.0.0.1":
            faults.append(f"asked for {url}")

    with ExitStack() as contexts:

        def new_page(**options):
            context = contexts.enter_context(browser.new_context(**LAPTOP | options))
            context.set_default_timeout(1000 * PATIENCE)
            if latency := pytestconfig.getoption("latency"):
                context.add_init_script(SLOW_NETWORK % latency)
            context.on("request", lambda request: watch(request.url))
            context.on(
                "weberror", lambda event: faults.append(event.error.stack or event.error.message)
            )
            page = context.new_page()
            page.on("websocket", lambda socket: watch(socket.url))
            return page

        yield new_page
    assert not faults


@pytest.fixture
def visit(new_page, server):
    """Opens the playground, with a spec if one is given. Options go to the browser's context."""
    return lambda spec=None, **options: Playground(new_page(**options), server).open(spec)
