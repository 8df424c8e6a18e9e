"""Each fault is named, and its repair works. The counts over many runs are a benchmark's."""

import re
from pathlib import Path
from typing import get_args

import pytest

from benchmarks.coach import examine
from benchmarks.coach_cases import Cases
from nablab.coach.diagnosis import RULES
from nablab.coach.findings import Code
from nablab.coach.wording import roughly
from nablab.presets import PRESETS
from nablab.spec import RunSpec
from nablab.spec.changes import merged
from tests.training.nets import dense, layer


def spec(data, layers, optimizer="adam", rate=0.01, epochs=30, **more):
    return RunSpec.model_validate(
        {
            "data": {"id": data} if isinstance(data, str) else data,
            "layers": layers,
            "optimizer": {"type": optimizer, "learning_rate": rate},
            "training": {"epochs": epochs},
        }
        | more
    )


RELU, ZEROS = dense(16, "relu"), dense(8, "relu", init="zeros")
FEW = {"id": "moons", "noise": 0.3, "train_examples": 30}
FORGETFUL = layer("lstm", units=12, gate_bias=0)
SPIRAL = spec("spiral", [dense(16)] * 2, epochs=60)
HALVING = {"type": "exponential", "factor": 0.5}
SICK = [
    ("unnormalized_inputs saturated", spec({"id": "penguins", "normalize": "none"}, [dense(8)])),
    ("symmetry", spec("circle", [ZEROS])),
    ("symmetry", spec("circle", [layer("parallel", branches=[[ZEROS], [ZEROS]])])),
    ("no_nonlinearity", spec("xor", [dense(8, "linear")] * 2)),
    ("learning_rate_too_high saturated", spec("spiral", [dense(16)] * 2, rate=3)),
    ("learning_rate_too_high diverged", spec("plane", [], "sgd", 1000)),
    ("learning_rate_too_high dead_units", spec("circle", [RELU] * 3, rate=2)),
    ("learning_rate_too_low", spec("moons", [dense(8)], "sgd", 1e-5)),
    ("learning_rate_too_low", merged(SPIRAL, {"optimizer": {"schedule": HALVING}})),
    ("exploding_gradient diverged", spec("moons", [RELU | {"init_scale": 1e8}] * 6, "sgd")),
    ("saturated", spec("digits", [dense(16, "sigmoid", init_scale=40)], "sgd", 0.1, 10)),
    ("vanishing_gradient", spec("circle", [dense(8, "sigmoid")] * 8, "sgd", 0.1)),
    ("vanishing_gradient", spec({"id": "recall", "length": 40}, [FORGETFUL], epochs=2)),
    ("overfitting", spec(FEW, [dense(64, "relu")] * 2, epochs=400)),
    ("underfitting", spec("spiral", [dense(2)], epochs=100)),
    (
        "collapsed_embeddings",
        spec(
            "digits",
            [dense(8)],
            epochs=10,
            loss={"type": "triplet", "mining": "hard"},
            output={"units": 2},
            training={"batch_size": 128},
        ),
    ),
]


@pytest.mark.parametrize(("codes", "sick"), SICK, ids=[codes for codes, _ in SICK])
def test_the_root_cause_comes_first_and_its_repair_works(codes, sick):
    findings, before = examine(sick)
    assert [finding.code for finding in findings] == codes.split()
    assert findings[0].evidence
    assert findings[0].changes
    assert examine(findings[0].fix)[1] < 0.85 * before


@pytest.mark.parametrize(
    "healthy",
    [
        *(one.spec for one in PRESETS if one.id in ("spiral", "hills", "digits", "recall")),
        # The settings of sick runs, where they do no harm.
        spec("blobs", [dense(8, "linear")] * 2),
        spec("blobs", [], output={"init": "zeros"}),
        spec({"id": "circle", "normalize": "none"}, [RELU]),
        spec({"id": "blobs", "noise": 2}, [RELU]),
        spec("moons", [dense(8)], "sgd", 2, 100),
        merged(spec("blobs", [RELU]), {"optimizer": {"schedule": HALVING}}),
    ],
)
def test_a_healthy_run_is_left_in_peace_from_start_to_end(healthy):
    assert examine(healthy, looks=6)[0] == []


def with_rate_dropped(healthy, tenths, rate=1e-7):
    dropped = merged(healthy, {"optimizer": {"learning_rate": rate}})
    return examine(healthy, looks=10, later={tenths: dropped})


@pytest.mark.parametrize(
    ("healthy", "tenths", "rate"),
    [
        (SPIRAL, 2, 0),
        (spec("spiral", [dense(8)] * 2, epochs=40), 7, 1e-7),
        (spec("digits", [RELU], rate=0.002, epochs=10), 6, 1e-7),  # not stuck, but still gaining
    ],
)
def test_a_rate_that_is_dropped_with_far_to_go(healthy, tenths, rate):
    findings, before = with_rate_dropped(healthy, tenths, rate)
    assert [one.title for one in findings] == ["The learning rate fell too soon"] * (10 - tenths)
    assert findings[-1].fix.optimizer.learning_rate >= healthy.optimizer.learning_rate
    assert examine(findings[-1].fix)[1] < 0.85 * before


@pytest.mark.parametrize("data", ["circle", {"id": "blobs", "noise": 2}])
def test_a_rate_that_is_dropped_once_the_net_has_arrived(data):
    assert with_rate_dropped(spec(data, [RELU], epochs=60), tenths=6)[0] == []


def test_balancing_the_classes_owns_up_to_its_cost(tmp_path, monkeypatch):
    monkeypatch.setenv("NABLAB_HOME", str(tmp_path))
    [finding], before = examine(RunSpec.model_validate(Cases(0).class_imbalance()))
    assert finding.code == "class_imbalance"
    assert "raises the validation cost" in finding.changes[-1]
    findings, after = examine(finding.fix)
    assert findings == []
    assert after > before


def test_the_manual_lists_the_rules_in_their_order():
    manual = (Path(__file__).parents[2] / "docs/coach.md").read_text("utf-8")
    listed = re.findall(r"^\| `(\w+)` \|", manual.partition("| Code, in order")[2], re.MULTILINE)
    assert listed == [rule.__name__ for rule in RULES] == list(get_args(Code))


@pytest.mark.parametrize(
    ("share", "words"),
    [(1e-7, "under 0.1%"), (0.034, "3.4%"), (0.97, "97%"), (1e20, "over 1,000%")],
)
def test_evidence_stays_short_at_any_size(share, words):
    assert roughly(share) == words
