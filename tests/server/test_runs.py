"""Steering runs through REST."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from nablab.data import load
from nablab.spec import RunSpec
from nablab.training import Trainer, check
from tests.servers import column
from tests.specs import DIVERGING, ENDLESS, small, stateful

POINTS = {"inputs": [[0.5, -0.2], [-0.7, 0.4]]}


def trainer_for(spec):
    filled = check(RunSpec.model_validate(spec)).spec
    return Trainer(filled, load(filled.data, filled.seed))


def test_a_run_reports_the_very_numbers_of_a_bare_trainer(server):
    run = server.train(stateful(30, name="first"))
    trainer = trainer_for(stateful(30))
    progress = trainer.advance(300)

    assert (run["name"], run["status"]) == ("first", "finished")
    assert (run["step"], run["total_steps"], run["steps_per_epoch"]) == (300, 300, 10)
    assert run["validation"] == trainer.scores("validation").model_dump()
    assert run["spec"]["optimizer"]["beta1"] == 0.9
    metrics = server.metrics(run["id"])
    assert metrics["step"] == list(range(1, 301))
    for name in ("cost", "accuracy", "penalty", "learning_rate"):
        np.testing.assert_array_equal(np.float32(metrics[name]), progress.series[name])
    assert metrics["validation"]["step"] == [each.step for each in progress.validations]
    assert metrics["validation"]["cost"] == [each.cost for each in progress.validations]
    answer = server.call("POST", f"runs/{run['id']}/predict", POINTS)
    expected = trainer.model().predict(POINTS["inputs"])
    np.testing.assert_array_equal(np.float32(answer["outputs"]), np.float32(expected.outputs))
    assert answer["labels"] == expected.labels


def test_runs_at_once_give_the_bits_they_give_alone(server):
    specs = [stateful(1000, seed=seed) for seed in range(6)]
    together = [server.start(spec) for spec in specs]
    for run_id, spec in zip(together, specs, strict=True):
        server.wait(run_id)
        alone = trainer_for(spec).advance(10_000).cost
        np.testing.assert_array_equal(np.float32(server.metrics(run_id)["cost"]), alone)


def test_no_run_waits_for_others_to_finish(server):
    endless = [server.start(small(ENDLESS)) for _ in range(5)]
    assert server.train(small())["status"] == "finished"
    for run_id in endless:
        assert server.wait(run_id, lambda run: run["step"] > 0)["status"] == "running"


def test_pause_step_resume_and_stop(server):
    run_id = server.start(small(ENDLESS))
    server.wait(run_id, lambda run: run["step"] > 1000)
    paused = server.call("POST", f"runs/{run_id}/pause")
    assert paused["status"] == "paused"
    assert server.call("POST", f"runs/{run_id}/pause") == paused
    assert server.metrics(run_id, points=10)["step"][-1] == paused["step"]

    stepped = server.call("POST", f"runs/{run_id}/step", {"steps": 7})
    assert (stepped["status"], stepped["step"]) == ("paused", paused["step"] + 7)
    assert server.call("POST", f"runs/{run_id}/step")["step"] == paused["step"] + 8

    assert server.call("POST", f"runs/{run_id}/resume")["status"] == "running"
    server.wait(run_id, lambda run: run["step"] > paused["step"] + 8)
    stopped = server.call("POST", f"runs/{run_id}/stop")
    assert stopped["status"] == "stopped"
    assert stopped["validation"]["accuracy"] > 0.5
    assert server.run(run_id) == stopped


def test_stepping_ignores_the_pace_and_ends_with_the_run(server):
    run_id = server.start(small(pace=0.01), paused=True)
    assert (server.run(run_id)["status"], server.run(run_id)["step"]) == ("paused", 0)
    assert server.metrics(run_id, points=10)["step"] == []
    run = server.call("POST", f"runs/{run_id}/step", {"steps": 1000})
    assert (run["status"], run["step"]) == ("finished", 50)


def test_a_long_step_can_be_paused(server):
    run_id = server.start(small(ENDLESS), paused=True)
    with ThreadPoolExecutor() as threads:
        stepping = threads.submit(server.call, "POST", f"runs/{run_id}/step", {"steps": 10**8})
        server.wait(run_id, lambda run: run["step"] > 0)
        assert server.call("POST", f"runs/{run_id}/pause") == stepping.result()


def test_a_pace_holds_a_run_back_until_it_is_lifted(server):
    run_id = server.start(small(pace=0.01))
    server.wait(run_id, lambda run: run["step"] > 0)
    run = server.call("PATCH", f"runs/{run_id}", {"training": {"steps_per_second": None}})
    assert run["changes"] == [{"step": 1, "settings": {"training.steps_per_second": None}}]
    assert server.wait(run_id)["status"] == "finished"
    assert server.metrics(run_id) == server.metrics(server.train(small())["id"])


def test_live_changes_apply_from_the_next_step(server):
    run_id = server.start(small(), paused=True)
    server.call("POST", f"runs/{run_id}/step", {"steps": 20})
    part = {"optimizer": {"learning_rate": 0.5}, "regularization": {"l2": 2}}
    run = server.call("PATCH", f"runs/{run_id}", part)
    assert run["spec"]["optimizer"]["learning_rate"] == 0.5
    settings = {"optimizer.learning_rate": 0.5, "regularization.l2": 2}
    assert run["changes"] == [{"step": 20, "settings": settings}]
    server.call("POST", f"runs/{run_id}/step", {"steps": 30})
    metrics = server.metrics(run_id)
    assert metrics["learning_rate"] == [0.01] * 20 + [0.5] * 30
    assert [penalty > 0 for penalty in metrics["penalty"]] == [False] * 20 + [True] * 30


def test_more_epochs_continue_a_finished_run(server):
    run_id = server.train(small(2))["id"]
    run = server.call("PATCH", f"runs/{run_id}", {"training": {"epochs": 5}})
    assert run["status"] in ("queued", "running")
    assert server.wait(run_id)["step"] == 50
    assert server.metrics(run_id)["cost"] == server.metrics(server.train(small(5))["id"])["cost"]


def test_a_name_is_kept_as_text_and_leaves_no_mark(server):
    run_id = server.train(small())["id"]
    name = "'); DROP TABLE runs; -- <b>∇\x00"
    server.call("PATCH", f"runs/{run_id}", {"name": name})
    [run] = server.call("GET", "runs")["runs"]
    assert (run["name"], run["spec"]["name"]) == (name, name)
    assert (run["status"], run["changes"]) == ("finished", [])


@pytest.mark.parametrize(
    ("part", "loc"),
    [
        ({"seed": 4}, ["seed"]),
        ({"layers": []}, ["layers"]),
        ({"training": {"batch_size": 3}}, ["training", "batch_size"]),
        ({"training": {"epochs": 2}}, ["training", "epochs"]),
        ({"optimizer": {"learning_rate": -1}}, ["optimizer", "learning_rate"]),
    ],
)
def test_a_refused_change_changes_nothing(server, part, loc):
    run_id = server.start(small(), paused=True)
    before = server.call("POST", f"runs/{run_id}/step", {"steps": 25})
    response = server.http.patch(f"/api/runs/{run_id}", json=part | {"name": "new"})
    assert (response.status_code, response.json()["detail"][0]["loc"]) == (422, loc)
    assert server.run(run_id) == before


def test_an_action_in_the_wrong_state_is_a_conflict(server):
    finished, running = server.train(small())["id"], server.start(small(pace=0.01))
    responses = [
        *(server.http.post(f"/api/runs/{finished}/{verb}") for verb in ("pause", "resume", "stop")),
        server.http.post(f"/api/runs/{finished}/step"),
        server.http.patch(f"/api/runs/{finished}", json={"optimizer": {"learning_rate": 1}}),
        server.http.post(f"/api/runs/{running}/step"),
    ]
    assert [response.status_code for response in responses] == [409] * 6


def test_a_deleted_run_is_unknown_everywhere(server):
    run_id = server.start(small(ENDLESS))
    server.wait(run_id, lambda run: run["step"] > 0)
    assert server.http.delete(f"/api/runs/{run_id}").status_code == 204
    bodies = {"predict": POINTS, "fork": {"step": 0}, "race": {"optimizers": [{"type": "sgd"}]}}
    for path, operations in server.http.get("/openapi.json").json()["paths"].items():
        for method in (
            operations if path.startswith("/api/runs/{id}") and "views" not in path else ()
        ):
            body = bodies.get(path.rpartition("/")[2], {})
            address = path.format(id=run_id, step=0, format="onnx")
            upload = "multipart/form-data" in str(operations[method])
            sent = {"files": {"file": ("a.csv", "x,y\n0,0")}} if upload else {"json": body}
            response = server.http.request(method, address, **sent)
            assert response.status_code == 404, (method, path)


def test_the_list_is_paged_newest_first(server):
    ids = [server.start(small(), paused=True) for _ in range(5)]
    page = server.call("GET", "runs", limit=2, offset=1)
    assert ([run["id"] for run in page["runs"]], page["total"]) == ([ids[3], ids[2]], 5)


def test_divergence_is_a_status_and_everything_stays_strict_json(server):
    run = server.train(DIVERGING)
    assert run["status"] == "diverged"
    assert "step" in run["message"]
    assert column(server.stream(run["id"]), "metrics", "step") == list(range(1, run["step"] + 1))
    assert len(server.metrics(run["id"], smoothing=0.9)["smooth_cost"]) == run["step"]
    assert server.call("GET", f"runs/{run['id']}/histograms")["histograms"]
    assert len(server.call("POST", f"runs/{run['id']}/predict", POINTS)["outputs"]) == 2


def test_predictions_follow_a_live_run(server):
    run_id = server.start(small(), paused=True)
    untrained = server.call("POST", f"runs/{run_id}/predict", POINTS)
    assert server.run(run_id)["status"] == "paused"
    server.call("POST", f"runs/{run_id}/step")
    assert server.call("POST", f"runs/{run_id}/predict", POINTS) != untrained


def test_check_gives_shapes_and_counts(server):
    checked = server.call("POST", "check", small())
    assert [(layer["shape"], layer["parameters"]) for layer in checked["layers"]] == [
        ([4], 12),
        ([1], 5),
    ]
    assert (checked["parameters"], checked["total_steps"]) == (17, 50)
    assert checked["input"]["train_examples"] == 80
    assert server.call("GET", "runs")["runs"] == []


def test_what_the_server_offers(server):
    kernels = server.call("GET", "status")["kernels"]
    assert 0 <= kernels["ready"] <= kernels["total"] > 0
    assert server.call("GET", "datasets/xor") in server.call("GET", "datasets")["datasets"]
    assert server.http.get("/api/datasets/nothing").status_code == 404
    assert "tanh" in [curve["name"] for curve in server.call("GET", "activations")["activations"]]
    assert server.call("POST", "check", server.call("GET", "presets")["presets"][0]["spec"])


@pytest.mark.needs_data("mnist")
def test_the_mlp_workload_learns_mnist_with_every_iteration_streamed_once(server):
    workload = Path(__file__).parents[2] / "benchmarks" / "workloads" / "mlp.json"
    run_id = server.start(json.loads(workload.read_bytes()))
    messages = server.stream(run_id)
    run = server.run(run_id)
    assert (run["status"], run["total_steps"]) == ("finished", 3 * 860)
    assert run["test"]["accuracy"] > 0.96
    assert column(messages, "metrics", "step") == list(range(1, 3 * 860 + 1))


def test_steps_set_a_runs_length_until_epochs_replace_them(server):
    run = server.train({"data": {"id": "xor"}, "training": {"steps": 17}})
    assert (run["status"], run["step"]) == ("finished", 17)
    path = f"runs/{run['id']}"
    assert server.call("PATCH", path, {"training": {"steps": 30}})["total_steps"] == 30
    longer = server.call("PATCH", path, {"training": {"epochs": 10}})
    assert longer["total_steps"] == 10 * run["steps_per_epoch"]


def test_a_run_cannot_be_given_fewer_steps_than_it_has_taken(server):
    path = f"runs/{server.start(small(), paused=True)}"
    assert server.call("POST", f"{path}/step", {"steps": 17})["step"] == 17
    assert server.http.patch(f"/api/{path}", json={"training": {"steps": 5}}).status_code == 422
