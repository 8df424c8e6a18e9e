"""A private server within this process, which therefore has its arrays and its own layers."""

import atexit
import secrets
import socket
import threading
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from nablab.runs import Runs
from nablab.server.app import create_app
from nablab.server.authentication import Access
from nablab.server.event_loop import LOOP


class Playground:
    """Only this computer can reach it. Its runs go when Python exits."""

    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="nablab-")
        self.runs = Runs(Path(self._folder.name))
        self.access = Access(secrets.token_hex(24), True, None, None)
        self.held: list[object] = []  # whatever its runs' data lasts as long as
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._port = listener.getsockname()[1]
        app = create_app(self.runs, self.access)
        # With no settings for logging, it leaves the user's own alone, and prints no token.
        config = uvicorn.Config(app, loop=LOOP, log_config=None, access_log=False, lifespan="off")
        server = uvicorn.Server(config)
        threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
        atexit.register(self.runs.close)

    def link(self, run_id: str, token: str) -> str:
        return f"http://127.0.0.1:{self._port}/?token={token}#/runs/{run_id}"


playground = cache(Playground)
