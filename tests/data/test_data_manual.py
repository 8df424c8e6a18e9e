"""docs/data.md and docs/own-data.md are true."""

import json
import re
import shutil

import pytest

from nablab.data import CATALOGUE
from nablab.data.builtin import SOURCES
from tests.manual import blocks, run_beside, text
from tests.servers import Server


def test_every_set_is_listed_with_its_published_sizes(home, monkeypatch):
    monkeypatch.delenv("NABLAB_DATA", raising=False)
    manual = text("data.md")
    for name in SOURCES:
        entry, row = CATALOGUE[name], re.search(rf"^\| `{name}` \|.*", manual, re.MULTILINE)[0]
        if entry.origin != "generated" and entry.kind != "sequence":
            sizes = f"| {entry.train_examples:,} / {entry.validation_examples:,} "
            assert sizes + ("|" if entry.kind == "text" else f"/ {entry.test_examples:,} |") in row


@pytest.mark.skipif(not (shutil.which("sh") and shutil.which("curl")), reason="needs sh and curl")
def test_the_upload_example(tmp_path):
    [command], [spec] = blocks("own-data.md", "sh"), blocks("own-data.md", "json")
    rows = [f"{day * 7 % 5},2024-05-{day},{'rose' if day % 2 else 'iris'}" for day in range(1, 21)]
    (tmp_path / "flowers.csv").write_text("\n".join(["petals,picked,kind", *rows]))
    with Server(tmp_path / "home") as server:
        answer = run_beside(server, ["sh", "-ec"], command, tmp_path)
        spec = json.loads(re.sub(r"flowers-\w+", json.loads(answer)["id"], spec))
        assert server.train(spec)["status"] == "finished"
