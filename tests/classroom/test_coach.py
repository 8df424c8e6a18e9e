"""The coach under an assignment."""

from tests.classes import assign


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


def test_a_repair_is_tried_within_the_locks(teacher, ada):
    layers = [{"type": "dense", "units": 16, "activation": "tanh"}] * 2
    slow = {"optimizer": {"learning_rate": 0.003}, "training": {"epochs": 50}}
    spec = {"data": {"id": "spiral"}, "layers": layers} | slow
    run = ada.train(assign(teacher, spec=spec, locked=["optimizer"])["spec"])
    finding, *_ = findings(ada, run)["findings"]
    assert finding["fix"]["optimizer"] == run["spec"]["optimizer"]
    accuracy = ada.train(finding["fix"])["validation"]["accuracy"]
    assert finding["tried"][-1]["after"] == f"{accuracy:.1%}"
