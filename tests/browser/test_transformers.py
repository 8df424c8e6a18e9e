"""Prompts with answers, the pictures of a transformer, and the menu of layers."""

from playwright.sync_api import expect

from tests.browser.test_own_data import drop

GPT = [
    {"type": "embedding", "units": 16},
    {"type": "positions"},
    {"type": "transformer", "heads": 2},
]
REVERSE = {
    "data": {"id": "reverse", "length": 3},
    "layers": GPT,
    "optimizer": {"type": "adam", "learning_rate": 0.01},
    "training": {"batch_size": 32, "steps": 300},
}


def show(app, tab):
    shown = app.region("Result").get_by_role("radiogroup", name="View of the result")
    if tab in shown.inner_text().split():
        shown.get_by_text(tab, exact=True).click()
    else:
        app.choose("More views", tab)
    return app.region("Result")


def test_a_transformer_answers_a_typed_prompt_and_shows_where_it_looked(visit):
    app = visit(REVERSE)
    app.train()
    expect(app.region("Wholly right")).to_be_visible()
    result = show(app, "Answers")
    expect(result).to_contain_text("12 of 12 are wholly right")
    app.field("Prompt").fill("12")
    expect(result).to_contain_text("exactly 3 characters")
    app.field("Prompt").fill("127")
    expect(result.get_by_role("row").nth(1)).to_have_text("127721")

    chances = show(app, "Next").get_by_role("group", name="The likeliest next tokens")
    for digit in "72":
        expect(chances.get_by_role("button").first.locator("b")).to_have_text(digit)
        chances.get_by_role("button").first.click()
    expect(result).to_contain_text("After 127→72")
    app.field("Top-k").fill("1")
    expect(chances.get_by_role("button").first).to_have_text("1100%")

    expect(show(app, "Scores")).to_contain_text("100.0% wholly right")
    show(app, "Attention")
    app.field("Text for the net to read").fill("127")
    app.button("Layer 3, head 2").click()
    expect(result.get_by_role("group", name="Attention weights")).to_contain_text("127→721")
    show(app, "Tokens").get_by_role("button", name="7", exact=True).click()
    expect(result).to_contain_text("Nearest to 7")
    expect(show(app, "Positions").get_by_role("img")).to_have_count(2)


def test_any_two_columns_of_a_table_become_prompts_and_answers(visit, server):
    app = visit()
    rows = "".join(f"item {n} of many,{n} items in all\n" for n in range(60))
    drop(app.region("Network"), "pairs.csv", f"one,other\n{rows}")
    app.field("From").select_option(label="The prompt in one")
    expect(app.page.get_by_role("combobox", name="Predict")).to_have_value("other")
    app.button("Done").click()
    expect(app.region("Result")).to_contain_text("Right answer")
    data = app.spec()["data"]
    assert (data["prompt"], data["answer"]) == ("one", "other")
    server.call("DELETE", f"datasets/{data['id']}", force=True)


def test_the_menu_offers_the_layers_that_fit_and_finds_the_others(visit):
    app = visit(REVERSE)
    app.button("Add a layer at place 3").click()
    menu = app.page.get_by_role("dialog")
    sequences = menu.get_by_role("group", name="For sequences")
    expect(sequences.get_by_role("button", name="Attention")).to_be_visible()
    expect(menu.get_by_role("button", name="Max pool")).to_have_count(0)
    app.page.keyboard.type("max")
    expect(menu.get_by_role("group", name="These don’t fit here")).to_contain_text("Max pool")
    menu.get_by_role("textbox").fill("gru")
    app.page.keyboard.press("Enter")
    expect(app.card("layers.2")).to_contain_text("GRU")


def test_a_gpt_goes_on_to_ones_own_text_and_is_among_its_presets(visit, server):
    app = visit(REVERSE | {"training": {"batch_size": 32, "steps": 2}})
    app.train()
    app.button("Transformer, layer 3").click()
    app.button("Open into its layers").click()
    note = app.region("Network").get_by_role("note")
    expect(note).to_contain_text("Layers 1, 2, 3, 4, and 5 keep their weights")
    app.button("Undo").click()
    expect(note).to_be_hidden()

    drop(app.region("Network"), "story.txt", "The cat sat on the mat. " * 100)
    app.button("Done").click()
    expect(app.card("layers.1")).to_contain_text("Transformer")
    for preset, layer in (("A start", "GRU"), ("A small GPT Two", "Transformer")):
        app.button("Presets").click()
        app.page.get_by_role("menuitem", name=preset).click()
        expect(app.card("layers.1")).to_contain_text(layer)
        expect(app.page.get_by_role("menu")).to_be_hidden()
    server.call("DELETE", f"datasets/{app.spec()['data']['id']}", force=True)
