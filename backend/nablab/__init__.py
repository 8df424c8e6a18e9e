"""A web playground for training neural networks, and a library for doing so in Python.

Each name is imported when it is first used, so that `import nablab` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nablab import sklearn as sklearn
    from nablab.library.model import Model as Model
    from nablab.library.model import fit as fit
    from nablab.library.model import load as load
    from nablab.plugins.gradients import gradcheck as gradcheck
    from nablab.plugins.parts import activation as activation
    from nablab.plugins.parts import layer as layer
    from nablab.plugins.parts import loss as loss
    from nablab.plugins.parts import optimizer as optimizer
else:  # hidden from type checkers, which would otherwise accept any name
    _HOMES = {
        "Model": "library.model",
        "activation": "plugins.parts",
        "fit": "library.model",
        "gradcheck": "plugins.gradients",
        "layer": "plugins.parts",
        "load": "library.model",
        "loss": "plugins.parts",
        "optimizer": "plugins.parts",
    }
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name == "sklearn":
            return import_module("nablab.sklearn")
        if name not in _HOMES:
            raise AttributeError(f"module 'nablab' has no attribute {name!r}")
        return getattr(import_module(f"nablab.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_HOMES]
