"""Findings through REST."""

import numpy as np
import pytest

from nablab import work
from nablab.lessons import read_library
from nablab.runs import Runs
from nablab.runs.listing import listed
from nablab.server.routes.coach import Coach
from nablab.server.view_cache import ViewCache
from nablab.spec import RunSpec
from tests.series import SHAPES, starter
from tests.servers import Server, eventually
from tests.specs import DIVERGING, ENDLESS, small

ZEROS = [{"type": "dense", "units": 8, "activation": "relu", "init": "zeros"}]


def findings(server, run_id):
    return server.call("GET", f"runs/{run_id}/findings")["findings"]


def codes(server, run_id):
    return [finding["code"] for finding in findings(server, run_id)]


def test_a_fix_is_a_spec_that_can_be_posted_as_it_is(server):
    sick = server.train(DIVERGING)
    assert codes(server, sick["id"]) == ["learning_rate_too_high", "diverged"]
    found = findings(server, sick["id"])[0]
    assert (found["changes"], found["extras"]) == (["Set the learning rate to 0.1"], {})
    repaired = server.train(found["fix"])
    r2 = found["tried"][1]
    assert (r2["label"], r2["after"]) == (
        "validation R²",
        f"{repaired['validation']['accuracy']:.3f}",
    )
    assert repaired["validation"]["accuracy"] > 0.9
    assert findings(server, repaired["id"]) == []


def test_it_answers_before_and_during_a_run(server):
    run_id = server.start(small(ENDLESS, pace=500, layers=ZEROS), paused=True)
    assert findings(server, run_id) == []
    server.call("POST", f"runs/{run_id}/resume")
    eventually(lambda: codes(server, run_id) == ["symmetry"])
    assert server.http.get("/api/runs/nothing/findings").status_code == 404


def test_a_run_that_overflows_at_its_first_step(server):
    layers = [{"type": "dense", "init_scale": 1e30}] * 3
    run = server.train(small(layers=layers))
    assert run["step"] == 0
    cause, *_, effect = codes(server, run["id"])
    assert (cause, effect) == ("exploding_gradient", "diverged")


def test_an_old_run_keeps_its_findings_and_measures(tmp_path):
    with Server(tmp_path) as server:
        run_id = server.train(small(layers=ZEROS))["id"]
        before = findings(server, run_id)
    with Server(tmp_path) as server:
        assert findings(server, run_id) == before != []
        last = server.call("GET", f"runs/{run_id}/histograms")["histograms"][-1]["tensors"]
    assert next(t for t in last if t["name"] == "1.A")["measures"]["dead"] == 1


def test_an_ignored_rare_class_is_found_and_the_repair_catches_it(server):
    rng, rare = np.random.default_rng(0), np.arange(2000) % 20 == 0
    points = rng.normal(size=(2000, 2)) + rare[:, None]
    rows = [f"{x},{y},{'fraud' if r else 'fine'}" for (x, y), r in zip(points, rare, strict=True)]
    table = "\n".join(["x,y,kind", *rows]).encode()
    upload = server.http.post("/api/datasets", files={"file": ("cards.csv", table)}).json()
    sick = server.train({"data": {"id": upload["id"], "target": "kind"}})
    [finding] = findings(server, sick["id"])
    assert finding["code"] == "class_imbalance"
    assert "fraud" in finding["message"]
    assert "raises the validation cost" in finding["changes"][-1]
    assert finding["tried"][0]["label"] == "validation balanced accuracy"

    def caught(run):
        inputs = [{"x": x, "y": y} for x, y in points[rare].tolist()]
        answer = server.http.post(f"/api/runs/{run['id']}/predict", json={"inputs": inputs})
        return answer.json()["labels"].count("fraud") / len(inputs)

    repaired = server.train(finding["fix"])
    assert caught(sick) < 0.3 < 0.65 < caught(repaired)
    assert findings(server, repaired["id"]) == []
    server.http.delete(f"/api/runs/{sick['id']}"), server.http.delete(f"/api/runs/{repaired['id']}")
    server.http.delete(f"/api/datasets/{upload['id']}")


@pytest.mark.parametrize("shape", ["random walk", "growth"])
def test_a_forecast_of_what_is_mostly_noise_is_left_in_peace(server, shape):
    prices = SHAPES[shape][0](np.random.default_rng(1), np.arange(400))
    table = "\n".join(["price", *map(str, prices.round(3))]).encode()
    upload = server.http.post("/api/datasets", files={"file": ("prices.csv", table)}).json()
    run = server.train(starter(upload["id"], upload["train_examples"]))
    assert findings(server, run["id"]) == []
    server.http.delete(f"/api/runs/{run['id']}")
    server.http.delete(f"/api/datasets/{upload['id']}")


def test_a_rate_that_is_dropped_during_a_run(server):
    layers = [{"type": "dense", "units": 16, "activation": "tanh"}] * 2
    spec = {"data": {"id": "spiral"}, "layers": layers, "training": {"epochs": 60}}
    run_id = server.start(spec, paused=True)
    server.call("POST", f"runs/{run_id}/step", {"steps": 150})
    server.call("PATCH", f"runs/{run_id}", {"optimizer": {"learning_rate": 1e-7}})
    server.call("POST", f"runs/{run_id}/resume")
    server.wait(run_id)
    [finding] = findings(server, run_id)
    assert "After step 150 " in finding["message"]
    assert finding["fix"]["optimizer"]["learning_rate"] >= 0.01


def test_a_rate_that_was_lowered_too_late_is_named(server):
    layers = [{"type": "dense", "units": 8, "activation": "tanh"}] * 2
    spec = {"data": {"id": "spiral"}, "layers": layers, "training": {"epochs": 200}}
    run_id = server.start(spec | {"optimizer": {"learning_rate": 3}}, paused=True)
    server.call("POST", f"runs/{run_id}/step", {"steps": 500})
    server.call("PATCH", f"runs/{run_id}", {"optimizer": {"learning_rate": 0.01}})
    server.call("POST", f"runs/{run_id}/resume")
    server.wait(run_id)
    assert "Until step 500 the rate was 3," in findings(server, run_id)[0]["message"]


@pytest.mark.parametrize("name", ["runaway", "identical-twins", "heavy-penguins", "memorizer"])
def test_a_challenges_net_gets_only_its_symptom(server, name):
    spec = read_library().challenges[name].spec.model_dump(mode="json")
    spec["training"]["steps_per_second"] = None
    run = server.train(spec)
    answer = server.call("GET", f"runs/{run['id']}/findings")
    [finding] = answer["findings"]
    assert answer["withheld"]
    assert finding["code"] in ("diverged", "underfitting", "overfitting")
    assert (finding["changes"], finding["tried"], finding["fix"]) == ([], [], run["spec"])
    assert server.http.post("/api/sweeps/learning-rate", json=spec).status_code == 409

    variant = server.train(spec | {"seed": 1})["id"]
    assert findings(server, variant)[0]["tried"]
    [finding] = server.call("GET", f"runs/{variant}/findings", challenge=True)["findings"]
    assert finding["changes"] == []


def test_trials_stop_when_nobody_waits_and_leave_no_runs(tmp_path):
    runs = Runs(tmp_path)
    try:
        coach, run_id = Coach(runs, ViewCache(runs)), runs.create(RunSpec(**DIVERGING)).id
        eventually(lambda: runs.get(run_id).ended)
        with work.supervised_by(work.Until(lambda: True)), pytest.raises(work.Abandoned):
            coach.findings(run_id)
        assert coach.findings(run_id).findings[0].tried
        assert len(listed(runs.store)) == 1
    finally:
        runs.close()
