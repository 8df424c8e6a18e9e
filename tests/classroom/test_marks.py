"""What counts for an assignment, and that a mark says what was judged."""

import json
import sqlite3
from contextlib import closing

import pytest

from nablab.classroom.records import ClassStore
from tests.classes import ClassServer, assign, sheet
from tests.specs import ENDLESS, small

GOAL = """
title = "Nine in ten"
story = '''Reach it.
Then stop.

Good luck.'''
may_change = ["optimizer"]
goals = [{ measure = "validation_accuracy", at_least = 0.8 }]
solution = {}

[spec]
data = { id = "moons", examples = 2000 }
optimizer = { type = "adam", learning_rate = 0.3 }
training = { batch_size = 16, epochs = 50 }
"""


@pytest.fixture
def challenge(teacher):
    (folder := teacher.home / "lessons").mkdir(exist_ok=True)
    (folder / "nine.toml").write_text(GOAL)
    yield assign(teacher, challenge="nine")
    (folder / "nine.toml").unlink()


def stepped(student, spec, steps):
    run = student.start(spec, paused=True)
    return student.call("POST", f"runs/{run}/step", {"steps": steps})["id"]


def result(teacher, student):
    results = teacher.call("GET", "classroom/results")["results"]
    return next(one for one in results if one["student"]["id"] == student.id)


def test_no_step_from_before_the_assignment_earns_a_mark(teacher, ada, bob):
    ada.train(small())
    warm_up = stepped(ada, small(), 10)
    going = ada.start(small(ENDLESS, pace=200))
    ada.wait(going, lambda run: run["step"])
    draft = bob.start(small(), paused=True)
    assign(teacher, spec=small())

    ada.call("POST", f"runs/{going}/stop")
    fork = ada.call("POST", f"runs/{warm_up}/fork", {"step": 5})["id"]
    ada.wait(fork)
    ada.wait(ada.call("POST", f"runs/{fork}/fork", {"step": 20})["id"])
    ada.wait(ada.call("POST", f"runs/{warm_up}/resume")["id"])
    assert (result(teacher, ada)["best"], result(teacher, ada)["attempts"]) == (None, 0)

    afresh = ada.wait(ada.call("POST", f"runs/{warm_up}/fork", {"step": 0})["id"])
    bob.wait(bob.call("POST", f"runs/{draft}/resume")["id"])
    assert [row["run_id"] for row in sheet(teacher).values()] == [afresh["id"], draft]


@pytest.mark.parametrize("ending", ["end", "assign another"])
def test_ending_marks_a_run_that_is_still_training(teacher, ada, ending):
    work = assign(teacher, spec=small())
    run = ada.start(small(ENDLESS, pace=200))
    before = ada.wait(run, lambda run: run["step"] > 20)["step"]
    if ending == "end":
        teacher.call("DELETE", "classroom/assignment")
    else:
        assign(teacher, spec=small())
    after = ada.run(run)
    row = sheet(teacher, assignment=work["id"])["Ada"]
    assert (row["run_id"], row["attempts"], after["status"]) == (run, "1", "running")
    assert before <= int(row["steps"]) <= after["step"]

    ada.wait(run, lambda run: run["step"] > after["step"] + 10)
    ada.call("POST", f"runs/{run}/stop")
    assert sheet(teacher, assignment=work["id"])["Ada"] == row
    twin = stepped(teacher, small(ENDLESS), int(row["steps"]))
    scores = teacher.call("POST", f"runs/{twin}/stop")["validation"]
    assert float(row["validation_cost"]) == pytest.approx(scores["cost"], rel=1e-4)


def test_a_pause_between_validations_shows_the_score_that_was_judged(teacher, ada, challenge):
    run = stepped(ada, challenge["spec"], 7)
    stale = ada.run(run)["validation"]
    best = result(teacher, ada)["best"]
    scores = teacher.call("POST", f"runs/{stepped(teacher, challenge['spec'], 7)}/stop")
    assert best["validation"] == pytest.approx(scores["validation"], rel=1e-4) != stale
    assert best["passed"] == (best["validation"]["accuracy"] >= 0.8)
    assert f"Yours: {best['validation']['accuracy']:.1%}" in sheet(teacher)["Ada"]["goals"]


def test_a_run_that_stopped_early_is_marked_by_the_weights_that_it_kept(teacher, ada):
    spec = small(optimizer={"learning_rate": 1, "type": "adam"})
    spec["training"] |= {"epochs": 200, "early_stopping": 3}
    run = ada.train(assign(teacher, spec=spec)["spec"])
    best = result(teacher, ada)["best"]
    assert best["step"] == run["kept_step"] < run["step"]
    assert best["validation"] == pytest.approx(run["validation"], rel=1e-4)


def test_a_challenge_keeps_its_paragraphs_and_refuses_the_rate_finder(teacher, ada, challenge):
    assert challenge["instructions"] == "Reach it. Then stop.\n\nGood luck."
    assert "up to you" in ada.refused(409, "POST", "sweeps/learning-rate", challenge["spec"])


@pytest.mark.parametrize(
    ("asked", "locked"),
    [
        ({}, {"seed", "data"}),
        ({"locked": ["layers"]}, {"seed", "data", "layers"}),
        ({"free": ["seed"]}, {"data"}),
        ({"free": ["seed", "data"]}, set()),
        ({"locked": ["data.id"]}, {"seed", "data.id"}),
    ],
)
def test_the_seed_and_the_data_are_locked_unless_freed(teacher, asked, locked):
    assert set(assign(teacher, spec=small(), **asked)["locked"]) == locked


def test_a_part_of_the_data_can_be_freed(teacher, ada):
    spec = assign(teacher, spec=small(), free=["data.features"])["spec"]
    ada.refused(422, "POST", "runs", spec | {"seed": 1})
    ada.refused(422, "POST", "runs", spec | {"data": spec["data"] | {"noise": 0}})
    run = ada.train(spec | {"data": spec["data"] | {"features": ["x", "xy"]}})
    assert result(teacher, ada)["best"]["run"] == run["id"]


def test_attempts_are_counted_once_each_and_outlive_their_runs(teacher, ada):
    assign(teacher, spec=small(), free=["seed"])
    ada.start(small(), paused=True)
    run = stepped(ada, small(seed=4), 5)
    ada.wait(ada.call("POST", f"runs/{run}/resume")["id"])
    assert (sheet(teacher)["Ada"]["attempts"], sheet(teacher)["Ada"]["seed"]) == ("1", "4")
    ada.call("POST", f"runs/{run}/fork", {"step": 5}, paused=True)
    sweep = ada.call("POST", "sweeps", {"spec": small(), "vary": {}, "seeds": 3})
    for swept in sweep["runs"]:
        ada.wait(swept)
    ada.call("DELETE", f"sweeps/{sweep['id']}")
    ada.call("DELETE", f"runs/{run}")
    assert ada.me()["attempts"] == result(teacher, ada)["attempts"] == 5


def test_other_examples_are_not_comparable_and_earn_no_mark(teacher, ada):
    assign(teacher, spec=small(), free=["data"])
    ada.train(small(data={"id": "blobs"}))
    ada.train(small(data=small()["data"] | {"noise": 0}))
    row = sheet(teacher)["Ada"]
    assert (row["validation_accuracy"], row["attempts"], row["not_comparable"]) == ("", "0", "2")
    [tile] = teacher.call("GET", "classroom/wall")["students"]
    assert (tile["run"]["comparable"], ada.me()["not_comparable"]) == (False, 2)


def test_the_sheet_names_r_squared_and_an_upload(teacher, ada):
    table = "x,height\n" + "".join(f"{i},{2.5 * i}\n" for i in range(60))
    data = teacher.upload(table, "plants.csv")
    run = ada.train(assign(teacher, spec={"data": {"id": data, "target": "height"}})["spec"])
    row = sheet(teacher)["Ada"]
    assert row["validation_accuracy"] == ""
    assert float(row["validation_r2"]) == pytest.approx(run["validation"]["accuracy"], rel=1e-4)
    assert "plants" in row["data"]
    assert data not in ",".join(row.values())


def test_attempts_survive_a_restart_and_go_with_an_erased_student(tmp_path):
    with ClassServer(tmp_path) as teacher:
        ada = teacher.join("Ada")
        assign(teacher, spec=small())
        run = stepped(ada, small(50), 1)
        assert teacher.interrupt() == 0
    with ClassServer(tmp_path) as teacher:
        again = teacher.holding(ada.token)
        again.wait(again.call("POST", f"runs/{run}/resume")["id"])
        assert (sheet(teacher)["Ada"]["attempts"], sheet(teacher)["Ada"]["steps"]) == ("1", "500")
        teacher.call("DELETE", f"classroom/students/{ada.id}", erase=True)
        for path in tmp_path.glob("classroom.*"):
            assert b'"Ada"' not in path.read_bytes()
        with closing(sqlite3.connect(tmp_path / "classroom.sqlite")) as db:
            assert ada.id not in str(db.execute("SELECT * FROM records").fetchall())


@pytest.mark.parametrize("lock", ["training.epochs", "training"])
def test_a_locked_length_holds_against_steps_and_against_starting_from_a_run(teacher, ada, lock):
    assign(teacher, spec=small(), locked=[lock])
    longer = small()
    longer["training"]["steps"] = 500
    assert "locks" in ada.refused(422, "POST", "runs", longer)[0]["msg"]
    again = small(start={"run": ada.train(small())["id"]})
    assert "locks" in ada.refused(422, "POST", "runs", again)[0]["msg"]


def test_a_length_that_an_older_version_locked_stays_locked(tmp_path):
    with closing(ClassStore(path := tmp_path / "class.sqlite")) as store:
        for id, lock in enumerate(["training.epochs", "training", "data"]):
            record = json.dumps({"locked": [lock]})
            with store.transaction() as db:
                db.execute("INSERT INTO records VALUES ('assignment', ?, ?)", (id, record))
        store.query("PRAGMA user_version = 2")
    with closing(ClassStore(path)) as store:
        found = [json.loads(one)["locked"] for (one,) in store.query("SELECT record FROM records")]
    assert found == [
        ["training.epochs", "training.steps", "start"],
        ["training", "start"],
        ["data"],
    ]


def test_a_run_of_another_task_earns_no_mark(teacher, ada):
    """Any accuracy would outrank any error."""
    autoencoder = small(layers=[{"type": "latent", "units": 1}], loss={"type": "reconstruction"})
    own = ada.train(assign(teacher, spec=autoencoder)["spec"])
    ada.train(small())
    standing = result(teacher, ada)
    assert (standing["best"]["run"], standing["not_comparable"]) == (own["id"], 1)


def test_starting_from_a_run_of_another_seed_earns_no_mark(teacher, ada):
    """That one may have trained on the examples that this one holds out."""
    assign(teacher, spec=small(), free=["seed"])
    ada.train(small(seed=1, start={"run": ada.train(small())["id"]}))
    assert result(teacher, ada)["attempts"] == 1


def test_an_assignment_cannot_start_from_a_run(teacher):
    spec = small(start={"run": teacher.train(small())["id"]})
    [problem] = teacher.refused(422, "PUT", "classroom/assignment", {"spec": spec})
    assert problem["loc"] == ["spec", "start"]


def test_starting_from_a_run_counts_only_if_that_run_does(teacher, ada, bob):
    early = ada.train(small())["id"]
    theirs = small(start={"run": early})
    assert bob.call("POST", "check", theirs)["inherited"] is None
    bob.refused(422, "POST", "runs", theirs)
    assign(teacher, title="Moons", spec=small())
    heir = ada.train(theirs)
    assert heir["inherited"] == ["1", "2"]
    untrained = ada.start(theirs, paused=True)
    for source in (heir["id"], untrained):
        ada.train(small(start={"run": source}))
    assert result(teacher, ada)["attempts"] == 0
    ada.train(small(start={"run": ada.train(small())["id"]}))
    assert result(teacher, ada)["attempts"] == 2
