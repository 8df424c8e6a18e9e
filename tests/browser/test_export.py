"""The export menu, predictions for a dropped table, and the report as a reader opens it."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_access import PHONE, violations
from tests.export import tables
from tests.specs import small

DROPPED = """text => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], "new rows.csv", {type: "text/csv"}));
    return transfer;
}"""


def drop(target, content):
    transfer = target.page.evaluate_handle(DROPPED, content.decode())
    for event in ("dragenter", "dragover", "drop"):
        target.dispatch_event(event, {"dataTransfer": transfer})


def choose(app, item):
    app.button("Export").click()
    app.page.get_by_role("menuitem", name=item).click()


def test_the_menu_saves_what_the_api_gives(visit, server):
    app = visit(small(name="my <net>"))
    app.train()
    [run] = app.runs()
    for item, format, ending in [("Metrics", "csv", "_metrics.csv"), ("ONNX", "onnx", ".onnx")]:
        with app.page.expect_download() as download:
            choose(app, item)
        assert download.value.suggested_filename == f"my_net_{run['id'][:6]}{ending}"
        expected = server.http.get(f"/api/runs/{run['id']}/export/{format}").content
        assert download.value.path().read_bytes() == expected


def test_what_doesnt_suit_the_net_says_why(visit):
    app = visit({"data": {"id": "digits"}, "layers": [{"type": "conv"}]})
    app.button("Export").press("Enter")
    expect(app.page.get_by_role("menuitem", name="NumPy")).to_be_disabled()
    expect(app.page.get_by_role("menuitem", name="NumPy")).to_contain_text("dense nets")
    expect(app.page.get_by_role("menuitem", name="Predict images")).to_be_enabled()
    expect(app.page.get_by_role("menuitem", name="Report")).to_be_focused()
    app.page.keyboard.press("ArrowDown")
    expect(app.page.get_by_role("menuitem", name="Metrics")).to_be_focused()


@pytest.mark.parametrize("screen", [{}, PHONE], ids=["laptop", "phone"])
def test_a_dropped_table_comes_back_with_predictions(visit, server, screen):
    app = visit(small(), **screen)
    app.train()
    app.button("Export").click()
    expect(app.page.get_by_role("menu")).to_be_in_viewport(ratio=1)
    assert violations(app.page) == []
    app.page.get_by_role("menuitem", name="Predict a table").click()
    dialog = app.page.get_by_role("dialog", name="Predict a table")
    drop(dialog.get_by_text("Drop a CSV"), b"x,z\n1,2\n")
    expect(dialog.get_by_role("alert")).to_contain_text("no column “y”")
    assert violations(app.page) == []
    with app.page.expect_download() as download:
        drop(dialog.get_by_text("Drop a CSV"), b"# today\nx,y\n0.5,-1\n0,1\n")
    assert download.value.suggested_filename == "new rows_predictions.csv"
    expect(dialog.get_by_role("status")).to_contain_text("ine 1")
    assert violations(app.page) == []
    inputs = {"inputs": [[0.5, -1], [0, 1]]}
    labels = server.call("POST", f"runs/{app.runs()[0]['id']}/predict", inputs)["labels"]
    rows = tables.read_csv(download.value.path().read_bytes())
    assert [int(row["prediction"]) for row in rows] == labels


def test_from_a_dropped_table_to_downloaded_predictions(visit, server):
    app, new_rows = visit(), tables.rows(12, seed=1)
    drop(app.page.locator("body"), tables.as_csv(tables.rows()))
    app.button("Done").click()
    app.train()
    choose(app, "Predict a table")
    expect(app.button("Choose a file")).to_be_visible()
    with app.page.expect_download() as download:
        drop(app.page.locator("body"), tables.as_csv(new_rows))
    answer = server.call("POST", f"runs/{app.runs()[0]['id']}/predict", {"inputs": new_rows})
    assert set(answer["labels"]) <= set(tables.LABELS)
    rows = tables.read_csv(download.value.path().read_bytes())
    assert [row["prediction"].replace("'=", "=") for row in rows] == answer["labels"]


def test_the_report_draws_offline_and_keeps_words_as_text(browser, server, tmp_path):
    run_id = tables.train_on_rows(server)
    report = tmp_path / "report.html"
    report.write_bytes(server.http.get(f"/api/runs/{run_id}/export/html").content)
    with browser.new_page(offline=True) as page:
        seen = []
        for event in ("request", "dialog", "pageerror", "console"):
            page.on(event, lambda what: seen.append(getattr(what, "url", what)))
        page.goto(report.as_uri())
        expect(page.locator(".scatterlayer .js-line")).to_have_count(6)
        costs = page.locator(".js-plotly-plot").evaluate("plot => plot.data[0].y")
        assert costs == server.metrics(run_id)["cost"]
        expect(page.get_by_role("heading", level=1)).to_have_text(tables.NAME)
        target = server.run(run_id)["spec"]["data"]["target"]
        expect(page.get_by_role("banner")).to_contain_text(f"The net predicts “{target}”")
        expect(page.locator(".matrix thead th")).to_have_text(sorted(tables.LABELS))
        expect(page.locator("img, i, b")).to_have_count(0)
        assert seen == [report.as_uri()]
