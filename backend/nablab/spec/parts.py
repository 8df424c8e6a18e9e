"""Settings that a spec chooses by `type`, and the field that takes any registered one of a kind."""

import functools
import operator
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    TypeAdapter,
    ValidationError,
    create_model,
)
from pydantic_core import CoreSchema, PydanticKnownError, core_schema

from nablab.registry import Registry
from nablab.spec.settings import Settings, about, reading_stored, setting


class Part(Settings):
    """A layer, loss, optimizer or schedule."""

    order: ClassVar[int] = 100  # its place in menus and in the manual; equals keep their file's

    type: str

    @classmethod
    def type_name(cls) -> str:
        return str(cls.model_fields["type"].default)


AnyPart = TypeVar("AnyPart", bound=type[Part])
_DEEPEST = 32  # well past what a net may have, and well within Python's stack
_depth: ContextVar[int] = ContextVar("depth", default=0)
_being_described: ContextVar[tuple[str, ...]] = ContextVar("being_described", default=())


def register(registry: Registry[Any]) -> Callable[[AnyPart], AnyPart]:
    """Make a class a choice in specs, under the default of its `type`."""

    def add(part: AnyPart) -> AnyPart:
        registry[part.type_name()] = part
        return part

    return add


@dataclass(frozen=True, eq=False)
class AnyOf:
    """Annotates a field as the union of what the registry holds at the time of use."""

    registry: Registry[Any]
    default: str | None = None  # the `type` of one that gives none

    def members(self) -> list[type[Part]]:
        return sorted(self.registry.values(), key=lambda part: (part.order, part.__module__))

    def _validate(self, base: type[Part], given: Any) -> Any:
        if self.default and type(given) is dict:
            given = {"type": self.default} | given
        if reading_stored.get() and type(given) is dict and not self._still_fits(given):
            return _absent(base, given["type"], *given).model_validate(given)
        if _depth.get() > _DEEPEST:
            raise PydanticKnownError("recursion_loop")
        token = _depth.set(_depth.get() + 1)
        try:
            return _union(self, Registry.changes).validate_python(given)
        finally:
            _depth.reset(token)

    def _still_fits(self, stored: dict[str, Any]) -> bool:
        part = self.registry.get(stored["type"])
        if part is None or not hasattr(part, "plugin"):
            return part is not None
        try:
            return bool(part.model_validate(stored).model_dump().keys() == stored.keys())
        except ValidationError:
            return False

    def __get_pydantic_core_schema__(self, base: Any, _: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            functools.partial(self._validate, base),
            serialization=core_schema.simple_ser_schema("any"),
        )

    def __get_pydantic_json_schema__(self, _: CoreSchema, handler: GetJsonSchemaHandler) -> Any:
        outer, kind = _being_described.get(), self.registry.kind
        schemas: dict[Any, Any] = {
            part.type_name(): part.__pydantic_core_schema__ for part in self.members()
        }
        if kind in outer:  # a block holds layers, and describing them again would never end
            refer = core_schema.definition_reference_schema
            schemas = {name: refer(schema["ref"]) for name, schema in schemas.items()}
        token = _being_described.set((*outer, kind))
        try:
            return handler(core_schema.tagged_union_schema(schemas, "type"))
        finally:
            _being_described.reset(token)


@functools.lru_cache(256)
def _absent(base: type[Part], name: str, *settings: str) -> type[Part]:
    """Holds the stored settings of a plug-in that is missing, or that now has others."""
    own: dict[str, Any] = {
        one: (Any, setting(None, one.replace("_", " ").capitalize(), ""))
        for one in settings
        if one not in base.model_fields
    }
    config = dict(about(name.replace("_", " ").capitalize()))
    absent = create_model("Absent", __base__=base, __cls_kwargs__=config, type=(str, name), **own)
    absent.__abstractmethods__ = frozenset()  # never called, as no net is built with it
    return absent


@functools.lru_cache(16)
def _union(field: AnyOf, changes: int) -> TypeAdapter[Any]:
    return _union_of(*field.members())


@functools.lru_cache(16)
def _union_of(*members: type[Part]) -> TypeAdapter[Any]:
    union: Any = Annotated[functools.reduce(operator.or_, members), Field(discriminator="type")]
    return TypeAdapter(union)
