import json
import re
from importlib.util import find_spec

import pytest

import nablab
from nablab.spec import RunSpec
from nablab.training import check
from scripts.reference import pages
from tests.manual import ROOT, blocks, text

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_generated_pages_are_current():
    for path, generated in pages().items():
        assert path.read_text("utf-8") == generated, "run python -m scripts.reference"


def test_the_engines_first_example_runs():
    example, names = blocks("engine.md", "python")[0], {}
    exec(example, names)
    assert names["run"][names["loss"]].tolist() == [1]


def test_the_readmes_example_runs(capsys):
    exec(blocks("../README.md", "python")[0], {})
    assert float(capsys.readouterr().out) > 0.9


def test_the_generative_example_makes_digits():
    exec(blocks("generative.md", "python")[0], names := {})
    assert names["new_digits"].shape[:3] == (5, 8, 8)


def test_the_gpt_example_learns_to_spell():
    spec = json.loads(blocks("transformers.md", "json")[0])
    assert nablab.fit(spec.pop("data")["id"], **spec).evaluate()["accuracy"] > 0.25


def test_the_photo_example_fits_colour_images():
    spec = json.loads(blocks("photos.md", "json")[0]) | {"data": {"id": "cifar-10"}}
    assert check(RunSpec.model_validate(spec)).total_steps == 200


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_variable_is_explained():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("backend/**/*.py"))
    table = text("install.md").partition("## Variables")[2] + text("commands.md")
    assert set(re.findall(r"NABLAB_\w+", table)) == set(re.findall(r"NABLAB_\w+", source))


def test_every_make_target_and_module_that_is_named_exists():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    assert set(re.findall(r"(?:`|^)make (\w+)(?:`|  | ARGS|$)", manual, re.M)) <= set(targets)
    for module in re.findall(r"python -m ([\w.]+)", manual):
        assert find_spec(module), module


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[2:] if f"docs/{page.name}" not in readme] == []


def test_the_pages_help_links_lead_somewhere():
    for link in json.loads((ROOT / "frontend/src/help/topics.json").read_bytes()).values():
        name, _, anchor = link.partition("#")
        assert anchors(page := ROOT / "docs" / name.replace(".html", ".md"))
        assert not anchor or anchor in anchors(page), link
