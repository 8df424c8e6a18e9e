"""From a camera or a folder to a trained net, trying it, padlocks, and starting from a run."""

import base64

import pytest
from playwright.sync_api import expect

from tests.browser.playground import Playground, dense, launch
from tests.browser.test_access import violations
from tests.browser.test_own_data import _no_uploads_left  # noqa: F401 (a fixture)
from tests.data.own.files import picture, zipped
from tests.resnet import published_file, stripes
from tests.specs import small

# Notes each stream that the page is given, so that a test can see whether the camera is on.
WATCHED = """() => {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    window.streams = [];
    navigator.mediaDevices.getUserMedia = async (wish) => {
        streams.push(await open(wish));
        return streams.at(-1);
    };
}"""
OFF = "streams.length && streams.every((stream) => !stream.active)"


def gather(app):
    app.button("Add your own data").click()
    app.button("Gather photos").click()


def send(app, target, event, content):
    target.evaluate(
        """(target, [kind, text]) => {
            const files = new DataTransfer();
            const bytes = Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
            files.items.add(new File([bytes], "photo.png", { type: "image/png" }));
            const options = { bubbles: true, cancelable: true };
            target.dispatchEvent(kind === "drop"
                ? new DragEvent(kind, { ...options, dataTransfer: files })
                : new ClipboardEvent(kind, { ...options, clipboardData: files }));
        }""",
        [event, base64.b64encode(content).decode()],
    )


def open_try(app):
    app.region("Result").get_by_text("Try", exact=True).click()


@pytest.fixture
def colours(server):
    files = {f"{c}/{i}.png": picture(c, (12 + i, 12)) for c in ("red", "blue") for i in range(8)}
    entry = server.http.post("/api/datasets", files={"file": ("a.zip", zipped(files))}).json()
    return {"data": {"id": entry["id"]}, "optimizer": {"type": "adam", "learning_rate": 0.01}}


def test_from_a_camera_and_a_folder_to_a_pretrained_net_that_can_be_tried(visit, tmp_path):
    published_file()
    for name in ("level", "upright"):
        (tmp_path / "stripes" / name).mkdir(parents=True)
        for i in range(6):
            (tmp_path / "stripes" / name / f"{i}.jpg").write_bytes(stripes(name == "upright", i))
    app = visit()
    app.page.evaluate(WATCHED)
    gather(app)
    expect(app.button("Use these photos")).to_be_disabled()
    first = app.page.get_by_role("group", name="Class 1")
    first.get_by_label("Name").fill("a/b <i>")
    assert app.page.evaluate("streams.length") == 0
    app.button("Use camera").click()
    for recordings in ("1 recording", "2 recordings"):
        first.get_by_role("button", name="Hold to record").hover()
        app.page.mouse.down()
        expect(first).to_contain_text(recordings)
        app.page.mouse.up()
    with app.page.expect_file_chooser() as chooser:
        app.button("Choose a folder").click()
    chooser.value.set_files(tmp_path / "stripes")
    for name in ("Class 2", "Class 3"):
        expect(app.page.get_by_role("group", name=name)).to_contain_text("6 images")
    app.page.reload()
    app.page.evaluate(WATCHED)
    gather(app)
    expect(first).to_contain_text("2 recordings")
    app.button("Use camera").click()
    expect(first.get_by_role("button", name="Hold to record")).to_be_visible()
    assert violations(app.page) == []
    app.button("Use these photos").click()
    app.button("Done").click()
    app.page.wait_for_function(OFF)

    expect(app.card("layers.0")).to_contain_text("ResNet-18")
    app.train()
    [run] = app.runs()
    assert run["spec"]["data"]["split"] == "group"
    open_try(app)
    result = app.region("Result")
    send(app, result.get_by_text("Drop or paste a photo"), "drop", stripes(True, 50))
    expect(result).to_contain_text("It says upright")
    app.button("Use camera").click()
    expect(result).to_contain_text("It says a-b <i>")
    result.get_by_text("Scores", exact=True).click()
    app.page.wait_for_function(OFF)

    app.button("ResNet-18, layer 1").click()
    app.button("Its blocks").click()
    expect(app.page.get_by_role("table", name="Its blocks")).to_contain_text("1.12.4 Convolution")


def test_a_pasted_photo_is_answered_and_the_camera_stops_out_of_sight(visit, colours):
    app = visit(colours)
    app.page.evaluate(WATCHED)
    app.train()
    open_try(app)
    result = app.region("Result")
    send(app, result, "paste", picture("blue", (300, 200)))
    expect(result).to_contain_text("It says blue")
    send(app, result, "paste", b"not a picture")
    expect(result.get_by_role("alert")).to_contain_text("no image")
    app.button("Use camera").click()
    expect(result).to_contain_text("It says")
    assert violations(app.page) == []
    app.page.evaluate("document.body.style.marginTop = '3000px'")
    app.page.wait_for_function(OFF)


def test_a_refused_camera_is_explained(playwright, server, colours):
    with launch(playwright, camera="deny") as browser:
        app = Playground(browser.new_page(), server).open(colours)
        open_try(app)
        app.button("Use camera").click()
        expect(app.region("Result").get_by_role("alert")).to_contain_text("camera was refused")


def test_a_run_starts_from_another_with_a_layer_frozen(visit):
    app = visit(small(layers=[dense(4), dense(3)]))
    app.train()
    source = app.shown()
    app.button("Start from this run").click()
    note = app.region("Network").get_by_role("note")
    expect(note).to_contain_text("Layers 1, 2, and 3 keep their weights")
    app.card("layers.1").get_by_role("button").last.click()  # one more unit
    expect(note).to_contain_text("Layer 1 keeps its weights")
    app.button("Freeze layer 1").click()
    expect(app.button("Freeze layer 1")).to_have_attribute("aria-pressed", "true")
    app.train()
    run = app.server.run(app.shown())
    assert (run["spec"]["start"], run["inherited"]) == ({"run": source}, ["1"])
    assert run["spec"]["layers"][0]["frozen"]
    app.server.call("DELETE", f"runs/{source}")
    app.page.reload()
    expect(note).to_contain_text("Layer 1 keeps its weights from a run that has since gone")
