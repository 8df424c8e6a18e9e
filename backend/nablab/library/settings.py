"""From the keywords of `fit` to a spec."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from difflib import get_close_matches
from typing import Any, Protocol, TypedDict

import numpy as np
from pydantic import ValidationError

from nablab.plugins.plugin import MARK, Plugin
from nablab.server.problems import validation_problems
from nablab.spec import RunSpec, SpecError

Json = Mapping[str, Any]


class OwnPart(Protocol):
    """A class under one of nablab's decorators, or an instance of it."""


Part = str | Json | OwnPart


class LiveSettings(TypedDict, total=False):
    """Those that can change when a model trains on."""

    name: str
    epochs: int
    learning_rate: float
    regularization: Json


class Settings(LiveSettings, total=False):
    """The spec's top-level fields, and three shorthands."""

    seed: int
    data: Json
    augmentation: Json
    layers: list[Any] | tuple[Any, ...]  # a number is a dense ReLU layer; otherwise a Part
    output: Json
    loss: Part
    optimizer: Part
    training: Json
    batch_size: int


_SHORTHANDS = {"epochs": "training", "batch_size": "training", "learning_rate": "optimizer"}


def spelt_out(settings: Json) -> dict[str, Any]:
    """As the JSON of a spec, or of part of one."""
    tree: dict[str, Any] = _plain(settings)
    for name in tree.keys() - {*RunSpec.model_fields, *_SHORTHANDS}:
        if close := get_close_matches(name, _SHORTHANDS, n=1):
            raise ValueError(f"There is no field {name!r}. Did you mean {close[0]!r}?")
    for name, group in _SHORTHANDS.items():
        if name in tree and isinstance(tree.get(group, {}), dict):
            if name in tree.get(group, {}):
                raise ValueError(f"{name} is given twice: by itself, and within {group}.")
            tree[group] = tree.get(group, {}) | {name: tree.pop(name)}
    return tree


def _plain(value: Any, key: str = "") -> Any:
    if kind := getattr(value, MARK, None):
        is_class = isinstance(value, type)
        name = Plugin(kind, value if is_class else type(value)).name
        if key == "activation":
            return name
        return {"type": name} | ({} if is_class else _plain(asdict(value)))
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist(), key)
    if isinstance(value, Mapping):
        return {name: _plain(one, name) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(one, "layer" if key in ("layers", "discriminator") else "") for one in value]
    if key == "layer" and type(value) is int:
        return {"type": "dense", "units": value, "activation": "relu"}
    if key in ("layer", "loss", "optimizer", "schedule") and isinstance(value, str):
        return {"type": value}
    return value


@contextmanager
def as_value_errors() -> Iterator[None]:
    """A faulty spec raises what Python users expect, in the words that the server would use."""
    try:
        yield
    except ValidationError as error:
        problems = validation_problems(error.errors(), RunSpec)
        raise ValueError("\n".join(map(str, problems))) from None
    except SpecError as error:
        raise ValueError(str(error)) from None
