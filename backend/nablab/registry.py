"""The one list of each kind of part. Built-in parts register just as a user's do."""

import importlib
import pkgutil
from collections.abc import Collection, Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, ClassVar, TypeVar

if TYPE_CHECKING:
    from nablab.engine.ops.activations import Activation
    from nablab.spec.layers import Layer
    from nablab.spec.losses import Loss
    from nablab.spec.optimizers import Optimizer
    from nablab.spec.schedules import Schedule
    from nablab.tasks import Task

Entry = TypeVar("Entry")


class Registry(MutableMapping[str, Entry]):
    """Parts by name. Importing the module `built_in` registers those that come with nablab."""

    changes: ClassVar[int] = 0  # to any registry, so that what is derived from one can be cached

    def __init__(self, kind: str, built_in: str) -> None:
        self.kind, self._built_in = kind, built_in
        self._entries: dict[str, Entry] = {}

    def __setitem__(self, name: str, entry: Entry) -> None:
        if name in self._entries:
            raise ValueError(f"The name {name!r} is taken by another {self.kind}. Choose another.")
        self._replace(self._entries | {name: entry})

    def __delitem__(self, name: str) -> None:
        self.swap([name], {})

    def swap(self, old: Collection[str], new: Mapping[str, Entry]) -> None:
        """Take some names out and put others in, all at once."""
        self._replace({name: x for name, x in self._loaded().items() if name not in old} | {**new})

    def _replace(self, entries: dict[str, Entry]) -> None:
        self._entries = entries  # never changed in place, since other threads may be reading
        Registry.changes += 1

    def _loaded(self) -> dict[str, Entry]:
        importlib.import_module(self._built_in)
        return self._entries

    def __getitem__(self, name: str) -> Entry:
        return self._loaded()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._loaded())

    def __len__(self) -> int:
        return len(self._loaded())


def import_modules(package: str) -> None:
    """Import every file of a package, so that a new one needs no mention anywhere else."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")


ACTIVATIONS: "Registry[Activation]" = Registry("activation", "nablab.engine.ops.activations")
LAYERS: "Registry[type[Layer]]" = Registry("layer", "nablab.layers")
LOSSES: "Registry[type[Loss]]" = Registry("loss", "nablab.tasks")
OPTIMIZERS: "Registry[type[Optimizer]]" = Registry("optimizer", "nablab.spec.optimizers")
SCHEDULES: "Registry[type[Schedule]]" = Registry("schedule", "nablab.spec.schedules")
TASKS: "Registry[type[Task]]" = Registry("task", "nablab.tasks")
