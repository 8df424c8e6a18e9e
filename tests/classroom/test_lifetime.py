import os
import socket
import sqlite3
import subprocess
from contextlib import closing
from types import SimpleNamespace

import httpx
import psutil

from nablab.server.serve import outside_addresses
from tests.classes import ClassServer
from tests.servers import NABLAB, PATIENCE, Server
from tests.specs import small


def test_a_class_survives_a_kill_and_means_nothing_to_a_plain_server(tmp_path):
    with ClassServer(tmp_path) as teacher:
        assert "Students can't reach this server" in teacher.output
        assert f"Join code: {teacher.code}" in teacher.output
        ada, bob = teacher.join("Ada"), teacher.join("Bob")
        run, private, shared = ada.train(small())["id"], ada.upload(), teacher.upload()
        assert teacher.call("GET", "classroom/results")["results"][0]["best"]["run"] == run
        teacher.call("PUT", f"classroom/shared/{shared}")
        teacher.call("PUT", "classroom/assignment", {"challenge": "straight-lines"})
        teacher.call("DELETE", f"classroom/students/{bob.id}")
        before = teacher.call("PATCH", "classroom", {"open": False})
    if os.name == "posix":
        kept = ("classroom.sqlite", "runs.sqlite", "token", "uploads", "checkpoints")
        assert [name for name in kept if (tmp_path / name).stat().st_mode & 0o077] == []
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("classroom.*"))
    for secret in (ada.token, ada.return_code, ada.return_code.replace("-", "")):
        assert b"Ada" in stored
        assert secret.encode() not in stored

    with Server(tmp_path) as alone:
        for path in ("runs", "classroom/me"):
            assert alone.http.get(f"/api/{path}", headers=ada.headers).status_code == 401
        joining = {"code": before["code"], "name": "Eve"}
        assert (
            httpx.post(f"{alone.url}/api/classroom/join", json=joining, trust_env=False).status_code
            == 401
        )
        assert alone.http.get("/api/classroom").status_code == 404
        assert alone.call("GET", "classroom/me")["classroom"] is False
        assert alone.call("GET", "runs")["total"] == 0
        assert private not in str(alone.call("GET", "datasets"))

    with ClassServer(tmp_path) as teacher:
        again = teacher.holding(ada.token)
        assert again.run(run)["status"] == "finished"
        assert again.call("GET", f"datasets/{private}")
        teacher.holding(bob.token).refused(401, "GET", "runs")
        after = teacher.call("GET", "classroom")
        for field in ("code", "open", "students", "shared", "assignment"):
            assert after[field] == before[field]


def test_a_newer_versions_class_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "classroom.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    done = subprocess.run(
        [*NABLAB, "serve", "--classroom", "--host", "127.0.0.1", "--port", "0", "--no-browser"],
        env=os.environ | {"NABLAB_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 1
    assert "upgrade nablab" in done.stderr


def test_the_join_link_has_an_address_that_others_can_reach(monkeypatch):
    cards = {
        "lo": "127.0.0.1",
        "docker0": "203.0.113.1",
        "eth0": "198.51.100.1",
        "eth1": "169.254.3.3",
        "wlan0": "192.0.2.7",
    }
    addresses = {n: [SimpleNamespace(family=socket.AF_INET, address=a)] for n, a in cards.items()}
    states = {name: SimpleNamespace(isup=name != "eth0") for name in cards}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: states)
    assert outside_addresses("0.0.0.0", 80, None) == [
        "http://192.0.2.7:80",
        "http://203.0.113.1:80",
    ]
    assert outside_addresses("127.0.0.1", 80, None) == []
    assert outside_addresses("127.0.0.1", 80, "https://example.org/a/") == [
        "https://example.org/a/"
    ]
