"""Every kernel of the engine, so that they can be compiled before anyone waits for one."""

import importlib
import pkgutil

import nablab.engine
from nablab.engine.native.kernel import KERNELS, Kernel


def kernels() -> list[Kernel[...]]:
    for module in pkgutil.walk_packages(nablab.engine.__path__, "nablab.engine."):
        importlib.import_module(module.name)
    return list(KERNELS.values())
