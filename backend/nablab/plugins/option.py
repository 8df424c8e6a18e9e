"""The `--plugins` option, which several commands have."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nablab.plugins.errors import PluginError

if TYPE_CHECKING:
    from nablab.plugins.files import PluginFiles

PluginsOption = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE",
        help="A Python file with your own activations, layers, losses or optimizers. Repeatable.",
    ),
]


def load_plugins(paths: list[Path] | None, watch: bool = True) -> "PluginFiles | None":
    if not paths:
        return None
    from nablab.plugins.files import PluginFiles

    try:
        files = PluginFiles(paths)
    except PluginError as error:
        typer.echo(error, err=True)
        raise typer.Exit(2) from None
    if watch:
        files.watch()
    return files
