"""Settings and their values, in the words of the page's forms."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field

from nablab.data import CATALOGUE, DataUnavailable
from nablab.data.builtin import SOURCES
from nablab.spec import RunSpec
from nablab.spec.changes import find, location, paths_in
from nablab.spec.settings import extras_of

_LONGEST = 80
_DISCRIMINATOR = "loss.discriminator."


class Wording(BaseModel):
    name: str = Field(examples=["Layer 1 units"])
    value: str = Field(examples=["8", "Dense (8, Tanh)"])


def wording(spec: RunSpec, paths: Iterable[str] | None = None) -> dict[str, Wording]:
    """Of these paths, or else of all that the spec has."""
    return {
        path: Wording(name=_full_name(spec, path), value=_short(_worded(spec, path)))
        for path in (paths_in(spec) if paths is None else paths)
    }


def change(spec: RunSpec, paths: Iterable[str]) -> str:
    """Of one that led to this spec: "SGD, Learning rate 0.1"."""
    return ", ".join(
        words.value if path.endswith(".type") else f"{words.name} {words.value}"
        for path, words in wording(spec, paths).items()
    )


def title(spec: RunSpec, paths: list[str], folds: int | None = None) -> str:
    varied, data = " × ".join(_names(spec, paths)) or ("folds" if folds else "seeds"), spec.data.id
    with suppress(KeyError, DataUnavailable):  # checking the arms will say what is wrong
        data = CATALOGUE[data].title
    return f"{varied[0].upper()}{varied[1:]} on {data}"


def label(spec: RunSpec, paths: list[str]) -> str:
    """Of an arm that has this spec."""
    values = (_worded(spec, path.removesuffix(".type")) for path in paths)
    pairs = zip(_names(spec, paths), values, strict=True)
    return ", ".join(f"{name} {_short(value)}" for name, value in pairs) or "As given"


def setting(spec: RunSpec, path: str) -> str:
    """In quotes, to stand in a sentence: “Batch size” or “Layer 2 units”."""
    return f"“{_full_name(spec, path)}”"


def setting_at(spec: RunSpec, path: str) -> str:
    """With its value, if it has a single one: “Batch size” at 32."""
    _, value = find(spec, path) or (None, None)
    if path.endswith(".type") or isinstance(value, BaseModel | list | tuple):
        return setting(spec, path)
    return f"{setting(spec, path)} at {_short(_worded(spec, path))}"


def as_given(settings: dict[str, Any]) -> str:
    """As the request spells them, so that a refusal points at what to mend."""
    return " and ".join(
        f"{path[:_LONGEST]} = {_short(value if isinstance(value, str) else _json(value))}"
        for path, value in settings.items()
    )


def _full_name(spec: RunSpec, path: str) -> str:
    owner, own = _name(spec, path := path.removesuffix(".type"))
    name = (
        f"{owner} {own}".strip() if path.startswith(("layers.", "output.", _DISCRIMINATOR)) else own
    )
    return name[0].upper() + name[1:] if name[0].isascii() else name  # β is no B


def _names(spec: RunSpec, paths: list[str]) -> list[str]:
    """A setting says whose it is only if another has the same title."""
    both = [_name(spec, path.removesuffix(".type")) for path in paths]
    titles = [own for _, own in both]
    return [f"{owner} {own}".strip() if titles.count(own) > 1 else own for owner, own in both]


def _name(spec: RunSpec, path: str) -> tuple[str, str]:
    *above, last = keys = path.split(".")
    place = ".".join(str(key + 1) for key in location(path) if isinstance(key, int))
    place = f"D.{place}" if path.startswith(_DISCRIMINATOR) else place
    of_layer = keys[0] == "layers" or path.startswith(_DISCRIMINATOR)
    owner = f"layer {place}" if of_layer else " ".join(above[-1:])
    if last.isdecimal():
        return "", owner if of_layer else f"{owner} {place}"
    field, _ = find(spec, path) or (None, None)
    own = (field and field.title) or last.replace("_", " ")
    return owner, own[0].lower() + own[1:] if own[1:2].islower() else own


def _worded(spec: RunSpec, path: str) -> str:
    field, value = find(spec, path) or (None, None)
    if path.endswith(".type") and (group := find(spec, path.removesuffix(".type"))):
        return str(group.value.model_config.get("title", value))
    if path == "training.steps_per_second" and value is None:
        return "flat out"
    if isinstance(value, list | tuple):
        items = [_worded(spec, f"{path}.{i}") for i in range(len(value))]
        return (" → " if path.startswith("layers") else " + ").join(items) or "none"
    if isinstance(value, BaseModel):
        return _group(spec, path, value)
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_plain(one)}" for key, one in value.items()) or "none"
    if path == "data.id" and value in SOURCES:  # an upload's title may be someone else's secret
        return CATALOGUE[value].title
    extras = extras_of(field)
    option = extras.get("x-options", {}).get(value)
    return str(option["title"]) if option else _plain(value)


def _group(spec: RunSpec, path: str, group: BaseModel) -> str:
    """Its kind, and the settings that aren't left at their defaults: "Dense (8, Tanh)"."""
    own = group.model_dump(exclude_defaults=True, exclude={"type"})
    traits = ", ".join(_worded(spec, f"{path}.{name}") for name in own)
    kind = group.model_config.get("title") if hasattr(group, "type") else None
    return f"{kind} ({traits})" if kind and traits else kind or traits or "none"


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace("e-0", "e-")
    return "none" if value is None else str(value)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
