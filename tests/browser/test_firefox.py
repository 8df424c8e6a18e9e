"""The main path in an ordinary Firefox, in German, where 0.5 is written 0,5.

Playwright can drive only its own build of Firefox, so this goes through Selenium.
"""

import shutil

import pytest
from selenium.webdriver import Firefox, FirefoxOptions, FirefoxService, Keys

from tests.browser.playground import dense, fragment
from tests.browser.test_try_it import STRIPES, shades
from tests.servers import eventually

FIREFOX, DRIVER = shutil.which("firefox-esr"), shutil.which("geckodriver")
pytestmark = pytest.mark.skipif(not (FIREFOX and DRIVER), reason="needs Firefox and geckodriver")


@pytest.fixture(scope="module")
def firefox():
    options = FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("--headless")
    options.set_preference("intl.locale.requested", "de")
    with Firefox(options, FirefoxService(DRIVER)) as firefox:
        firefox.set_window_size(1366, 900)
        assert firefox.execute_script("return (0.5).toLocaleString()") == "0,5"
        yield firefox


def first(within, path):
    return eventually(lambda: within.find_elements("xpath", path))[0]


def find(firefox, name):
    title = f"//*[@id][normalize-space()='{name}']/@id"
    labelled = f"//*[@aria-label='{name}'] | //section[@aria-labelledby={title}]"
    return first(firefox, f"{labelled} | //button[normalize-space()='{name}']")


def train(firefox):
    eventually(lambda: find(firefox, "Play").is_enabled())
    find(firefox, "Play").click()
    eventually(lambda: "Finished" in find(firefox, "Player").text)


def test_a_rate_is_typed_with_a_comma_and_the_run_is_charted(firefox, server):
    spec = {"data": {"id": "circle"}, "layers": [dense(8)], "training": {"epochs": 30}}
    firefox.get(server.link + fragment(spec))
    rate = find(firefox, "Learning rate")
    rate.send_keys(Keys.BACKSPACE * len(rate.get_property("value")), "0,025", Keys.ENTER)
    assert rate.get_property("value") == "0.025"
    train(firefox)
    [run] = [run for run in server.call("GET", "runs")["runs"] if run["step"]]
    assert run["spec"]["optimizer"]["learning_rate"] == 0.025

    firefox.refresh()
    plot = first(find(firefox, "Cost"), ".//*[contains(@class, 'js-plotly-plot')]")
    last = "return arguments[0].data?.find(trace => trace.name === 'training')?.x.at(-1)"
    eventually(lambda: firefox.execute_script(last, plot) == run["step"])
    assert first(find(firefox, "Result"), ".//canvas")


def test_a_large_picture_keeps_its_thin_strokes(firefox, server, tmp_path):
    spec = {"data": {"id": "digits"}, "loss": {"type": "triplet"}, "training": {"epochs": 1}}
    firefox.get(server.link + fragment(spec))
    train(firefox)
    if "Who" not in find(firefox, "View of the result").text.split():
        find(firefox, "More views").click()
    first(firefox, "//*[text()='Who']").click()
    firefox.execute_script("""
        const stringify = window.JSON.stringify; // the page's own
        window.JSON.stringify = (...given) => {
            const body = stringify(...given);
            if (body?.includes('"pixels"')) window.sent = body;
            return body;
        };
    """)
    STRIPES.save(file := tmp_path / "stripes.png")
    first(find(firefox, "Result"), ".//input[@type='file']").send_keys(str(file))
    sent = eventually(lambda: firefox.execute_script("return window.sent"))
    assert shades(sent) == pytest.approx([255 * 7 / 8] * 64, abs=4)
