"""The scripts train as the engine does, and work as files by themselves."""

import re
import subprocess
import sys

import numpy as np
import pytest

from nablab.export.arrays import examples, npz_file
from nablab.export.scripts import numpy_script, pytorch_script
from nablab.registry import ACTIVATIONS
from tests.export.judging import imported, needs_torch, questions
from tests.export.nets import layer, trained, trainer
from tests.servers import PATIENCE

STEPS = 4
TANH = [layer("dense", units=5, activation="tanh")]
ROWS = {"id": "penguins"}
DIGITS = {"id": "digits", "train_examples": 40}
RESIDUAL = [*TANH, layer("residual", layers=[layer("dense", units=7)]), layer("layer_norm")]
DENSE = {
    "a projected shortcut": {
        "layers": [*RESIDUAL, layer("residual", layers=[layer("layer_norm")])]
    },
    "every activation": {
        "data": {"id": "moons"},
        "layers": [layer("dense", units=6, activation=name) for name in ACTIVATIONS],
    },
    "batch norm": {
        "layers": [layer("batch_norm"), *TANH, layer("batch_norm"), layer("dropout", rate=0)]
    },
    "images": {"data": DIGITS, "layers": [layer("flatten"), *TANH]},
    "regression": {"data": {"id": "hills", "features": ["xy", "sin_x"]}},
    "quadratic": {"loss": {"type": "quadratic"}},
    "two-term": {"loss": {"type": "two_term_cross_entropy"}},
    "sigmoids": {"output": {"activation": "sigmoid"}},
    "penalties": {"regularization": {"l1": 5, "l2": 50}},
    "clipping": {"optimizer": {"type": "sgd", "learning_rate": 1, "clip_norm": 0.1}},
    "momentum": {"optimizer": {"type": "momentum", "schedule": {"type": "step", "every": 2}}},
    "adagrad": {"optimizer": {"type": "adagrad", "schedule": {"type": "exponential"}}},
    "rmsprop": {"optimizer": {"type": "rmsprop", "schedule": {"type": "inverse_time"}}},
    "adam": {"optimizer": {"schedule": {"type": "cosine", "warmup_steps": 3}}},
    "adamw": {"optimizer": {"type": "adamw", "weight_decay": 2, "schedule": {"type": "plateau"}}},
}
OTHERS = {
    "conv": {"data": DIGITS, "layers": [layer("conv", activation="relu"), layer("max_pool")]},
    "names": {
        "data": {"id": "first-names", "train_examples": 40},
        "layers": [layer("embedding", units=4), layer("lstm", units=4)],
    },
    "gpt": {
        "data": {"id": "first-names", "train_examples": 40},
        "layers": [
            layer("embedding", units=8),
            layer("positions"),
            layer("conv1d", filters=8, dilation=2),
            layer("positions", kind="sinusoidal"),
            layer("transformer", heads=2, rotary=True),
        ],
    },
    "tags": {
        "data": {"id": "lookahead", "train_examples": 40},
        "layers": [layer("gru", units=4, bidirectional=True)],
    },
}


def full_batch(fields):
    optimizer = {"type": "sgd", "learning_rate": 0.2}
    training = {"batch_size": 10_000, "epochs": STEPS}
    return {"data": ROWS, "layers": TANH, "optimizer": optimizer, "training": training} | fields


def assert_trains_alike(fields, write, load):
    engine = trainer(full_batch(fields), steps=0)
    script = imported(write(engine.model(), "examples.npz"))
    weights, raw = load(script), questions(engine.model())[0]
    before = script.predict(raw, weights)
    script.train(weights, script.load_examples(), STEPS)
    engine.advance(STEPS)
    if "batch_norm" in str(fields):  # its first moving averages are corrected only in the engine
        return assert_same_batch_cost(script, weights, engine)
    after, expected = script.predict(raw, weights), engine.model().predict(raw).outputs
    for ours, theirs in zip(after, expected, strict=True):
        np.testing.assert_allclose(ours[: len(theirs)], theirs, atol=1e-4)
    assert np.abs(after - before).max() > 1e-3
    cost = script.evaluate(weights, script.load_examples())
    return np.testing.assert_allclose(cost, engine.scores("validation").cost, rtol=1e-3)


def assert_same_batch_cost(script, weights, engine):
    X, Y = (script.load_examples()[name] for name in ("X_train", "Y_train"))
    if isinstance(weights, dict):
        A, _ = script.forward(script.columns(X), weights, training=True)
        cost = script.cost(A, script.target_columns(Y, X))
    else:
        cost = script.cost(weights.train(), X, Y).item()
    training = engine.spec.training.model_copy(update={"epochs": STEPS + 1})
    engine.change(engine.spec.model_copy(update={"training": training}))
    np.testing.assert_allclose(cost, engine.advance(1).cost[0], rtol=1e-4)


@pytest.mark.parametrize("name", DENSE)
def test_numpy_takes_the_engines_steps(name):
    assert_trains_alike(DENSE[name], numpy_script, lambda script: script.unpack(script.WEIGHTS))


@needs_torch
@pytest.mark.parametrize("name", DENSE | OTHERS)
def test_pytorch_takes_the_engines_steps(name):
    assert_trains_alike((DENSE | OTHERS)[name], pytorch_script, lambda script: script.load_net())


@needs_torch
@pytest.mark.parametrize(
    "loss",
    [
        {"type": "triplet", "mining": "semi_hard"},
        {"type": "triplet", "mining": "hard"},
        {"type": "pair", "distance": "absolute"},
        {"type": "pair", "distance": "chi_squared"},
    ],
    ids=lambda loss: "-".join(loss.values()),
)
def test_a_siamese_net_has_the_engines_cost(loss):
    from nablab.engine.graph import Pass

    spec = {"data": {"id": "digits"}, "layers": TANH, "loss": loss, "training": {"batch_size": 64}}
    model = trained(spec)
    script, head = imported(pytorch_script(model, "examples.npz")), model.network.head
    X, Y = (script.load_examples()[name][:64] for name in ("X_train", "Y_train"))
    run = Pass(64, {one: model.parameters[one.name] for one in model.network.graph.parameters})
    run[model.network.input][:] = np.moveaxis(script.prepare(X), 0, -1)
    run[head.target][:] = Y
    run.forward(head.loss)
    net = script.load_net()
    np.testing.assert_allclose(script.cost(net, X, Y).item(), run[head.loss].mean(), rtol=1e-4)
    script.train(net, script.load_examples(), 1)
    assert script.cost(net, X, Y).item() < run[head.loss].mean()


def run_file(folder, source, *options):
    (folder / "script.py").write_bytes(source)
    command = [sys.executable, folder / "script.py", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    ("write", "options"),
    [(numpy_script, ["--from-scratch"]), pytest.param(pytorch_script, [], marks=needs_torch)],
)
def test_a_script_alone_learns(tmp_path, write, options):
    layers = [*RESIDUAL, layer("batch_norm"), layer("dropout", rate=0.1)]
    data = ROWS | {"train_examples": 129}  # the last batch has one example
    source = write(trained({"data": data, "layers": layers}, steps=1), "examples.npz")
    printed = run_file(tmp_path, source, "--epochs", "10", *options)
    costs = [float(cost) for cost in re.findall(r"validation cost (\S+)", printed)]
    assert len(costs) == 11
    assert costs[-1] < costs[0] / 2


def test_a_large_set_is_sampled_until_its_file_is_beside_the_script(tmp_path):
    model = trained({"data": {"id": "mnist-small"}})
    source = numpy_script(model, "all.npz")
    assert len(source) < 1 << 20
    assert "all.npz" in run_file(tmp_path, source, "--epochs", "0")
    (tmp_path / "all.npz").write_bytes(npz_file(examples(model.dataset)))
    cost = model.scores(model.dataset.validation).cost
    printed = run_file(tmp_path, source, "--epochs", "0")
    assert printed == f"at the start: validation cost {cost:.4g}\n"
