"""Everyone can use it: axe-core in both themes, a laptop's screen and a phone's."""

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


AUDIT = """async (options) => {
    await new Promise(requestAnimationFrame);
    const fades = document.getAnimations().filter((one) => one instanceof CSSTransition);
    await Promise.allSettled(fades.map((fade) => fade.finished));
    return (await axe.run({ ...options, resultTypes: ["violations"] })).violations;
}"""
COLOUR_RULES = {"runOnly": ["color-contrast", "link-in-text-block"]}


def audit(page, options=None):
    if not page.evaluate("'axe' in window"):
        page.add_script_tag(path=FRONTEND / "node_modules/axe-core/axe.min.js")
    return [
        (rule["id"], node["html"], node["failureSummary"])
        for rule in page.evaluate(AUDIT, options)
        for node in rule["nodes"]
    ]


def violations(page):
    """In both themes, which differ only in their colours. It leaves the page light."""
    found = []
    for scheme, options in [("dark", COLOUR_RULES), ("light", None)]:
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("html")).to_have_css("color-scheme", scheme)
        found += audit(page, options)
    return found


def test_axe_finds_nothing(visit, new_page, server):
    app = visit(small(layers=BLOCKS))
    app.train()
    assert violations(app.page) == []
    openers = ["Dense, layer 1", "Input", "More training settings", "Cost chart options", "Presets"]
    for opener in [*openers, "Share", "Add a layer at place 1"]:
        app.button(opener).click()
        popup = app.page.locator("[role=dialog], [role=menu]")
        expect(popup.locator(":focus").or_(app.page.locator("[role=menu]:focus"))).to_be_visible()
        assert violations(app.page) == [], opener
        app.page.keyboard.press("Escape")
        expect(popup).to_be_hidden()

    app.button("About Learning rate").focus()
    expect(app.page.get_by_role("tooltip").locator(".katex")).to_be_visible()
    assert violations(app.page) == []

    app.add("Convolution", 1)
    expect(app.region("Network").get_by_role("alert")).to_be_visible()
    assert violations(app.page) == []

    app.page.get_by_role("link", name="Runs").click()
    expect(app.page.get_by_role("table")).to_be_visible()
    expect(app.button("Share").or_(app.button("Export"))).to_have_count(0)
    assert violations(app.page) == []

    stranger = new_page()
    stranger.goto(server.url)
    expect(stranger.get_by_text("needs its token")).to_be_visible()
    assert violations(stranger) == []

    stranger.goto(f"{server.url}/docs")
    expect(stranger.get_by_text("/api/health").first).to_be_visible()
    assert audit(stranger) == []  # it has one theme


def test_the_keyboard_skips_the_header_and_gets_the_focus_back_from_a_dialog(visit):
    app = visit(small())
    dialog, keyboard = app.page.get_by_role("dialog"), app.page.keyboard
    keyboard.press("Tab")
    expect(app.page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    keyboard.press("Enter")
    keyboard.press("Tab")
    expect(app.button("Play")).to_be_focused()
    app.train()
    for opener in ("Walk through a step", "Cost surface", "Measure the layers", "Export"):
        app.button(opener).press("Enter")
        if opener == "Export":
            app.page.get_by_role("menuitem", name="Predict a table").press("Enter")
        expect(dialog.locator(":focus")).to_be_visible()
        keyboard.press("Escape")
        expect(app.button(opener)).to_be_focused()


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
    for name in ("Training settings", "Result"):
        expect(app.region(name)).to_be_in_viewport(ratio=1)
    result, cost, net = (app.region(one).bounding_box() for one in ("Result", "Cost", "Network"))
    assert result["y"] < cost["y"] < net["y"]
    app.button("Play").tap()
    app.button("Dense, layer 1").tap()
    expect(app.page.get_by_role("dialog")).to_be_in_viewport(ratio=1)
    app.button("Move later").tap()
    expect(app.button("Dense, layer 2")).to_be_visible()

    app.region("Cost").scroll_into_view_if_needed()
    app.see_it_move()
    expect(app.button("Pause")).to_be_in_viewport()
    assert overflow(app.page)[0] == 0


def test_a_phone_shows_scores_and_the_coach_in_words(visit, server):
    spec = {"data": {"id": "mnist-small"}, "training": {"epochs": 1, "batch_size": 16}}
    app = visit(spec | {"optimizer": {"type": "adam", "learning_rate": 1e-7}}, **PHONE)
    app.train()
    [run] = app.runs()
    for words in ("Finished", "The learning rate is too low"):
        expect(app.region("Player").get_by_text(words)).to_be_in_viewport(ratio=1)
    assert violations(app.page) == []

    app.page.set_viewport_size({"width": 340, "height": 740})
    for opener in ("More training settings", "Output"):
        app.button(opener).tap()
        dialog = app.page.get_by_role("dialog")
        assert dialog.evaluate("one => one.scrollWidth <= one.clientWidth"), opener
        assert overflow(app.page)[0] == 0, opener
        app.page.keyboard.press("Escape")
        expect(dialog).to_be_hidden()
    app.page.set_viewport_size(PHONE["viewport"])

    app.page.get_by_role("link", name="Runs").tap()
    score = app.page.get_by_role("cell", name=f"{run['validation']['accuracy']:.1%} finished")
    expect(score).to_be_in_viewport(ratio=1)
    assert (violations(app.page), overflow(app.page)[0]) == ([], 0)


def test_the_theme_is_switched_and_remembered(visit):
    app = visit(color_scheme="light")
    app.button("Switch to dark colours").click()
    app.page.reload()
    expect(app.page.locator("html")).to_have_css("color-scheme", "dark")
