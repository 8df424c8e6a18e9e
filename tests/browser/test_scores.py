"""Scores, the final test, and the net that early stopping kept."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.test_access import PHONE, overflow, violations
from tests.browser.test_views import show
from tests.server.test_evaluation import OVERFITS, TESTED

SMALL_LAPTOP = {"viewport": {"width": 1280, "height": 800}}


def test_after_early_stopping_the_page_shows_the_kept_net_and_its_threshold(visit, server):
    app = visit(OVERFITS, **SMALL_LAPTOP)
    app.train()
    [run] = app.runs()
    seen = server.call("GET", f"runs/{run['id']}/evaluation")
    expect(app.region("Cost")).to_contain_text(f"{run['validation']['cost']:.3f}")
    expect(app.region("Histograms")).to_contain_text(f"at step {run['kept_step']}")
    legend = app.region("Accuracy").get_by_text(f"{seen['accuracy']:.1%}", exact=True).last
    expect(legend).to_be_in_viewport(ratio=1)

    show(app, "Scores")
    low, high = seen["interval"]
    for words in (f"{low:.1%} to {high:.1%}", "Baseline 50.0%", f"AUC {seen['auc']:.3f}"):
        expect(app.region("Result")).to_contain_text(words)
    app.page.get_by_role("slider", name="Threshold").press("End")
    expect(app.region("Result")).to_contain_text("Recall0.0%")
    assert not violations(app.page)


def test_the_test_score_shows_only_behind_a_button_that_counts(visit, server):
    app = visit(TESTED)
    app.train()
    [run] = app.runs()
    score, path = f"{run['test']['accuracy']:.1%}", f"runs/{run['id']}/evaluation/openings"
    before = server.call("GET", path)["test_openings"]
    show(app, "Scores")
    expect(app.region("Result")).to_contain_text("95% interval")
    expect(app.region("Player")).not_to_contain_text(score)
    app.button("Final test").dblclick()
    expect(app.page.get_by_role("dialog")).to_contain_text(score)
    assert not violations(app.page)
    app.page.reload()
    app.button("Final test").click()
    app.button("Close").click()
    expect(app.region("Result")).to_contain_text(f"opened {before + 2} times")
    assert server.call("GET", path)["test_openings"] == before + 2


@pytest.mark.parametrize("screen", [SMALL_LAPTOP, PHONE], ids=["laptop", "phone"])
def test_pictures_of_many_classes_fit(visit, server, screen):
    file, rng = io.BytesIO(), np.random.default_rng(0)
    with zipfile.ZipFile(file, "w") as archive:
        for n in range(600):
            with archive.open(f"A class with a long name, number {n % 150}/{n}.png", "w") as one:
                Image.fromarray(rng.integers(256, size=(4, 4), dtype=np.uint8)).save(one, "png")
    data = server.http.post("/api/datasets", files={"file": ("many.zip", file.getvalue())}).json()
    layers = [{"type": "dense", "units": 4}]
    app = visit({"data": {"id": data["id"]}, "layers": layers, "training": {"epochs": 1}}, **screen)
    app.train()
    for tab, words in [("Scores", "The lowest F1 first"), ("Matrix", "true → predicted")]:
        show(app, tab)
        expect(app.region("Result")).to_contain_text(words)
        assert app.region("Result").evaluate("panel => panel.scrollHeight <= panel.offsetHeight")
        assert app.page.locator("body *").count() < 2000
        assert overflow(app.page)[0] == 0
    app.field("Worst confusions").get_by_role("button").first.click()
    expect(app.region("Result")).to_contain_text("taken for")
    server.call("DELETE", f"datasets/{data['id']}", force=True)
