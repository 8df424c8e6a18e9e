import re

import numpy as np
from playwright.sync_api import expect

import nablab
from tests.servers import eventually

X = np.random.default_rng(0).normal(size=(200, 3))


def open_model(app, path):
    app.page.get_by_role("link", name="Runs", exact=True).click()
    with app.page.expect_file_chooser() as chooser:
        app.button("Open a model").click()
    chooser.value.set_files(path)


def test_someone_elses_model_opens_with_its_curves(visit, server, tmp_path):
    model, app = nablab.fit(X, X[:, 0] > 0, layers=[4]), visit()
    path = model.save(tmp_path / "theirs.safetensors")
    (tmp_path / "cut.safetensors").write_bytes(path.read_bytes()[:-5])
    open_model(app, tmp_path / "cut.safetensors")
    expect(app.page.get_by_role("alert")).to_contain_text("damaged")
    open_model(app, path)
    expect(app.status).to_contain_text("Finished")
    cost = model.history["cost"]
    eventually(lambda: np.array_equal(np.float32(app.trace("Cost", "each step")["y"]), cost))
    histograms = app.region("Histograms").get_by_role("img", name="0 histograms")
    expect(histograms).to_have_attribute("data-empty", re.compile("without its data"))
    server.call("DELETE", f"datasets/{app.spec()['data']['id']}", force=True)


def test_show_opens_the_model_beside_its_arrays(new_page):
    page = new_page()
    page.goto(nablab.fit(X, X[:, 0] > 0, layers=[4]).show(browser=False))
    expect(page.get_by_text("Finished")).to_be_visible()
    expect(page.get_by_role("region", name="Data", exact=True)).to_contain_text("Arrays")
