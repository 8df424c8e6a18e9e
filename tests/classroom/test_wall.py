import pytest

from nablab.classroom.wall import POINTS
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
    assert stuck["run"]["regression"]
    assert not tile(teacher, bob, lambda run: run["findings"] is not None)["stuck"]
