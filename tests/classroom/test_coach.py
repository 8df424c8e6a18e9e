"""The coach under an assignment."""

from tests.classes import add, assign
from tests.specs import DIVERGING


def findings(person, run):
    return person.call("GET", f"runs/{run['id']}/findings")


def test_only_the_instructor_is_told_a_challenges_repair(teacher, ada):
    spec = assign(teacher, challenge="runaway")["spec"]
    run = ada.train(spec | {"optimizer": {"type": "sgd", "learning_rate": 50}})
    assert findings(teacher, run)["findings"][0]["tried"]
    answer = findings(ada, run)
    [finding] = answer["findings"]
    assert (answer["withheld"], finding["code"], finding["changes"]) == (True, "diverged", [])
    assert finding["fix"] == run["spec"]


def test_breaking_a_challenges_locks_does_not_get_its_repair(teacher, ada):
    work = add(teacher, challenge="runaway")
    run = ada.train(spec := work["spec"] | {"seed": 1})
    ada.call("PATCH", "progress/challenge/runaway", {"attempting": False, "done": True})
    assert findings(ada, run)["withheld"]
    ada.refused(409, "POST", "sweeps/learning-rate", spec)
    assert not findings(ada, ada.train({"data": {"id": "xor"}, "training": {"epochs": 1}}))[
        "withheld"
    ]

    lab = add(teacher, spec=spec, free=["seed"])  # other work on the same data keeps its coach
    assert not findings(ada, run)["withheld"]
    assert findings(ada, ada.train(work["spec"] | {"optimizer": {"type": "sgd"}}))["withheld"]
    for one in (lab, work):
        teacher.call("POST", f"classroom/assignments/{one['id']}/end")
    assert findings(ada, run)["findings"][0]["tried"]


def test_a_pause_holds_trials_and_races_too(teacher, ada):
    run = ada.train(DIVERGING | {"seed": 77})  # no other test has had its trials remembered
    line = ada.train({"data": {"id": "plane", "features": ["x"]}, "layers": []})
    race = f"runs/{line['id']}/surface/race", {"optimizers": [{"type": "sgd"}], "steps": 5}
    teacher.call("POST", "classroom/pause")
    assert "paused the class" in ada.refused(409, "GET", f"runs/{run['id']}/findings")
    assert "paused the class" in ada.refused(409, "POST", *race)
    teacher.call("POST", *race)
    teacher.call("DELETE", "classroom/pause")
    assert findings(ada, run)["findings"][0]["tried"]
    ada.call("POST", *race)


def test_a_repair_is_tried_within_the_locks(teacher, ada):
    layers = [{"type": "dense", "units": 16, "activation": "tanh"}] * 2
    slow = {"optimizer": {"learning_rate": 0.003}, "training": {"epochs": 50}}
    spec = {"data": {"id": "spiral"}, "layers": layers} | slow
    run = ada.train(assign(teacher, spec=spec, locked=["optimizer"])["spec"])
    finding, *_ = findings(ada, run)["findings"]
    assert finding["fix"]["optimizer"] == run["spec"]["optimizer"]
    accuracy = ada.train(finding["fix"])["validation"]["accuracy"]
    assert finding["tried"][-1]["after"] == f"{accuracy:.1%}"
