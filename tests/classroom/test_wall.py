import pytest

from nablab.classroom.wall import POINTS
from tests.classes import assign
from tests.servers import eventually
from tests.specs import DIVERGING, ENDLESS, small


def tile(teacher, student, holds):
    def look():
        [found] = [
            t for t in teacher.call("GET", "classroom/wall")["students"] if t["id"] == student.id
        ]
        return found

    return eventually(look, lambda found: found["run"] and holds(found["run"]))


def test_the_curve_follows_a_run_and_keeps_its_extremes(teacher, ada, bob):
    run = ada.start(small(1000), paused=True)
    assert [one["run"] for one in teacher.call("GET", "classroom/wall")["students"]] == [None, None]
    for steps in (50, 333, 4000):
        step = ada.call("POST", f"runs/{run}/step", {"steps": steps})["step"]
        shown = tile(teacher, ada, lambda run, step=step: run["step"] == step)["run"]
        curve, whole = shown["curve"], ada.metrics(run)["cost"]
        assert len(curve["step"]) <= POINTS
        assert (curve["step"][0], curve["step"][-1]) == (1, step)
        assert curve["cost"] == pytest.approx([whole[at - 1] for at in curve["step"]], rel=1e-3)
        assert whole.index(max(whole)) + 1 in curve["step"]


def test_the_current_run_is_the_active_one_and_never_a_draft(teacher, ada):
    live = ada.start(small(ENDLESS, pace=20))
    later = ada.train(small())["id"]
    ada.start(small(), paused=True)
    assert tile(teacher, ada, lambda run: run["id"] == live and run["step"])["online"]
    ada.call("DELETE", f"runs/{live}")
    assert tile(teacher, ada, lambda run: run["id"] == later)["run"]["status"] == "finished"


def test_the_coach_shows_who_is_stuck(teacher, ada, bob):
    lost = ada.train(DIVERGING)["id"]
    bob.train(teacher.call("GET", "presets")["presets"][0]["spec"] | {"training": {"epochs": 200}})
    stuck = tile(teacher, ada, lambda run: run["findings"] is not None)
    own = ada.call("GET", f"runs/{lost}/findings")["findings"]
    assert [one["code"] for one in stuck["run"]["findings"]] == [one["code"] for one in own] != []
    assert stuck["stuck"]
    assert stuck["run"]["metric"]["title"] == "R²"
    assert not tile(teacher, bob, lambda run: run["findings"] is not None)["stuck"]


def test_the_tile_shows_the_run_that_halted_last(teacher, ada):
    first, second = (ada.start(small(ENDLESS, pace=20)) for _ in range(2))
    for run in (second, first):
        ada.wait(run, lambda run: run["step"])
        ada.call("POST", f"runs/{run}/pause")
    assert tile(teacher, ada, lambda run: run["status"] == "paused")["run"]["id"] == first


def test_a_new_assignment_starts_with_an_empty_wall(teacher, ada):
    assign(teacher, spec=small())
    ada.train(small())
    eventually(lambda: tile(teacher, ada, bool)["best"])
    assign(teacher, spec=small(), free_play=True)
    ada.train(DIVERGING)
    [one] = teacher.call("GET", "classroom/wall")["students"]
    assert (one["run"], one["best"], one["attempts"], one["stuck"]) == (None, None, 0, False)
    run = ada.train(small())["id"]
    assert tile(teacher, ada, lambda shown: shown["id"] == run)["attempts"] == 1


def test_lessons_and_sweeps_fail_on_purpose_and_lessons_can_be_deleted(teacher, ada):
    lesson = ada.call("POST", "lessons/learning-rate/run")["id"]
    eventually(lambda: ada.call("GET", f"sweeps/{lesson}")["status"] != "running")
    [one] = teacher.call("GET", "classroom/wall")["students"]
    assert (one["run"], one["stuck"]) == (None, False)

    assert ada.me()["lessons_disk"] == ada.me()["usage"]["disk"] > 0
    ada.call("DELETE", "classroom/me/lessons")
    assert ada.me()["usage"]["disk"] == 0

    ada.call("POST", "sweeps", {"spec": DIVERGING, "vary": {}, "seeds": 1})
    assert not tile(teacher, ada, lambda run: run["status"] == "diverged")["stuck"]
