"""The coach on autoencoders, GANs and diffusion, and the measures that it goes by."""

from dataclasses import replace

import numpy as np
import pytest

from nablab.coach import Trials, describe, diagnose
from nablab.coach.generative_measures import coverage, precision
from nablab.presets import PRESETS
from nablab.presets.starters import starters
from nablab.spec import RunSpec
from nablab.spec.data import DataSpec
from nablab.tasks.generative import examples_of
from nablab.training.figures import figure
from tests.coach.records import train
from tests.views.nets import dense, model

TRIALS = Trials()
RELU = dense(32, "relu")


def spec(data, layers, loss, rate, steps=1_500, **optimizer):
    adam = {"type": "adam", "learning_rate": rate, "schedule": {"type": "cosine"}} | optimizer
    training = {"batch_size": 64, "steps": steps, "validate_every": steps}
    return RunSpec.model_validate(
        {
            "data": {"id": data},
            "layers": layers,
            "loss": loss,
            "optimizer": adam,
            "training": training,
        }
    )


def autoencoder(rate=0.01, noise=0, **code):
    layers = [dense(64, "relu"), {"type": "latent", "units": 8} | code, dense(64, "relu")]
    return spec("digits", layers, {"type": "reconstruction", "noise": noise}, rate, 600)


def gan(noise_size, units=32):
    judge = [dense(units, "leaky_relu")] * 2
    return {"type": "gan", "noise_size": noise_size, "discriminator": judge}


SICK = [
    ("mode_collapse", spec("ring", [RELU] * 3, gan(2), 0.03, 3_000)),
    ("discriminator_won", spec("digits", [dense(64, "relu")] * 2, gan(16, 64), 0.01, 2_000)),
    ("collapsed_posterior", autoencoder(variational=True, beta=30)),
    ("wide_code", autoencoder(units=64)),
    ("wide_code", spec("penguins", [RELU, RELU], {"type": "reconstruction"}, 0.01, 300)),
    ("learning_rate_too_low", spec("moons", [RELU], {"type": "diffusion", "steps": 10}, 1e-7)),
    ("diverged", autoencoder(rate=1e30)),
]


@pytest.mark.parametrize(("code", "sick"), SICK, ids=[code for code, _ in SICK])
def test_a_fault_is_named_and_its_repair_ends_as_it_was_tried(code, sick):
    [record] = train(sick).records
    found = diagnose(record, TRIALS)[0]
    assert found.code == code
    repaired = train(found.fix)
    assert [one.after for one in found.tried] == [figure(repaired.accuracy)]
    assert diagnose(repaired.records[0], TRIALS) == []
    untried = diagnose(record, Trials(budget=0))[0]
    assert (untried.code, untried.tried, bool(untried.changes)) == (code, [], True)
    assert [one.code for one in describe(record)] == ["diverged"] * (code == "diverged")


@pytest.mark.parametrize(
    "healthy",
    [
        *(one.spec for one in PRESETS if one.id in ("ring-gan", "digits-vae")),
        autoencoder(units=64, noise=0.5),
        autoencoder(units=64, variational=True, beta=0.1),
    ],
)
def test_a_healthy_net_hears_nothing(healthy):
    assert [diagnose(record, Trials(budget=0)) for record in train(healthy, 5).records] == [[]] * 5


@pytest.mark.parametrize("data", ["moons", "breast-cancer"])
def test_the_starters_work(data):
    found = starters(DataSpec(id=data))
    assert found.keys() == {"predict", "compress", "generate"}
    compressed, generated = (train(found[one]).records[0] for one in ("compress", "generate"))
    scores = compressed.model.task.evaluate(compressed.model, compressed.model.dataset.validation)
    assert scores.accuracy < scores.baseline / 2
    assert min(coverage(generated.model), precision(generated.model)) > 0.8
    assert diagnose(compressed, TRIALS) == diagnose(generated, TRIALS) == []


def test_the_measures_count_blobs_and_strays(monkeypatch):
    net = model({"id": "ring"}, [], 0, loss=gan(2))
    train_split = net.dataset.train
    rows = train_split.rows[train_split.targets[train_split.rows] < 3]
    three_blobs = examples_of(net.dataset, replace(train_split, rows=rows))
    monkeypatch.setattr(net.task, "draw", lambda _, count, seed: three_blobs[:count])
    assert coverage(net) == pytest.approx(3 / 8, abs=0.01)
    three_blobs[::4] = np.zeros(2)
    assert precision(net) == 0.75
