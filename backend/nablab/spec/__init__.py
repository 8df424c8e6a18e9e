"""The run spec: the one definition of every setting, with its limits, help and formula."""

from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError
from nablab.spec.run import RunSpec

__all__ = ["DataSpec", "RunSpec", "SpecError"]
