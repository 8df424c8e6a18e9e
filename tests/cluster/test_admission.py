"""Who may join a cluster, and what those who may not are told."""

import asyncio
import os
import shutil
import ssl
import subprocess
import sys

import pytest
from distributed.comm import connect
from distributed.core import send_recv
from typer.testing import CliRunner

from nablab.cli import app
from nablab.cluster import certificates, wire
from tests.servers import NABLAB, PATIENCE, Server
from tests.specs import small


@pytest.fixture(scope="module")
def cluster(shared_cluster):
    shared_cluster.worker = shared_cluster.add_worker(
        prelude="from nablab.cluster import wire; wire.edition = lambda: '0.0.1'"
    )
    yield shared_cluster
    shared_cluster.dismiss_workers()


def nablab(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_certificates_are_private_and_never_overwritten(home):
    assert nablab("cluster", "certificates").exit_code == 0
    folder = home / "cluster"
    made = {path: path.read_bytes() for path in folder.iterdir()}
    assert sorted(path.name for path in made) == sorted(certificates.FILES)
    if os.name == "posix":
        assert [path for path in (folder, *made) if path.stat().st_mode & 0o077] == []
    assert "already" in nablab("cluster", "certificates").output

    (folder / "member.pem").unlink()
    del made[folder / "member.pem"]
    result = nablab("cluster", "certificates")
    assert (result.exit_code, "has only" in result.output) == (1, True)
    assert {path: path.read_bytes() for path in folder.iterdir()} == made


@pytest.mark.parametrize("node", ["scheduler", "worker"])
def test_only_a_member_gets_an_answer(cluster, tmp_path, node):
    async def ask(address, **tls):
        comm = await connect(address, timeout=1, **tls)
        try:
            return (await send_recv(comm, op="identity"))["type"]
        finally:
            comm.abort()

    async def ask_as_member():
        await (await wire.dial(address, cluster.security)).close()
        return await ask(address, **cluster.security.get_connection_args("client"))

    address = getattr(cluster, node).address
    assert node in asyncio.run(ask_as_member()).lower()

    # These trust the cluster, so that it is the cluster that does the refusing.
    certificates.create(tmp_path)
    shutil.copyfile(cluster.certificates / "authority.pem", tmp_path / "authority.pem")
    foreign = certificates.load(tmp_path).get_connection_args("client")["ssl_context"]
    nameless = ssl.create_default_context(cafile=tmp_path / "authority.pem")
    nameless.check_hostname, nameless.verify_flags = False, foreign.verify_flags
    for attempt in (
        ask(address, ssl_context=foreign),
        ask(address, ssl_context=nameless),
        ask(address.replace("tls:", "tcp:")),
    ):
        with pytest.raises(OSError):  # noqa: PT011  (which kind depends on when the alert arrives)
            asyncio.run(asyncio.wait_for(attempt, 1))


def test_a_worker_with_other_certificates_is_refused(cluster, tmp_path):
    certificates.create(tmp_path)
    stranger = cluster.add_worker("--certificates", tmp_path)
    assert stranger.process.wait(PATIENCE) == 1
    assert "has other certificates" in stranger.output


def test_a_worker_with_another_version_is_refused(cluster, tmp_path):
    with Server(tmp_path, env=cluster.env) as server:
        run = server.wait(server.start(small()), lambda run: "refused" in (run["message"] or ""))
        assert (run["status"], run["step"]) == ("queued", 0)
        assert "it has nablab 0.0.1" in run["message"]
        sweep = server.call("POST", "sweeps", {"spec": small(), "vary": {}})
        assert "Waiting for a worker" in server.call("GET", f"sweeps/{sweep['id']}")["message"]
    assert "Refused by a server" in cluster.worker.output


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:1", "127.0.0.1:many", ":1"])
def test_there_is_no_plain_tcp(address):
    result = nablab("cluster", "worker", address)
    assert (result.exit_code, "HOST:PORT" in result.output) == (2, True)


def test_missing_certificates_are_explained(home):
    result = nablab("cluster", "scheduler", "127.0.0.1:0")
    assert (result.exit_code, "nablab cluster certificates" in result.output) == (1, True)


def test_without_the_extra_the_server_loads_and_a_cluster_is_explained(home):
    absent = "import sys; sys.modules.update(dask=None, distributed=None, cryptography=None)"
    code = f"{absent}; import nablab.server.serve; {NABLAB[-1]}"
    command = [sys.executable, "-c", code, "serve", "--port", "0", "--cluster", "127.0.0.1:0"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (result.returncode, "the `cluster` extra" in result.stderr) == (1, True)
