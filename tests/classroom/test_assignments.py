import pytest

from nablab.classroom.assignments import broken_lock
from nablab.classroom.records import Assignment
from nablab.lessons import read_library
from nablab.lessons.parts import all_but
from nablab.spec.changes import merged
from nablab.training import check
from tests.classes import assign, sheet
from tests.servers import eventually
from tests.specs import ENDLESS, small

RATE = "optimizer.learning_rate"
FASTER = {"optimizer": {"learning_rate": 0.5}}
QUICK = """
title = "Quick"
story = "Be quick."
may_change = ["optimizer"]
spec = { data = { id = "xor", examples = 50 }, training = { batch_size = 50, epochs = 20 } }
goals = [{ measure = "seconds", under = 0.05 }]
solution = {}
"""


def test_locks_hold_on_every_way_of_training(teacher, ada):
    earlier = ada.start(small() | FASTER, paused=True)
    work = assign(teacher, spec=small(), locked=["data", RATE, "layers.0.units"], title="Lab 1")
    assert ada.me()["assignment"] == work
    assert "criteria" not in work
    run = ada.start(small(ENDLESS, pace=20, regularization={"l2": 0.1}))
    ada.wait(run, lambda run: run["step"])
    words = {"data": "“Data”.", "layers.0.units": "“Layer 1 units” at "}
    for method, path, body, loc in (
        ("POST", "runs", small() | FASTER, RATE),
        ("POST", "runs", small(data={"id": "xor"}), "data"),
        ("POST", "runs", small(layers=[]), "layers.0.units"),
        ("POST", f"runs/{earlier}/resume", None, RATE),
        ("POST", f"runs/{earlier}/step", None, RATE),
        ("PATCH", f"runs/{run}", FASTER, RATE),
        ("POST", f"runs/{run}/fork", {"step": 1, "changes": FASTER}, f"changes.{RATE}"),
        (
            "POST",
            "sweeps",
            {"spec": small(), "vary": {RATE: [0.01, 0.5]}, "seeds": 1},
            f"vary.{RATE}",
        ),
        ("POST", "sweeps", {"spec": small() | FASTER, "vary": {}}, f"spec.{RATE}"),
        ("POST", "sweeps/learning-rate", small(), f"vary.{RATE}"),
    ):
        [problem] = ada.refused(422, method, path, body)
        assert ".".join(map(str, problem["loc"])) == loc
        assert f"“Lab 1” locks {words.get(loc, '“Learning rate” at 0.0')}" in problem["msg"]
    assert ada.run(run)["changes"] == []
    assert ada.call("GET", "sweeps")["total"] == 0
    ada.call("PATCH", f"runs/{run}", {"regularization": {"l2": 0}})
    ada.call("PATCH", f"runs/{earlier}", {"name": "still mine"})
    ada.call("POST", f"runs/{run}/fork", {"step": 1}, paused=True)
    teacher.start(small() | FASTER, paused=True)

    teacher.call("DELETE", "classroom/assignment")
    ada.call("PATCH", f"runs/{run}", FASTER)


def test_a_head_start_from_before_the_lock_is_no_way_round_it(teacher, ada):
    run = ada.start(small() | FASTER, paused=True)
    ada.call("POST", f"runs/{run}/step", {"steps": 10})
    ada.call("PATCH", f"runs/{run}", {"optimizer": {"learning_rate": 0.01}})
    assign(teacher, spec=small(), locked=[RATE])
    ada.refused(422, "POST", f"runs/{run}/resume")
    ada.refused(422, "POST", f"runs/{run}/fork", {"step": 10})
    assert sheet(teacher)["Ada"]["run_id"] == ""


def test_a_locked_seed_leaves_lessons_and_the_rate_finder_working(teacher, ada):
    assign(teacher, spec=small(), locked=["seed", "data", "training"])
    assert "1 seed" in ada.refused(422, "POST", "sweeps", {"spec": small(), "vary": {}})[0]["msg"]
    assert ada.call("POST", "sweeps/learning-rate", small())["seeds"] == [0]
    ada.call("POST", "lessons/hidden-layer/run")


def test_the_server_judges_a_challenge_and_the_mark_outlives_the_run(teacher, ada, bob):
    teacher.join('=HYPERLINK("x"),<b>')
    work = assign(teacher, challenge="straight-lines")
    challenge = read_library().challenges["straight-lines"]
    solution = merged(challenge.spec, challenge.solution).model_dump(mode="json")
    roomy = solution | {"layers": [{"type": "dense", "units": 40, "activation": "relu"}]}
    bob.refused(422, "POST", "runs", solution | FASTER)
    too_large = bob.train(roomy | {"name": "@sum"})
    ada.train(roomy)
    solved = ada.train(solution)
    assert eventually(lambda: ada.me()["best"], lambda best: best and best["passed"])
    ada.call("DELETE", f"runs/{solved['id']}")

    teacher.call("DELETE", "classroom/assignment")
    bob.train(solution)
    assign(teacher, spec=small())
    rows = sheet(teacher, assignment=work["id"])
    assert {name: (row["passed"], row["run_id"]) for name, row in rows.items()} == {
        '\'=HYPERLINK("x"),<b>': ("no", ""),
        "Ada": ("yes", solved["id"]),
        "Bob": ("no", too_large["id"]),
    }
    assert rows["Bob"]["run_name"] == "'@sum"
    accuracy = float(rows["Ada"]["validation_accuracy"])
    assert accuracy == pytest.approx(solved["validation"]["accuracy"], abs=1e-5)


@pytest.mark.parametrize("then", ["deleted", "resumed", "swept away"])
def test_work_is_marked_however_soon_it_goes(teacher, ada, then):
    assign(teacher, spec=small(), locked=["data"])
    if then == "swept away":
        sweep = ada.call("POST", "sweeps", {"spec": small(), "vary": {}, "seeds": 1})
        run = ada.wait(sweep["runs"][0])["id"]
        ada.call("DELETE", f"sweeps/{sweep['id']}")
    else:
        run = ada.start(small(ENDLESS, pace=1), paused=True)
        ada.call("POST", f"runs/{run}/step", {"steps": 50})
        ada.call(
            *(["DELETE", f"runs/{run}"] if then == "deleted" else ["POST", f"runs/{run}/resume"])
        )
    assert (ada.me()["best"]["run"], ada.me()["best"]["step"]) == (run, 50)


def test_a_fork_is_no_way_round_a_goal_for_time(teacher, ada):
    (folder := teacher.home / "lessons").mkdir(exist_ok=True)
    (folder / "quick.toml").write_text(QUICK)
    spec = assign(teacher, challenge="quick")["spec"]
    spec["training"]["steps_per_second"] = 100
    slow = ada.train(spec)
    fork = ada.call("POST", f"runs/{slow['id']}/fork", {"step": slow["step"]}, paused=True)
    assert ada.call("POST", "challenges/quick/judge", {"run": fork["id"]})["solved"] is False
    assert sheet(teacher)["Ada"]["passed"] == "no"
    (folder / "quick.toml").unlink()


def test_the_best_run_is_the_most_accurate(teacher, ada):
    assign(teacher, spec=small(), locked=["data"])
    runs = [
        ada.train(small(20, optimizer={"type": "adam", "learning_rate": rate}))
        for rate in (1e-6, 0.05, 1e-5)
    ]
    [result] = teacher.call("GET", "classroom/results")["results"]
    assert (result["best"]["run"], result["best"]["passed"]) == (runs[1]["id"], None)


def test_assigning_an_upload_shares_it_and_keeps_it(teacher, ada):
    spec = {"data": {"id": (data := teacher.upload())}}
    assert ada.train(assign(teacher, spec=spec, locked=["data"])["spec"])["status"] == "finished"
    for path in (f"classroom/shared/{data}", f"datasets/{data}"):
        assert "End it first" in teacher.refused(409, "DELETE", path, force=True)


def test_an_assignment_that_cannot_work_changes_nothing(teacher, ada):
    work = assign(teacher, spec=small())
    for request, loc in (
        ({}, []),
        ({"challenge": "nope"}, ["challenge"]),
        ({"challenge": "runaway", "free": ["seed"]}, []),
        ({"spec": small(), "free": ["sead"]}, ["free", 0]),
        ({"spec": small(), "locked": ["data", "optimiser"]}, ["locked", 1]),
        ({"spec": {"data": {"id": "nope"}}}, ["spec", "data", "id"]),
        ({"spec": {"data": {"id": ada.upload()}}}, ["spec", "data", "id"]),
        ({"spec": small(layers=[{"type": "dense", "units": 2000}] * 2)}, ["spec", "layers"]),
    ):
        assert teacher.refused(422, "PUT", "classroom/assignment", request)[0]["loc"] == loc
    assert ada.me()["assignment"] == work


def test_each_challenges_locks_allow_its_solution_and_agree_with_its_own_rules():
    parts = [{"seed": 9}, FASTER, {"training": {"epochs": 7}}, {"regularization": {"l1": 0.3}}]
    for challenge in read_library().challenges.values():
        spec = check(challenge.spec).spec
        work = Assignment.model_construct(spec=spec, locked=all_but(spec, challenge.may_change))
        for part in [challenge.solution, *parts]:
            tried = check(merged(challenge.spec, part)).spec
            assert bool(broken_lock(work, tried)) == bool(challenge.broken_rules(tried))
