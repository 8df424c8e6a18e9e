import shutil

import pytest

from tests.lessons.examples import CHALLENGE, LESSON
from tests.servers import eventually


@pytest.fixture
def folder(server):
    (folder := server.home / "lessons").mkdir()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def run_lesson(server):
    started = []

    def run_lesson(name):
        response = server.http.post(f"/api/lessons/{name}/run")
        assert response.status_code == 201
        started.append(path := f"sweeps/{response.json()['id']}")
        return eventually(lambda: server.call("GET", path), lambda s: s["status"] != "running")

    yield run_lesson
    for path in started:
        server.call("DELETE", path)


def challenge(server, name):
    return next(c for c in server.call("GET", "challenges")["challenges"] if c["id"] == name)


def judge(server, name, run):
    return server.call("POST", f"challenges/{name}/judge", {"run": run["id"]})


def test_the_outcome_is_what_the_runs_measured(server, run_lesson):
    assert server.call("GET", "lessons")["lessons"][0]["id"] == "neuron"
    sweep = run_lesson("hidden-layer")
    assert sweep["holds"] is True
    outcome = server.call("GET", f"sweeps/{sweep['id']}/outcome")
    for arm in sweep["arms"]:
        scores = [server.run(run)["validation"]["accuracy"] for run in arm["runs"]]
        mean = f"{sum(scores) / len(scores):.1%}"
        assert outcome["means"][arm["label"]] == [mean]
        assert f"got {mean}" in " ".join(outcome["finding"].split())


def test_every_lesson_pictures_its_data(server):
    shown = {
        lesson["id"]: [one["content"] for one in server.call("GET", f"lessons/{lesson['id']}/data")]
        for lesson in server.call("GET", "lessons")["lessons"]
    }
    assert all(shown.values())
    assert [sum(len(one["x"]) for one in plot["groups"]) for plot in shown["neuron"]] == [400, 400]
    assert len(shown["capacity"][0]["groups"][0]["y"]) == 80
    assert {*shown["softmax"][0]["labels"]} == {*"0123456789"}
    assert all(prompt[::-1] == answer for prompt, answer in shown["positions"][0]["rows"])
    assert all(len(text) == len(tags.split()) for text, tags in shown["bidirectional"][0]["rows"])
    assert all(2_500 < float(row[3]) < 6_500 for row in shown["input-scaling"][0]["rows"])  # grams
    assert server.http.get("/api/lessons/none/data").status_code == 404


def test_a_lesson_with_a_diverging_arm_is_judged(run_lesson):
    sweep = run_lesson("xavier-and-he")
    assert sweep["arms"][-1]["diverged"]
    assert sweep["holds"] is True


def test_an_instructors_folder_is_read_without_a_restart(server, folder, run_lesson):
    (folder / "width.toml").write_text(LESSON, "utf-8")
    (folder / "same.toml").write_text(LESSON.replace("units = 8", "units = 1"), "utf-8")
    (folder / "broken.toml").write_text("title = ", "utf-8")
    [problem] = server.call("GET", "lessons")["problems"]
    assert problem.startswith("broken.toml: it isn't valid TOML")
    failed = run_lesson("same")
    assert failed["holds"] is False
    assert failed["outcome"].endswith("expected the first to be above the second by 15 points.")
    sweep = run_lesson("width")
    assert sweep["holds"] is True
    (folder / "width.toml").write_text(LESSON.replace("units = 8", "units = 9"), "utf-8")
    assert server.http.get(f"/api/sweeps/{sweep['id']}/outcome").status_code == 409


def test_a_challenge_is_judged_from_the_run(server, folder):
    (folder / "slow.toml").write_text(CHALLENGE, "utf-8")
    given = challenge(server, "slow")
    assert "solution" not in given
    assert not judge(server, "slow", server.train(given["spec"]))["solved"]
    mended = given["spec"] | {"name": "mine", "optimizer": {"learning_rate": 0.05}}
    assert judge(server, "slow", server.train(mended))["solved"]


@pytest.mark.parametrize(
    ("dodge", "name"),
    [
        ({"data": {"id": "blobs"}}, "Data set"),
        ({"data": {"id": "spiral", "validation": 0.002}}, "Validation share"),
        ({"data": {"id": "spiral", "features": ["x"]}}, "Features"),
        ({"seed": 7}, "Seed"),
    ],
)
def test_changing_the_data_solves_nothing(server, dodge, name):
    run = server.train(challenge(server, "small-spiral")["spec"] | {"layers": []} | dodge)
    ruling = judge(server, "small-spiral", run)
    assert not ruling["solved"]
    assert f"“{name}”" in ruling["conditions"][0]["text"]


def test_a_fixed_setting_that_was_changed_back_still_counts(server):
    spec = challenge(server, "no-hidden-layer")["spec"]
    spec["data"]["features"] = ["x_squared", "y_squared"]
    assert judge(server, "no-hidden-layer", server.train(spec))["solved"]
    run = server.start(spec | {"optimizer": {"learning_rate": 0.2}}, paused=True)
    server.call("POST", f"runs/{run}/step", {"steps": 50})
    back = {"optimizer": {"learning_rate": spec["optimizer"]["learning_rate"]}}
    fork = server.call("POST", f"runs/{run}/fork", {"step": 50, "changes": back})
    server.call("PATCH", f"runs/{run}", back)
    server.call("POST", f"runs/{run}/resume")
    for each in (run, fork["id"]):
        [condition] = judge(server, "no-hidden-layer", server.wait(each))["conditions"]
        assert "changes “Learning rate”, which" in condition["text"]


def test_an_edited_challenge_keeps_its_repair_until_it_is_left_or_solved(server):
    spec = challenge(server, "runaway")["spec"] | {"optimizer": {"type": "sgd", "learning_rate": 9}}
    edited, other = server.train(spec), server.train(spec | {"seed": 1})

    def is_withheld(run):
        return server.call("GET", f"runs/{run['id']}/findings")["withheld"]

    def note(**news):
        server.call("PATCH", "progress/challenge/runaway", news)

    note(attempting=True)
    assert (is_withheld(edited), is_withheld(other)) == (True, False)
    assert server.http.post("/api/sweeps/learning-rate", json=spec).status_code == 409
    note(attempting=False)
    assert not is_withheld(edited)
    note(attempting=True, done=True)
    assert not is_withheld(edited)
    note(attempting=None, done=None)


def test_refusals(server):
    unplayed = {"run": server.start({"data": {"id": "plane"}}, paused=True)}
    post = server.http.post
    assert post("/api/challenges/runaway/judge", json=unplayed).status_code == 409
    assert post("/api/challenges/runaway/judge", json={"run": "none"}).status_code == 404
    assert post("/api/challenges/runaway/judge", json={}).status_code == 422
    assert post("/api/challenges/none/judge", json=unplayed).status_code == 404
    assert post("/api/lessons/none/run").status_code == 404


def test_progress_is_merged_field_by_field(server):
    server.call("PATCH", "progress/hidden-layer", {"prediction": "Worse", "sweep": "abc"})
    server.call("PATCH", "progress/hidden-layer", {"done": True, "sweep": None})
    server.call("PATCH", "progress/challenge/runaway", {"hints": 1})
    blank = dict.fromkeys(("prediction", "sweep", "hints", "attempting", "done"))
    assert server.call("GET", "progress") == {
        "hidden-layer": blank | {"prediction": "Worse", "done": True},
        "challenge/runaway": blank | {"hints": 1},
    }
    assert server.http.patch("/api/progress/runaway", json={"done": True}).status_code == 404
