"""From a dropped file, a painting or a pasted link, to a trained net and its predictions."""

import csv

import pytest
from playwright.sync_api import expect

from tests.browser.test_access import PHONE, overflow, violations
from tests.data.own.files import flowers
from tests.specs import small


@pytest.fixture(autouse=True)
def _no_uploads_left(server):
    yield
    for entry in server.call("GET", "datasets")["datasets"]:
        if entry["origin"] == "upload":
            server.call("DELETE", f"datasets/{entry['id']}", force=True)


def target_field(app):
    return app.page.get_by_role("combobox", name="Predict", exact=True)


def drop(target, name, text):
    transfer = target.page.evaluate_handle(
        """([name, text]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [name, text],
    )
    target.dispatch_event("drop", {"dataTransfer": transfer})


def test_from_a_dropped_csv_to_downloaded_predictions(visit):
    app = visit()
    untidy = "Our garden\n\n" + flowers().replace(",", ";").replace(".", ",")
    drop(app.region("Network"), "flowers.csv", untidy)
    dialog = app.page.get_by_role("dialog", name="flowers.csv")
    expect(dialog).to_contain_text("Skipped line 1")
    expect(target_field(app)).to_have_value("kind")
    expect(app.field("Use id")).not_to_be_checked()
    app.field("Use picked").uncheck()
    app.button("Done").click()
    app.train()
    [run] = app.runs()
    assert run["spec"]["data"]["ignore"] == ["picked"]
    assert run["step"] < 700  # too few to learn so small a table by heart

    app.button("Export").click()
    app.page.get_by_role("menuitem", name="Predict a table").click()
    with app.page.expect_download() as download:
        drop(app.button("Choose a file"), "new.csv", "colour;size\nred;1,5\nblue;18,5\n")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["prediction"] for row in rows] == ["daisy", "rose"]

    app.page.keyboard.press("Escape")
    app.pick("2-D", "Spiral")  # the table's net would get nowhere here
    assert [layer["units"] for layer in app.spec()["layers"]] == [8, 8]


def test_deleting_data_that_a_run_depends_on_asks_first(visit, server):
    app = visit()
    drop(app.region("Data"), "flowers.csv", flowers())
    app.button("Done").click()
    app.train()
    for button in ("Columns and notes", "Delete", "Yes, delete"):
        app.button(button).click()
    expect(app.page.get_by_role("dialog")).to_contain_text("1 run depends on this data")
    assert server.call("GET", "datasets")["datasets"][-1]["title"] == "flowers.csv"
    app.button("Delete anyway").click()
    expect(app.page.get_by_role("tab", name="Yours")).to_be_hidden()
    assert len(app.runs()) == 1


def test_an_ambiguous_file_can_be_read_again_and_a_bad_one_says_why(visit, server):
    app = visit()
    drop(app.region("Data"), "bad.csv", 'a,b\n1,"x\n2,y\n')
    expect(app.page.get_by_role("dialog").get_by_role("alert")).to_contain_text("line 2")
    drop(app.page.get_by_role("dialog"), "years.csv", "1,2\n3,4\n5,7\n")
    app.button("The first row is names").click()
    expect(target_field(app)).to_have_value("2")
    app.button("Done").click()
    expect(app.page.get_by_role("radio", name="years.csv")).to_have_count(1)


def test_painted_points_are_trained_on(visit):
    app = visit(small())
    app.button("Add your own data").click()
    app.button("Paint points").click()
    box = app.page.get_by_role("application").bounding_box()
    for label, height in enumerate((0.2, 0.8)):
        app.field(f"Class {label}").check()
        app.page.mouse.move(box["x"] + 40, box["y"] + height * box["height"])
        app.page.mouse.down()
        app.page.mouse.move(box["x"] + 400, box["y"] + height * box["height"], steps=15)
        app.page.mouse.up()
    app.page.mouse.click(5, 300)
    app.button("Add your own data").click()
    app.button("Paint points").click()
    app.button("Use these points").dblclick()
    expect(app.region("Data")).to_contain_text("64 points that you painted")
    expect(app.page.get_by_role("radio", name="Painting")).to_have_count(1)
    app.type("Learning rate", 0.3)
    app.train()
    inputs = {"inputs": [[0, 0.6], [0, -0.6]]}
    assert app.server.call("POST", f"runs/{app.runs()[0]['id']}/predict", inputs)["labels"] == [
        0,
        1,
    ]


def test_a_playground_link_becomes_the_draft(visit):
    app = visit()
    app.button("Add your own data").click()
    app.type("TensorFlow Playground link", "playground.tensorflow.org/#dataset=xor&networkShape=5")
    expect(app.page.get_by_role("dialog")).to_contain_text("What differs")
    app.button("Done").click()
    spec = app.spec()
    assert (spec["data"]["id"], [layer["units"] for layer in spec["layers"]]) == ("xor", [5])


@pytest.mark.parametrize("options", [{}, PHONE | {"color_scheme": "dark"}], ids=["laptop", "phone"])
def test_the_dialogs_are_accessible_and_fit(visit, options):
    app = visit(**options)
    for opener in ("Add your own data", "Paint points"):
        app.button(opener).click()
        expect(app.button("Close")).to_be_visible()
        assert violations(app.page) == []
    drop(app.page.get_by_role("dialog"), "flowers.csv", flowers())
    expect(target_field(app)).to_be_visible()
    assert violations(app.page) == []
    app.button("Done").click()
    expect(app.page.get_by_role("dialog")).to_be_hidden()
    assert (violations(app.page), overflow(app.page)[0]) == ([], 0)


def test_the_page_asks_what_to_predict_and_the_answers_outlast_other_data(visit):
    app = visit()
    rows = "".join(f"{(1, 2, 5)[n % 3]},{n % 7}.5,{n % 11}.5\n" for n in range(60))
    drop(app.region("Data"), "glass.csv", f"type,a,b\n{rows}")
    dialog = app.page.get_by_role("dialog")
    expect(dialog).to_contain_text("Which column should the net predict?")
    target_field(app).select_option("type")
    with app.page.expect_response(
        lambda one: "chosen" in one.url and "category" in one.request.post_data
    ):
        app.button("Classes").click()
    expect(dialog).not_to_contain_text("?")
    app.button("Done").click()
    app.pick("2-D", "Spiral")
    app.page.reload()
    app.pick("Yours", "glass.csv")
    data = app.spec()["data"]
    assert (data["target"], data["types"]) == ("type", {"type": "category"})


def test_an_encoding_is_chosen_and_a_skipped_row_is_put_back(visit):
    app = visit()
    text = "группа,рост\n" + "первая,1\nвторая,2\n" * 3 + "Total,9\n"
    app.button("Add your own data").click()
    with app.page.expect_file_chooser() as chooser:
        app.page.get_by_role("button", name="Choose a file").click()
    chooser.value.set_files({"name": "a.csv", "mimeType": "", "buffer": text.encode("cp1251")})
    app.field("Encoding").select_option("windows-1251")
    expect(target_field(app)).to_have_value("рост")
    app.button("Put back line 8").click()
    expect(app.page.get_by_role("dialog")).to_contain_text("7 rows")
    expect(target_field(app)).to_have_value("рост")


def test_dropped_json_is_records_unless_it_is_a_spec(visit):
    app = visit()
    drop(app.region("Data"), "net.json", '{"data": {"id": "xor"}}')
    expect(app.page.get_by_role("radio", name="XOR")).to_be_checked()
    drop(app.region("Data"), "pets.json", '[{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]')
    expect(target_field(app)).to_have_value("b")
