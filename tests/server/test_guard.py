"""Who gets in."""

import sys

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from tests.servers import Server, eventually
from tests.specs import small


@pytest.fixture
def visitor(server):
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        yield client


def socket_status(server, headers):
    try:
        with server.socket(server.start(small(), paused=True), headers):
            return 101
    except InvalidStatus as refused:
        return refused.response.status_code


def test_everything_but_health_needs_the_token(server, visitor):
    for path, operations in visitor.get("/openapi.json").json()["paths"].items():
        for method in operations:
            status = visitor.request(method, path).status_code
            assert status == (200 if path == "/api/health" else 401), (method, path)
    assert "nablab token" in visitor.get("/api/runs").json()["detail"]
    assert socket_status(server, {}) == 401


@pytest.mark.parametrize("header", [b"Bearer wrong", b"Bearer", b"Basic abc", b"Bearer \xe9"])
def test_a_wrong_token(visitor, header):
    response = visitor.get("/api/runs", headers={"Authorization": header})
    assert response.status_code == 401
    assert ("doesn't know that token" in response.text) == header.startswith(b"Bearer")


def test_the_link_swaps_its_token_for_a_cookie(server, visitor):
    assert "set-cookie" not in visitor.get("/?token=wrong").headers
    assert visitor.get("/api/runs", params={"token": server.token}).status_code == 401

    response = visitor.get(server.link)
    assert (response.status_code, response.headers["location"]) == (303, "./")
    cookie = response.headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert visitor.get("/api/runs").status_code == 200
    assert socket_status(server, {"Cookie": cookie.split(";")[0], "Origin": server.url}) == 101
    assert server.output.count(server.token) == 1  # the printed link


@pytest.mark.parametrize(
    "origin", ["http://other.example", "http://127.0.0.1:1", "null", "", "http://["]
)
def test_a_foreign_origin_is_refused_even_with_the_token(server, origin):
    response = server.http.post("/api/runs", json=small(), headers={"Origin": origin})
    assert response.status_code == 403
    assert "access-control-allow-origin" not in response.headers
    assert socket_status(server, server.headers | {"Origin": origin}) == 403


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1234", 200),
        ("[::1]:1234", 200),
        ("other.example", 403),
        ("127.0.0.1.other.example", 403),
        ("localhost:x", 403),
    ],
)
def test_only_loopback_names_are_known(server, host, status):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert server.http.get("/api/runs", headers=headers).status_code == status


def test_two_servers_keep_their_own_cookies_and_a_token_can_be_chosen(server, visitor, tmp_path):
    with Server(tmp_path, env={"NABLAB_TOKEN": "a b;c&d"}) as other:
        assert other.token == "a b;c&d"
        assert other.http.get("/api/runs").status_code == 200
        visitor.get(server.link), visitor.get(other.link)
        assert [visitor.get(f"{one.url}/api/runs").status_code for one in (server, other)] == [
            200
        ] * 2


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in browser is a shell script")
def test_the_browser_is_opened_with_a_link_that_works_once(tmp_path):
    browser, opened = tmp_path / "browser", tmp_path / "browser.link"
    browser.write_text('#!/bin/sh\necho "$1" > "$0.part" && mv "$0.part" "$0.link"\n')
    browser.chmod(0o700)
    with Server(tmp_path / "home", env={"BROWSER": str(browser)}, browser=True) as server:
        eventually(opened.exists)
        link = opened.read_text().strip()
        assert server.token not in link
        assert ["set-cookie" in server.http.get(link).headers for _ in range(2)] == [True, False]
