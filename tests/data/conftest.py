from dataclasses import replace

import pytest

from nablab.data.builtin import DOWNLOADED


@pytest.fixture(autouse=True)
def _no_real_mirrors(monkeypatch):
    for source in DOWNLOADED:
        monkeypatch.setattr(source, "files", replace(source.files, mirrors=()))


@pytest.fixture
def own(tmp_path, monkeypatch, home):
    """An empty NABLAB_DATA."""
    monkeypatch.setenv("NABLAB_DATA", str(tmp_path / "my dätä"))
    return tmp_path / "my dätä"
