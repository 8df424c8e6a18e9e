"""Settings by dotted path, such as `layers.0.units`."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from nablab.spec import RunSpec, SpecError
from nablab.spec.settings import Settings


def changed(spec: RunSpec, settings: dict[str, Any]) -> RunSpec:
    """Wholes and types are set first, as they decide which other settings there are."""
    tree = spec.model_dump(mode="json")
    for path in sorted(settings, key=lambda path: len(path.removesuffix(".type").split("."))):
        tree = _placed(tree, path.split("."), settings[path], path)
    return RunSpec.model_validate(tree)


def field_at(spec: RunSpec, path: str) -> FieldInfo | None:
    """The declaration of a setting, if this spec has it."""
    return _found(spec, path)[0]


def value_at(spec: RunSpec, path: str) -> Any:
    return _found(spec, path)[1]


def _found(spec: RunSpec, path: str) -> tuple[FieldInfo | None, Any]:
    value: Any = spec
    field = None
    for key in path.split("."):
        if isinstance(value, BaseModel) and (field := type(value).model_fields.get(key)):
            value = getattr(value, key)
        elif isinstance(value, list | tuple) and key in map(str, range(len(value))):
            value = value[int(key)]
        else:
            return None, None
    return field, value


def _placed(tree: Any, keys: list[str], value: Any, path: str) -> Any:
    if not keys:
        return _merged(tree, value)
    key, *rest = keys
    if isinstance(tree, list) and key in map(str, range(len(tree))):
        return [
            _placed(one, rest, value, path) if str(i) == key else one for i, one in enumerate(tree)
        ]
    if isinstance(tree, dict) and not rest:
        return _merged(tree, {key: value})  # validation will name a field that doesn't exist
    if isinstance(tree, dict) and key in tree:
        return tree | {key: _placed(tree[key], rest, value, path)}
    raise SpecError(("vary", path), f"There is no {key[:60]!r} on this path. {_advice(tree, key)}")


def _advice(tree: Any, key: str) -> str:
    if isinstance(tree, list):
        return f"The list has {len(tree)} entries, counted from 0."
    if not isinstance(tree, dict):
        return "What comes before it is a single value."
    close = get_close_matches(key[:60], tree, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(tree)}."


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    if "type" in old and new.get("type", old["type"]) != old["type"]:
        old = _carried_over(old, new["type"])
    return old | {name: _merged(old.get(name), value) for name, value in new.items()}


def _carried_over(old: dict[str, Any], kind: object) -> dict[str, Any]:
    """Another type of layer or optimizer keeps the settings that it has too, such as `units`."""
    for group in _groups(Settings):
        if "type" in group.model_fields and group.model_fields["type"].default == kind:
            return {name: value for name, value in old.items() if name in group.model_fields}
    return {}


def _groups(base: type[Settings]) -> Iterator[type[Settings]]:
    for group in base.__subclasses__():
        yield group
        yield from _groups(group)
