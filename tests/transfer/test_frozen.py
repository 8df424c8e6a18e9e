"""Frozen layers stay still, and what they give is computed once."""

import numpy as np
import pytest

from nablab.engine.graph import Operation
from nablab.export.scripts import numpy_script, pytorch_script
from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import changed
from nablab.training import Trainer, check, frozen_front, load_data, network
from nablab.training.state import ProbeStep, TrainState, revised
from tests.export.judging import imported, needs_torch
from tests.specs import small


def trainer_of(spec):
    spec = check(RunSpec.model_validate(spec)).spec
    return Trainer(spec, load_data(spec))


def dense(frozen=False, units=5):
    return {"type": "dense", "units": units, "activation": "tanh", "frozen": frozen}


def moved(before, after):
    return {name for name in before if not np.array_equal(before[name], after[name])}


SANDWICH = small(
    layers=[dense(True), dense(), {"type": "batch_norm", "frozen": True}, dense(True), dense()],
    output={"frozen": True},
    optimizer={"type": "adamw", "weight_decay": 0.1},
    regularization={"l1": 1, "l2": 1},
)
# Wide enough for its front to be kept, and for its weights to stay out of checkpoints.
WIDE = {
    "data": {"id": "digits", "train_examples": 70},
    "layers": [dense(True, 1100), {"type": "batch_norm", "frozen": True}, dense(True, 1000)],
    "training": {"epochs": 4, "early_stopping": 50},
}


def test_only_what_is_not_frozen_moves():
    trainer = trainer_of(SANDWICH)
    before = trainer.model().parameters
    trainer.advance(20)
    assert moved(before, trainer.model().parameters) == {"2.W", "2.b", "5.W", "5.b"}
    assert [one.trainable for one in check(trainer.spec).layers] == [0, 30, 0, 0, 30, 0]


def test_a_frozen_block_freezes_all_within():
    block = {"type": "residual", "frozen": True, "layers": [dense(), {"type": "batch_norm"}]}
    trainer = trainer_of(small(layers=[block]))
    before = trainer.model().parameters
    trainer.advance(5)
    assert moved(before, trainer.model().parameters) == {"2.W", "2.b"}


def test_the_gradient_passes_frozen_layers_and_stops_at_the_last_that_trains():
    step = ProbeStep(TrainState.of(trainer_of(SANDWICH)))
    step.forward()
    step.backward()
    outputs, gradients = step.network.outputs, step.run.gradients
    assert [name for name, node in outputs.items() if node in gradients] == ["2", "3", "4", "5"]
    w = next(p for p in step.network.graph.parameters if p.name == "2.W")
    costs = []
    for nudge in (0.01, -0.02):
        step.weights.arrays[w][0, 0] += nudge
        step.forward()
        costs.append(step.cost(step.shares))
    assert gradients[w][0, 0] == pytest.approx((costs[0] - costs[1]) / 0.02, rel=0.02)


def test_a_net_that_cannot_learn_is_refused():
    with pytest.raises(SpecError, match="Every layer is frozen"):
        trainer_of(small(layers=[dense(True)], output={"frozen": True}))


def test_a_front_is_computed_once_and_changes_no_result(monkeypatch):
    computed, compute = [], frozen_front.FrontCache._compute

    def counted(cache, table, inputs, rows):
        computed.extend(rows)
        compute(cache, table, inputs, rows)

    monkeypatch.setattr(frozen_front.FrontCache, "_compute", counted)
    trainer = trainer_of(WIDE)
    costs = trainer.advance(100).cost
    trainer.histograms(), trainer.model().scores(trainer.dataset.validation)
    assert len(computed) == len(set(computed)) > 70

    monkeypatch.setattr(network.Network, "front", property(lambda _: frozen_front.Front()))
    np.testing.assert_allclose(trainer_of(WIDE).advance(100).cost, costs, rtol=1e-3)


@pytest.mark.parametrize("change", [{"augmentation": {"shift": 1}}, {"dropout": 0.5}])
def test_nothing_random_is_kept(change, monkeypatch):
    spec = WIDE | change
    if rate := spec.pop("dropout", None):
        spec["layers"] = [dense(True, 5000), {"type": "dropout", "rate": rate}, dense(True)]
    costs = trainer_of(spec).advance(6).cost
    monkeypatch.setattr(network.Network, "front", property(lambda _: frozen_front.Front()))
    np.testing.assert_allclose(trainer_of(spec).advance(6).cost, costs, rtol=1e-3)


def test_checkpoints_leave_frozen_weights_out_until_a_fork_has_trained_them():
    trainer = trainer_of(WIDE)
    trainer.advance(3)
    first, frozen = trainer.checkpoint(), trainer.spec
    assert sum(array.size for array in first.values()) < 50_000
    trainer = revised(trainer, changed(frozen, {"layers.2.frozen": False}))
    trainer.advance(3)
    trainer = revised(trainer, frozen)
    second = trainer.checkpoint()
    assert "weights/3.W" in second
    assert "weights/1.W" not in second

    again = Trainer(frozen, trainer.dataset, trainer.optimizer_since)
    again.scores("validation")  # so that it knows the front as it was at first
    again.restore(second)
    np.testing.assert_array_equal(again.advance(3).cost, trainer.advance(3).cost)

    straight, back = trainer_of(WIDE), Trainer(frozen, trainer.dataset)
    back.restore(second)
    back.advance(1)
    back.restore(first)
    np.testing.assert_array_equal(back.advance(3).cost, straight.advance(6).cost[3:])


def test_no_operation_below_the_last_layer_that_trains_needs_a_gradient():
    net = trainer_of(WIDE).model().network
    below = net.graph.nodes[: net.graph.nodes.index(net.outputs["3"]) + 1]
    assert not any(node.needs_gradient for node in below if isinstance(node, Operation))


def test_the_numpy_script_keeps_them_frozen():
    script = imported(numpy_script(trainer_of(SANDWICH).model(), "data.npz"))
    parameters = script.unpack(script.WEIGHTS)
    before = {name: array.copy() for name, array in parameters.items()}
    script.train(parameters, script.load_examples(), 1)
    assert moved(before, parameters) == {"W2", "b2", "W4", "b4"}


@needs_torch
def test_the_pytorch_script_keeps_them_frozen():
    script = imported(pytorch_script(trainer_of(SANDWICH).model(), "data.npz"))
    net = script.load_net()
    before = {name: array.clone() for name, array in net.state_dict().items()}
    script.train(net, script.load_examples(), 1)
    assert {name.split(".")[0] for name in moved(before, net.state_dict())} == {"dense2", "dense5"}
