"""A net of each family, trained in the page and then tried out."""

import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from nablab.spec import RunSpec
from nablab.training import load_data
from tests.browser.test_access import violations
from tests.browser.test_views import show, view

ADAM = {"type": "adam", "learning_rate": 0.02}
STRIPES = Image.fromarray(np.tile(np.uint8([255, 255, 255, 0, 255, 255, 255, 255]), (1024, 128)))


def shades(request):
    """Of the first 8×8 picture in its body."""
    return [int(shade) for shade in re.findall(r"\[(\d+)\]", request.partition("pixels")[2])[:64]]


def test_a_recurrent_net_writes_names_from_a_prompt(visit):
    layers = [{"type": "lstm", "units": 16}]
    data, training = {"id": "first-names"}, {"epochs": 1}
    app = visit({"data": data, "layers": layers, "optimizer": ADAM, "training": training})
    app.train()
    app.field("Prompt").fill("Jo")
    app.page.get_by_role("slider", name="Temperature").press("Home")
    likeliest, [run] = "jo", app.runs()
    while len(likeliest) < 26:
        [letter] = app.server.call("POST", f"runs/{run['id']}/predict", {"inputs": [likeliest]})[
            "labels"
        ]
        if letter == "\n":
            break
        likeliest += letter
    expect(app.field("What the net wrote").locator("p")).to_have_text([likeliest] * 16)
    app.field("Prompt").fill("R2")
    expect(app.region("Result")).to_contain_text("'2' is not among the characters")
    expect(app.field("What the net wrote").locator("p")).to_have_count(0)
    app.page.reload()
    expect(app.field("Prompt")).to_have_value("R2")
    assert not violations(app.page)


def test_typed_symbols_change_the_verdict_and_the_gates(visit):
    data, layers = {"id": "recall", "length": 5}, [{"type": "gru", "units": 8}]
    app = visit({"data": data, "layers": layers, "optimizer": ADAM, "training": {"epochs": 2}})
    app.train()
    for letter in "BD":
        app.field("Text for the net to read").fill(f"{letter}1234")
        expect(app.field("The answer at each step").locator("span")).to_have_text(
            [*letter, *"1234"]
        )
        expect(app.region("Result")).to_contain_text(f"It says {letter}")
    app.field("Text for the net to read").fill("D12?")
    expect(app.region("Result")).not_to_contain_text("It says")
    app.field("Text for the net to read").fill("D1234")
    app.page.reload()
    app.page.get_by_text("Open the gates").click()
    expect(app.field("Heat maps").locator("canvas")).to_have_count(4)
    expect(app.field("Heat maps")).to_contain_text("D1234")
    expect(app.page.get_by_role("dialog")).to_contain_text("4 steps back")
    assert not violations(app.page)


def test_a_siamese_net_knows_an_enrolled_file_and_drawing_again(visit):
    spec = {"data": {"id": "digits"}, "loss": {"type": "triplet"}, "training": {"epochs": 2}}
    app = visit(spec)
    app.train()
    result, score = app.region("Result"), view(app, "one-shot")
    expect(result.locator("canvas")).to_have_count(60)
    expect(result).to_contain_text(f"Raw pixels: {score['raw_pixels']:.1%}".replace("100.0", "100"))

    assert not violations(app.page)
    for tab, words in [("Pairs", "of same pairs"), ("Triplets", "An anchor")]:
        show(app, tab)
        expect(result).to_contain_text(words)
        assert not violations(app.page)

    show(app, "Who")
    split, file = load_data(RunSpec.model_validate(spec)).validation, io.BytesIO()
    on_paper = 255 - split.inputs[split.rows[0], :, :, 0]
    Image.fromarray(np.kron(on_paper, np.ones((8, 8), np.uint8))).save(file, "png")
    chooser = result.locator("input[type=file]")
    chooser.set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": b"no image"})
    expect(result).to_contain_text("can’t read that file")
    expect(app.button("Enrol")).to_be_disabled()
    with app.page.expect_response(lambda reply: "pixels" in (reply.request.post_data or "")):
        chooser.set_input_files(
            {"name": "b.png", "mimeType": "image/png", "buffer": file.getvalue()}
        )
    expect(app.region("Network")).to_contain_text("your picture")
    app.button("Enrol").click()
    expect(app.field("Enrolled")).to_contain_text("Own 1")
    app.field("Album").get_by_role("button").first.click()
    expect(result).to_contain_text(re.compile(r"It says Own 1: .* It is #\d"))
    assert not violations(app.page)

    def draw():
        result.get_by_role("application").click(position={"x": 20, "y": 20})
        result.get_by_role("application").click(position={"x": 60, "y": 70})

    app.button("Draw").click()
    draw()
    app.button("Enrol").click()
    draw()
    expect(result).to_contain_text("It says Own 2")
    show(app, "Map")
    show(app, "Who")
    app.train()
    app.page.reload()
    expect(result).to_contain_text("It says Own 2")


def test_a_large_picture_keeps_its_thin_strokes_as_it_shrinks(visit):
    app = visit({"data": {"id": "digits"}, "loss": {"type": "triplet"}, "training": {"epochs": 1}})
    app.train()
    show(app, "Who")
    STRIPES.save(file := io.BytesIO(), "png")
    with app.page.expect_request(lambda sent: "pixels" in (sent.post_data or "")) as sent:
        app.region("Result").locator("input[type=file]").set_input_files(
            {"name": "a.png", "mimeType": "image/png", "buffer": file.getvalue()}
        )
    assert shades(sent.value.post_data) == pytest.approx([255 * 7 / 8] * 64, abs=4)


def test_a_drawing_is_kept_and_the_gates_are_of_it(visit):
    layers = [{"type": "gru", "units": 4}]
    app = visit({"data": {"id": "digits"}, "layers": layers, "training": {"epochs": 1}})
    app.train()
    show(app, "Draw")
    app.region("Result").get_by_role("application").click(position={"x": 20, "y": 20})
    show(app, "Samples")
    expect(app.region("Network")).to_contain_text("labelled")
    app.page.reload()
    show(app, "Draw")
    expect(app.region("Result")).to_contain_text("It reads")
    with app.page.expect_request("**/views/gates") as asked:
        app.page.get_by_text("Open the gates").click()
    assert len(asked.value.post_data_json["strokes"]) == 1
    expect(app.page.get_by_role("dialog")).to_contain_text("Your picture")
