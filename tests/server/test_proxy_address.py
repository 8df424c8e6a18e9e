"""A proxy that doesn't arrive from 127.0.0.1, as in Docker."""

import re
import sys

import httpx
import pytest

from tests.manual import ROOT
from tests.servers import Server


@pytest.mark.skipif(sys.platform == "darwin", reason="its loopback has only one address")
def test_only_the_proxy_that_the_compose_file_names_is_believed(tmp_path, free_port):
    compose = (ROOT / "docker-compose.yml").read_text("utf-8")
    gateway = re.search(r"gateway: (\S+)", compose)[1]
    variable = re.search(rf"- (\w+)={re.escape(gateway)}\s", compose)[1]
    with Server(
        tmp_path,
        port=free_port,
        env={variable: "127.0.0.2", "NABLAB_PUBLIC_URL": "https://localhost"},
    ) as server:
        link = f"{server.url}/?token={server.token}"
        for address, believed in (("127.0.0.2", True), ("127.0.0.3", False)):
            with httpx.Client(transport=httpx.HTTPTransport(local_address=address)) as proxy:
                answer = proxy.get(link, headers={"X-Forwarded-Proto": "https"})
            assert ("Secure" in answer.headers["set-cookie"]) == believed
        answer = httpx.get(link, headers={"Host": "localhost"}, trust_env=False)
        assert "Secure" in answer.headers["set-cookie"]  # the public address is enough
