import pytest

from tests.classes import ClassServer, clear

LIMITS = ("--student-runs", "2", "--student-memory", "100", "--student-disk", "4")


@pytest.fixture(scope="session")
def shared_class(tmp_path_factory):
    home = tmp_path_factory.mktemp("class") / "home"
    with ClassServer(home, *LIMITS, "--class-size", "5") as server:
        yield server


@pytest.fixture
def teacher(shared_class):
    """An empty class, whose server must not have logged an error by the end of the test."""
    server, before = shared_class, len(shared_class.output)
    yield server
    clear(server)
    assert "Traceback" not in server.output[before:], server.output[before:]


@pytest.fixture
def ada(teacher):
    return teacher.join("Ada")


@pytest.fixture
def bob(teacher):
    return teacher.join("Bob")
