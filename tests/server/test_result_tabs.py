"""The task and the layers say which Result tabs a net has."""

import pytest

GRU_IN_A_BLOCK = [{"type": "parallel", "branches": [[{"type": "gru"}], [{"type": "rnn"}]]}]


@pytest.mark.parametrize(
    ("data", "layers", "views"),
    [
        ("circle", [], ["Boundary", "Scores", "Matrix"]),
        ("mnist", [{"type": "gru"}], ["Samples", "Scores", "Matrix", "Draw", "Mistakes"]),
        ("sunspots", [], ["Forecast", "Future", "Fit", "Scores", "Read"]),
        ("sunspots", GRU_IN_A_BLOCK, ["Forecast", "Future", "Fit", "Scores", "Read", "Gradient"]),
    ],
)
def test_a_net_has_the_tabs_of_its_task_and_then_those_of_its_layers(server, data, layers, views):
    checked = server.http.post("/api/check", json={"data": {"id": data}, "layers": layers})
    assert checked.json()["views"] == views


def test_every_task_says_its_own_goal_in_the_datas_terms(server):
    presets = server.call("GET", "presets")["presets"]
    tasks = {one["id"]: server.call("POST", "check", one["spec"])["task"] for one in presets}
    assert tasks["penguins"]["goal"] == "Tell each row's class: Adelie, Chinstrap or Gentoo."
    assert tasks["digits"]["goal"] == "Tell which of 10 classes each image belongs to."
    pairs = {(task["name"], task["goal"]) for task in tasks.values()}
    assert len(pairs) == len({goal for _, goal in pairs})  # no two tasks share one
