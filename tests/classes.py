"""A real classroom server, and students who call it.

with ClassServer(tmp_path / "home") as teacher:
    ada = teacher.join("Ada")
    ada.train({"data": {"id": "xor"}})
"""

import copy
import csv
import io
import ssl

import httpx

from tests.servers import PATIENCE, Server

TABLE = "x,y,kind\n" + "".join(f"{i % 7},{i % 5},{'ab'[i % 2]}\n" for i in range(60))
LESSON = """
title = "Quick"
explanation = "Rates differ."
question = "Which wins?"
choices = ["fast", "slow"]
answer = "fast"
watch = "The curves."
seeds = 1
checks = [{ measure = "training_cost", arm = "fast", below = "slow" }]
spec = { data = { id = "moons", examples = 100 }, training = { epochs = 2 } }
arms = { fast = {}, slow = { optimizer = { learning_rate = 1e-6 } } }
"""
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading certificates for each client is slow


class ClassServer(Server):
    """It calls as the instructor. `join` and `holding` give copies that call as someone else."""

    def __init__(self, home, *options, **settings):
        super().__init__(home, "--classroom", "--host", "127.0.0.1", *options, **settings)
        self._others = []

    def __exit__(self, *_):
        for other in self._others:
            other.http.close()
        super().__exit__()

    @property
    def code(self):
        return self.call("GET", "classroom")["code"]

    def holding(self, token):
        """With None, a visitor."""
        other = copy.copy(self)
        other.token, other.headers = token, {"Authorization": f"Bearer {token}"} if token else {}
        other.http = httpx.Client(
            base_url=self.url,
            headers=other.headers,
            timeout=PATIENCE,
            trust_env=False,
            verify=_NO_TLS,
        )
        self._others.append(other)
        return other

    def join(self, name):
        answer = self.holding(None).call(
            "POST", "classroom/join", {"code": self.code, "name": name}
        )
        student = self.holding(answer["token"])
        student.id, student.return_code = answer["student"]["id"], answer["return_code"]
        return student

    def me(self):
        return self.call("GET", "classroom/me")

    def upload(self, table=TABLE, name="table.csv"):
        response = self.http.post("/api/datasets", files={"file": (name, table)})
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def refused(self, status, method, path, body=None, **query):
        """The `detail` of a request that must fail so."""
        response = self.http.request(method, f"/api/{path}", json=body, params=query)
        assert response.status_code == status, (response.status_code, response.text)
        return response.json()["detail"]


def assign(teacher, **request):
    return teacher.call("PUT", "classroom/assignment", request)


def add(teacher, **request):
    return teacher.call("POST", "classroom/assignments", request)


def mine(student, work):
    """Their work on one assignment."""
    listed = student.call("GET", "classroom/me/assignments")
    return next(one for one in listed if one["assignment"]["id"] == work["id"])


def clear(teacher):
    """Back to an empty class."""
    teacher.call("DELETE", "classroom/pause")
    state = teacher.call("PATCH", "classroom", {"open": True, "simple_view": False})
    for student in state["students"] + state["removed"]:
        teacher.call("DELETE", f"classroom/students/{student['id']}", erase=True)
    for work in state["assignments"]:
        teacher.call("DELETE", f"classroom/assignments/{work['id']}")
    for name in state["shared"]:
        teacher.call("DELETE", f"classroom/shared/{name}")


def sheet(teacher, **query):
    response = teacher.http.get("/api/classroom/results.csv", params=query)
    rows = csv.DictReader(io.StringIO(response.content.decode("utf-8-sig")))
    return {row["name"]: row for row in rows}
