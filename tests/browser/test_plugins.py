import pytest
from playwright.sync_api import expect

from tests.browser.playground import dense
from tests.manual import blocks
from tests.servers import Server, eventually

EXAMPLE = blocks("own-layers.md", "python")[0]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "mine.py").write_text(EXAMPLE, "utf-8")
    return tmp_path / "mine.py"


@pytest.fixture
def server(home, file):
    with Server(home, "--plugins", file) as server:
        yield server


def test_the_page_follows_the_file(visit, file):
    def save(old, new):
        file.write_text(EXAMPLE.replace(old, new), "utf-8")

    own = {"loss": {"type": "absolute"}, "optimizer": {"type": "sign_descent"}}
    app = visit({"data": {"id": "circle"}, "layers": [dense(8, "softsign")], **own})
    page, alert = app.page, app.page.get_by_role("alert")
    app.add("Gain", 2)
    expect(app.card("layers.1")).to_contain_text("Gain")
    app.train()
    first = app.shown()

    save("return x * g", "return x * g)")
    expect(alert).to_contain_text("return x * g)")
    save("return x * g", "return x * h")
    expect(alert).to_contain_text("NameError")
    save('"x": dy * g', '"x": dy * h')
    expect(alert).to_be_hidden()
    app.button("Play").click()
    expect(alert).to_contain_text("Gain.backward raised NameError")
    save("start", "first")
    expect(alert).to_be_hidden()
    assert app.spec()["layers"][1] == {"type": "gain", "first": 1, "frozen": False}
    app.train()
    assert app.shown() != first

    file.write_text("", "utf-8")
    expect(alert).to_be_visible()
    page.evaluate(f"location.hash = '#/runs/{first}'")
    expect(alert.filter(has_text="This run keeps its curves")).to_be_visible()
    page.reload()
    expect(alert.filter(has_text="This run keeps its curves")).to_be_visible()
    eventually(lambda: app.last_step() == 130)
    file.write_text(EXAMPLE, "utf-8")
    expect(alert).to_have_count(0)
    assert app.shown() == first
    expect(app.field("Optimizer").locator(":checked")).to_have_text("Sign descent")
