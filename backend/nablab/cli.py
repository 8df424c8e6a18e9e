"""The `nablab` command. Each subcommand imports what it needs, so that the light ones are quick."""

import io
import json
import os
import sys
import tempfile
import threading
import time
import webbrowser
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote, urlsplit

import typer

from nablab.classroom.limits import MB, Limits
from nablab.cluster import commands
from nablab.exercises import commands as exercises
from nablab.plugins.option import PluginsOption, load_plugins
from nablab.server.exit import exit_now

if TYPE_CHECKING:
    from nablab.runs import Run, Runs
    from nablab.server.authentication import Access
    from nablab.spec import RunSpec

# Cores go to runs. NumPy's own threads, which pictures would wake, keep one spinning for long.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.add_typer(commands.app, name="cluster")
app.add_typer(exercises.app, name="exercise")

_INTERRUPTED = 130
_BAD_INPUT = 2
_CLASS = "Classroom"


def _web_address(url: str | None) -> str | None:
    if url and not (url.startswith(("http://", "https://")) and urlsplit(url).hostname):
        raise typer.BadParameter("Give a whole address, such as https://example.org/nablab/.")
    return url


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("nablab"))
        raise typer.Exit


@app.callback(
    invoke_without_command=True,
    help="A web playground for training neural networks. With no command, it serves.",
)
@app.command()
def serve(
    context: typer.Context,
    host: Annotated[
        str | None,
        typer.Option(
            help="The address to listen on.",
            show_default="127.0.0.1; for a classroom with no --public-url, 0.0.0.0",
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the link.")] = False,
    public_url: Annotated[
        str | None,
        typer.Option(
            envvar="NABLAB_PUBLIC_URL",
            callback=_web_address,
            help="The address at which a proxy offers this server.",
        ),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    memory: Annotated[
        float | None,
        typer.Option(
            min=0.1,
            max=1e6,
            envvar="NABLAB_MEMORY",
            help="GB of memory for all runs and requests.",
            show_default="half of the computer's or container's",
        ),
    ] = None,
    threads: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=1_024,
            envvar="NABLAB_THREADS",
            help="Cores to train on.",
            show_default="all of the computer's or container's",
        ),
    ] = None,
    plugins: PluginsOption = None,
    cluster: commands.ClusterOption = None,
    certificates: commands.Certificates = None,
    classroom: Annotated[
        bool, typer.Option("--classroom", help="Let students join.", rich_help_panel=_CLASS)
    ] = False,
    student_memory: Annotated[
        int, typer.Option(min=32, help="MB of memory for each student.", rich_help_panel=_CLASS)
    ] = Limits.memory // MB,
    student_disk: Annotated[
        int, typer.Option(min=1, help="MB of disk for each student.", rich_help_panel=_CLASS)
    ] = Limits.disk // MB,
    student_runs: Annotated[
        int, typer.Option(min=1, help="Runs that each may train at once.", rich_help_panel=_CLASS)
    ] = Limits.runs,
    class_size: Annotated[
        int, typer.Option(min=1, max=2_000, help="The most students.", rich_help_panel=_CLASS)
    ] = Limits.students,
) -> None:
    """Start the server, print its link and open the browser."""
    if context.invoked_subcommand:
        context.default_map = {"serve": context.params}  # options may come before `serve` too
        return
    from nablab.classroom.service import welcome
    from nablab.server import serve as server

    limits = Limits(student_memory * MB, student_disk * MB, student_runs, class_size)
    if not classroom and limits != Limits():
        raise _failure("Limits for students need --classroom.", _BAD_INPUT)
    host = host or ("0.0.0.0" if classroom and not public_url else "127.0.0.1")
    files = load_plugins(plugins)
    workers = commands.pool_of(cluster, certificates) if cluster else None

    def announce(address: str, access: "Access") -> None:
        link = f"{address.rstrip('/')}/?token="
        typer.echo(
            f"nablab is running. Press Ctrl-C to stop it.\n\n  {link}{quote(access.token)}\n"
        )
        if access.classroom:
            typer.echo(welcome(access.classroom))
        if not no_browser:  # on a thread, since opening some browsers takes until they close
            visit = link + access.invite()
            threading.Thread(target=webbrowser.open, args=[visit], daemon=True).start()

    quotas, budget = limits if classroom else None, int(memory * 2**30) if memory else None
    try:
        server.serve(host, port, public_url, announce, quotas, workers, files, budget, threads)
    except server.CannotStart as error:
        raise _failure(str(error), 1) from None


@app.command()
def train(
    spec: Annotated[Path, typer.Argument(help="A run spec, as a JSON file.")],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the final run object, and nothing else.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Save the model here, for nablab.load or the page."),
    ] = None,
    plugins: PluginsOption = None,
) -> None:
    """Train flat out without a server, and print the result. Nothing is kept but --out."""
    from nablab.runs import Runs
    from nablab.runs.model_files import write_whole

    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may not cover a run's name
        sys.stdout.reconfigure(errors="replace")
    load_plugins(plugins, watch=False)
    checked = _read_spec(spec)
    if out and not os.access(out.parent, os.W_OK):  # better now than after an hour of training
        raise _failure(f"{out}: Its folder doesn't exist, or can't be written to.", _BAD_INPUT)
    with tempfile.TemporaryDirectory() as folder, closing(Runs(Path(folder))) as runs:
        run = runs.create(checked, paused=True)
        runs.step(run.id, run.total_steps)
        try:
            run = _show_progress(runs, run)
        except KeyboardInterrupt:
            runs.pause_all()
            run = runs.get(run.id).model_copy(update={"status": "stopped", "message": None})
        if out and run.step and run.status != "failed":
            write_whole(out, [runs.saved(run.id).to_bytes()])
    typer.echo(run.model_dump_json(ensure_ascii=True) if as_json else _summary(run))
    if run.status == "stopped":
        exit_now(_INTERRUPTED)
    if run.status != "finished":
        typer.echo(run.message or run.status, err=True)
    code = int(run.status != "finished")
    if plugins:  # which may have left threads behind
        exit_now(code)
    raise typer.Exit(code)


@app.command()
def token() -> None:
    """Print the token, for curl and scripts."""
    from nablab.server.authentication import access_token

    try:
        typer.echo(access_token())
    except OSError as error:
        message = f"The token can't be read or made: {error}. NABLAB_HOME chooses its folder."
        raise _failure(message, 1) from None


def _read_spec(path: Path) -> "RunSpec":
    from pydantic import ValidationError

    from nablab.server.problems import Problem, json_problem, spec_problem, validation_problems
    from nablab.spec import RunSpec, SpecError
    from nablab.training import check

    try:
        return check(RunSpec.model_validate(json.loads(path.read_bytes()))).spec
    except OSError as error:
        problems = [Problem.at((), f"{error.strerror}.")]
    except ValidationError as error:
        problems = validation_problems(error.errors(), RunSpec)
    except (ValueError, RecursionError) as error:
        problems = [json_problem(error)]
    except SpecError as error:
        problems = [spec_problem(error)]
    raise _failure("\n".join(f"{path}: {problem}" for problem in problems), _BAD_INPUT)


def _show_progress(runs: "Runs", run: "Run") -> "Run":
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting")
        while (run := runs.get(run.id)).active:
            if run.status == "queued":
                label, share = run.message or "", run.progress or 0
            else:
                label = f"Step {run.step:,} of {run.total_steps:,}"
                share = run.step / run.total_steps
            bar.update(task, description=escape(label), completed=100 * share)
            time.sleep(0.05)
    return run


def _summary(run: "Run") -> str:

    accuracy = "accuracy {:.2%}" if run.metric.is_share else run.metric.short + " {:.4f}"
    lines = [f"{run.name}: {run.status} after {run.step:,} steps, in {run.seconds:.2f} s"]
    for split, scores in (("validation", run.validation), ("test", run.test)):
        if scores is not None:
            figures = (("cost {:.4g}", scores.cost), (accuracy, scores.accuracy))
            known = [form.format(value) for form, value in figures if value is not None]
            lines.append(f"  {split}: {', '.join(known) or 'not finite'}")
    return "\n".join(lines)


def _failure(message: str, code: int) -> typer.Exit:
    typer.echo(message, err=True)
    return typer.Exit(code)
