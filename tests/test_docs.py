import json
import re
from importlib.util import find_spec

import pytest

from scripts.settings_reference import pages
from tests.manual import ROOT, blocks, text

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_generated_pages_are_current():
    for path, generated in pages().items():
        assert path.read_text("utf-8") == generated, "run python -m scripts.settings_reference"


def test_the_engines_first_example_runs():
    example, names = blocks("engine.md", "python")[0], {}
    exec(example, names)
    assert names["run"][names["loss"]].tolist() == [1]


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
    table = text("install.md").partition("## Variables")[2]
    assert set(re.findall(r"NABLAB_\w+", table)) == set(re.findall(r"NABLAB_\w+", source))


def test_every_make_target_and_module_that_is_named_exists():
    pages = "".join(page.read_text("utf-8") for page in PAGES)
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    assert set(re.findall(r"(?:`|^)make (\w+)(?:`|  | ARGS|$)", pages, re.M)) <= set(targets)
    for module in re.findall(r"python -m ([\w.]+)", pages):
        assert find_spec(module), module


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_pages_help_links_lead_somewhere():
    for link in json.loads((ROOT / "frontend/src/help/topics.json").read_bytes()).values():
        name, _, anchor = link.partition("#")
        assert anchors(page := ROOT / "docs" / name.replace(".html", ".md"))
        assert not anchor or anchor in anchors(page), link
