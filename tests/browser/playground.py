"""The page, driven by the names that a user sees or hears."""

import base64
import json
import shutil
from pathlib import Path

from playwright.sync_api import expect

from tests.servers import eventually

FRONTEND = Path(__file__).parents[2] / "frontend"


def launch(playwright, camera="allow"):
    # The shell comes first, since the whole browser spends 40% of a test on its own windows.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    on_path = map(shutil.which, names)
    options = ["--use-fake-device-for-media-stream", f"--use-fake-ui-for-media-stream={camera}"]
    return playwright.chromium.launch(
        executable_path=next(filter(None, on_path), None), args=options
    )


def fragment(spec):
    return "#spec=" + base64.b64encode(json.dumps(spec).encode()).decode()


def dense(units, activation="tanh"):
    return {"type": "dense", "units": units, "activation": activation}


class Playground:
    def __init__(self, page, server):
        self.page = page
        self.server = server
        self.status = self.region("Player").get_by_role("status")

    def open(self, spec=None):
        self.page.goto(self.server.link + (fragment(spec) if spec else ""))
        expect(self.status).to_be_visible()
        return self

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, name):
        return self.page.get_by_label(name, exact=True)

    def type(self, name, value):
        self.field(name).fill(str(value))
        self.field(name).press("Enter")

    def choose(self, menu, item):
        self.button(menu).click()
        self.page.get_by_role("menuitem", name=item, exact=True).click()
        expect(self.page.get_by_role("menu")).to_be_hidden()

    def add(self, layer, place):
        """By searching, which also finds a layer that doesn't fit there."""
        cards = self.page.locator("[data-card]")
        self.button(f"Add a layer at place {place}").click()
        menu = self.page.get_by_role("dialog")
        menu.get_by_role("textbox", name="Search the layers").fill(layer)
        expect(menu.locator("[aria-busy=false]")).to_be_visible()
        before = cards.count()
        menu.get_by_role("button", name=layer, exact=True).click()
        expect(menu).to_be_hidden()
        expect(cards).not_to_have_count(before)  # the server gives the layer its settings

    def pick(self, shelf, data):
        self.page.get_by_role("tab", name=shelf).click()
        self.page.get_by_role("radio", name=data, exact=True).check()

    def card(self, path):
        """By its place in the spec, such as "layers.1.layers.0"."""
        return self.page.locator(f'[data-card="{path}"]')

    def train(self):
        self.button("Play").click()
        expect(self.status).to_contain_text("Finished")

    def spec(self):
        """The draft, as the file that the page saves."""
        with self.page.expect_download() as download:
            self.choose("Share", "Save as JSON")
        return json.loads(download.value.path().read_text(encoding="utf-8"))

    def shown(self):
        """The id of the saved run on show, by the page's address."""
        return self.page.evaluate("location.hash").partition("#/runs/")[2] or None

    def runs(self):
        """Those that have taken a step, newest first."""
        return [run for run in self.server.call("GET", "runs")["runs"] if run["step"]]

    def plot(self, chart):
        return self.region(chart).locator(".js-plotly-plot")

    def traces(self, chart):
        """What a chart has drawn, by name."""
        drawn = self.plot(chart).evaluate(
            "plot => plot.data.map(({name, x, y, text}) => ({name, x, y, text}))"
        )
        return {trace["name"]: trace for trace in drawn}

    def trace(self, chart, name):
        """One of them, once it has been drawn."""
        return eventually(lambda: self.traces(chart).get(name))

    def last_step(self, chart="Cost", trace="training"):
        last = "(plot, name) => plot.data.find(trace => trace.name === name)?.x.at(-1) ?? 0"
        return self.plot(chart).evaluate(last, trace)

    def see_it_move(self, chart="Cost"):
        before = self.last_step(chart)
        eventually(lambda: self.last_step(chart) > before)
