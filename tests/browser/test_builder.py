"""Building nets with a mouse and with a keyboard."""

from playwright.sync_api import expect

from tests.browser.playground import dense

NESTED = {
    "data": {"id": "xor"},
    "layers": [
        dense(1),
        {"type": "residual", "layers": [dense(2)]},
        {"type": "parallel", "branches": [[dense(3)], []]},
    ],
}


def sketch(layers):
    """NESTED is 1(2)[3|]."""

    def one(layer):
        if layer["type"] == "residual":
            return f"({sketch(layer['layers'])})"
        if layer["type"] == "parallel":
            return f"[{'|'.join(map(sketch, layer['branches']))}]"
        return str(layer["units"])

    return "".join(map(one, layers))


def drag(app, card, gap):
    """Lets go beside the gap, since people don't aim."""
    app.card(card).hover(position={"x": 50, "y": 12})
    app.page.mouse.down()
    box = app.page.locator(f'[data-gap="{gap}"]').bounding_box()
    for _ in range(2):  # the first move only starts the drag
        app.page.mouse.move(box["x"] + 24, box["y"] + 12, steps=3)
    expect(app.page.locator(f'[data-over] > [data-gap="{gap}"]')).to_be_visible()
    app.page.mouse.up()
    expect(app.page.locator("[data-open]")).to_have_count(0)


def test_cards_are_dragged_along_into_and_out_of_blocks(visit):
    app = visit(NESTED)
    for card, gap, result in [
        ("layers.0", "layers.2", "(2)1[3|]"),
        ("layers.1", "layers.0.layers.1", "(21)[3|]"),
        ("layers.0.layers.0", "layers.1.branches.1.0", "(1)[3|2]"),
        ("layers.1.branches.0.0", "layers.0", "3(1)[|2]"),
        ("layers.1", "layers.2.branches.0.0", "3[(1)|2]"),
    ]:
        drag(app, card, gap)
        assert sketch(app.spec()["layers"]) == result


def test_shift_and_arrows_carry_a_card_through_blocks(visit):
    app = visit(NESTED)
    app.button("Dense, layer 1").focus()
    for key, place in [("Right", "1.1"), ("Down", "1.2"), ("Right", "2"), ("Right", "2.1.1")]:
        app.page.keyboard.press(f"Shift+Arrow{key}")
        expect(app.button(f"Dense, layer {place}")).to_be_focused()
    assert sketch(app.spec()["layers"]) == "(2)[13|]"

    app.button("Dense, layer 2.1.2").press("Delete")
    expect(app.button("Dense, layer 2.1.1")).to_be_focused()
    assert sketch(app.spec()["layers"]) == "(2)[1|]"


def test_a_card_is_picked_up_and_put_down_by_keyboard(visit):
    app = visit(NESTED)
    app.button("Move layer 1").press("Enter")
    expect(app.button("Move to place 2.1")).to_be_focused()
    app.page.keyboard.press("Tab")
    app.page.keyboard.press("Enter")
    expect(app.button("Dense, layer 1.2")).to_be_focused()
    assert sketch(app.spec()["layers"]) == "(21)[3|]"


def test_undo_and_redo_cover_every_kind_of_edit(visit):
    app = visit(NESTED)
    edits = [
        lambda: app.add("Dropout", 2),
        lambda: app.button("Add a branch to layer 4").click(),
        lambda: app.card("layers.0").get_by_role("button", name="Increase Units").click(),
        lambda: app.field("Optimizer").select_option("momentum"),
        lambda: app.type("Learning rate", "2e-3"),
        lambda: app.pick("2-D", "Moons"),
    ]
    versions = [app.spec()]
    for edit in edits:
        edit()
        versions.append(app.spec())
        assert versions[-1] != versions[-2]
    for version in reversed(versions[:-1]):
        app.page.keyboard.press("ControlOrMeta+z")
        assert app.spec() == version
    for _ in edits:
        app.button("Redo").click()
    assert app.spec() == versions[-1]
    expect(app.button("Redo")).to_be_disabled()


def test_a_card_shows_its_shape_and_on_demand_how_it_comes_about(visit):
    conv = {"type": "conv", "filters": 4, "size": 3, "padding": "valid", "activation": "tanh"}
    app = visit({"data": {"id": "digits"}, "layers": [conv, conv]})
    expect(app.card("layers.1")).to_contain_text("4×4×4")
    expect(app.card("layers.1")).to_contain_text("148 parameters")
    expect(app.card("output")).to_contain_text("Softmax")

    app.button("Conv 3×3, layer 2").click()
    details = app.page.get_by_role("dialog")
    expect(details).to_contain_text("5×5 input pixels")
    expect(details).to_contain_text(
        app.server.call("POST", "check", {"data": {"id": "digits"}, "layers": [conv, conv]})[
            "layers"
        ][1]["working"]
    )
    expect(details.get_by_role("img", name="tanh and its derivative")).to_be_visible()

    app.field("Padding").select_option("a number")
    expect(app.card("layers.1")).to_contain_text("6×6×4")


def test_the_card_at_fault_says_why_and_one_click_fixes_it(visit):
    too_large = {"type": "conv", "size": 5, "padding": "valid"}
    layers = [{"type": "max_pool"}, {"type": "residual", "layers": [too_large]}]
    app = visit({"data": {"id": "digits"}, "layers": layers})
    fault = app.card("layers.1.layers.0").locator("../..").get_by_role("alert")
    expect(fault).to_contain_text("5×5")
    expect(app.card("layers.0")).to_contain_text("4×4×1")
    expect(app.button("Play")).to_be_disabled()

    fault.get_by_role("button", name="Set padding to same").click()
    expect(app.card("layers.1.layers.0")).to_contain_text("4×4×8")
    expect(app.button("Play")).to_be_enabled()


def test_a_bad_setting_is_named_and_can_be_undone(visit):
    app = visit()
    app.type("Batch size", 2.5)
    alert = app.region("Network").get_by_role("alert")
    expect(alert).to_contain_text("Batch size")
    expect(app.field("Batch size")).to_have_attribute("aria-invalid", "true")
    alert.get_by_role("button", name="Undo").click()
    expect(alert).to_be_hidden()


def test_every_layer_type_can_be_added_and_shows_its_formulas(visit):
    app = visit({"data": {"id": "digits"}})
    schemas = app.server.http.get("/openapi.json").json()["components"]["schemas"]
    for member in schemas["RunSpec"]["properties"]["layers"]["items"]["oneOf"]:
        app.add(schemas[member["$ref"].split("/")[-1]]["title"], 1)
        expect(app.card("layers.0").get_by_role("button").first).to_be_focused()
        app.page.keyboard.press("Enter")
        details = app.page.get_by_role("dialog")
        expect(details.locator(".katex").first).to_be_visible()
        expect(details.locator(".katex-error")).to_have_count(0)
        app.button("Remove").click()
        expect(details).to_be_hidden()


def test_a_click_on_a_plus_counts_though_the_net_shifts_under_it(visit):
    app = visit()
    app.button("Add a layer at place 1").hover()
    app.page.mouse.down()
    app.region("Network").evaluate("panel => panel.style.paddingLeft = '100px'")
    app.page.mouse.up()
    expect(app.page.get_by_role("dialog", name="Add a layer at place 1")).to_be_visible()


def test_a_setting_that_the_page_has_never_heard_of_gets_a_form(new_page, server):
    document = server.http.get("/openapi.json").json()
    document["components"]["schemas"]["Dense"]["properties"]["whimsy"] = {
        "type": "number",
        "title": "Whimsy",
        "description": "How playful it is.",
        "default": 0.5,
        "x-suggest": {"min": 0, "max": 1, "log": False},
    }
    page = new_page()
    page.route("**/openapi.json", lambda route: route.fulfill(json=document))
    page.goto(server.link)
    page.get_by_role("button", name="Dense, layer 1").click()
    page.get_by_role("button", name="Increase Whimsy").click()
    expect(page.get_by_label("Whimsy", exact=True)).to_have_value("0.55")


def test_changed_data_settings_carry_over_to_sets_that_have_them(visit):
    app = visit({"data": {"id": "xor"}})
    app.region("Data").get_by_text("x₁²", exact=True).click()
    app.pick("2-D", "Circle")
    assert app.spec()["data"]["features"] == ["x", "y", "x_squared"]
    app.pick("Tables", "Penguins")
    filled = app.server.call("POST", "check", app.spec())["spec"]
    assert filled["data"] == app.server.call("GET", "datasets/penguins")["defaults"]


def test_the_same_kind_of_data_keeps_the_net_and_another_kind_brings_its_own(visit):
    app = visit()
    presets = {one["id"]: one["spec"] for one in app.server.call("GET", "presets")["presets"]}
    app.pick("Images", "MNIST (small)")
    small = app.spec()
    assert small == presets["mnist-small-mlp"] | {"name": ""}

    app.pick("Images", app.server.call("GET", "datasets/mnist")["title"])
    large = app.spec()
    assert large["layers"] == small["layers"]
    before, after = (app.server.call("POST", "check", one)["total_steps"] for one in (small, large))
    assert before <= after < 2 * before
    offer = app.button("Use a net that suits it")
    offer.click()
    expect(offer).to_be_hidden()
    assert app.spec() == presets["mnist-mlp"] | {"name": ""}


def test_a_pool_in_one_branch_is_mended_in_place(visit):
    branches = [[{"type": "conv", "filters": 2}], [{"type": "max_pool"}]]
    app = visit(
        {"data": {"id": "mnist-small"}, "layers": [{"type": "parallel", "branches": branches}]}
    )
    app.page.get_by_role("button", name="Set stride to 1").click()
    expect(app.button("Play")).to_be_enabled()
    [pool] = app.spec()["layers"][0]["branches"][1]
    assert (pool["stride"], pool["padding"]) == (1, "same")


def test_the_presets_fit_a_phone(visit):
    app = visit(viewport={"width": 390, "height": 720})
    app.button("Presets").click()
    expect(app.page.get_by_role("menu")).to_be_in_viewport(ratio=1)


def test_a_transformer_block_opens_into_its_layers_and_undo_closes_it(visit):
    layers = [{"type": "embedding", "units": 8}, {"type": "transformer", "heads": 2}]
    app = visit({"data": {"id": "first-names"}, "layers": layers})
    app.button("Transformer, layer 2").click()
    app.field("Causal").select_option("Yes")
    app.button("Open into its layers").click()
    expect(app.button("Attention, layer 2.2")).to_be_visible()
    _, attending, widening = app.spec()["layers"]
    assert (attending["layers"][1]["heads"], attending["layers"][1]["causal"]) == (2, True)
    assert [layer.get("units") for layer in widening["layers"]] == [None, 32, 8]
    app.page.keyboard.press("Control+z")
    expect(app.button("Transformer, layer 2")).to_be_visible()
