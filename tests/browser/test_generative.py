"""Nets that make things, as a user meets them."""

import numpy as np
from playwright.sync_api import expect

from tests.browser.playground import dense
from tests.browser.test_access import PHONE, overflow, violations
from tests.browser.test_rewind import rewind
from tests.browser.test_views import pixels, show
from tests.servers import eventually

ADAM = {"type": "adam", "learning_rate": 0.01}
VARIATIONAL = {
    "data": {"id": "digits"},
    "layers": [dense(32), {"type": "latent", "variational": True, "beta": 0.1}, dense(32)],
    "loss": {"type": "reconstruction"},
    "optimizer": ADAM,
    "training": {"steps": 300},
}
GAN = {
    "data": {"id": "ring"},
    "layers": [dense(8)],
    "loss": {"type": "gan", "discriminator": [dense(8)]},
    "training": {"steps": 200},
}


def test_an_autoencoders_terms_are_charted_and_its_codes_decode(visit):
    app = visit(VARIATIONAL)
    app.train()
    [run] = app.runs()
    metrics = app.server.call("GET", f"runs/{run['id']}/metrics", smoothing=0.9)
    eventually(lambda: app.last_step("Cost", "KL divergence") == 300)
    drawn = app.trace("Cost", "KL divergence")["y"][-1]
    assert np.isclose(drawn, metrics["smooth_series"]["kl_divergence"][-1], rtol=1e-4)
    expect(app.region("Mean squared error")).to_be_visible()

    show(app, "Codes")
    decoded, ring = app.field("The decoded picture"), app.page.get_by_label("The code to decode")
    seen = [pixels(decoded)]
    box = ring.bounding_box()
    app.page.mouse.move(box["x"] + 11, box["y"] + 11)
    app.page.mouse.down()
    app.page.mouse.move(box["x"] + 80, box["y"] - 50, steps=4)
    seen.append(eventually(lambda: pixels(decoded), lambda now: now not in seen))  # still held
    app.page.mouse.up()
    assert abs(ring.bounding_box()["x"] - (box["x"] + 69)) < 2
    ring.press("ArrowLeft")
    eventually(lambda: ring.bounding_box()["x"] < box["x"] + 66)
    assert violations(app.page) == []

    show(app, "Generated")
    first = app.region("Result").locator("canvas").first
    late = pixels(first)
    rewind(app, 3)
    eventually(lambda: pixels(first) != late)
    app.page.get_by_role("link", name="Runs", exact=True).click()
    expect(app.page.get_by_role("columnheader", name="Mean squared error")).to_be_visible()


def test_both_of_a_gans_nets_are_built_from_cards(visit):
    app = visit(GAN)
    app.add("Dropout", "D.2")
    expect(app.card("loss.discriminator.1")).to_contain_text("→ 8")
    app.card("loss.discriminator.1").get_by_role("button").press("Shift+ArrowLeft")
    expect(app.card("loss.discriminator.0")).to_contain_text("Dropout")
    spec = app.spec()
    assert [one["type"] for one in spec["loss"]["discriminator"]] == ["dropout", "dense"]
    assert len(spec["layers"]) == 1
    app.train()
    eventually(lambda: app.last_step("Cost", "discriminator's cost") == 200)
    distance = "Distance to held-out data"
    eventually(lambda: app.last_step(distance, "distance between real examples") == 200)
    expect(app.page.get_by_role("img", name="300 fakes")).to_be_visible()
    assert violations(app.page) == []

    app.open(GAN | {"loss": {"type": "gan", "discriminator": [{"type": "conv"}]}})
    expect(app.field("Discriminator").get_by_role("alert")).to_be_visible()


def test_one_click_generates_painted_points_on_a_phone(visit, server):
    turns = np.linspace(0, 6, 60)
    points = [(0.8 * np.cos(t), 0.8 * np.sin(t), int(t > 3)) for t in turns.tolist()]
    entry = server.call("POST", "datasets/points", {"points": points})
    try:
        app = visit({"data": {"id": entry["id"]}}, **PHONE)
        purposes = app.field("What to do with the data")
        purposes.get_by_text("Generate").click()
        expect(app.region("Distance to held-out data")).to_be_visible()
        app.field("Pace").select_option(label="Flat out")
        app.train()
        [run] = app.runs()
        made = server.call("POST", f"runs/{run['id']}/sample", {"count": 200})["outputs"]
        assert np.mean(abs(np.hypot(*np.transpose(made)) - 0.8) < 0.1) > 0.9
        show(app, "Denoising")
        app.page.get_by_role("slider", name="Noise step").press("End")
        expect(app.page.get_by_role("img", name="samples at step 50")).to_be_visible()
        assert overflow(app.page)[0] == 0
        purposes.get_by_text("Classify").click()
        expect(app.region("Accuracy")).to_be_visible()
    finally:
        server.http.delete(f"/api/datasets/{entry['id']}?force=true")
