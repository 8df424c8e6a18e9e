"""Serving the page, directly and through a proxy."""

import asyncio
import mimetypes
import re
import subprocess
import sys
from contextlib import closing

import httpx
import pytest
from websockets.sync.client import connect

from nablab.runs import Runs
from nablab.server.app import STATIC, create_app
from nablab.server.authentication import Access
from tests.proxy import prefix_proxy
from tests.servers import Server, receive, strict_json
from tests.specs import small


@pytest.fixture
def fetch(tmp_path):
    """Get a path from an app whose page is in tmp_path/static."""

    async def get(app, path):
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await client.get(path)

    with closing(Runs(tmp_path)) as runs:
        yield lambda path: asyncio.run(
            get(create_app(runs, Access("t"), tmp_path / "static"), path)
        )


def test_the_page_loads_where_the_system_calls_scripts_plain_text(fetch, tmp_path):
    (tmp_path / "static" / "assets").mkdir(parents=True)
    for name in ("index.html", "docs.html", "assets/page.js"):
        (tmp_path / "static" / name).write_text(name)
    mimetypes.add_type("text/plain", ".js")
    assert fetch("/assets/page.js").headers["content-type"].startswith("text/javascript")
    assert (fetch("/").text, fetch("/docs").text) == ("index.html", "docs.html")
    assert fetch("/").headers["cache-control"] == "no-cache"
    assert fetch("/%2e%2e/runs.sqlite").status_code == 404


def test_without_a_built_page_it_says_how_to_build_one(fetch):
    assert "make run" in fetch("/").text
    assert fetch("/api/health").status_code == 200


def test_the_schema_is_printed_whole_and_starts_nothing(home):
    printed = subprocess.check_output([sys.executable, "-m", "nablab.server.app"], text=True)
    schemas = strict_json(printed)["components"]["schemas"]
    assert {"RunSpec", "Run", "StreamMessage"} <= schemas.keys()
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', printed)) <= schemas.keys()
    assert not home.exists()


def test_behind_a_proxy_with_a_prefix(tmp_path, free_port):
    with (
        prefix_proxy(free_port, own_host=True) as public,
        Server(tmp_path, "--public-url", public, port=free_port) as server,
        httpx.Client(headers={"Origin": public.removesuffix("/a/b/")}, trust_env=False) as browser,
    ):
        page = browser.get(server.link, follow_redirects=True)
        assert page.url == public
        assert page.status_code == (200 if (STATIC / "index.html").exists() else 404)
        assert browser.get(page.url.join("api/runs")).status_code == 200

        [cookie] = browser.cookies.jar
        assert cookie.path == "/a/b"
        stream = page.url.join(f"api/runs/{server.start(small())}/stream").copy_with(scheme="ws")
        headers = {"Cookie": f"{cookie.name}={cookie.value}", "Origin": browser.headers["Origin"]}
        with connect(str(stream), additional_headers=headers, proxy=None, close_timeout=0) as ws:
            assert receive(ws, lambda message: message.get("status") == "finished")
