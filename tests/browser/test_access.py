"""Everyone can use it: axe-core in both themes, a laptop's screen and a phone's."""

import pytest
from playwright.sync_api import expect

from tests.browser.playground import FRONTEND, dense
from tests.specs import ENDLESS, small

PHONE = {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True}
BLOCKS = [
    dense(4),
    {"type": "batch_norm"},
    {"type": "residual", "layers": [dense(4)]},
    {"type": "parallel", "branches": [[dense(2)], []]},
]


def violations(page):
    if not page.evaluate("'axe' in window"):
        page.add_script_tag(path=FRONTEND / "node_modules/axe-core/axe.min.js")
    found = page.evaluate("async () => (await axe.run()).violations")
    return [
        (rule["id"], node["html"], node["failureSummary"])
        for rule in found
        for node in rule["nodes"]
    ]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing(visit, new_page, server, scheme):
    app = visit(small(layers=BLOCKS), color_scheme=scheme)
    app.train()
    assert violations(app.page) == []
    openers = ["Dense, layer 1", "Input", "More training settings", "Cost chart options", "Presets"]
    for opener in openers:
        app.button(opener).click()
        popup = app.page.locator("[role=dialog], [role=menu]")
        expect(popup.locator(":focus").or_(app.page.locator("[role=menu]:focus"))).to_be_visible()
        assert violations(app.page) == [], opener
        app.page.keyboard.press("Escape")
        expect(popup).to_be_hidden()

    app.add("Convolution", 1)
    expect(app.region("Network").get_by_role("alert")).to_be_visible()
    assert violations(app.page) == []

    app.page.get_by_role("link", name="Runs").click()
    expect(app.page.get_by_role("table")).to_be_visible()
    assert violations(app.page) == []

    stranger = new_page(color_scheme=scheme)
    stranger.goto(server.url)
    expect(stranger.get_by_text("needs its token")).to_be_visible()
    assert violations(stranger) == []


def overflow(page):
    return page.evaluate("""() => {
        const root = document.documentElement;
        return [root.scrollWidth - root.clientWidth, root.scrollHeight - root.clientHeight];
    }""")


def test_everything_fits_a_laptop(visit):
    app = visit()
    app.button("Play").click()
    app.see_it_move()
    assert overflow(app.page) == [0, 0]
    for name in ("Player", "Data", "Network", "Result", "Cost", "Accuracy", "Histograms"):
        expect(app.region(name)).to_be_in_viewport(ratio=1)
    expect(app.card("output")).to_be_in_viewport(ratio=1)


def test_a_phone_stacks_the_panels_and_keeps_pause_in_reach(visit):
    app = visit(small(ENDLESS, pace=100, layers=BLOCKS), **PHONE)
    app.button("Play").tap()
    app.button("Dense, layer 1").tap()
    expect(app.page.get_by_role("dialog")).to_be_in_viewport(ratio=1)
    app.button("Move later").tap()
    expect(app.button("Dense, layer 2")).to_be_visible()

    app.region("Cost").scroll_into_view_if_needed()
    app.see_it_move()
    expect(app.button("Pause")).to_be_in_viewport()
    assert overflow(app.page)[0] == 0


def test_the_theme_is_switched_and_remembered(visit):
    app = visit(color_scheme="light")
    app.button("Switch to dark colours").click()
    app.page.reload()
    expect(app.page.locator("html")).to_have_css("color-scheme", "dark")
