"""The pictures, as a user meets them."""

from playwright.sync_api import expect

from tests.browser.playground import dense
from tests.browser.test_access import PHONE, overflow, violations
from tests.servers import eventually
from tests.specs import ENDLESS, small

CNN = {
    "data": {"id": "mnist-small"},
    "layers": [
        {"type": "conv", "filters": 4, "size": 5, "stride": 2, "activation": "relu"},
        {"type": "residual", "layers": [{"type": "conv", "filters": 4, "size": 3}]},
    ],
    "optimizer": {"type": "adam", "learning_rate": 0.005},
    "training": {"epochs": 1},
}


def pixels(canvas):
    return canvas.evaluate("canvas => canvas.toDataURL()")


def show(app, tab):
    tabs = app.field("View of the result")
    if tab in tabs.inner_text().splitlines():
        tabs.get_by_text(tab, exact=True).click()
    else:
        app.choose("More views", tab)


def view(app, name):
    [run] = app.server.call("GET", "runs")["runs"]
    return app.server.call("GET", f"runs/{run['id']}/views/{name}")["view"]


def test_the_first_visit_shows_points_and_neurons_that_move_on_play(visit):
    app = visit()
    expect(app.region("Result").locator("circle")).to_have_count(500)
    expect(app.region("Network").locator("canvas")).to_have_count(2 + 8 + 8 + 1)
    expect(app.page.locator("[data-wire]")).to_have_count(2 * 8 + 8 * 8 + 8)
    canvases = [app.region(name).locator("canvas").last for name in ("Result", "Network")]
    before = [pixels(canvas) for canvas in canvases]
    app.button("Play").click()
    for canvas, old in zip(canvases, before, strict=True):
        eventually(lambda canvas=canvas, old=old: pixels(canvas) != old)


def test_the_ground_under_each_point_has_the_colour_of_its_class(visit):
    data = {"id": "blobs", "classes": 3, "noise": 0.02}
    app = visit(small(100, data=data, optimizer={"type": "adam", "learning_rate": 0.03}))
    app.train()
    agreement = """panel => {
        const canvas = panel.querySelector("canvas"), box = canvas.getBoundingClientRect();
        const order = ([r, g, b]) => [r > b, g > 130].join();
        const dots = [...panel.querySelectorAll("circle")];
        return dots.filter(dot => {
            const {x, y} = dot.getBoundingClientRect(), zoom = canvas.width / box.width;
            const at = [(x - box.x) * zoom, (y - box.y) * zoom];
            const ground = canvas.getContext("2d").getImageData(...at, 1, 1).data;
            return order(ground) == order(dot.getAttribute("fill").match(/\\d+/g).map(Number));
        }).length / dots.length;
    }"""
    expect(app.region("Result").locator("canvas")).to_be_visible()
    eventually(lambda: app.region("Result").evaluate(agreement), lambda share: (share or 0) > 0.95)


def test_a_weight_shows_its_value_and_a_neuron_shows_large(visit):
    app = visit(small(layers=[dense(20), dense(1)]))
    expect(app.region("Network").get_by_text("first 8 of 20")).to_be_visible()
    app.button("Step").click()
    eventually(app.runs)
    [[weight]] = view(app, "neurons")["layers"][3]["weights"]
    wire = app.page.locator('[data-wire="3.W[1, 1]"]')
    box = wire.bounding_box()
    app.page.mouse.move(box["x"] + box["width"] / 4, box["y"] + box["height"] / 2)
    expect(app.page.get_by_text("3.W[1, 1] =")).to_contain_text(f"{weight:.3g}".replace("-", "−"))

    app.page.get_by_role("button", name="Layer 1, unit 1.").focus()
    app.page.keyboard.press("ArrowDown")
    expect(app.region("Result").get_by_role("img", name="Layer 1, unit 2")).to_be_visible()
    app.button("Play").focus()
    expect(app.region("Result").get_by_role("img", name="Decision boundary")).to_be_visible()


def test_neurons_stay_large_in_a_low_window(visit):
    app = visit({"data": {"id": "plane"}, "layers": []}, viewport={"width": 1366, "height": 657})
    neuron = app.region("Network").get_by_role("button", name="Input x₂")
    eventually(lambda: neuron.bounding_box()["width"] > 40)


def test_regression_and_tables(visit):
    app = visit({"data": {"id": "plane"}})
    show(app, "Fit")
    expect(app.region("Result").locator("circle")).to_have_count(100)
    assert violations(app.page) == []
    app.pick("Tables", "Penguins")
    expect(app.region("Result").get_by_role("rowheader")).to_have_count(3)
    expect(app.page.locator("[data-wire]")).to_have_count(4 * 6 + 6 * 3)  # its preset's
    assert violations(app.page) == []


def test_from_the_matrix_to_an_image_and_into_the_net(visit):
    app = visit(CNN)
    result = app.region("Result")
    app.train()
    expect(result.get_by_text("of these 30 validation images")).to_be_visible()
    expect(app.region("Network").get_by_role("button", name="4 filters")).to_be_visible()
    assert violations(app.page) == []

    show(app, "Matrix")
    counts = view(app, "confusion")["counts"]
    cell = app.button(f"7 taken for 7: {counts[7][7]}")
    expect(cell).to_be_visible()
    assert violations(app.page) == []
    cell.click()
    expect(result.get_by_role("button", name="Rightly 7")).to_have_count(30)
    app.button("Back to the matrix").click()
    expect(cell).to_be_focused()

    show(app, "Mistakes")
    surest = view(app, "mistakes")["verdicts"][0]
    result.get_by_role(
        "button", name=f"{surest['truth']}, taken for {surest['predicted']}"
    ).first.click()
    dialog = app.page.get_by_role("dialog", name="Inside the net")
    expect(dialog).to_contain_text(f"Image {surest['example'] + 1} of 1,000")
    expect(dialog).to_contain_text(f"Why {surest['predicted']}?")
    expect(dialog.get_by_role("img", name="Layer 2.1, Conv").locator("canvas")).to_have_count(4)
    assert violations(app.page) == []


def test_a_digit_is_drawn_with_mouse_or_keys_while_training_goes_on(visit):
    app = visit(CNN | {"training": {"epochs": 1000, "steps_per_second": 200}})
    result, mouse = app.region("Result"), app.page.mouse
    app.button("Play").click()
    show(app, "Draw")
    pad = result.get_by_role("application")
    box = pad.bounding_box()
    mouse.move(box["x"] + 10, box["y"] + 10)
    mouse.down()
    mouse.move(box["x"] + 45, box["y"] + 10)
    mouse.move(box["x"] + 25, box["y"] + 60)
    mouse.up()
    expect(result).to_contain_text("It reads 7")
    expect(app.region("Network")).to_contain_text("your picture")
    assert violations(app.page) == []

    app.button("Clear").click()
    for key in ("Enter", "ArrowDown", "ArrowDown"):
        pad.press(key)
    expect(result).to_contain_text("It reads 1")
    expect(app.button("Pause")).to_be_visible()


def test_a_finger_draws_and_the_page_stays_still(visit):
    app = visit(CNN, **PHONE)
    app.train()
    show(app, "Draw")
    box = app.page.get_by_role("application").bounding_box()
    touch, scrolled = app.page.context.new_cdp_session(app.page), app.page.evaluate("scrollY")
    for kind, y in (("touchStart", 150), ("touchMove", 90), ("touchMove", 30), ("touchEnd", None)):
        points = [{"x": box["x"] + 50, "y": box["y"] + y}] if y else []
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(app.region("Result")).to_contain_text("It reads 1")
    assert (app.page.evaluate("scrollY"), overflow(app.page)[0]) == (scrolled, 0)


def test_on_a_phone_the_boundary_fills_its_panel(visit):
    canvas = visit(**PHONE).region("Result").locator("canvas")
    expect(canvas).to_be_in_viewport(ratio=1)
    assert canvas.bounding_box()["width"] > 270


def test_the_augmentation_preview_follows_its_settings(visit):
    app = visit(CNN)
    app.button("More data settings").click()
    copies = app.page.get_by_role("img", name="ways that the net may see").locator("canvas")
    assert pixels(copies.nth(0)) == pixels(copies.nth(1))
    app.type("Rotation", 30)
    eventually(lambda: pixels(copies.nth(0)) != pixels(copies.nth(1)))


def test_what_is_out_of_sight_is_not_asked_for(visit):
    app = visit(small(ENDLESS, pace=100))
    app.button("Use the full width").click()
    expect(app.region("Result")).to_be_hidden()
    expect(app.region("Network").locator("canvas").first).to_be_visible()
    asked = []
    app.page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    app.button("Play").click()
    for _ in range(5):
        app.page.wait_for_event("request", lambda request: request.url.endswith("/neurons"))
    assert "boundary" not in asked
