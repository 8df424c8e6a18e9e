"""Settings by dotted path, such as `layers.0.units`: reading, changing and comparing them."""

from collections.abc import Container, Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from nablab.registry import LAYERS, LOSSES, OPTIMIZERS, SCHEDULES
from nablab.spec.errors import Location, SpecError
from nablab.spec.run import RunSpec


class Setting(NamedTuple):
    field: FieldInfo  # of an entry of a list, the list's
    value: Any


def location(path: str) -> Location:
    return tuple(int(key) if key.isdecimal() and len(key) < 9 else key for key in path.split("."))


def dotted(loc: Location) -> str:
    return ".".join(map(str, loc))


def find(spec: RunSpec, path: str) -> Setting | None:
    """None if this spec has no such setting."""
    found, value = None, spec
    for key in location(path):
        if key not in (within := _entries(value)):
            return None
        field = (
            found.field if found and isinstance(key, int) else type(value).model_fields[str(key)]
        )
        found = Setting(field, value := within[key])
    return found


def paths_in(group: object, prefix: str = "") -> Iterator[str]:
    """Of every group, list, entry and single setting, each before those within it."""
    for key, value in _entries(group).items():
        yield f"{prefix}{key}"
        yield from paths_in(value, f"{prefix}{key}.")


def merged(spec: RunSpec, part: dict[str, Any]) -> RunSpec:
    """Objects merge field by field; lists and numbers are replaced."""
    return RunSpec.model_validate(_merge(spec.model_dump(), part))


def changed(spec: RunSpec, settings: dict[str, Any]) -> RunSpec:
    """With these values merged in at their paths. A SpecError's `loc` is a path that has no end."""
    tree = spec.model_dump()
    # Wholes and types are set first, as they decide which other settings there are.
    for path in sorted(settings, key=lambda path: path.removesuffix(".type").count(".")):
        tree = _merge_at(tree, location(path), settings[path], path)
    return RunSpec.model_validate(tree)


def differences(old: BaseModel, new: BaseModel) -> Iterator[tuple[Location, Any, bool]]:
    """Each setting that differs: where it is, its new value, and whether it is live."""
    for name, field in type(new).model_fields.items():
        before, after = getattr(old, name), getattr(new, name)
        if isinstance(after, BaseModel) and type(before) is type(after):
            for loc, value, live in differences(before, after):
                yield (name, *loc), value, live
        elif before != after:
            extras = field.json_schema_extra
            yield (name,), after, isinstance(extras, dict) and "x-live" in extras


def require_live(old: RunSpec, new: RunSpec) -> None:
    for loc, _, live in differences(old, new):
        if not live:
            raise SpecError(
                loc,
                "This can't change during a run: start a new one. Name, pace, epochs, steps,"
                " learning rate and regularization can.",
            )


def _entries(value: object) -> dict[str | int, Any]:
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return dict(iter(value)) if isinstance(value, BaseModel) else {}


def _merge(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    if "type" in old and new.get("type", old["type"]) != old["type"]:
        # Another type of layer or optimizer keeps the settings that it has too, such as `units`.
        shared = _fields_of_type(new["type"], beside=old["type"])
        old = {name: value for name, value in old.items() if name in shared}
    if "epochs" in new and "steps" in old:  # a length in epochs replaces one in steps
        old = old | {"steps": None}
    return old | {name: _merge(old.get(name), value) for name, value in new.items()}


def _fields_of_type(name: object, beside: object) -> Container[str]:
    """A layer and a loss may have the same name, so it is sought where the other type is."""
    for registry in (LAYERS, LOSSES, OPTIMIZERS, SCHEDULES):
        if isinstance(name, str) and name in registry and beside in [*registry]:
            return registry[name].model_fields
    return ()


def _merge_at(tree: Any, loc: Location, value: Any, path: str) -> Any:
    if not loc:
        return _merge(tree, value)
    key, rest = loc[0], loc[1:]
    if isinstance(tree, list | tuple):
        if key in range(len(tree)):
            return [_merge_at(v, rest, value, path) if i == key else v for i, v in enumerate(tree)]
        advice = f"The list has {len(tree)} entries, counted from 0."
    elif isinstance(tree, dict):
        if not rest:
            return _merge(tree, {str(key): value})  # validation names a field that doesn't exist
        if key in tree:
            return tree | {key: _merge_at(tree[key], rest, value, path)}
        close = get_close_matches(str(key)[:60], tree, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(tree)}."
    else:
        advice = "What comes before it is a single value."
    raise SpecError((path,), f"There is no {str(key)[:60]!r} on this path. {advice}")
