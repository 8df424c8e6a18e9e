"""The spec as a link and as a file."""

import pytest
from playwright.sync_api import expect

from tests.browser.playground import Playground, fragment
from tests.specs import small

NAME = "Größe ∇ <b>&"


def open_file(app, text):
    with app.page.expect_file_chooser() as chooser:
        app.choose("Share", "Open a JSON file")
    file = {"name": "net.json", "mimeType": "application/json", "buffer": text.encode()}
    chooser.value.set_files(file)


def test_a_link_carries_the_spec_through_signing_in(visit, new_page, server):
    sender = visit(small(name=NAME), permissions=["clipboard-read", "clipboard-write"])
    sender.add("Residual", 2)
    sender.choose("Share", "Copy link")
    expect(sender.page.get_by_text("Link copied")).to_be_visible()
    link = sender.page.evaluate("navigator.clipboard.readText()")
    assert server.token not in link

    receiver = Playground(new_page(), server)
    receiver.page.goto(link)
    expect(receiver.page.get_by_text("needs its token")).to_be_visible()
    receiver.type("Token", "mistyped")
    expect(receiver.page.get_by_text("isn’t this server’s token")).to_be_visible()
    receiver.type("Token", server.token)
    assert receiver.spec() == sender.spec()
    assert receiver.spec()["name"] == NAME

    receiver.add("Dropout", 1)
    receiver.page.reload()
    assert receiver.spec()["layers"][0]["type"] == "dropout"


def test_a_link_that_is_cut_short_says_so(visit):
    app = visit(small())
    before = app.spec()
    app.page.goto(f"{app.server.url}/{fragment(small(seed=3))[:-30]}")
    expect(app.page.get_by_text("damaged or cut short")).to_be_visible()
    assert app.spec() == before


def test_a_file_may_leave_defaults_out_and_the_saved_one_trains(visit):
    app = visit()
    open_file(app, '{"data": {"id": "xor"}, "layers": [{"type": "dense", "units": 3}]}')
    expect(app.card("layers.0")).to_contain_text("3 units")
    assert app.server.train(app.spec())["status"] == "finished"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{nope", "isn’t valid JSON"),
        ("{}", "“data” is missing"),
        ('{"data": {"id": "xor"}, "layers": [{"type": "dense", "unit": 3}]}', "layers.0.unit"),
        ('{"data": {"id": "xor"}, "layers": [{"type": "magic"}]}', "layers.0"),
    ],
)
def test_a_bad_file_names_the_cause_and_changes_nothing(visit, text, cause):
    app = visit()
    open_file(app, text)
    expect(app.page.get_by_role("alert").filter(has_text="can't be opened")).to_contain_text(cause)
    expect(app.button("Undo")).to_be_disabled()


def test_an_unknown_data_set_is_explained_and_another_can_be_chosen(visit):
    app = visit({"data": {"id": "constructor"}})
    expect(app.region("Network").get_by_role("alert")).to_contain_text("constructor")
    app.pick("2-D", "XOR")
    expect(app.button("Play")).to_be_enabled()
