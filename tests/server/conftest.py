import socket

import pytest

from tests.servers import Server


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server") / "home") as server:
        yield server


@pytest.fixture
def server(shared_server):
    """A server with no runs, which must not have logged an error by the end of the test."""
    before = len(shared_server.output)
    yield shared_server
    for run in shared_server.call("GET", "runs", limit=2000)["runs"]:
        shared_server.call("DELETE", f"runs/{run['id']}")
    assert shared_server.output[before:] == ""


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
