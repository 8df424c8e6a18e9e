"""The cluster's commands in docs/install.md, on one machine."""

import shlex
import socket
import subprocess
from contextlib import ExitStack

from tests.clusters import Node
from tests.manual import blocks
from tests.servers import NABLAB, Server
from tests.specs import small


def test_the_four_commands_make_a_cluster_that_trains(tmp_path, home):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
    lines = blocks("install.md", "sh")[-1].replace("10.0.0.5", address).splitlines()
    certificates, scheduler, worker, serve = (shlex.split(line, True)[1:] for line in lines)
    subprocess.run([*NABLAB, *certificates], check=True)
    with ExitStack() as stack:
        for name, command in (("worker", worker), ("scheduler", scheduler)):  # in any order
            stack.callback(Node(tmp_path / name, command, {"NABLAB_HOME": str(home)}).kill)
        server = stack.enter_context(Server(home, *serve[1:]))
        assert server.train(small())["status"] == "finished"
        assert "has joined" in server.output
