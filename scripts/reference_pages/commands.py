"""Every command and option, from the command line's own help."""

from collections.abc import Iterator
from typing import Any

from typer.main import get_command

from nablab.cli import app
from scripts.reference_pages.markdown import table


def page() -> Iterator[str]:
    yield "# Commands"
    yield (
        "`nablab` by itself is `nablab serve`. After `make run`, the command is in `.venv/`, and"
        " `source .venv/bin/activate` puts it on your path."
    )
    yield from _sections("nablab", get_command(app))


def _sections(name: str, command: Any) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, inner in command.commands.items():
            yield from _sections(f"{name} {word}", inner)
        return
    yield f"## `{name}`"
    yield command.help
    if command.params:
        yield table(("Option", "Default", "Variable", "Meaning"), map(_row, command.params))


def _row(option: Any) -> tuple[str, ...]:
    name = option.opts[0] if option.opts[0].startswith("-") else option.name.upper()
    if isinstance(option.show_default, str):
        default = option.show_default
    else:
        default = "" if option.default is None or option.default is False else str(option.default)
    return f"`{name}`", default, f"`{option.envvar}`" if option.envvar else "", option.help or ""
