"""These walk the app's own routes, so a new route is tested as soon as it exists."""

import json
import re

import pytest
from fastapi.routing import iter_route_contexts
from websockets.exceptions import InvalidStatus

from nablab.server.app import Api
from nablab.server.authorization import lane_of
from tests.servers import eventually
from tests.specs import PLODDING, small

ROUTES = [
    (method, route.path)
    for route in iter_route_contexts(Api().routes)
    if route.path.startswith("/api/")
    for method in route.methods or ["SOCKET"]
]
NO_TOKEN = {"health", *(f"classroom/{end}" for end in ("me", "join", "return", "sign-out"))}
UNKNOWN = {"run": "0" * 12, "sweep": "1" * 12, "data": "table-22222222"}


def ask(person, method, path, body=None):
    if method != "SOCKET":
        response = person.http.request(method, path, json=body)
        return response.status_code, response.text
    with pytest.raises(InvalidStatus) as refusal, person.socket(path.split("/")[3]):
        pass
    return refusal.value.response.status_code, refusal.value.response.body.decode()


def filled(route, ids):
    for start, kind in (("runs", "run"), ("sweeps", "sweep"), ("datasets", "data")):
        route = route.replace(f"/{start}/{{id}}", f"/{start}/{ids[kind]}")
    return re.sub(r"{\w+}", "1", route.replace("challenges/{id}", "challenges/straight-lines"))


def bodies(ids):
    """Each way that an id can stand in a request."""
    spec = {"data": {"id": ids["data"]}, "training": {"epochs": 1}}
    return [
        None,
        spec,
        {"spec": spec, "vary": {}},
        {"spec": small(), "vary": {"data": [{"id": ids["data"], "examples": None}]}},
        {"step": 0, "changes": spec},
        {"run": ids["run"]},
        {},  # a PUT needs a body to get as far as the id
    ]


def belongings(person):
    data = person.upload()
    spec = {"name": "private", "data": {"id": data}, "training": {"epochs": 1}}
    sweep = person.call("POST", "sweeps", {"spec": spec, "vary": {}, "seeds": 1})["id"]
    eventually(lambda: person.call("GET", f"sweeps/{sweep}")["status"] == "finished")
    return {"run": person.train(spec)["id"], "sweep": sweep, "data": data}


@pytest.mark.parametrize("whose", ["ada", "teacher"])
def test_on_every_route_anothers_id_is_like_an_unknown_one(request, whose, bob):
    other = request.getfixturevalue(whose)
    theirs, own = belongings(other), bob.start(small(), paused=True)
    before = other.run(theirs["run"])

    def compare(method, route, place, **ids):
        real = ask(bob, method, filled(route, theirs | ids), bodies(theirs)[place])
        unknown = ask(bob, method, filled(route, UNKNOWN | ids), bodies(UNKNOWN)[place])
        disguised = real[1]
        for kind, name in theirs.items():
            disguised = disguised.replace(name, UNKNOWN[kind])
        assert (real[0], disguised) == unknown, (method, route)
        assert real[0] < 500, (method, route, real)
        assert "private" not in real[1], (method, route, real)
        return real[0]

    for method, route in ROUTES:
        if "/classroom" in route:
            continue
        if re.match(r"/api/(runs|sweeps|datasets)/{id}", route):
            assert compare(method, route, -1 if method == "PUT" else 0) == 404, (method, route)
        elif method == "GET":
            listing = ask(bob, method, filled(route, UNKNOWN))[1]
            assert not any(name in listing for name in theirs.values()), route
        if method in ("POST", "PUT", "PATCH") and not route.endswith(("resume", "stop", "step")):
            for place in range(1, len(bodies(UNKNOWN))):
                compare(method, route, place, run=own)
    assert other.run(theirs["run"]) == before
    assert other.call("GET", f"datasets/{theirs['data']}")["rows"] == 60


def test_every_route_needs_a_token_but_the_way_in(teacher):
    visitor = teacher.holding(None)
    for method, route in ROUTES:
        status, _ = ask(visitor, method, filled(route, UNKNOWN))
        assert (status != 401) == (route.removeprefix("/api/") in NO_TOKEN), route


def test_students_get_every_route_but_the_instructors(ada):
    for method, route in ROUTES:
        if route.removeprefix("/api/") not in NO_TOKEN:
            instructors = "/classroom" in route and "/classroom/me" not in route
            instructors |= route == "/api/models"  # weights from a file could earn a mark
            assert (ask(ada, method, filled(route, UNKNOWN))[0] == 403) == instructors, route


def test_a_route_that_nobody_has_thought_about_is_the_instructors():
    assert lane_of("list_everything", "GET", "/everything/") is None
    assert lane_of("clone_run", "POST", "/runs/{id}/clone/") is None


def test_lists_hold_ones_own_and_the_instructor_can_open_anything(teacher, ada, bob):
    ids = belongings(ada)
    lesson = ada.call("POST", "lessons/hidden-layer/run")["id"]
    for path, query, expected in (
        ("runs", {}, ids["run"]),
        ("sweeps", {}, ids["sweep"]),
        ("sweeps", {"lesson": "hidden-layer"}, lesson),
    ):
        for person, asked in ((ada, {}), (teacher, {"student": ada.id})):
            found = person.call("GET", path, **query, **asked)
            assert ([one["id"] for one in found[path]], found["total"]) == ([expected], 1)
        assert bob.call("GET", path, **query, student=ada.id) == {path: [], "total": 0}
        assert expected not in json.dumps(teacher.call("GET", path, **query))
    assert ids["data"] in json.dumps(ada.call("GET", "datasets"))
    assert ids["data"] not in json.dumps(teacher.call("GET", "datasets"))
    assert teacher.call("GET", f"datasets/{ids['data']}")["rows"] == 60
    assert teacher.call("GET", f"runs/{ids['run']}/views/confusion")["step"] > 0
    assert teacher.stream(ids["run"])[-1]["status"] == "finished"
    fork = teacher.call("POST", f"runs/{ids['run']}/fork", {"step": 0}, paused=True)
    ada.refused(404, "GET", f"runs/{fork['id']}")
    assert "2 runs depend" in ada.refused(409, "DELETE", f"datasets/{ids['data']}")


def test_shared_data_is_read_only_and_can_be_taken_back(teacher, ada, bob):
    data = teacher.upload()
    teacher.refused(404, "PUT", f"classroom/shared/{bob.upload()}")
    teacher.call("PUT", f"classroom/shared/{data}")
    assert ada.me()["shared"] == [data]
    assert data in json.dumps(ada.call("GET", "datasets"))
    ada.refused(403, "DELETE", f"datasets/{data}", force=True)
    spec = {"data": {"id": data}, "training": {"epochs": 10_000, "steps_per_second": 20}}
    run = ada.wait(ada.start(spec), lambda run: run["step"])["id"]

    teacher.call("DELETE", f"classroom/shared/{data}")
    assert "stopped sharing" in ada.run(run)["message"]
    ada.refused(404, "GET", f"datasets/{data}")
    ada.refused(409, "POST", f"runs/{run}/resume")
    assert ada.metrics(run)["step"]
    assert ada.http.get(f"/api/runs/{run}/export/csv").is_success
    ada.refused(409, "GET", f"runs/{run}/export/examples")
    ada.refused(409, "POST", f"runs/{run}/predict", {"inputs": [{"x": 1, "y": 1}]})


def test_a_sweep_that_waits_its_turn_loses_shared_data_too(teacher, ada):
    teacher.call("PUT", f"classroom/shared/{(data := teacher.upload())}")
    ahead = ada.call("POST", "sweeps", {"spec": PLODDING, "vary": {}})
    ada.wait(ahead["runs"][0], lambda run: run["status"] != "paused")
    sweep = ada.call("POST", "sweeps", {"spec": {"data": {"id": data}}, "vary": {}})
    teacher.call("DELETE", f"classroom/shared/{data}")
    ada.call("DELETE", f"sweeps/{ahead['id']}")
    path = f"sweeps/{sweep['id']}"
    ended = eventually(lambda: ada.call("GET", path), lambda it: it["status"] != "running")
    assert (ended["status"], ada.run(sweep["runs"][0])["step"]) == ("failed", 0)
    assert "stopped sharing" in ended["message"]


def test_data_that_is_no_longer_shared_is_said_to_be_so(teacher, ada):
    teacher.call("PUT", f"classroom/shared/{(data := teacher.upload())}")
    run = ada.start({"data": {"id": data}}, paused=True)
    teacher.call("DELETE", f"classroom/shared/{data}")
    assert "stopped sharing" in ada.refused(409, "POST", f"runs/{run}/resume")
    [problem] = ada.refused(422, "POST", "runs", {"data": {"id": data}})
    assert "stopped sharing" in problem["msg"]


def test_each_person_has_their_own_progress(teacher, ada):
    ada.call("PATCH", "progress/softmax", {"done": True})
    assert list(ada.call("GET", "progress")) == ["softmax"]
    assert teacher.call("GET", "progress") == {}


def test_a_student_finds_and_deletes_only_their_own_runs(teacher, ada, bob):
    hers, his, theirs = (one.start(small(), paused=True) for one in (ada, bob, teacher))
    before = ada.me()["usage"]["disk"]
    ada.call("PATCH", f"runs/{hers}/annotation", {"note": "secret " * 1400})
    assert ada.me()["usage"]["disk"] > before + 8_000
    assert bob.call("GET", "runs", search="secret", student=ada.id)["total"] == 0
    assert bob.call("POST", "runs/delete", {"ids": [hers, his, theirs]}) == {"deleted": [his]}
    assert ada.call("GET", "runs", search="secret")["total"] == 1
    teacher.call("DELETE", f"runs/{theirs}")
