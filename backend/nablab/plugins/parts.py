"""The decorators, which turn a user's class into an entry of the registry like any other."""

import dataclasses
import inspect
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, ClassVar, Literal, TypeVar, get_type_hints

import numpy as np
from pydantic import PydanticUserError, ValidationError, create_model

from nablab.engine.graph import Node, Parameter, Role
from nablab.engine.ops.sequences import LAST, Lengths
from nablab.layers import BuildContext, Built, Signal
from nablab.plugins.errors import PluginError
from nablab.plugins.operations import OwnActivation, OwnLayer, OwnLoss, formula_of, record_update
from nablab.plugins.plugin import MARK, Arrays, Instance, Kind, Plugin, Shape
from nablab.spec.layers import Card, Layer, frozen_setting
from nablab.spec.limits import MAX_UNITS
from nablab.spec.losses import OutputLoss
from nablab.spec.optimizers import Descent, Optimizer
from nablab.spec.parts import Part
from nablab.spec.plugins import REGISTRIES
from nablab.spec.settings import about, setting

Own = TypeVar("Own", bound=type)

# While a file is being loaded its parts are gathered here, to be registered all or none.
gathered: ContextVar[list[Plugin] | None] = ContextVar("gathered", default=None)

_SHAPES = {"rows": "row", "sequences": "sequence", "images": "image"}
_TAKES: dict[Kind, Iterable[str]] = {"layer": _SHAPES, "loss": ("outputs", "scores")}
_RESERVED = {"activation": ("auto", "softmax")}  # the output layer's
_NOT_SETTINGS = ("plugin", "frozen", "layers", "branches")  # the last two would make a block
_PLAIN_FORMULAS = {"optimizer": r"W \leftarrow \operatorname{update}(W, g)"}
_PROBE = 3  # examples


def activation(cls: Own) -> Own:
    """Add an activation: a class with `forward(z)` and `backward(da, z)`."""
    return _define("activation", cls)


def layer(cls: Own) -> Own:
    """Add a layer: a class with `forward(x, …)`, `backward(dy, x, …)` and maybe `parameters`."""
    return _define("layer", cls)


def loss(cls: Own) -> Own:
    """Add a loss: a class with `forward(a, y)`, for each example, and `backward(a, y)`."""
    return _define("loss", cls)


def optimizer(cls: Own) -> Own:
    """Add an optimizer: a class whose `update(w, dw, state, rate)` returns the new weights."""
    return _define("optimizer", cls)


def _define(kind: Kind, cls: Own) -> Own:
    if not isinstance(cls, type):
        raise PluginError(f"@nablab.{kind} goes on a class, not on a {type(cls).__name__}.")
    plugin, name = Plugin(kind, cls), cls.__name__
    for method in ("update",) if kind == "optimizer" else ("forward", "backward"):
        if not callable(getattr(cls, method, None)):
            raise PluginError(f"The {kind} {name} needs a method `{method}`.")
    if plugin.takes is not None and plugin.takes not in _TAKES.get(kind, ()):
        choices = " or ".join(map(repr, _TAKES.get(kind, ()))) or "left out"
        raise PluginError(f"{name}.takes must be {choices}.")
    taken = REGISTRIES[kind].get(plugin.name)
    if (taken and not hasattr(taken, "plugin")) or plugin.name in _RESERVED.get(kind, ()):
        raise PluginError(
            f"nablab has a built-in {kind} named {plugin.name!r}. Call yours My{name}, for example."
        )
    for field in inspect.get_annotations(cls):
        if not isinstance(default := getattr(cls, field, 0), int | float | str):
            problem = f"must be a number, a string, or true or false, not {default!r}"
            raise PluginError(f"The setting {name}.{field} {problem}.")
        if not hasattr(cls, field):
            raise PluginError(f"The setting {name}.{field} needs a default, as in `{field} = 1`.")
    if "__dataclass_fields__" not in vars(cls):
        dataclasses.dataclass(cls, eq=False, init="__init__" not in vars(cls))
    setattr(cls, MARK, kind)
    if (others := gathered.get()) is None:
        REGISTRIES[kind].swap([plugin.name], {plugin.name: entry_of(plugin)})
    else:
        others.append(plugin)
    return cls


def entry_of(plugin: Plugin) -> Any:
    """What the registry of its kind holds for it."""
    cls, name = plugin.cls, plugin.cls.__name__
    # A dataclass with no docstring is given its signature as one.
    written = "" if (cls.__doc__ or "").startswith(f"{name}(") else inspect.getdoc(cls) or ""
    description = " ".join(written.partition("\n\n")[0].split()) or f"Your own {plugin.kind}."
    formula = formula_of(plugin) or _PLAIN_FORMULAS.get(plugin.kind, "")
    if plugin.kind == "activation":
        return OwnActivation(
            plugin.title,
            description,
            formula or r"a = g(z)",
            float,
            max,
            rectifies=bool(getattr(cls, "rectifies", False)),
            plugin=plugin,
        )
    base = _BASES[plugin.kind]
    make: Any = create_model  # whose result a type checker takes for a bare model
    try:
        entry = make(
            f"Own{plugin.kind.title()}{name}",
            __base__=base,
            __doc__=description,
            __cls_kwargs__=dict(about(plugin.title, formula)),
            **_settings(plugin, base),
        )
        entry.plugin, entry.prefers_softmax = plugin, plugin.takes == "scores"
        entry(**dict(entry())), entry.model_json_schema()
    except (PydanticUserError, ValidationError, NameError) as error:
        problem = str(error).partition("For further information")[0].strip()
        raise PluginError(f"The settings of {name} can't make a form: {problem}") from None
    return entry


def _settings(plugin: Plugin, base: type[Part]) -> dict[str, Any]:
    fields: dict[str, Any] = {"type": (Literal[plugin.name], plugin.name)}
    hints = get_type_hints(plugin.cls, include_extras=True)
    for field in dataclasses.fields(plugin.cls):
        name, default, hint = field.name, field.default, hints[field.name]
        if name in ("takes", "formula"):
            continue
        where = f"The setting {plugin.cls.__name__}.{name}"
        if name in base.model_fields or hasattr(base, name) or name in _NOT_SETTINGS:
            raise PluginError(f"{where} has a name that nablab uses. Choose another.")
        # Finding a layer's shape makes its arrays, so its sizes are bounded like any layer's.
        limits: dict[str, Any] = {}
        if hint is int and plugin.kind == "layer" and isinstance(default, int):
            limits["le"] = max(MAX_UNITS, default)
        title = name.replace("_", " ").capitalize()
        fields[name] = hint, setting(default, title, f"Your class has it as self.{name}.", **limits)
    if plugin.kind == "layer" and hasattr(plugin.cls, "parameters"):
        fields["frozen"] = bool, frozen_setting()
    return fields


class _Own(Part):
    order = 1000
    plugin: ClassVar[Plugin]
    prefers_softmax: ClassVar[bool] = False

    def made(self) -> Instance:
        own = {field.name for field in dataclasses.fields(self.plugin.cls)}
        return self.plugin.make({name: value for name, value in self if name in own})

    def __eq__(self, other: object) -> bool:
        """Each loading of a file makes new classes, whose settings mean the same."""
        return isinstance(other, Part) and self.model_dump() == other.model_dump()

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker is sent the name and the settings. It has the code, or refuses."""
        return _registered, (self.plugin.kind, self.model_dump())


def _registered(kind: str, settings: dict[str, Any]) -> Any:
    return REGISTRIES[kind][settings["type"]](**settings)


class _OwnLoss(_Own, OutputLoss):
    def of(self, z: Node, a: Node, y: Node, activation: str) -> Node:
        return OwnLoss(self.made(), z if self.plugin.takes == "scores" else a, y)


class _OwnOptimizer(_Own, Optimizer):
    def update(self, d: Descent) -> None:
        record_update(self.made(), d)


class _OwnLayer(_Own, Layer):
    card = Card("M8 7l-5 5l5 5M16 7l5 5l-5 5M13.5 5l-3 14", "Your own")

    def build(self, x: Signal, context: BuildContext) -> Built:
        x = self._taken(x, context)
        try:
            node = self._operation(x.node, context)
        except PluginError as error:
            raise context.error(str(error)) from None
        working = f"Your code turns {x.node.shape} into {node.shape}"
        if node.kind == "tensor":
            raise context.error(f"A layer can give up to three axes, not {node.shape}.")
        if node.kind == x.node.kind and (x.is_image or node.shape[:-1] == x.node.shape[:-1]):
            ways = x.ways if node.shape == x.node.shape else (LAST,) * node.shape[-1]
            return Built(replace(x, node=node, ways=ways if x.ways else ()), working)
        context.allow_merging(x)
        lengths = Lengths(node) if node.kind == "sequence" else None
        return Built(Signal(node, lengths=lengths), working)

    def _taken(self, x: Signal, context: BuildContext) -> Signal:
        """An image is flattened or read row by row, as it is for the built-in layers."""
        takes = self.plugin.takes
        if takes == "rows" and x.lengths:
            context.allow_merging(x)
            x = x.summed_up(context.padded)
        elif takes in ("rows", "sequences"):
            x = replace(x, node=x.flat()) if takes == "rows" else x.as_sequence()
        if takes and x.node.kind != _SHAPES[takes]:
            raise context.error(
                f"{self.plugin.title} takes {takes}, but gets the shape {x.node.shape}."
                " Choose other data, or move the layer."
            )
        return x

    def _operation(self, x: Node, context: BuildContext) -> OwnLayer:
        key, made = context.key("initial weights"), self.made()
        parameters, statistics = made.start(x.shape, np.random.default_rng(key))
        shape = _output_shape(made, x.shape, parameters, statistics)

        def kept(name: str, shape: Shape, role: Role) -> Parameter:
            def initial(_: object) -> Any:
                drawn = self.made().start(x.shape, np.random.default_rng(key))
                return drawn[role == "statistics"][name]

            return Parameter(f"{context.name}.{name}", shape, role, initial)

        arrays = {
            **{
                n: kept(n, p.shape, "weights" if p.ndim > 1 else "biases")
                for n, p in parameters.items()
            },
            **{n: kept(n, s.shape, "statistics") for n, s in statistics.items()},
        }
        return OwnLayer(made, shape, x, arrays, context.key("noise"))


def _output_shape(made: Instance, shape: Shape, parameters: Arrays, statistics: Arrays) -> Shape:
    """Found by trying it, twice, since a run can be rewound only if its steps can be repeated."""
    x = np.random.default_rng(0).uniform(0.1, 1, (_PROBE, *shape)).astype(np.float32)

    def single(arrays: Arrays) -> Arrays:
        return {name: array.astype(np.float32) for name, array in arrays.items()}

    first, second = (made.fresh().forward(x, single(parameters), single(statistics)) for _ in "12")
    if not np.array_equal(first, second, equal_nan=True):
        raise made.error(
            "forward",
            "gives other numbers each time, so a run couldn't be repeated. For random numbers,"
            " add an argument `rng` and draw from that.",
        )
    return first.shape[1:]


_BASES: dict[str, type[_Own]] = {"layer": _OwnLayer, "loss": _OwnLoss, "optimizer": _OwnOptimizer}
