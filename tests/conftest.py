"""What all tests share: a home of their own, and a marker for those that need big data sets.

@pytest.mark.needs_data("mnist")   # skips unless NABLAB_DATA has it; tests never download
"""

import gc
import os
import signal
from pathlib import Path

import pytest


def pytest_addoption(parser):
    about = "hold up each of the page's requests by up to this many ms, to expose races"
    parser.addoption("--latency", type=int, default=0, help=about)


def pytest_configure(config):
    config.addinivalue_line("markers", "needs_data(*ids): needs these data sets in NABLAB_DATA")
    # A shell starts background jobs with Ctrl-C ignored, which our subprocesses would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would walk all of JAX, PyTorch and Numba


def pytest_runtest_setup(item):
    folder = os.environ.get("NABLAB_DATA")
    for marker in item.iter_markers("needs_data"):
        for name in marker.args:
            if not folder or not any(Path(folder, name).glob("*")):
                pytest.skip(f"needs {name} in the folder that NABLAB_DATA names (docs/install.md)")


@pytest.fixture(scope="session", autouse=True)
def _session_environment(tmp_path_factory):
    """Keeps even module-wide fixtures and their subprocesses away from the user's runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NABLAB_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("NABLAB_TOKEN", raising=False)
        patch.delenv("NABLAB_PUBLIC_URL", raising=False)
        patch.delenv("NABLAB_MODELS", raising=False)
        patch.delenv("NABLAB_CLUSTER", raising=False)
        patch.delenv("NABLAB_CERTIFICATES", raising=False)
        if folder := os.environ.get("NABLAB_DATA"):
            patch.setenv("NABLAB_DATA", str(Path(folder).resolve()))
        yield


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A NABLAB_HOME for this test alone, not yet made."""
    monkeypatch.setenv("NABLAB_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
