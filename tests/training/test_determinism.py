"""A spec gives the same bits however it is run, and every setting matters."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import load, save

from nablab.engine.native import memory_planner, tape
from nablab.spec.changes import merged
from tests.training.nets import bits, dense, layer, trainer, weights

NORM, DROPOUT = layer("batch_norm"), layer("dropout", rate=0.3)
SPECS = {
    "dense": {
        "data": {"id": "spiral"},
        "layers": [dense(9), NORM, DROPOUT],
        "training": {"batch_size": 150},
    },
    "sparse": {
        "data": {"id": "mnist-small", "train_examples": 200, "validation": 0.01},
        "layers": [dense(200, activation="relu"), DROPOUT, dense(200, activation="relu")],
        "training": {"batch_size": 70},
    },
    "convolutional": {
        "data": {"id": "mnist-small", "train_examples": 200, "validation": 0.01},
        "augmentation": {"shift": 2, "flip": True, "rotation": 10},
        "layers": [
            layer("conv", filters=12),
            NORM,
            layer("max_pool"),
            layer("conv", filters=16),
            DROPOUT,
            dense(100),
        ],
        "optimizer": {"learning_rate": 0.001, "schedule": {"type": "plateau", "patience": 1}},
        "training": {"batch_size": 60, "early_stopping": 50},
    },
    "recurrent": {
        "data": {"id": "lookahead", "examples": 200},
        "layers": [layer("embedding"), DROPOUT, layer("lstm", units=130, bidirectional=True)],
    },
    "blocks": {
        "data": {"id": "digits"},
        "layers": [
            layer("conv", filters=24, activation="gelu"),
            layer("residual", layers=[layer("conv", filters=24), NORM]),
            layer("parallel", branches=[[layer("conv", filters=20, size=5)], [NORM], [DROPOUT]]),
            layer("avg_pool"),
        ],
        "loss": {"type": "two_term_cross_entropy"},
    },
    "siamese": {
        "data": {"id": "digits"},
        "layers": [dense(500)],
        "loss": {"type": "triplet", "mining": "random"},
        "training": {"batch_size": 130},
    },
}


@pytest.mark.parametrize("name", SPECS)
def test_slices_threads_and_a_restart_change_nothing(name):
    straight, first, second = (trainer(**SPECS[name]) for _ in range(3))
    whole = straight.advance(10)
    parts = [first.advance(2, threads=2), first.advance(3, threads=3)]
    first.histograms(), first.scores("validation")
    second.restore(load(save(first.checkpoint())))
    parts += [second.advance(1, threads=2) for _ in range(5)]
    assert bits(second) == bits(straight)
    assert np.concatenate([part.cost for part in parts]).tolist() == whole.cost.tolist()
    assert [v for part in parts for v in part.validations] == whole.validations


@pytest.mark.parametrize("name", SPECS)
def test_sharing_memory_changes_nothing(name, monkeypatch):
    # Memory that starts as NaNs exposes a kernel that counts on zeros.
    monkeypatch.setattr(memory_planner, "zeros", lambda size, dtype: np.full(size, 0xFF, dtype))
    sharing = trainer(**SPECS[name])
    monkeypatch.setattr(tape, "plan", lambda _, addresses, *rest: (addresses, None))
    apart = trainer(**SPECS[name])
    assert sharing.advance(5).cost.tolist() == apart.advance(5).cost.tolist()
    assert (bits(sharing), sharing.scores("validation")) == (
        bits(apart),
        apart.scores("validation"),
    )


def test_runs_at_once_give_the_bits_they_give_alone():
    def train(spec):
        one = trainer(**spec)
        one.advance(8, threads=2)
        return bits(one)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(train, [*SPECS.values()] * 2)) == [*map(train, SPECS.values())] * 2


def test_dropout_leaves_the_initial_weights_and_the_batch_order_alone():
    frozen = {"optimizer": {"learning_rate": 0}}
    plain = trainer(layers=[dense(8), dense(8)], **frozen)
    dropping = trainer(layers=[dense(8), layer("dropout", rate=1e-12), dense(8)], **frozen)
    for ours, theirs in zip(weights(plain).values(), weights(dropping).values(), strict=True):
        assert (ours == theirs).all()
    assert plain.advance(40).cost.tolist() == dropping.advance(40).cost.tolist()


def changed(base, *parts):
    return [pytest.param(base, part, id=str(part)) for part in parts]


def first_layer(base, **fields):
    return changed(base, *({"layers": [base["layers"][0] | {k: v}]} for k, v in fields.items()))


DENSE = {"layers": [dense(4)], "training": {"epochs": 3}}
IMAGES = {"data": {"id": "digits"}, "layers": [layer("conv")], "training": {"epochs": 1}}
GRU = {"data": {"id": "recall", "examples": 80, "length": 5}, "layers": [layer("gru", units=4)]}
TRIPLET = IMAGES | {"loss": {"type": "triplet"}}
SCHEDULES = ("cosine", "exponential", "inverse_time")


@pytest.mark.parametrize(
    ("base", "part"),
    [
        *changed(DENSE, {"seed": 1}, {"loss": {"type": "quadratic"}}),
        *changed(
            DENSE, *({"data": {k: v}} for k, v in {"noise": 0.3, "normalize": "none"}.items())
        ),
        *changed(DENSE, {"regularization": {"l1": 1}}, {"regularization": {"l2": 1}}),
        *changed(DENSE, {"training": {"batch_size": 31}}, {"training": {"epochs": 4}}),
        *changed(DENSE, {"output": {"init": "zeros"}}, {"output": {"init_scale": 2}}),
        *changed(DENSE, *({"optimizer": {"schedule": {"type": name}}} for name in SCHEDULES)),
        *changed(DENSE, {"optimizer": {"schedule": {"warmup_steps": 5}}}),
        *changed(DENSE, {"optimizer": {"schedule": {"type": "step", "every": 1}}}),
        *changed(DENSE, *({"optimizer": {k: 0.05}} for k in ("learning_rate", "clip_norm"))),
        *changed(DENSE, *({"optimizer": {k: 0.5}} for k in ("beta1", "beta2", "epsilon"))),
        *changed(
            DENSE, {"optimizer": {"bias_correction": False}}, {"optimizer": {"type": "adamw"}}
        ),
        *first_layer(DENSE, units=5, activation="elu", init="he_uniform", init_scale=2),
        *first_layer(IMAGES, filters=3, size=2, stride=2, padding="valid", init="orthogonal"),
        *changed(
            IMAGES, *({"augmentation": a} for a in ({"shift": 1}, {"flip": True}, {"rotation": 5}))
        ),
        *first_layer(
            GRU, gates="simple", gate_bias=2, bidirectional=True, init="orthogonal", init_scale=2
        ),
        *changed(TRIPLET, {"loss": {"margin": 0.5}}, {"loss": {"mining": "hard"}}),
        *changed(TRIPLET, {"loss": {"per_identity": 8}}, {"output": {"units": 5}}),
        *changed(IMAGES | {"loss": {"type": "pair"}}, {"loss": {"distance": "chi_squared"}}),
    ],
)
def test_each_setting_changed_alone_changes_the_weights(base, part):
    usual = trainer(**base)
    other = trainer(**merged(usual.spec, part).model_dump())
    usual.advance(10**6), other.advance(10**6)
    assert weights(usual)["1.W"].tobytes() != weights(other)["1.W"].tobytes()


def test_freshly_compiled_kernels_give_the_bits_of_cached_ones(tmp_path):
    script = f"""
import zlib
from nablab.spec import RunSpec
from nablab.training import Trainer, check, load_data
for given in {list(SPECS.values())!r}:
    spec = check(RunSpec.model_validate(given)).spec
    one = Trainer(spec, load_data(spec))
    one.advance(4)
    print([zlib.crc32(array) for array in one.checkpoint().values()])
"""
    environment = os.environ | {"NABLAB_CACHE": str(tmp_path)}
    fresh, cached = (
        subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in range(2)
    )
    assert any(tmp_path.rglob("*.nbc"))
    assert fresh == cached
