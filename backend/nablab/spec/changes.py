"""Applying part of a spec to a whole one, and finding what differs between two."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from nablab.spec.errors import Location, SpecError
from nablab.spec.run import RunSpec


def merged(spec: RunSpec, part: dict[str, Any]) -> RunSpec:
    """Objects merge field by field; lists and numbers are replaced."""
    return RunSpec.model_validate(_merge(spec.model_dump(), part))


def _merge(whole: Any, part: Any) -> Any:
    if not (isinstance(whole, dict) and isinstance(part, dict)):
        return part
    if part.get("type", whole.get("type")) != whole.get("type"):
        # Another optimizer or schedule keeps only what all of its kind have.
        shared = ("learning_rate", "schedule", "clip_norm", "warmup_steps")
        whole = {name: whole[name] for name in shared if name in whole}
    return whole | {name: _merge(whole.get(name), value) for name, value in part.items()}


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
                "This can't change during a run: start a new one. Name, pace, epochs,"
                " learning rate and regularization can.",
            )
