"""What is wrong with a spec or a request, in words that say where and what to change."""

import json
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from itertools import islice
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, Field

from nablab.spec import SpecError
from nablab.spec.errors import Location
from nablab.spec.parts import AnyOf

_MOST = 20
_LONGEST_QUOTE = 60


class Problem(BaseModel):
    loc: list[str | int] = Field(description="The path to the field or layer at fault.")
    msg: str = Field(description="What to change.")
    fix: dict[str, Any] | None = Field(None, description="Fields to merge into the one at `loc`.")

    @classmethod
    def at(cls, loc: Iterable[str | int], msg: str, fix: dict[str, Any] | None = None) -> "Problem":
        """Both may quote the user, who may have sent text that UTF-8 can't hold."""
        path = [part if isinstance(part, int) else _encodable(_short(part)) for part in loc]
        return cls(loc=path, msg=_encodable(msg), fix=fix)

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.loc))}: {self.msg}" if self.loc else self.msg


def spec_problem(error: SpecError) -> Problem:
    return Problem.at(error.loc, error.msg, error.fix)


def json_problem(error: BaseException) -> Problem:
    """For whatever `json.loads` raised."""
    if isinstance(error, json.JSONDecodeError):
        cause = f"{error.msg}: line {error.lineno}, column {error.colno}"
    elif isinstance(error, RecursionError):
        cause = "it is nested too deeply"
    elif isinstance(error, UnicodeError):
        cause = "save it as UTF-8"
    else:
        cause = "a number has too many digits"
    return Problem.at((), f"This can't be read as JSON ({cause}).")


def validation_problems(errors: Iterable[Mapping[str, Any]], root: Any) -> list[Problem]:
    """For pydantic's errors in a value of the type `root`."""
    found: dict[Location, list[str]] = {}
    for error in islice(errors, _MOST):
        loc, owner = _followed(error["loc"], root)
        if error["type"].startswith("union_tag"):
            loc = (*loc, "type")
        found.setdefault(loc, []).append(_advice(error, owner))
    # A field that takes several kinds of value gets a complaint from each.
    return [Problem.at(loc, " Or: ".join(dict.fromkeys(msgs))) for loc, msgs in found.items()]


def _followed(loc: Location, kind: Any) -> tuple[Location, Any]:
    """The path without the names of unions' members, and the type that its last part is in."""
    path: list[str | int] = []
    owner = None
    for part in loc:
        members = _members(kind)
        if len(members) > 1:
            kind = next((m for m in members if _default(m, "type") == part), None)
            continue
        owner = members[0]
        path.append(part)
        if isinstance(part, int):
            kind = next(iter(get_args(owner)), None)
        elif get_origin(owner) is dict:
            kind = get_args(owner)[1]
        else:
            field = _fields(owner).get(part)
            kind = field and field.rebuild_annotation()
    return tuple(path), owner


def _members(kind: Any) -> list[Any]:
    if get_origin(kind) is Annotated:
        inner, *marks = get_args(kind)
        registered = [mark.members() for mark in marks if isinstance(mark, AnyOf)]
        return registered[0] if registered else _members(inner)
    if get_origin(kind) in (Union, UnionType):
        return [one for arg in get_args(kind) if arg is not NoneType for one in _members(arg)]
    return [kind]


def _fields(kind: Any) -> dict[str, Any]:
    return getattr(kind, "model_fields", {})


def _default(kind: Any, name: str) -> object:
    return getattr(_fields(kind).get(name), "default", None)


def _advice(error: Mapping[str, Any], owner: Any) -> str:
    context, given = error.get("ctx", {}), error.get("input")
    match error["type"]:
        case "extra_forbidden":
            name = str(error["loc"][-1])
            return f"There is no field {_short(name)!r} here. {_whereabouts(name, owner)}"
        case "union_tag_invalid":
            types = context["expected_tags"].replace("'", "").split(", ")
            return f"There is no type {_short(context['tag'])!r}. {_choices(context['tag'], types)}"
        case "union_tag_not_found":
            return 'Say which kind this is, as in {"type": "dense"}.'
        case "missing" if not error["loc"]:
            return "This call needs a body, in JSON."
        case "missing":
            return "This is required. Add it."
        case "model_type" | "model_attributes_type" | "dict_type":
            return "This should be an object, in { }."
        case "list_type" | "tuple_type":
            return "This should be a list, in [ ]."
        case "float_parsing":
            return "This should be a number."
        case "int_parsing" | "int_from_float":
            return "This should be a whole number."
        case "bool_parsing":
            return "This should be true or false."
        case "recursion_loop":
            return "This is nested too deeply."
        case "string_unicode":
            return "This text holds half of a character (a lone surrogate). Remove it."
        case "value_error" if "UploadFile" in error["msg"]:
            return "Send a file, not its name. With curl, that is -F file=@NAME."
        case "value_error":
            cause = str(context["error"])
            if isinstance(given, str):
                return f"{_short(given)!r} won't do: {cause}."
            return f"{cause}."
        case _:
            return f"{error['msg'].replace('Input should', 'This should')}."


def _whereabouts(name: str, owner: Any) -> str:
    """A field may have been put one level too high, or be misspelt."""
    groups = [
        repr(group)
        for group, field in _fields(owner).items()
        if any(name in _fields(kind) for kind in _members(field.rebuild_annotation()))
    ]
    return f"Put it inside {' or '.join(groups)}." if groups else _choices(name, _fields(owner))


def _choices(given: str, names: Iterable[str]) -> str:
    if nearest := get_close_matches(_short(given).lower(), names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from {', '.join(names)}."


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
