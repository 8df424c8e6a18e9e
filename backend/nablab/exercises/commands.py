"""The `nablab exercise` commands."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from nablab.syllabus import WEEKS

app = typer.Typer(help="Write the parts of a net yourself, in NumPy.", no_args_is_help=True)


@app.command("list")
def list_exercises() -> None:
    """Print the exercises, week by week."""
    from nablab.exercises.catalogue import EXERCISES

    width = max(map(len, EXERCISES))
    for number, week in enumerate(WEEKS, 1):
        for name in week.exercises:
            typer.echo(f"{name:<{width}}  week {number:<2}  {EXERCISES[name].title}")


@app.command()
def start(name: Annotated[str, typer.Argument(help="One of `nablab exercise list`.")]) -> None:
    """Write NAME.py, with the formulas, the shapes and gaps for you to fill."""
    from nablab.exercises.catalogue import EXERCISES, skeleton

    if name not in EXERCISES:
        raise typer.BadParameter(f"Choose one of {', '.join(EXERCISES)}.")
    try:
        with Path(f"{name}.py").open("x", encoding="utf-8") as file:  # never over someone's work
            file.write(skeleton(name))
    except OSError as error:
        typer.echo(f"{name}.py can't be written: {error.strerror}.", err=True)
        raise typer.Exit(2) from None
    typer.echo(f"Wrote {name}.py. Fill it in, then run: nablab exercise check {name}.py")


@app.command()
def check(file: Annotated[Path, typer.Argument(help="What `start` wrote, filled in.")]) -> None:
    """Compare your work with nablab's own engine. The exit code is 0 if it is right."""
    from nablab.exercises.catalogue import check_file

    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may not cover a line of the file
        sys.stdout.reconfigure(errors="replace")
    verdict = check_file(file)
    typer.echo(verdict.message)
    raise typer.Exit(0 if verdict.ok else 1)
