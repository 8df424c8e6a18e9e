"""The `nablab cluster` commands, and the options that `nablab serve` shares with them."""

import logging
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

import typer

from nablab.cluster import ClusterError
from nablab.home import home, make_home
from nablab.plugins.option import PluginsOption, load_plugins

if TYPE_CHECKING:
    from distributed.security import Security

    from nablab.cluster.pool import Pool

_PORT = 8786
_LOOPBACK = f"127.0.0.1:{_PORT}"

app = typer.Typer(help="Train on other machines.", no_args_is_help=True)


def _tls_address(given: str | None) -> str | None:
    if not given:
        return None
    try:
        url = urlsplit(given if "://" in given else f"tls://{given}")
        if url.scheme == "tls" and url.hostname and not url.path:
            return f"tls://{url.netloc}" + (f":{_PORT}" if url.port is None else "")
    except ValueError:
        pass
    raise typer.BadParameter("Give HOST or HOST:PORT. The connection is always TLS.")


Address = Annotated[
    str,
    typer.Argument(envvar="NABLAB_CLUSTER", callback=_tls_address, help="The scheduler's address."),
]
ClusterOption = Annotated[
    str | None,
    typer.Option(
        envvar="NABLAB_CLUSTER",
        callback=_tls_address,
        help="Train on the workers of the scheduler at this HOST:PORT.",
    ),
]
Certificates = Annotated[
    Path | None,
    typer.Option(
        envvar="NABLAB_CERTIFICATES",
        help="The folder of the cluster's certificates. By default, `cluster` in NABLAB_HOME.",
    ),
]


@app.command("certificates")
def make_certificates(certificates: Certificates = None) -> None:
    """Create the certificates that every machine of the cluster needs a copy of."""
    with _explained():
        from nablab.cluster.certificates import create

        folder = certificates or make_home() / "cluster"
        done = "are now" if create(folder) else "were already"
        typer.echo(
            f"The certificates {done} in {folder}. Copy it to every machine of the cluster, and"
            " keep it secret: whoever has it can run any code on them."
        )


@app.command()
def scheduler(address: Address = _LOOPBACK, certificates: Certificates = None) -> None:
    """Start the scheduler, which workers and the server connect to."""
    with _explained():
        from nablab.cluster.nodes import schedule

        _run(schedule(address, _security(certificates)))


@app.command()
def worker(
    address: Address = _LOOPBACK,
    certificates: Certificates = None,
    threads: Annotated[int | None, typer.Option(min=1, help="By default, one per core.")] = None,
    memory: Annotated[
        float | None,
        typer.Option(min=0.1, help="In GB. By default, its threads' share of the machine's."),
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(help="To listen on. By default, the address that faces the scheduler."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 0,
    plugins: PluginsOption = None,
) -> None:
    """Start a worker."""
    load_plugins(plugins)
    with _explained():
        from nablab.cluster.nodes import work

        limit = int(memory * 2**30) if memory else None
        _run(work(address, _security(certificates), threads, limit, host, port))


def pool_of(address: str, certificates: Path | None) -> "Pool":
    with _explained():
        from nablab.cluster.pool import Pool

        return Pool(address, _security(certificates))


@contextmanager
def _explained() -> Iterator[None]:
    """Have the cluster's news and failures shown as plain lines."""
    log = logging.getLogger("nablab.cluster")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    try:
        if not (find_spec("distributed") and find_spec("cryptography")):
            raise ClusterError(
                'A cluster needs the `cluster` extra. In a checkout: pip install ".[cluster]"'
            )
        import distributed  # noqa: F401  (it sets its own level as it loads)

        logging.getLogger("distributed").setLevel(logging.WARNING)
        yield
    except (ClusterError, OSError) as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from None


def _security(folder: Path | None) -> "Security":
    from nablab.cluster.certificates import load

    return load(folder or home() / "cluster")


def _run(node: Coroutine[Any, Any, None]) -> None:
    """A node holds nothing that needs saving, so Ctrl-C and SIGTERM end it at once."""
    import asyncio
    import os
    import signal

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    asyncio.run(node)
