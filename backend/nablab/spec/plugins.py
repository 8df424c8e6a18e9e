"""The parts that a spec names. A user's own may have been replaced or removed since it was read."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from nablab.registry import ACTIVATIONS, LAYERS, LOSSES, OPTIMIZERS, Registry
from nablab.spec.errors import Location, SpecError
from nablab.spec.layers import OUTPUT_ACTIVATIONS, Layer
from nablab.spec.losses import Loss
from nablab.spec.optimizers import Optimizer
from nablab.spec.run import RunSpec
from nablab.spec.settings import reading_stored

REGISTRIES: dict[str, Registry[Any]] = {
    registry.kind: registry for registry in (ACTIVATIONS, LAYERS, LOSSES, OPTIMIZERS)
}
_KINDS = {"layer": Layer, "loss": Loss, "optimizer": Optimizer}


def _leniently(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    token = reading_stored.set(True)
    try:
        return validate(given)
    finally:
        reading_stored.reset(token)


# It was valid once, so it can be read and shown even without the plug-ins that it names.
StoredSpec = Annotated[RunSpec, WrapValidator(_leniently)]


class NamedPart(NamedTuple):
    loc: Location
    kind: str
    name: str
    current: bool  # whether it is what the registry now has under that name


def named_parts(value: object, loc: Location = ()) -> Iterator[NamedPart]:
    if isinstance(value, list | tuple):
        for index, entry in enumerate(value):
            yield from named_parts(entry, (*loc, index))
    elif isinstance(value, BaseModel):
        for kind, base in _KINDS.items():
            if isinstance(value, base):
                name = vars(value)["type"]
                yield NamedPart(loc, kind, name, REGISTRIES[kind].get(name) is type(value))
        for field, entry in value:
            if field == "activation" and not hasattr(value, "plugin"):
                yield NamedPart((*loc, field), field, entry, entry in OUTPUT_ACTIVATIONS)
            else:
                yield from named_parts(entry, (*loc, field))


def has_plugins(spec: RunSpec) -> bool:
    entries = (REGISTRIES[part.kind].get(part.name) for part in named_parts(spec))
    return any(hasattr(entry, "plugin") for entry in entries)


def up_to_date(spec: RunSpec) -> RunSpec:
    """With the parts that are registered now. Raises SpecError if one is missing."""
    outdated = [part for part in named_parts(spec) if not part.current]
    for loc, kind, name, _ in outdated:
        if name not in REGISTRIES[kind]:
            message = f"The plug-in {kind} {name!r} is missing. Load its file with --plugins."
            raise SpecError(loc, message)
    try:
        return RunSpec.model_validate(spec.model_dump()) if outdated else spec
    except ValidationError:
        loc, kind, name, _ = outdated[0]
        raise SpecError(loc, f"The plug-in {kind} {name!r} now has other settings.") from None
