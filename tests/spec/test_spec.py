import pytest
from pydantic import ValidationError

from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import changed, find, merged, paths_in, require_live

SPEC = RunSpec.model_validate({"data": {"id": "xor"}, "optimizer": {"learning_rate": 0.5}})


@pytest.mark.parametrize(
    "part",
    [
        {"optimiser": {}},
        {"optimizer": {"learning_rate": float("inf")}},
        {"optimizer": {"learning_rate": -1}},
        {"optimizer": {"type": "sgd", "beta1": 0.5}},
        {"layers": [{"type": "dense", "units": True}]},
        {"layers": [{"type": "dense", "activation": "softmax"}]},
        {"layers": [{"type": "dropout", "rate": 1}]},
    ],
)
def test_nonsense_is_refused(part):
    with pytest.raises(ValidationError):
        merged(SPEC, part)


def test_another_optimizer_keeps_the_learning_rate():
    optimizer = merged(SPEC, {"optimizer": {"type": "momentum"}}).optimizer
    assert (optimizer.type, optimizer.learning_rate, optimizer.beta) == ("momentum", 0.5, 0.9)


def test_a_part_and_a_path_keep_the_same_settings_of_another_type():
    adam = merged(SPEC, {"optimizer": {"beta1": 0.5}})
    adamw = merged(adam, {"optimizer": {"type": "adamw"}})
    assert (adamw.optimizer.type, adamw.optimizer.beta1) == ("adamw", 0.5)
    assert changed(adam, {"optimizer.type": "adamw"}) == adamw


def test_every_path_is_found_and_no_other():
    spec = merged(SPEC, {"layers": [{"type": "dense", "units": 3}]})
    assert all(find(spec, path) for path in paths_in(spec))
    assert find(spec, "layers.0.units").value == 3
    for path in ("", "layers.1", "layers.-1", "layers.0.units.0", "optimizer.0", "one_shot"):
        assert find(spec, path) is None


def test_only_live_settings_may_change_during_a_run():
    live = {"name": "x", "regularization": {"l2": 1}, "training": {"epochs": 99}}
    require_live(SPEC, merged(SPEC, live))
    with pytest.raises(SpecError) as caught:
        require_live(SPEC, merged(SPEC, live | {"optimizer": {"beta1": 0.5}}))
    assert caught.value.loc == ("optimizer", "beta1")


def test_every_setting_has_a_label_and_help():
    for name, group in RunSpec.model_json_schema()["$defs"].items():
        assert group["description"], name
        for field, schema in group["properties"].items():
            assert field == "type" or (schema["title"] and schema["description"]), (name, field)
