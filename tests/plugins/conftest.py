import pytest

from nablab.plugins import watchdog
from nablab.spec.plugins import REGISTRIES
from tests.manual import blocks

EXAMPLE = blocks("own-layers.md", "python")[0]
EVERY_KIND = {
    "data": {"id": "hills"},
    "layers": [{"type": "dense", "activation": "softsign"}, {"type": "gain", "start": 0.5}],
    "loss": {"type": "absolute"},
    "optimizer": {"type": "sign_descent", "learning_rate": 0.01},
    "training": {"epochs": 5},
}


@pytest.fixture(autouse=True)
def _only_built_in_parts_afterwards():
    yield
    watchdog.enabled.clear()
    for registry in REGISTRIES.values():
        registry.swap([name for name, one in registry.items() if hasattr(one, "plugin")], {})


@pytest.fixture
def example():
    """The manual's classes, defined as in a notebook."""
    names = {"__name__": __name__}
    exec(EXAMPLE, names)
    return names
