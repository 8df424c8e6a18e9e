"""A class behind a real nginx, with the configuration and the command of docs/install.md."""

import asyncio
import os
import re
import shutil
import socket
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from websockets.asyncio.client import connect

from tests.classes import TABLE, ClassServer
from tests.servers import ENDED, PATIENCE, column, eventually, strict_json
from tests.specs import small

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
MANUAL = (Path(__file__).parents[2] / "docs/install.md").read_text(encoding="utf-8")
pytestmark = pytest.mark.skipif(not (NGINX and shutil.which("openssl")), reason="needs nginx")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def nginx(folder, port, upstream):
    """Gives a TLS context that trusts it. Only names, ports and the certificate are replaced."""
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = "-addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
    subprocess.run(f"{make} {names}".split(), cwd=folder, check=True, capture_output=True)
    [site] = re.findall(r"```nginx\n(.*?)```", MANUAL, re.S)
    for printed, here in (
        ("/etc/letsencrypt/live/example.org", str(folder)),
        ("listen 443", f"listen 127.0.0.1:{port}"),
        ("127.0.0.1:8000", f"127.0.0.1:{upstream}"),
        ("example.org", "127.0.0.1"),
    ):
        assert printed in site
        site = site.replace(printed, here)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ {scratch}\n{site} }}"
    )
    process = subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(listens)
        yield ssl.create_default_context(cafile=folder / "fullchain.pem")
    finally:
        process.kill()
        process.wait()


def test_a_class_over_https_under_a_prefix(tmp_path):
    origin, port = f"https://127.0.0.1:{(outer := free_port())}", free_port()
    [public] = re.findall(r"nablab serve --classroom --public-url (\S+)", MANUAL)
    public = public.replace("https://example.org", origin)
    with (
        ClassServer(tmp_path / "home", "--public-url", public, port=port) as server,
        nginx(tmp_path, outer, port) as tls,
    ):
        options = {"base_url": public, "verify": tls, "trust_env": False, "timeout": PATIENCE}
        options |= {"headers": {"Origin": origin}, "follow_redirects": True}
        with httpx.Client(**options) as teacher, httpx.Client(**options) as student:
            assert teacher.get(server.link).url == public
            assert student.get(public.rstrip("/")).url == public
            code = teacher.get("api/classroom").json()["code"]
            joined = student.post("api/classroom/join", json={"code": code, "name": "Ada"}).json()
            [cookie] = student.cookies.jar
            assert (cookie.path, cookie.secure) == ("/nablab", True)
            assert [one.path for one in teacher.cookies.jar] == [cookie.path]

            table = TABLE + TABLE.partition("\n")[2] * 3000  # past nginx's default of 1 MB
            assert student.post("api/datasets", files={"file": ("t.csv", table)}).status_code == 201
            run = student.post("api/runs", json=small()).json()["id"]
            assert student.get("api/runs", headers={"Origin": "https://x.test"}).status_code == 403

            async def watch_until_removed():
                async with connect(
                    f"{public.replace('https', 'wss')}api/runs/{run}/stream",
                    ssl=tls,
                    origin=origin,
                    proxy=None,
                    open_timeout=PATIENCE,
                    additional_headers={"Cookie": f"{cookie.name}={cookie.value}"},
                ) as stream:
                    messages = [{}]
                    while messages[-1].get("status") not in ENDED:
                        messages.append(strict_json(await stream.recv()))
                    assert column(messages[1:], "metrics", "step") == list(range(1, 51))
                    assert run in teacher.get("api/classroom/results.csv").text
                    teacher.delete(f"api/classroom/students/{joined['student']['id']}")
                    await stream.wait_closed()
                    assert stream.close_code == 4401

            asyncio.run(asyncio.wait_for(watch_until_removed(), PATIENCE))
            assert student.get("api/runs").status_code == 401
            student.post("api/classroom/sign-out")
            assert not student.cookies
