import re
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.settings_reference import PAGE, reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_settings_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run python -m scripts.settings_reference"


def test_the_engines_examples_run():
    examples = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/engine.md").read_text("utf-8"), re.S
    )
    use_them = """
z, a = np.float32([-1, 2]), np.zeros(2, "f")
swish.forward(range(2), a, z)
assert np.allclose(a, z / (1 + np.exp(-z)))
with Graph():
    x = Input((2,))
    centred = build(Centre(), Signal(x), None).signal.node
run = Pass(1, {})
run[x][:, 0] = [1, 5]
run.forward(centred)
assert run[centred].tolist() == [[-2], [2]]
"""
    subprocess.run(
        [sys.executable, "-"], input="\n".join([*examples, use_them]).encode(), check=True
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
