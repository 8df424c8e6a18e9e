"""Random gestures in two tabs. A saved run changes only by one that is aimed at it."""

import random
import re

import pytest
from playwright.sync_api import expect

from tests.browser.playground import Playground, fragment
from tests.servers import eventually
from tests.specs import ENDLESS, small

GESTURES = 40
ACTIVE = ("queued", "running")
# What a gesture may do to the run that its tab shows. Every other run must stay as it is.
NOTHING, STEER, PLAYER = set(), {"spec", "changes", "halted", "step"}, {"halted", "step"}


def first_spec(server):
    """With its defaults filled in, as a run's are."""
    return server.call("POST", "check", small(ENDLESS, pace=50))["spec"]


class Tab(Playground):
    def __init__(self, page, server, chance):
        super().__init__(page, server)
        self.chance = chance
        self.started = set()

    def settle(self):
        expect(self.region("Player")).to_have_attribute("aria-busy", "false")
        eventually(lambda: self.shown() or not self.button("Pause").is_visible())  # a restart
        expect(self.region("Player")).to_have_attribute("aria-busy", "false")

    def press(self, name):
        """Only if it is there, since a run may end at any moment."""
        self.button(name).evaluate_all("buttons => buttons[0]?.click()")

    def new_draft(self):
        """The one run that it may pause is the one that this tab set going."""
        return PLAYER if self.shown() in self.started else NOTHING

    def play_or_pause(self):
        self.page.locator("#play").click()
        return PLAYER

    def take_a_step(self):
        self.press("Step")
        return PLAYER

    def reset(self):
        self.press("Reset")
        return PLAYER

    def train_longer(self):
        self.press("Train longer")
        return STEER

    def set_the_rate(self):
        self.type("Learning rate", self.chance.randint(1, 99) / 1000)
        return STEER

    def set_the_batch_size(self):
        allowed = self.new_draft()
        self.type("Batch size", self.chance.randint(4, 16))
        return allowed

    def type_a_name(self):
        self.button("More training settings").click()
        self.type("Name", f"name {self.chance.random():.4f}")
        self.page.keyboard.press("Escape")
        return NOTHING

    def undo_or_redo(self):
        allowed = self.new_draft()
        self.press(self.chance.choice(["Undo", "Undo", "Redo"]))
        return allowed

    def open_a_link(self):
        """To the net on show, but for its live settings, which the run would be able to take."""
        allowed, shown = self.new_draft(), self.shown()
        spec = self.server.run(shown)["spec"] if shown else first_spec(self.server)
        spec["training"]["epochs"] = self.chance.choice([2, ENDLESS, ENDLESS])
        spec["optimizer"]["learning_rate"] = self.chance.randint(1, 99) / 1000
        self.go(fragment(spec))
        return allowed

    def open_a_run(self):
        if runs := self.server.call("GET", "runs")["runs"]:
            self.go(f"#/runs/{self.chance.choice(runs[:3])['id']}")
        return NOTHING

    def reload(self):
        self.page.reload()
        return NOTHING

    def go(self, address):
        self.page.evaluate(
            """address => address === location.hash || new Promise(done => {
                addEventListener("hashchange", () => setTimeout(done), {once: true});
                location.hash = address;
            })""",
            address,
        )

    def agrees_with_the_api(self):
        if not (shown := self.shown()):
            return True
        run = self.server.run(shown)
        player = self.region("Player").inner_text()
        if run["status"] in ACTIVE:
            state = self.button("Pause").is_visible()
        else:
            state = self.button("Play").is_visible() and re.search(
                rf"Step {run['step']:,}\b", player
            )
        rate, batch = (self.field(name).input_value() for name in ("Learning rate", "Batch size"))
        waiting = self.page.get_by_text("This run ended before your change").is_visible()
        return (
            state
            and int(batch) == run["spec"]["training"]["batch_size"]
            and (waiting or float(rate) == run["spec"]["optimizer"]["learning_rate"])
        )


WEIGHTS = {
    Tab.play_or_pause: 5,
    Tab.set_the_rate: 3,
    Tab.open_a_run: 4,
    Tab.open_a_link: 4,
    Tab.undo_or_redo: 2,
    Tab.train_longer: 2,
    Tab.type_a_name: 1,
    Tab.set_the_batch_size: 1,
    Tab.take_a_step: 1,
    Tab.reset: 1,
    Tab.reload: 1,
}


def changed(before, after):
    """What differs, leaving out what a run that is training does by itself."""
    fields = {name for name in ("name", "spec", "changes") if before[name] != after[name]}
    if before["status"] in ACTIVE:
        return fields | ({"halted"} if after["status"] in ("paused", "stopped") else set())
    moved = (before["status"], before["step"]) != (after["status"], after["step"])
    return fields | ({"step"} if moved else set())


@pytest.mark.parametrize("seed", [1])
def test_a_saved_run_changes_only_by_a_gesture_aimed_at_it(new_page, server, seed):
    chance, first = random.Random(seed), new_page()
    tabs = [Tab(page, server, chance) for page in (first, first.context.new_page())]
    for tab in tabs:
        tab.open(first_spec(server)).settle()

    def stored():
        return {run["id"]: run for run in server.call("GET", "runs")["runs"]}

    for gesture in chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=GESTURES):
        tab = chance.choice(tabs)
        before, aim = stored(), tab.shown()
        print(f"tab {tabs.index(tab)} on {aim}: {gesture.__name__}")
        allowed = gesture(tab)
        tab.settle()
        after = stored()
        for id, run in before.items():
            assert changed(run, after[id]) <= (allowed if id == aim else NOTHING), id
        if tab.shown() not in before or gesture in (
            Tab.play_or_pause,
            Tab.train_longer,
            Tab.take_a_step,
        ):
            tab.started.add(tab.shown())
        for one in tabs:
            eventually(one.agrees_with_the_api)
    assert len(stored()) > 2
