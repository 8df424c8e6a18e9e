"""Every setting, from the spec's schema, which also makes the page's forms."""

import json
from collections.abc import Iterator
from typing import Any

from nablab.spec import RunSpec

Schema = dict[str, Any]
INTRODUCTION = """# Settings

Every field of a run spec. Only `data` is required, and an unknown field is an error. A setting
marked *live* can change during a run.

A heading such as "`layers`: `dense`" is about an object whose `type` is `dense`. `layers` lists the
hidden layers; the output layer is added. Most of `data` is `null` by default, which leaves the
choice to [the data set](catalogue.md). `POST /api/check` gives a spec with all its defaults.
"""
_LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def page() -> list[str]:
    schema = RunSpec.model_json_schema()
    choices: dict[str, Schema] = {}
    sections = list(_sections("The run", schema, schema["$defs"], choices, set()))
    for name, options in choices.items():
        rows = (
            f"| `{value}` | {one['description']} | {_math(one['formula'])} |"
            for value, one in options.items()
        )
        table = "\n".join(["| Value | Meaning | Formula |\n|---|---|---|", *rows])
        sections.append(f"## Values of `{name}`\n\n{table}")
    return [INTRODUCTION.strip(), *sections]


def _sections(
    heading: str, group: Schema, groups: Schema, choices: Schema, seen: set[str], path: str = ""
) -> Iterator[str]:
    """A group of settings, then the groups inside it. `choices` collects the lists of names."""
    fields = {name: field for name, field in group["properties"].items() if name != "type"}
    inner = {name: _groups_in(field) for name, field in fields.items()}
    rows = [_row(name, field, choices) for name, field in fields.items() if not inner[name]]
    header = ["| Field | Default | Allowed | Meaning |\n|---|---|---|---|"] if rows else []
    holders = [_holder(name, fields[name]) for name, kinds in inner.items() if kinds]
    parts = f"## {heading}", group["description"], _math(group.get("x-formula", ""))
    holds = f"It also holds {', '.join(holders)}." if holders else ""
    yield "\n\n".join(filter(None, [*parts, "\n".join(header + rows), holds]))
    for name, kinds in inner.items():
        new = [kind for kind in kinds if kind not in seen]
        seen.update(new)
        for kind in new:
            tag = groups[kind]["properties"].get("type", {}).get("const")
            title = f"`{path}{name}`" + (f": `{tag}`" if tag else "")
            yield from _sections(title, groups[kind], groups, choices, seen, f"{path}{name}.")


def _holder(name: str, field: Schema) -> str:
    if "discriminator" in field:
        return f"`{name}` (`{field['default']['type']}` by default)"
    return f"`{name}`"


def _groups_in(field: Schema) -> list[str]:
    if "items" in field:
        return _groups_in(field["items"])
    return [one["$ref"].split("/")[-1] for one in field.get("oneOf", [field]) if "$ref" in one]


def _row(name: str, field: Schema, choices: Schema) -> str:
    allowed = []
    for kind in field.get("anyOf", [field]):
        kind = kind.get("items", kind)
        if options := kind.get("x-options"):
            choices[name] = choices.get(name, {}) | options
        allowed += [f"`{value}`" for value in kind.get("enum", [])]
        allowed += [f"{sign} {kind[key]:,.16g}" for key, sign in _LIMITS.items() if key in kind]
    default = f"`{json.dumps(field['default'])}`" if "default" in field else "required"
    meaning = (
        field["description"],
        _math(field.get("x-formula", "")),
        "*Live.*" * ("x-live" in field),
    )
    return f"| `{name}` | {default} | {', '.join(allowed)} | {' '.join(filter(None, meaning))} |"


def _math(latex: str) -> str:
    return f"$`{latex}`$" if latex else ""
