"""A user's class as the rest of nablab calls it: with copies going in, and shapes checked."""

import copy
import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nablab.plugins.errors import PluginError
from nablab.plugins.fingerprint import fingerprint
from nablab.plugins.watchdog import call

Array = NDArray[Any]
Arrays = dict[str, Array]
Shape = tuple[int, ...]
Kind = Literal["activation", "layer", "loss", "optimizer"]

MARK = "__nablab__"  # on a decorated class: its kind


@dataclass(frozen=True, eq=False)
class Plugin:
    kind: Kind
    cls: type

    @cached_property
    def name(self) -> str:
        """In a spec: "LeakyUnit" is `leaky_unit`, and "MyLSTM" `my_lstm`."""
        name = self.cls.__name__.replace("ReLU", "Relu")
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()

    @property
    def label(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").strip().capitalize()

    @property
    def takes(self) -> str | None:
        return getattr(self.cls, "takes", None)

    @cached_property
    def fingerprint(self) -> str:
        return call(self.cls.__name__, self.cls.__module__, lambda: fingerprint(self.cls))

    @cached_property
    def _arguments(self) -> dict[str, set[str]]:
        methods = inspect.getmembers(self.cls, inspect.isfunction)
        return {name: set(inspect.signature(method).parameters) for name, method in methods}

    def asks_for(self, method: str, argument: str) -> bool:
        return argument in self._arguments.get(method, ())

    def make(self, settings: Mapping[str, Any] | None = None) -> "Instance":
        made = call(self.cls.__name__, self.cls.__module__, self.cls)
        vars(made).update(settings or {})
        return Instance(self, made)


class Instance:
    """Arrays have the examples first."""

    def __init__(self, plugin: Plugin, own: Any) -> None:
        self.plugin, self.own = plugin, own

    def fresh(self) -> "Instance":
        """For one batch. What `forward` leaves on `self` reaches `backward`, and no later step."""
        return Instance(self.plugin, copy.copy(self.own))

    def error(self, method: str, problem: str) -> PluginError:
        return PluginError(f"{self.plugin.cls.__name__}.{method} {problem}")

    def call(self, method: str, *arguments: Any, **named: Any) -> Any:
        cls, function = self.plugin.cls, getattr(self.own, method)
        what = f"{cls.__name__}.{method}"
        return call(what, cls.__module__, lambda: function(*arguments, **named))

    def array(self, method: str, value: Any, shape: Shape | None = None, of: str = "") -> Array:
        """What a method returned. Broadcasting would hide a wrong shape, so that is refused."""
        if not isinstance(value, np.ndarray | np.generic | float | int):
            given = "nothing" if value is None else f"a {type(value).__name__}"
            raise self.error(method, f"must return an array{of}, but returned {given}.")
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            raise self.error(method, f"must return real numbers{of}, not {array.dtype}.")
        if shape is not None and array.shape != shape:
            problem = f"returned the shape {array.shape}{of}, where {shape} is needed."
            raise self.error(method, f"{problem}{_shape_slip(array.shape, shape)}")
        return array

    def start(self, shape: Shape, rng: np.random.Generator) -> tuple[Arrays, Arrays]:
        """A layer's parameters and its statistics, for examples of this shape."""
        return self._named("parameters", shape, rng), self._named("statistics", shape)

    def _named(self, method: str, *arguments: Any) -> Arrays:
        found = self.call(method, *arguments) if hasattr(self.own, method) else {}
        if not isinstance(found, dict):
            raise self.error(method, 'must return a dict, such as {"W": array}.')
        for name in found:
            if not str(name).isidentifier() or name in ("x", "rng", "training"):
                raise self.error(method, f"can't name an array {name!r}. Choose another name.")
        arrays = {name: self.array(method, x, of=f" for {name}") for name, x in found.items()}
        if empty := [name for name, array in arrays.items() if not array.size]:
            raise self.error(method, f"returned no numbers for {empty[0]}.")
        return arrays

    def forward(
        self,
        x: Array,
        parameters: Arrays,
        statistics: Arrays,
        training: bool = True,
        seed: tuple[int, ...] = (0,),
        shape: Shape | None = None,
    ) -> Array:
        """Of a layer or an activation. It may change `statistics` in place."""
        named = _copies(parameters) | statistics | self._extras("forward", training, seed)
        y = self.array("forward", self.call("forward", x.copy(), **named), shape)
        if y.shape[:1] != x.shape[:1] or y.ndim < 2 or not y.size:
            problem = f"returned the shape {y.shape} for {len(x)} examples."
            raise self.error("forward", f"{problem} Keep the examples first, each with an array.")
        return y

    def backward(
        self,
        dy: Array,
        x: Array,
        parameters: Arrays,
        training: bool = True,
        seed: tuple[int, ...] = (0,),
    ) -> Arrays:
        """The gradient of "x", and that of each parameter."""
        named = _copies(parameters) | self._extras("backward", training, seed)
        found = self.call("backward", dy.copy(), x.copy(), **named)
        found, wanted = found if isinstance(found, dict) else {"x": found}, {"x": x} | parameters
        if found.keys() != wanted.keys():
            names = ", ".join(map(repr, wanted))
            raise self.error("backward", f"must return a dict with the gradients of {names}.")
        return {
            name: self.array("backward", found[name], array.shape, f" for {self.gradient(name)}")
            for name, array in wanted.items()
        }

    def gradient(self, name: str) -> str:
        """What messages call the gradient of the input "x", or of a parameter."""
        letters = {"activation": "z", "loss": "z" if self.plugin.takes == "scores" else "a"}
        return f"d{letters.get(self.plugin.kind, name)}"

    def _extras(self, method: str, training: bool, seed: tuple[int, ...]) -> dict[str, Any]:
        asks = self.plugin.asks_for
        extras: dict[str, Any] = {"training": training} if asks(method, "training") else {}
        return extras | ({"rng": np.random.default_rng(seed)} if asks(method, "rng") else {})

    def losses(self, a: Array, y: Array) -> Array:
        found = self.call("forward", a.copy(), y.copy())
        return self.array("forward", found, a.shape[:1], " with one loss for each example")

    def slopes(self, a: Array, y: Array) -> Array:
        found = self.call("backward", a.copy(), y.copy())
        return self.array("backward", found, a.shape, f" for {self.gradient('x')}")

    def update(self, w: Array, dw: Array, state: dict[str, Any], rate: float) -> tuple[Array, Any]:
        """The new weights, and the new state."""
        kept = _State(w, state)
        new = self.call("update", w.copy(), dw.copy(), kept, rate)
        return self.array("update", new, w.shape, " with the new weights"), kept


class _State(dict[str, Any]):
    """An entry that is read before it is set starts as zeros."""

    def __init__(self, like: Array, entries: dict[str, Any]) -> None:
        super().__init__(entries)
        self._like = like

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, np.zeros_like(self._like))


def _copies(arrays: Arrays) -> dict[str, Any]:
    return {name: array.copy() for name, array in arrays.items()}


def _shape_slip(given: Shape, wanted: Shape) -> str:
    if given == wanted[::-1]:
        return " It needs a transpose."
    if [n for n in given if n != 1] == [n for n in wanted if n != 1]:
        return " Only axes of length 1 differ, as after `keepdims`."
    if len(given) > len(wanted):
        return " A sum is missing, over the axes that are too many."
    return " It is summed over too many axes." if len(given) < len(wanted) else ""
