"""Take the manual's pictures from the real page: `python -m scripts.pictures [NAME ...]`.

Build the page first. Each function under `@picture` sets a scene, and gives what is to be in it.
"""

import io
import random
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw
from playwright.sync_api import expect, sync_playwright

from nablab.data.files import PACKAGED
from nablab.presets import PRESETS
from tests.browser.playground import Playground, launch
from tests.browser.test_own_data import drop
from tests.browser.test_views import show
from tests.classes import ClassServer
from tests.servers import PATIENCE, Server, eventually

FOLDER = Path(__file__).parents[1] / "docs" / "pictures"
SCREEN = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"}
SETTLING = 2500  # milliseconds, for views that are fetched after a run has ended
SCENES = {}


def picture(scene):
    SCENES[scene.__name__] = scene


def preset(name, **training):
    spec = next(one.spec for one in PRESETS if one.id == name).model_dump(mode="json")
    spec["training"] |= {"steps_per_second": None} | training
    return spec


def trained(app, spec):
    app.open(spec).train()
    return app.page


@picture
def training(app):
    """An animation, with a frame for every two epochs. The slow pace leaves time to take them."""
    app.open(preset("spiral", steps_per_second=5, epochs=50)).button("Play").click()
    frames = []
    for step in range(1, 650, 26):
        eventually(lambda step=step: app.last_step() >= step)
        frames.append(shot(app.page).resize((880, 550), Image.Resampling.LANCZOS))
    return frames


@picture
def playground(app):
    return trained(app, preset("spiral"))


@picture
def upload(app):
    app.open(preset("spiral"))
    drop(app.region("Network"), "penguins.csv", (PACKAGED / "penguins.csv").read_text("utf-8"))
    expect(app.button("Done")).to_be_visible()
    return app.page.get_by_role("dialog")


@picture
def photos(app):
    app.open(preset("spiral")).button("Add your own data").click()
    app.button("Gather photos").click()
    with app.page.expect_file_chooser() as chooser:
        app.button("Choose a folder").click()
    with tempfile.TemporaryDirectory() as folder:
        draw_shapes(Path(folder))
        chooser.value.set_files(folder)
        expect(app.page.get_by_text("12 images")).to_have_count(2)
    return app.page.get_by_role("dialog")


def draw_shapes(folder):
    rng = random.Random(0)
    for name, corners in (("balls", 40), ("triangles", 3)):
        (folder / name).mkdir()
        for number in range(12):
            image = Image.new("RGB", (128, 128), f"hsl({rng.randrange(360)}, 30%, 88%)")
            place = rng.randint(48, 80), rng.randint(48, 80), rng.randint(28, 44)
            colour = f"hsl({rng.randrange(360)}, 65%, 50%)"
            ImageDraw.Draw(image).regular_polygon(place, corners, rng.randrange(120), colour)
            image.save(folder / name / f"{number}.png")


@picture
def attention(app):
    trained(app, preset("first-names-gpt"))
    show(app, "Attention")
    return app.page


@picture
def generated(app):
    trained(app, preset("digits-diffusion"))
    show(app, "Generated")
    return app.page


@picture
def walk(app):
    trained(app, preset("xor"))
    app.field("Timeline").fill("100")
    app.button("Walk through a step").click()
    app.button("Next").click()
    return app.page.get_by_role("dialog")


@picture
def coach(app):
    trained(app, preset("spiral") | {"optimizer": {"type": "adam", "learning_rate": 0.00001}})
    app.page.get_by_role("button", name="Coach:").click()
    return app.page.get_by_role("dialog")


@picture
def sweep(app):
    design = {"spec": preset("spiral"), "vary": {"optimizer.learning_rate": [0.001, 0.01, 0.1]}}
    started = app.server.call("POST", "sweeps", design | {"seeds": 5})
    app.open(preset("spiral")).page.goto(f"{app.server.url}/#/sweeps/{started['id']}")
    expect(app.page.get_by_text("15 runs, finished")).to_be_visible()
    return app.page


@picture
def export(app):
    trained(app, preset("spiral"))
    app.button("Export").click()
    return app.page.get_by_role("menu")


@picture
def lesson(app):
    app.open(preset("spiral")).page.goto(f"{app.server.url}/#/lessons/hidden-layer")
    app.page.get_by_role("main").get_by_role("radio").last.click()
    app.button("Run the experiment").click()
    expect(app.region("Outcome")).to_be_visible()
    return app.page


@picture
def classroom(app):
    spec = preset("spiral")
    app.server.call("PUT", "classroom/assignment", {"title": "Untangle the spiral", "spec": spec})
    for number, rate in enumerate((0.03, 0.001, 0.01, 0.1, 0.0001), 1):
        student = app.server.join(f"Student {number}")
        student.train(spec | {"optimizer": spec["optimizer"] | {"learning_rate": rate}})
    app.open(spec).page.get_by_role("link", name="Class", exact=True).click()
    expect(app.region("Students")).to_contain_text("Student 5")
    return app.region("Students")


def shot(subject):
    return Image.open(io.BytesIO(subject.screenshot())).convert("RGB")


def take(name, page, server):
    subject, path = SCENES[name](Playground(page, server)), FOLDER / f"{name}.webp"
    if isinstance(subject, list):
        first, *rest = subject
        durations = [200] * len(rest) + [1500]
        first.save(
            path,
            save_all=True,
            append_images=rest,
            duration=durations,
            quality=45,
            minimize_size=True,
        )
    else:
        page.wait_for_timeout(SETTLING)
        shot(subject).save(path, quality=80)
    print(f"{path.name}: {path.stat().st_size // 1000} kB", flush=True)


def main():
    expect.set_options(timeout=1000 * PATIENCE)
    with ExitStack() as stack:
        browser = launch(stack.enter_context(sync_playwright()))

        @cache
        def started(kind):
            return stack.enter_context(kind(stack.enter_context(tempfile.TemporaryDirectory())))

        for name in sys.argv[1:] or SCENES:
            with browser.new_context(**SCREEN) as context:
                context.set_default_timeout(1000 * PATIENCE)
                take(
                    name,
                    context.new_page(),
                    started(ClassServer if name == "classroom" else Server),
                )


if __name__ == "__main__":
    main()
