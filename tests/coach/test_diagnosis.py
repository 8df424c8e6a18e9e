"""Each fault is named, and its repair does what was claimed. Counts are a benchmark's."""

import math

import pytest

from nablab.coach import Trials, describe, diagnose
from nablab.coach.causes import roughly
from nablab.coach.evidence import Evidence
from nablab.presets import PRESETS
from nablab.spec import RunSpec
from nablab.spec.changes import merged
from nablab.training.figures import figure, percent
from tests.coach.records import train
from tests.training.nets import dense, layer

TRIALS, NO_TRIALS = Trials(), Trials(budget=0)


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


def findings_of(run, trials=TRIALS, **options):
    return diagnose(run.records[-1], trials, **options)


def with_rate(given, rate):
    return merged(given, {"optimizer": {"learning_rate": rate}})


RELU, ZEROS = dense(16, "relu"), dense(8, "relu", init="zeros")
FEW = {"id": "moons", "noise": 0.3, "train_examples": 30}
FORGETFUL = layer("lstm", units=12, gate_bias=0)
SPIRAL = spec("spiral", [dense(16)] * 2, epochs=200)
HALVING = {"type": "exponential", "factor": 0.5}
BOTTLENECK = spec("circle", [dense(1), dense(8)], rate=0.03, epochs=200)
CRUSHED = spec("spiral", [dense(8)] * 2, "sgd", 0.3, 200, regularization={"l2": 10_000})
HARD = {"loss": {"type": "triplet", "mining": "hard"}, "training": {"batch_size": 128}}
SICK = [
    ("The inputs aren’t scaled", spec({"id": "penguins", "normalize": "none"}, [dense(8)])),
    ("The net isn’t told enough", spec({"id": "xor", "features": ["x"]}, [RELU])),
    ("The output doesn’t suit the data", spec("plane", [], output={"activation": "relu"})),
    ("The units started as copies", spec("circle", [ZEROS])),
    ("The units started as copies", spec("circle", [layer("parallel", branches=[[ZEROS]] * 2)])),
    ("The net is only a straight line", spec("xor", [dense(8, "linear")] * 2)),
    ("The learning rate is too high", with_rate(SPIRAL, 3)),
    ("The learning rate is too high", spec("plane", [], "sgd", 1000)),
    ("The learning rate is too high", spec("circle", [RELU] * 3, rate=2)),
    ("The learning rate is too low", spec("moons", [dense(8)], "sgd", 1e-5)),
    ("The learning rate fell too soon", merged(SPIRAL, {"optimizer": {"schedule": HALVING}})),
    ("The gradient explodes", spec("moons", [RELU | {"init_scale": 1e8}] * 6, "sgd")),
    ("The units are saturated", spec("digits", [dense(16, init_scale=40)], "sgd", 0.1, 10)),
    ("The gradient vanishes", spec("circle", [dense(8, "sigmoid")] * 8, "sgd", 0.1)),
    ("The gradient vanishes through time", spec("recall", [FORGETFUL], epochs=3)),
    (
        "The net has too few examples",
        spec({"id": "digits", "train_examples": 30}, [RELU], epochs=400),
    ),
    (
        "The net is memorizing",
        spec({"id": "moons", "noise": 0.4}, [dense(64, "relu")] * 2, epochs=400),
    ),
    ("The embeddings have collapsed", spec("digits", [dense(8)], output={"units": 2}, **HARD)),
    ("The run is too short", merged(SPIRAL, {"training": {"epochs": 5}})),
    ("The net is too shallow", spec("circle", [])),
    ("Layer 1 is too narrow", BOTTLENECK),
    ("L2 is too strong", CRUSHED),
]


@pytest.mark.parametrize(("title", "sick"), SICK, ids=[title for title, _ in SICK])
def test_the_cause_comes_first_and_its_repair_ends_as_it_was_tried(title, sick):
    run = train(sick)
    finding, *_ = findings_of(run)
    assert finding.title == title
    assert finding.evidence
    repaired = train(finding.fix)
    claimed = {score.label: score.after for score in finding.tried}
    assert finding.tried[-1].after in (percent(repaired.accuracy), figure(repaired.accuracy))
    if finding.fix.loss == sick.loss:
        assert claimed["validation cost"] == figure(repaired.cost)
        assert repaired.cost < run.cost
    assert repaired.accuracy >= run.accuracy


@pytest.mark.parametrize("trials", [TRIALS, NO_TRIALS], ids=["tried", "untried"])
@pytest.mark.parametrize("sick", [BOTTLENECK, CRUSHED, with_rate(CRUSHED, 30)])
def test_repairs_come_to_an_end(sick, trials):
    run, fixes = train(sick), []
    while (findings := findings_of(run, trials)) and findings[0].changes:
        fixes.append(findings[0].fix)
        assert len(fixes) <= 3
        run = train(fixes[-1])
    assert run.accuracy > 0.9


@pytest.mark.parametrize("trials", [TRIALS, NO_TRIALS], ids=["tried", "untried"])
@pytest.mark.parametrize("sick", [sick for _, sick in SICK])
def test_a_message_names_only_what_the_net_has(sick, trials):
    has = sick.model_dump_json(exclude_defaults=True)
    for finding in findings_of(train(sick), trials):
        said = f"{finding.title} {finding.message}".lower()
        for word in ("sigmoid", "relu", "dropout", "l1", "l2", "warm", "augment"):
            assert word not in said or word in has
        assert finding.layer is None or int(finding.layer.split(".")[0]) <= len(sick.layers) + 1


def test_a_net_that_reads_its_answer_is_told_so_however_well_it_scores():
    layers = [layer("embedding"), layer("conv1d", causal=False)]
    run = train(spec("first-names", layers, epochs=2))
    [finding] = findings_of(run)
    assert run.accuracy > 0.95
    assert (finding.code, finding.fix.layers[1].causal) == ("sees_the_answer", "auto")
    assert train(finding.fix).accuracy < 0.5


def test_a_finding_points_to_the_layer_at_fault():
    [finding] = findings_of(train(spec("circle", [RELU, RELU, ZEROS])))
    assert (finding.code, finding.layer) == ("symmetry", "3")


def test_a_slow_run_that_will_arrive_is_left_in_peace():
    run = train(spec("spiral", [dense(8)] * 2, rate=1.5e-4, epochs=5000), looks=4)
    assert run.accuracy > 0.96
    assert not any(diagnose(record, TRIALS) for record in run.records)


def test_a_bottleneck_alone_is_widened():
    [finding] = findings_of(train(BOTTLENECK))
    assert finding.changes == ["Widen layer 1 to 32 units"]


def test_the_optimizer_is_not_blamed_for_its_rate():
    sick = spec("digits", [RELU], "sgd", 1e-6, 20, regularization={"l1": 500})
    titles = {finding.title for finding in findings_of(train(sick))}
    assert titles - {"Units have died"} == {"L1 is too strong", "The learning rate is too low"}


def test_two_faults_that_hide_each_other_are_both_named():
    findings = findings_of(train(spec("circle", [ZEROS], rate=1e-6, epochs=100)))
    assert [one.code for one in findings] == ["symmetry", "learning_rate_too_low"]
    assert train(findings[0].fix).accuracy > 0.95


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
@pytest.mark.parametrize("trials", [TRIALS, NO_TRIALS], ids=["tried", "untried"])
def test_a_healthy_run_is_left_in_peace_from_start_to_end(healthy, trials):
    assert not any(diagnose(record, trials) for record in train(healthy, looks=6).records)


@pytest.mark.parametrize(
    ("early", "title", "named"),
    [
        (with_rate(SPIRAL, 3), "The learning rate was too high", "the rate was 3,"),
        (merged(SPIRAL, {"regularization": {"l2": 5000}}), "L2 was too strong", "L2 was 5,000"),
    ],
)
def test_an_earlier_setting_is_named(early, title, named):
    finding, *_ = findings_of(train(early, looks=4, later={2: SPIRAL}))
    assert finding.title == title
    assert "Until step 1,300" in finding.message
    assert named in finding.message
    assert finding.fix.optimizer == SPIRAL.optimizer


@pytest.mark.parametrize("rate", [0, 1e-7])
def test_a_rate_that_is_dropped_with_far_to_go(rate):
    run = train(SPIRAL, looks=20, later={1: with_rate(SPIRAL, rate)})
    for record in (run.records[3], run.records[-1]):
        [finding] = diagnose(record, TRIALS)
        assert "After step 130 " in finding.message
        assert finding.tried[0].before == figure(run.cost)  # even while the run is under way


@pytest.mark.parametrize("data", ["circle", {"id": "blobs", "noise": 2}])
def test_a_rate_that_is_dropped_once_the_net_has_arrived(data):
    healthy = spec(data, [RELU], epochs=60)
    assert findings_of(train(healthy, looks=10, later={6: with_rate(healthy, 1e-7)})) == []


def test_the_baseline_is_that_of_the_loss_in_force():
    def baseline(activation):
        run = train(spec("circle", [], epochs=1, output={"activation": activation}))
        return Evidence(run.records[-1]).baseline

    assert baseline("tanh") == pytest.approx(0.25, abs=0.01)  # the variance of a coin
    assert baseline("sigmoid") == pytest.approx(math.log(2), abs=0.01)


def test_a_net_too_costly_to_try_gets_an_untried_repair():
    finding, *_ = findings_of(train(with_rate(SPIRAL, 3)), NO_TRIALS, pause=pytest.fail)
    assert (finding.changes, finding.tried) == (["Set the learning rate to 0.01"], [])


def test_trials_are_remembered_and_can_be_given_up():
    run, trials, pauses = train(CRUSHED), Trials(), []

    def give_up():
        pauses.append(None)
        if len(pauses) == 5:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        findings_of(run, trials, pause=give_up)
    resumed = findings_of(run, trials)
    assert resumed == findings_of(run, Trials()) == findings_of(run, trials, pause=pytest.fail)


def test_a_repair_keeps_to_what_is_allowed():
    run = train(spec("spiral", [dense(16)] * 2, rate=0.003, epochs=50))
    for locked in ("training", "optimizer"):
        given = getattr(run.records[-1].model.spec, locked)
        finding, *_ = findings_of(run, allowed=lambda fix: getattr(fix, locked) == given)  # noqa: B023
        assert finding.tried
        assert getattr(finding.fix, locked) == given


def test_a_run_without_validation_is_tried_on_its_training_examples():
    finding, *_ = findings_of(train(spec({"id": "circle", "validation": 0}, [ZEROS])))
    assert [score.label for score in finding.tried] == ["training cost", "training accuracy"]


def test_the_evidence_is_of_the_weights_that_early_stopping_kept():
    run = train(
        spec(FEW, [dense(64, "relu")] * 2, training={"epochs": 400, "early_stopping": 1000})
    )
    assert describe(run.records[-1]) == []
    assert all(one.tried[0].before == figure(run.cost) for one in findings_of(run))


@pytest.mark.parametrize(
    ("share", "words"),
    [(1e-7, "under 0.1%"), (0.034, "3.4%"), (0.97, "97%"), (1e20, "over 1,000%")],
)
def test_evidence_stays_short_at_any_size(share, words):
    assert roughly(share) == words
