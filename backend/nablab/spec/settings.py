"""How a setting describes itself. Forms and the reference are made from these descriptions."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, Protocol, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic.dataclasses import dataclass
from pydantic.fields import FieldInfo

reading_stored = ContextVar("reading_stored", default=False)  # its plug-ins may have gone


class Settings(BaseModel):
    """A group of settings. Its docstring is the help that the page shows."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_booleans_as_numbers(cls, given: Any) -> Any:
        for name, value in given.items() if isinstance(given, dict) else ():
            field = cls.model_fields.get(name)
            if (
                isinstance(value, bool)
                and field
                and not any(f in (bool, Any) for f in _forms(field))
            ):
                raise ValueError(f"{name} can't be true or false")
        return given


def _forms(field: FieldInfo) -> tuple[object, ...]:
    return field.annotation, *get_args(field.annotation)


class Described(Protocol):
    @property
    def title(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def formula(self) -> str: ...


@dataclass(frozen=True)
class Option:
    title: str
    description: str = ""
    formula: str = ""


def about(title: str, formula: str = "") -> ConfigDict:
    """Give a group of settings its label and its formula in LaTeX."""
    return ConfigDict(title=title, json_schema_extra={"x-formula": formula} if formula else {})


def setting(
    default: Any,
    title: str,
    description: str,
    *,
    formula: str = "",
    suggest: tuple[float, float] | None = None,
    log: bool = False,
    live: bool = False,
    advanced: bool = False,
    options: Mapping[str, Described] | None = None,
    **limits: Any,
) -> Any:
    """A field. `suggest` is only a slider's range; a `live` setting can change during a run."""
    extras: dict[str, Any] = {
        "x-formula": formula,
        "x-suggest": suggest and {"min": suggest[0], "max": suggest[1], "log": log},
        "x-live": live,
        "x-advanced": advanced,
    }
    given = {key: value for key, value in extras.items() if value}

    def with_options(schema: dict[str, Any]) -> None:
        """Only when the schema is asked for, since a registry can grow."""
        described = {
            name: {"title": one.title, "description": one.description, "formula": one.formula}
            for name, one in (options or {}).items()
        }
        schema.update(given | {"enum": list(described), "x-options": described})

    extra = given if options is None else with_options
    return Field(default, title=title, description=description, json_schema_extra=extra, **limits)


def extras_of(field: FieldInfo | None) -> dict[str, Any]:
    """What `setting` was told of a field, under the names that the schema has for it."""
    extra = field.json_schema_extra if field else None
    if not callable(extra):
        return extra or {}
    extras: dict[str, Any] = {}
    extra(extras)
    return extras


def one_of(options: Mapping[str, object]) -> AfterValidator:
    """Allow only the names in a table, such as the engine's table of activations."""

    def require(name: str) -> str:
        if name not in options and not reading_stored.get():
            raise ValueError(f"choose one of {', '.join(options)}")
        return name

    return AfterValidator(require)
