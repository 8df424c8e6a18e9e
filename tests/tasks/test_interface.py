"""A task that the trainer has never heard of: two objectives, a tensor target and a series."""

from dataclasses import replace
from typing import Literal

import jax
import numpy as np
import pytest

from nablab.engine.graph import Input
from nablab.engine.ops.losses import Quadratic
from nablab.layers.dense import affine
from nablab.registry import LAYERS, LOSSES, TASKS
from nablab.spec import RunSpec
from nablab.spec.losses import Loss
from nablab.tasks import Head, Objective, Task
from nablab.training import Trainer, check, load_data


class TakingTurns(Loss):
    task = "taking_turns"

    type: Literal["taking_turns"] = "taking_turns"


class TakeTurns(Task):
    """The output layer descends the squared error, and then the hidden one its triple."""

    name, gives = "taking_turns", ""

    def head(self, hidden, context):
        below = tuple(hidden.node.graph.parameters)
        z, y = affine(hidden.node, 2, self.spec.output, context.name), Input((2,))
        error = Quadratic(z, y)
        triple = 3 * error
        objectives = Objective(error, z.inputs[1:]), Objective(triple, below)
        return Head(z, "linear", z, y, error, objectives=objectives, series={"triple": triple})

    def predict(self, model, raw_inputs):
        raise NotImplementedError


def test_objectives_take_turns_on_their_own_parameters(monkeypatch):
    monkeypatch.setitem(LOSSES, "taking_turns", TakingTurns)
    monkeypatch.setitem(TASKS, "taking_turns", TakeTurns)
    given = {
        "data": {"id": "xor"},
        "layers": [{"type": "dense", "units": 3, "activation": "tanh"}],
        "loss": {"type": "taking_turns"},
        "optimizer": {"type": "sgd", "learning_rate": 0.1},
        "training": {"batch_size": 10**6, "epochs": 4, "validate_every": 1},
    }
    spec = check(RunSpec.model_validate(given)).spec
    data = load_data(spec)
    splits = {name: getattr(data, name) for name in ("train", "validation")}
    data = replace(data, **{name: replace(s, targets=s.inputs) for name, s in splits.items()})
    trainer = Trainer(spec, data)
    x, p = data.train.inputs[data.train.rows], trainer.model().parameters

    def error(p):
        z = jax.numpy.tanh(x @ p["1.W"].T + p["1.b"]) @ p["2.W"].T + p["2.b"]
        return ((z - x) ** 2).sum(1).mean()

    costs = []
    for _ in range(4):
        costs.append(float(error(p)))
        for layer, factor in (("2", 1), ("1", 3)):
            gradient = jax.grad(error)(p)
            p = p | {
                name: p[name] - 0.1 * factor * gradient[name] for name in p if name[0] == layer
            }

    progress = trainer.advance(4)
    np.testing.assert_allclose(progress.cost, costs, rtol=1e-4)
    np.testing.assert_allclose(progress.series["triple"], 3 * progress.cost, rtol=1e-5)
    last = progress.validations[-1]
    assert last.series == {"triple": pytest.approx(3 * last.cost, rel=1e-4)}
    for name, array in trainer.model().parameters.items():
        np.testing.assert_allclose(array, p[name], atol=1e-5)


def test_a_name_can_be_taken_once():
    with pytest.raises(ValueError, match="'dense' is taken by another layer"):
        LAYERS["dense"] = LAYERS["dropout"]
