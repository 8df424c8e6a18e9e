from tests.server.conftest import free_port, server, shared_server  # noqa: F401 (fixtures)
