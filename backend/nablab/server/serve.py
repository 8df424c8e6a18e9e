"""Running the server: its home folder, port and addresses, and leaving quickly when asked."""

import asyncio
import errno
import gc
import ipaddress
import socket
import sqlite3
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from types import FrameType
from urllib.parse import urlsplit

import anyio.to_thread
import psutil
import uvicorn
from filelock import FileLock, Timeout

from nablab.classroom.limits import Limits
from nablab.classroom.service import Classroom
from nablab.data.uploads import storage
from nablab.home import home, make_home
from nablab.machine import raise_open_files_limit
from nablab.plugins.files import PluginFiles
from nablab.runs import Runs
from nablab.runs.drivers import HERE, Workers
from nablab.server.app import create_app
from nablab.server.authentication import Access, access_token, is_loopback
from nablab.server.dependencies import MOST_THREADS
from nablab.server.event_loop import LOOP
from nablab.server.exit import exit_now

_EXIT_SECONDS = 2.5
# With Python's 700, what requests briefly hold is taken for old, and sets off full collections.
_OBJECTS_PER_COLLECTION = 3_000
_SLOW_IMPORTS = ("nablab.export.onnx_model",)  # at its first use, it would stall a whole class


class CannotStart(Exception):
    """The message says what to do about it."""


def serve(
    host: str,
    port: int,
    public_url: str | None,
    on_ready: Callable[[str, Access], None],
    limits: Limits | None = None,
    workers: Workers | None = None,
    plugins: PluginFiles | None = None,
    memory: int | None = None,
    threads: int | None = None,
) -> None:
    """Serve until Ctrl-C. `on_ready` is given the address. `limits` make it a classroom."""
    raise_open_files_limit()
    HERE.cores = threads or HERE.cores
    with ExitStack() as stack:
        runs, token, classroom = _open_home(stack, limits, workers, memory)
        listener = stack.enter_context(_listen(host, port))
        bound, port = listener.getsockname()[:2]
        access = Access(token, is_loopback(bound), public_url, classroom)
        if classroom:
            classroom.addresses = outside_addresses(bound, port, public_url)
        config = uvicorn.Config(
            create_app(runs, access, plugins=plugins),
            loop=LOOP,
            http="h11",  # the other parser, if it is installed, takes headers of any length
            log_level="warning",
            access_log=False,  # it would show the token in the link
            lifespan="off",
            ws_per_message_deflate=False,  # compressing a step would cost as much as training it
            ws_max_size=1 << 16,  # viewers have nothing to say
        )
        # Compiling is mostly Python. Without this, it holds up each request for many turns of 5 ms.
        sys.setswitchinterval(0.0005)
        gc.freeze()  # spare every later collection from walking the libraries' objects
        gc.set_threshold(_OBJECTS_PER_COLLECTION)

        def started() -> None:
            runs.warmup.start(*_SLOW_IMPORTS if classroom else ())
            on_ready(public_url or own_address(bound, port), access)

        _Server(config, runs, started).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, runs: Runs, started: Callable[[], None]) -> None:
        super().__init__(config)
        self._runs = runs
        self._started = started

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        anyio.to_thread.current_default_thread_limiter().total_tokens = MOST_THREADS
        await super().startup(sockets)
        self._started()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Save the runs and say goodbye, but wait for nobody: all that was shown is stored."""
        threading.Timer(_EXIT_SECONDS, exit_now, [0]).start()
        await asyncio.to_thread(self._runs.pause_all)
        self.force_exit = True
        await super().shutdown(sockets)
        self._runs.close()
        exit_now(0)


def _open_home(
    stack: ExitStack, limits: Limits | None, workers: Workers | None, memory: int | None
) -> tuple[Runs, str, Classroom | None]:
    try:
        folder = make_home()
        stack.enter_context(FileLock(folder / "server.lock", timeout=0))
        storage.remove_leftovers()
        runs = stack.enter_context(closing(Runs(folder, memory, workers)))
        classroom = (
            stack.enter_context(closing(Classroom(folder, runs, limits))) if limits else None
        )
        return runs, access_token(), classroom
    except Timeout:
        raise CannotStart(
            f"Another nablab server is using {home()}. Use that one, or stop it,"
            " or set NABLAB_HOME to another folder."
        ) from None
    except (OSError, sqlite3.Error) as error:
        raise CannotStart(
            f"The runs in {home()} can't be opened: {error}. NABLAB_HOME chooses the folder."
        ) from None


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CannotStart(f"Port {port} is in use. Choose another with --port.") from None
        raise CannotStart(f"Can't listen on {host}, port {port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}
# Containers, virtual machines and VPNs have networks of their own, which students aren't on.
_VIRTUAL = ("docker", "br-", "bridge", "virbr", "veth", "vmnet", "vbox", "tun", "utun", "wg")


def own_address(bound: str, port: int) -> str:
    """For a browser on this computer."""
    return _url(_EVERYWHERE.get(bound, bound), port)


def outside_addresses(bound: str, port: int, public_url: str | None) -> list[str]:
    """For other computers, the likeliest first. There may be none."""
    if public_url:
        return [] if is_loopback(urlsplit(public_url).hostname or "") else [public_url]
    hosts = [bound]
    if bound in _EVERYWHERE:
        family = socket.AF_INET6 if ":" in bound else socket.AF_INET
        up = {name for name, state in psutil.net_if_stats().items() if state.isup}
        cards = sorted(psutil.net_if_addrs().items(), key=lambda card: _is_virtual(card[0]))
        hosts = [a.address for name, its in cards if name in up for a in its if a.family == family]
    return [
        _url(host, port)
        for host in hosts
        if not (is_loopback(host) or ipaddress.ip_address(host).is_link_local)
    ]


def _is_virtual(card: str) -> bool:
    return card.lower().startswith(_VIRTUAL)


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
