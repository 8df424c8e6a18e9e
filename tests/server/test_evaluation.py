"""Scores over HTTP, against scikit-learn on the run's own predictions."""

import json
import sqlite3

import numpy as np
import pytest
from sklearn import metrics as oracle

from nablab.runs.database import _MIGRATIONS, migrate
from nablab.spec import RunSpec
from nablab.training import load_data
from tests.servers import column
from tests.specs import DIVERGING, small

OVERFITS = {
    "data": {"id": "moons", "examples": 60, "noise": 0.4, "validation": 0.5},
    "layers": [{"type": "dense", "units": 32, "activation": "relu"}] * 2,
    "optimizer": {"type": "adam", "learning_rate": 0.03},
    "training": {"epochs": 300, "early_stopping": 5, "validate_every": 10},
}
TESTED = {"data": {"id": "mnist-small"}, "training": {"epochs": 1}}


def evaluation(server, run, **query):
    return server.call("GET", f"runs/{run['id']}/evaluation", **query)


def predicted(server, run):
    """The data, the validation targets, and what `predict` says of those points."""
    data = load_data(RunSpec.model_validate(run["spec"]))
    rows = data.validation.rows
    answer = server.call(
        "POST", f"runs/{run['id']}/predict", {"inputs": data.points[rows].tolist()}
    )
    return data, data.validation.targets[rows], answer


def test_two_classes(server):
    run = server.train(small(data={"id": "moons", "noise": 0.3}))
    seen, (_, truth, answer) = evaluation(server, run), predicted(server, run)
    assert (seen["split"], seen["step"], seen["examples"]) == (
        "validation",
        run["step"],
        len(truth),
    )
    assert seen["accuracy"] == pytest.approx(oracle.accuracy_score(truth, answer["labels"]))
    assert seen["auc"] == pytest.approx(oracle.roc_auc_score(truth, np.ravel(answer["outputs"])))
    assert [one["f1"] for one in seen["classes"]] == pytest.approx(
        oracle.f1_score(truth, answer["labels"], average=None)
    )
    half = seen["thresholds"][50]
    assert half["true_positives"] + half["false_positives"] == sum(answer["labels"])


def test_a_number_is_scored_in_its_own_units(server):
    run = server.train(small(data={"id": "hills", "normalize": "standard"}))
    seen, (data, targets, answer) = evaluation(server, run), predicted(server, run)
    truth = data.target_scaling.undo(targets)
    mean = data.target_scaling.undo(data.train.targets[data.train.rows]).mean()
    assert [seen["mae"], seen["rmse"], seen["baseline_rmse"]] == pytest.approx(
        [
            oracle.mean_absolute_error(truth, answer["labels"]),
            oracle.root_mean_squared_error(truth, answer["labels"]),
            oracle.root_mean_squared_error(truth, [mean] * len(truth)),
        ],
        rel=1e-4,
    )


def test_a_series_is_scored_against_its_last_value(server):
    run = server.train({"data": {"id": "sunspots"}, "training": {"epochs": 3}})
    seen, shown = evaluation(server, run), server.call("GET", f"runs/{run['id']}/views/forecast")
    truth, said = shown["view"]["truth"], shown["view"]["predicted"]
    last = [shown["view"]["repeated"][0], *truth[:-1]]
    assert max(truth) > 100
    assert seen["mae"] == pytest.approx(oracle.mean_absolute_error(truth, said))
    assert seen["baseline_rmse"] == pytest.approx(oracle.root_mean_squared_error(truth, last))


@pytest.mark.parametrize(
    ("fields", "baseline_is"),
    [
        ({"data": {"id": "digits"}}, "commonest class"),
        ({"data": {"id": "first-names"}}, "commonest class"),
        ({"data": {"id": "lookahead"}}, "commonest class"),
        ({"data": {"id": "adding"}}, "training mean"),
        ({"data": {"id": "sunspots"}}, "last value"),
        ({"data": {"id": "sunspots", "forecast": "change"}}, "last value"),
        ({"data": {"id": "digits"}, "loss": {"type": "pair"}}, "random choice"),
    ],
)
def test_every_task_gets_the_runs_own_score(server, fields, baseline_is):
    run = server.train(fields | {"training": {"epochs": 1}})
    seen = evaluation(server, run)
    assert seen["accuracy"] == pytest.approx(run["validation"]["accuracy"], abs=1e-4)
    assert seen["interval"][0] < seen["accuracy"] < seen["interval"][1]
    assert seen["baseline_is"] == baseline_is
    assert server.call("GET", f"runs/{run['id']}/views/scores")["view"].items() <= seen.items()


def test_a_diverged_run_and_a_missing_split_are_answered(server):
    run = server.train(DIVERGING)
    assert evaluation(server, run)["baseline_rmse"] > 0
    refusal = server.http.get(f"/api/runs/{run['id']}/evaluation?split=test")
    assert refusal.status_code == 409
    assert "no test set" in refusal.text
    assert evaluation(server, run)["test_openings"] == 0


def test_openings_of_the_test_set_are_counted_for_the_data_and_outlast_a_run(server):
    first, second = server.train(TESTED), server.train(TESTED)

    def report(run):
        return server.http.get(f"/api/runs/{run['id']}/export/html").text

    before = evaluation(server, first)["test_openings"]
    assert "Test accuracy" not in report(first)
    seen = evaluation(server, first, split="test")
    assert seen["accuracy"] == pytest.approx(first["test"]["accuracy"])
    assert seen["test_openings"] == before + 1
    assert f"Test accuracy</dt><dd>{seen['accuracy']:.2%}" in report(first)
    assert "Test accuracy" not in report(second)
    server.call("DELETE", f"runs/{first['id']}")
    assert evaluation(server, second, split="test")["test_openings"] == before + 2


def test_after_early_stopping_everything_is_of_the_kept_net(server):
    run = server.train(OVERFITS)
    path, kept, curve = (
        f"runs/{run['id']}",
        run["kept_step"],
        server.metrics(run["id"])["validation"],
    )
    at = curve["step"].index(kept)
    assert kept < run["step"]
    assert curve["cost"][at] == min(curve["cost"]) == run["validation"]["cost"]
    assert server.stream(run["id"])[-1]["kept_step"] == kept
    assert evaluation(server, run) == evaluation(server, run, step=kept)
    for part in ("walk", "surface"):
        assert server.call("GET", f"{path}/{part}") == server.call(
            "GET", f"{path}/{part}", step=kept
        )
    assert server.call("PATCH", path, {"training": {"epochs": 600}})["kept_step"] is None


def test_runs_that_0_1_0_stopped_early_get_their_kept_step():
    db = sqlite3.connect(":memory:")
    db.executescript(f"{_MIGRATIONS[0]} PRAGMA user_version = 2;")
    why = "Stopped early, as the validation cost no longer fell. "
    for message in (f"{why}Kept the best weights, of step 1,240.", None):
        record = json.dumps({"message": message, "spec": OVERFITS})
        db.execute("INSERT INTO runs VALUES (NULL, ?, ?, NULL, 0, NULL)", (str(message), record))
    migrate(db, _MIGRATIONS)
    records = [json.loads(record) for [record] in db.execute("SELECT record FROM runs")]
    assert [record.get("kept_step") for record in records] == [1240, None]


def test_smoothing_weighs_a_short_batch_by_its_examples_across_a_fork(server):
    parent = server.train(small(training={"batch_size": 79, "epochs": 10}))
    body = {"step": 7, "changes": {"training": {"batch_size": 30}}}
    fork = server.wait(server.call("POST", f"runs/{parent['id']}/fork", body)["id"])
    seen = server.metrics(fork["id"], smoothing=0.9)
    shares = np.append(np.resize([1, 1 / 79], 7), np.resize([1, 1, 20 / 30], fork["step"])[7:])
    expected = [
        np.average(seen["accuracy"][:n], weights=shares[:n] * 0.9 ** np.arange(n)[::-1])
        for n in seen["step"]
    ]
    assert seen["smooth_accuracy"] == pytest.approx(expected, abs=1e-6)
    streamed = column(
        server.stream(fork["id"], smoothing=0.9, after=8), "metrics", "smooth_accuracy"
    )
    assert streamed == pytest.approx(expected[8:], abs=1e-6)
