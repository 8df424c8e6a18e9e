"""The templates beside this file. In a page everything is escaped; in a script, see `literal`."""

import textwrap
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

_WIDTH = 100


def literal(value: object, used: int = 20) -> str:
    """As Python source. Whatever a user wrote goes through this, and so stays text."""
    if not isinstance(value, list | tuple):
        return repr(value)
    if len(short := repr(list(value))) + used <= _WIDTH:
        return short
    lines = [""]
    for item in map(repr, value):
        if lines[-1] and len(lines[-1]) + len(item) + 6 > _WIDTH:
            lines.append("")
        lines[-1] += f" {item},"
    return "[\n" + "".join(f"   {line}\n" for line in lines) + "]"


def _names(names: list[str]) -> str:
    """A tuple of variables, wrapped to suit a function's body."""
    lines = textwrap.wrap(", ".join(names), _WIDTH - 20)
    return lines[0] if len(lines) == 1 else "(" + "\n        ".join(lines) + ")"


_templates = Environment(
    loader=PackageLoader("nablab.export"),
    autoescape=select_autoescape(["html.jinja"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters |= {"literal": literal, "names": _names}


def render(template: str, **values: Any) -> bytes:
    return _templates.get_template(f"{template}.jinja").render(values).encode()
