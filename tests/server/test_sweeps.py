import json

import numpy as np
import pytest
from scipy import stats

from tests.manual import blocks
from tests.servers import Server, eventually
from tests.specs import DIVERGING, ENDLESS, small, stateful

RATE = "optimizer.learning_rate"


@pytest.fixture(autouse=True)
def no_sweeps_left(server):
    yield
    for sweep in server.call("GET", "sweeps")["sweeps"]:
        server.call("DELETE", f"sweeps/{sweep['id']}")


def start(server, spec, vary, **fields):
    return server.call("POST", "sweeps", {"spec": spec, "vary": vary, **fields})


def wait(server, sweep, holds=lambda sweep: sweep["status"] != "running"):
    return eventually(lambda: server.call("GET", f"sweeps/{sweep['id']}"), holds)


def curves(server, sweep, measure):
    return server.call("GET", f"sweeps/{sweep['id']}/curves", measure=measure)["arms"]


def test_scores_and_curves_are_those_of_the_same_runs_trained_alone(server):
    sweep = wait(server, start(server, small(24, seed=5, pace=0.01), {RATE: [0.001, 0.1]}))
    assert (sweep["status"], sweep["seeds"], len(sweep["runs"])) == ("finished", [5, 6, 7], 6)
    assert server.call("GET", "runs") == {"runs": [], "total": 0}

    alone = [
        [
            server.train(small(24, seed=seed, optimizer={"learning_rate": rate}))
            for seed in (5, 6, 7)
        ]
        for rate in (0.001, 0.1)
    ]
    costs = [[run["validation"]["cost"] for run in runs] for runs in alone]
    slow, fast = (arm["scores"]["validation_cost"] for arm in sweep["arms"])
    assert [slow["values"], fast["values"]] == costs
    assert slow["spread"] == pytest.approx(np.std(costs[0], ddof=1))
    assert fast["verdict"] == "best"
    relative = np.subtract(*costs) / np.add(*costs)
    assert slow["p"] == pytest.approx(stats.ttest_1samp(relative, 0).pvalue)

    metrics = [server.metrics(run["id"]) for run in alone[1]]
    held_out = np.array([one["validation"]["cost"] for one in metrics])
    curve = curves(server, sweep, "validation_cost")[1]
    assert curve["step"] == metrics[0]["validation"]["step"]
    np.testing.assert_allclose(
        [curve["mean"], curve["low"], curve["high"]],
        [held_out.mean(0), held_out.min(0), held_out.max(0)],
        rtol=1e-5,
    )
    batches = np.array([one["cost"] for one in metrics])
    in_pairs = batches.reshape(3, 120, 2).mean((0, 2))
    np.testing.assert_allclose(curves(server, sweep, "training_cost")[1]["mean"], in_pairs, 1e-5)
    at_the_end = sweep["arms"][1]["scores"]["training_cost"]["values"]
    np.testing.assert_allclose(at_the_end, batches[:, -12:].mean(1), 1e-5)


@pytest.mark.parametrize("examples", [100, 81])  # of 81, one fold's epochs are a step shorter
def test_folds_take_the_place_of_seeds(server, examples):
    spec = small(8, seed=3, data={"id": "moons", "examples": examples})
    sweep = wait(server, start(server, spec, {RATE: [0.001, 0.1]}, folds=5))
    assert (sweep["status"], sweep["folds"], sweep["seeds"]) == ("finished", 5, [3] * 5)
    fast = sweep["arms"][1]
    alone = [
        server.train(
            spec
            | {"data": spec["data"] | {"folds": 5, "fold": fold}}
            | {"optimizer": {"learning_rate": 0.1}}
        )
        for fold in range(1, 6)
    ]
    costs = [run["validation"]["cost"] for run in alone]
    assert fast["scores"]["validation_cost"]["values"] == costs
    assert len(set(costs)) == 5
    assert [server.run(run)["total_steps"] for run in fast["runs"]] == [
        run["step"] for run in alone
    ]
    assert curves(server, sweep, "validation_cost")[1]["mean"][-1] == pytest.approx(np.mean(costs))


def test_a_sweep_is_repeated_on_more_seeds(server):
    few = wait(server, start(server, small(seed=7), {RATE: [0.001, 0.1]}, seeds=2))
    more = wait(server, server.call("POST", f"sweeps/{few['id']}/repeat", {"seeds": 4}))
    assert (more["name"], more["seeds"]) == (few["name"], [7, 8, 9, 10])
    for old, new in zip(few["arms"], more["arms"], strict=True):
        assert new["wording"] == {
            RATE: {"name": "Learning rate", "value": str(old["settings"][RATE])}
        }
        assert (
            new["scores"]["training_cost"]["values"][:2] == old["scores"]["training_cost"]["values"]
        )


def test_settings_for_each_column_are_put_into_words(server):
    data = {"id": "table", "types": {"zip": "category"}, "missing": {"age": -1, "pay": 0.5}}
    words = server.call("POST", "wording", {"data": data})
    assert words["data.types"] == {"name": "Column types", "value": "zip: category"}
    assert words["data.missing"]["value"] == "age: -1, pay: 0.5"


def test_settings_and_changes_are_put_into_words(server):
    parent = server.train(small())
    words = server.call("POST", "wording", parent["spec"])
    assert words["layers.0.units"] == {"name": "Layer 1 units", "value": "4"}
    assert words["optimizer.type"] == {"name": "Optimizer", "value": "Adam"}
    assert words["optimizer.beta1"] == {"name": "β₁", "value": "0.9"}
    changes = {"optimizer": {"type": "sgd"}, "training": {"batch_size": 1}}
    fork = server.call("POST", f"runs/{parent['id']}/fork", {"step": 20, "changes": changes})
    assert server.call("GET", f"runs/{fork['id']}/revisions") == [
        {"step": 0, "label": "", "steps_per_epoch": parent["steps_per_epoch"]},
        {"step": 20, "label": "SGD, Batch size 1", "steps_per_epoch": fork["steps_per_epoch"]},
    ]


def test_an_arm_that_diverges_is_a_result(server):
    sweep = wait(server, start(server, DIVERGING, {RATE: [0.01, 1000]}, seeds=2))
    assert sweep["status"] == "finished"
    verdicts = [arm["scores"]["validation_cost"]["verdict"] for arm in sweep["arms"]]
    assert verdicts == ["best", "diverged"]
    assert curves(server, sweep, "training_cost")[0]["step"]


def test_without_a_validation_set_arms_are_judged_on_training(server):
    spec = small(data={"id": "moons", "validation": 0})
    sweep = wait(server, start(server, spec, {RATE: [0, 0.1]}))
    assert sweep["measure"] == "training_cost"
    assert sweep["arms"][1]["scores"]["training_cost"]["verdict"] == "best"


def test_the_rate_that_is_found_beats_a_poor_one(server):
    spec = small(20, optimizer={"type": "sgd", "learning_rate": 1e-4})
    sweep = wait(server, server.call("POST", "sweeps/learning-rate", spec))
    [best] = [arm for arm in sweep["arms"] if arm["scores"]["validation_cost"]["verdict"] == "best"]
    found = server.train(
        spec | {"optimizer": {"type": "sgd", "learning_rate": best["settings"][RATE]}}
    )
    assert found["validation"]["cost"] < server.train(spec)["validation"]["cost"] * 0.8


@pytest.mark.parametrize(
    ("body", "loc", "words"),
    [
        ({"vary": {RATE: [1], "layers.0.units": [4, 0]}}, ["vary", "layers.0.units"], "units = 0"),
        ({"vary": {"data.id": ["xor", "xro"]}}, ["vary", "data.id"], "data.id = xro"),
        ({"vary": {"layers.3.units": [1]}}, ["vary", "layers.3.units"], "counted from 0"),
        ({"vary": {"optimiser.type": ["sgd"]}}, ["vary", "optimiser.type"], "'optimizer'?"),
        ({"vary": {"optimizer.type": [["sgd"]]}}, ["vary", "optimizer.type"], '["sgd"]'),
        ({"vary": {"seed": [1, 2]}}, ["vary", "seed"], "`seeds`"),
        ({"vary": {"data.fold": [1, 2]}, "folds": 3}, ["vary", "data.fold"], "The folds"),
        ({"folds": 1}, ["folds"], "2"),
        ({"vary": {RATE: []}}, ["vary", RATE], "at least 1"),
        ({"vary": {RATE: {"min": 0, "max": 1, "log": True}}}, ["vary", RATE], "above 0"),
        ({"vary": {RATE: {"min": 1, "max": 1}}}, ["vary", RATE], "less than"),
        ({"vary": dict.fromkeys("abcdefgh", (*range(200),))}, ["vary"], "256"),
        ({"vary": {RATE: [*range(20)]}, "seeds": 51}, ["seeds"], "at most 50 seeds"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_starts(server, body, loc, words):
    response = server.http.post("/api/sweeps", json={"spec": small(), **body})
    assert response.status_code == 422
    problem = response.json()["detail"][0]
    assert problem["loc"] == loc
    assert words in problem["msg"]
    assert server.call("GET", "sweeps")["total"] == 0


def test_an_endless_sweep_holds_up_nothing_and_is_stopped_and_deleted(server):
    endless = start(server, small(ENDLESS), {RATE: [0.01, 0.1]}, seeds=10)
    path, first = f"/api/sweeps/{endless['id']}", f"/api/runs/{endless['runs'][0]}"
    wait(server, endless, lambda sweep: sweep["progress"] > 0)
    assert server.train(small())["status"] == "finished"
    assert wait(server, start(server, small(), {RATE: [0.1]}))["status"] == "finished"

    assert server.http.patch(first, json={"optimizer": {"learning_rate": 1}}).status_code == 409
    assert server.http.post(f"{first}/pause").status_code == 409
    assert server.http.delete(first).status_code == 409

    stopped = server.http.post(f"{path}/stop").json()
    assert (stopped["status"], stopped["ended"]) == ("stopped", 20)
    assert {server.run(run)["status"] for run in stopped["runs"]} == {"stopped"}
    assert server.http.post(f"{path}/stop").status_code == 409
    assert server.http.delete(path).status_code == 204
    assert server.http.get(path).status_code == server.http.get(first).status_code == 404


@pytest.mark.parametrize("end", [Server.kill, Server.interrupt])
def test_a_sweep_goes_on_after_a_restart_to_the_same_results(server, tmp_path, end):
    design = stateful(300), {RATE: [0.001, 0.01, 0.1]}
    with Server(tmp_path) as first:
        sweep = start(first, *design, seeds=6)
        wait(first, sweep, lambda sweep: sweep["progress"] > 0)
        end(first)
    with Server(tmp_path) as second:
        resumed = wait(second, sweep)
    unbroken = wait(server, start(server, *design, seeds=6))
    assert resumed["status"] == "finished"
    assert [arm["scores"] for arm in resumed["arms"]] == [arm["scores"] for arm in unbroken["arms"]]


def test_the_manual_is_true(server):
    [example] = blocks("improve.md", "json")
    assert wait(server, server.call("POST", "sweeps", json.loads(example)))["ended"] == 18


def test_gans_are_ranked_by_their_distance_and_the_lowest_wins(server):
    spec = {"data": {"id": "moons"}, "loss": {"type": "gan"}, "training": {"steps": 300}}
    sweep = wait(server, start(server, spec | {"output": {"init_scale": 20}}, {RATE: [0, 0.1]}))
    assert (sweep["measure"], sweep["metric"]["short"]) == ("validation_accuracy", "Distance")
    untrained, trained = (arm["scores"]["validation_accuracy"] for arm in sweep["arms"])
    assert trained["mean"] < untrained["mean"]
    assert trained["verdict"] == "best"
