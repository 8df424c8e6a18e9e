"""Rewinding, forking, the walk and the surface, through the API."""

import pytest

from tests.servers import column
from tests.specs import DIVERGING, small

LINE = {"data": {"id": "plane", "features": ["x"]}}


def test_pictures_and_histograms_of_a_step_are_those_of_a_run_paused_there(server):
    whole, paused = server.train(small())["id"], server.start(small(), paused=True)
    server.call("POST", f"runs/{paused}/step", {"steps": 17})
    for view in ("boundary", "neurons"):
        then = server.call("GET", f"runs/{whole}/views/{view}", step=17)
        assert then["step"] == 17
        assert then["view"] == server.call("GET", f"runs/{paused}/views/{view}")["view"]
        assert then["view"] != server.call("GET", f"runs/{whole}/views/{view}")["view"]
    stored = server.call("GET", f"runs/{paused}/histograms")["histograms"][-1]
    assert server.call("GET", f"runs/{whole}/histograms/17") == stored


@pytest.mark.parametrize(
    "changes",
    [
        {"optimizer": {"type": "sgd", "schedule": {"type": "cosine"}}},
        {"training": {"batch_size": 80}},
        {"regularization": {"l1": 1}},
        {"loss": {"type": "quadratic"}},
        {"layers": [{"type": "dense", "units": 4}, {"type": "dropout", "rate": 0.5}]},
    ],
)
def test_the_curves_part_after_the_fork(server, changes):
    parent = server.train(
        small(layers=[{"type": "dense", "units": 4}, {"type": "dropout", "rate": 0}])
    )
    answer = server.http.post(
        f"/api/runs/{parent['id']}/fork", json={"step": 23, "changes": changes}
    )
    assert answer.status_code == 201
    child = server.wait(answer.json()["id"])
    assert (child["status"], child["parent"]) == ("finished", {"id": parent["id"], "step": 23})
    old, new = (server.metrics(run["id"])["cost"] for run in (parent, child))
    assert new[:23] == old[:23]
    assert new[24] != old[24]
    assert column(server.stream(child["id"]), "metrics", "cost") == new


@pytest.mark.parametrize(
    ("body", "loc", "word"),
    [
        ({"step": 51}, ["step"], "only at step 50"),
        ({"step": -1}, ["step"], "0"),
        ({"changes": {"data": {"noise": 0.3}}}, ["changes", "data", "noise"], "changes the data"),
        ({"changes": {"seed": 1}}, ["changes", "seed"], "changes the data"),
        ({"changes": {"layers": []}}, ["changes", "layers"], "keeps its parent's net"),
        ({"changes": {"training": {"epochs": 1}}}, ["changes", "training", "epochs"], "3 or more"),
        ({"changes": {"training": 3}}, ["changes", "training"], ""),
        ({"changes": {"optimiser": {}}}, ["changes", "optimiser"], "optimizer"),
    ],
)
def test_a_fork_that_cannot_be_is_refused_and_leaves_nothing(server, body, loc, word):
    run_id = server.train(small())["id"]
    answer = server.http.post(f"/api/runs/{run_id}/fork", json={"step": 20} | body)
    [problem] = answer.json()["detail"]
    assert (answer.status_code, problem["loc"]) == (422, loc)
    assert word in problem["msg"]
    assert server.call("GET", "runs")["total"] == 1


@pytest.mark.parametrize("path", ["views/boundary", "walk", "walk/check", "surface"])
def test_the_future_cannot_be_looked_at(server, path):
    run_id = server.start(small(), paused=True)
    assert server.http.get(f"/api/runs/{run_id}/{path}?step=0").status_code == 200
    assert server.http.get(f"/api/runs/{run_id}/{path}?step=1").status_code == 422
    assert server.http.get(f"/api/runs/gone/{path}?step=0").status_code == 404


def test_the_walk_has_the_cost_of_the_next_step_live_changes_included(server):
    run_id = server.start(small(), paused=True)
    server.call("POST", f"runs/{run_id}/step", {"steps": 5})
    server.call("PATCH", f"runs/{run_id}", {"optimizer": {"learning_rate": 0.5}})
    server.call("POST", f"runs/{run_id}/step", {"steps": 5})
    walked, after = (server.call("GET", f"runs/{run_id}/walk", step=step) for step in (5, 6))
    assert walked["cost"] == pytest.approx(server.metrics(run_id)["cost"][5], rel=1e-6)
    assert walked["arrays"]["W[1] new"]["values"] == after["arrays"]["W[1]"]["values"]
    assert server.run(run_id)["step"] == 10


def test_the_walk_shows_any_part_of_an_array(server):
    run_id = server.start(small(layers=[{"type": "dense", "units": 20}]), paused=True)
    arrays = server.call("GET", f"runs/{run_id}/walk", example=5, start=["W[1]@16,99"])["arrays"]
    assert (arrays["W[1]"]["part"], arrays["Z[1]"]["part"]) == ("16:20, 1:2", "0:8, 5:8")
    for wrong in ({"start": "W[1]@-1"}, {"start": "W[1]"}, {"example": -1}):
        assert server.http.get(f"/api/runs/{run_id}/walk", params=wrong).status_code == 422


def test_a_diverged_run_has_a_walk_and_a_surface_in_strict_json(server):
    run_id = server.train(DIVERGING)["id"]
    assert server.call("GET", f"runs/{run_id}/walk")["stops"]
    assert server.call("GET", f"runs/{run_id}/surface")["trails"][0]["escaped"]
    assert server.http.get(f"/api/runs/{run_id}/walk/check").status_code == 409


def test_only_two_parameters_can_race(server):
    race = {"optimizers": [{"type": "sgd"}, {"type": "adam"}], "steps": 10}
    line, net = (server.start(spec, paused=True) for spec in (LINE, small()))
    trails = server.call("POST", f"runs/{line}/surface/race", race)["trails"]
    assert [(trail["name"], trail["step"][-1]) for trail in trails] == [("SGD", 10), ("Adam", 10)]
    assert server.http.post(f"/api/runs/{net}/surface/race", json=race).status_code == 409
