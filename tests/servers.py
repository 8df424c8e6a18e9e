"""A real `nablab serve` process on a free port, for tests of the API and of the page.

with Server(tmp_path / "home") as server:
    page.goto(server.link)
    run = server.train({"data": {"id": "xor"}})
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlencode

import httpx
from websockets.sync.client import connect

NABLAB = [sys.executable, "-c", "from nablab.cli import app; app(prog_name='nablab')"]
# Seconds. A first run may have to compile, on a busy machine.
PATIENCE = int(os.environ.get("NABLAB_TEST_PATIENCE", 300))
ENDED = ("finished", "stopped", "diverged", "failed")


def eventually(look, holds=bool):
    """Call `look` until what it returns `holds`, and return that."""
    deadline = time.monotonic() + PATIENCE
    while not holds(seen := look()):
        assert time.monotonic() < deadline, f"gave up waiting, at {seen}"
        time.sleep(0.01)
    return seen


def strict_json(text):
    """Parse as a browser does: Python's own parser lets NaN and Infinity through."""

    def refuse(word):
        raise ValueError(f"{word} isn't JSON")

    return json.loads(text, parse_constant=refuse)


class Server:
    """`options` go to `nablab serve`; `env` is added to its environment."""

    def __init__(self, home, *options, env=None, port=0, browser=False, command=NABLAB):
        self.home = Path(home)
        self._logs = tempfile.TemporaryDirectory()
        self._log = Path(self._logs.name, "output")
        options = ["--port", str(port), *options, *([] if browser else ["--no-browser"])]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, "serve", *options],
                env={**os.environ, "NABLAB_HOME": str(home), **(env or {})},
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        try:
            self.link, printed_url, token = eventually(self._printed_link)
        except BaseException:
            self.kill()
            raise
        self.token = unquote(token)
        self.url = f"http://127.0.0.1:{port}" if port else printed_url
        self.port = httpx.URL(self.url).port
        self.headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx.Client(
            base_url=self.url, headers=self.headers, timeout=PATIENCE, trust_env=False
        )

    def _printed_link(self):
        assert self.process.poll() is None, self.output
        found = re.search(r"((http\S+)/\?token=(\S+))\s", self.output)
        return found and found.groups()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.kill()
        self._logs.cleanup()

    @property
    def output(self):
        """All that it has printed."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def interrupt(self):
        """Press Ctrl-C, and return the exit code."""
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(PATIENCE)

    def call(self, method, path, body=None, **query):
        """The JSON answer to a request under /api, which must succeed."""
        response = self.http.request(method, f"/api/{path}", json=body, params=query)
        assert response.is_success, (response.status_code, response.text)
        return strict_json(response.text) if response.content else None

    def start(self, spec, **query):
        """Create a run, and return its id."""
        return self.call("POST", "runs", spec, **query)["id"]

    def run(self, run_id):
        return self.call("GET", f"runs/{run_id}")

    def metrics(self, run_id, **query):
        return self.call("GET", f"runs/{run_id}/metrics", **query)

    def wait(self, run_id, holds=lambda run: run["status"] in ENDED):
        return eventually(lambda: self.run(run_id), holds)

    def train(self, spec):
        """Run a spec to its end."""
        return self.wait(self.start(spec))

    def socket(self, run_id, headers=None, **query):
        address = f"{self.url.replace('http', 'ws', 1)}/api/runs/{run_id}/stream?{urlencode(query)}"
        headers = self.headers if headers is None else headers
        limits = {"open_timeout": PATIENCE, "close_timeout": 0.1}
        return connect(address, additional_headers=headers, proxy=None, **limits)

    def stream(self, run_id, **query):
        """Every message up to the status that ends the run."""
        with self.socket(run_id, **query) as socket:
            return receive(socket, lambda message: message.get("status") in ENDED)


def receive(socket, is_last):
    messages = []
    while not (messages and is_last(messages[-1])):
        messages.append(strict_json(socket.recv(PATIENCE)))
    return messages


def column(messages, kind, name):
    """One series, joined across the messages of a kind."""
    return [value for message in messages if message["type"] == kind for value in message[name]]


def wait_for_kernels(server):
    def ready():
        time.sleep(0.05)  # asking takes time from compiling
        kernels = server.call("GET", "status")["kernels"]
        return 0 < kernels["total"] == kernels["ready"]

    eventually(ready)


@contextmanager
def ready_server():
    """In a home of its own, with its kernels loaded."""
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        wait_for_kernels(server)
        yield server
