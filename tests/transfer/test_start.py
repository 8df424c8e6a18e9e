"""Starting from another run's weights."""

import time
from contextlib import closing

import numpy as np
import pytest

import nablab
from nablab.data.uploads.intake import take_in
from nablab.runs import Runs, WrongState
from nablab.spec import RunSpec, SpecError
from nablab.sweeps import Arm, Sweeps
from nablab.sweeps.design import rate_trial
from tests.specs import small


@pytest.fixture
def runs(tmp_path):
    with closing(Runs(tmp_path)) as runs:
        yield runs


def train(runs, spec, paused=False):
    run = runs.create(RunSpec.model_validate(spec), paused)
    while runs.get(run.id).active:
        time.sleep(0.01)
    return runs.get(run.id)


def dense(units, **more):
    return {"type": "dense", "units": units, "activation": "tanh"} | more


def test_matching_layers_keep_their_weights_and_the_run_outlives_its_source(runs, tmp_path):
    source = train(runs, small(layers=[dense(4), {"type": "batch_norm"}, dense(5)]))
    theirs = runs.model(source.id).parameters
    layers = [dense(4, frozen=True), {"type": "batch_norm"}, dense(6)]
    spec = small(layers=layers, data={"id": "circle"}, start={"run": source.id})
    run = train(runs, spec, paused=True)
    assert run.inherited == ["1", "2"]
    runs.delete(source.id)
    runs.resume(run.id)
    while runs.get(run.id).active:
        time.sleep(0.01)
    fork = runs.fork(run.id, 3, {"layers": [dense(4), *layers[1:]]}, paused=True)
    runs.delete(run.id)
    runs.close()
    with closing(Runs(tmp_path)) as reopened, reopened.rewound(fork.id, 0) as trainer:
        for name in ("1.W", "1.b", "2.gamma", "2.running"):
            np.testing.assert_array_equal(trainer.model().parameters[name], theirs[name])


def test_a_missing_or_unlike_source_is_refused_and_nothing_is_left(runs, tmp_path):
    with pytest.raises(SpecError, match="no such run"):
        train(runs, small(start={"run": "../x"}))
    source = train(runs, small())
    with pytest.raises(SpecError, match="No layer has the same"):
        train(runs, small(layers=[dense(7)], start={"run": source.id}))
    assert {one.name for one in (tmp_path / "checkpoints").iterdir()} == {source.id, "unfinished"}


@pytest.mark.parametrize("embedded", [True, False])
def test_shared_tokens_keep_their_weights(runs, embedded):
    layers = [{"type": "embedding", "units": 3}] * embedded + [{"type": "gru", "units": 4}]

    def on(text, **more):
        data = {"id": take_in(text.encode() * 30, "story.txt"), "length": 8}
        return {"data": data, "layers": layers, "training": {"epochs": 1}} | more

    source = train(runs, on("the cat sat on the mat. "))
    run = train(runs, on("a bold zebra, the end! ", start={"run": source.id}), paused=True)
    old, new = runs.model(source.id), runs.model(run.id)
    assert run.inherited == list(new.network.outputs)

    def of_token(model, token):
        index, w, last = model.dataset.tokens.index(token), model.parameters, len(layers) + 1
        read = w["1.E"][index] if embedded else w["1.W"][:, [0, 4 + index]].ravel()
        return [*read, *w[f"{last}.W"][index], w[f"{last}.b"][index]]

    assert old.dataset.tokens.index("t") != new.dataset.tokens.index("t")
    for token in "the ":
        assert of_token(new, token) == of_token(old, token)


def test_a_sweep_and_a_saved_model_carry_it(runs):
    source = train(runs, small())
    spec = RunSpec.model_validate(small(1, start={"run": source.id}))
    sweeps = Sweeps(runs)
    sweep = sweeps.create("two seeds", [Arm(label="a", spec=spec, settings={})], [1, 2])
    while sweeps.get(sweep.id).status == "running":
        time.sleep(0.01)
    run_id = sweeps.get(sweep.id).arms[0].runs[1]
    with runs.rewound(run_id, 0) as trainer:
        np.testing.assert_array_equal(
            trainer.model().parameters["1.W"], runs.model(source.id).parameters["1.W"]
        )
    opened = runs.open(runs.saved(run_id))
    assert opened.inherited == ["1", "2"]
    np.testing.assert_array_equal(
        runs.model(opened.id).parameters["1.W"], runs.model(run_id).parameters["1.W"]
    )


def test_an_autoencoder_pretrains_a_classifier(runs):
    encoder, data = [dense(16), {"type": "latent", "units": 8}], {"id": "digits"}
    shared = {"data": data, "training": {"epochs": 1}}
    loss = {"type": "reconstruction"}
    source = train(runs, shared | {"layers": [*encoder, dense(16)], "loss": loss})
    frozen = [dense(16, frozen=True), dense(8, frozen=True)]
    run = train(runs, shared | {"layers": frozen, "start": {"run": source.id}})
    assert (run.status, run.inherited) == ("finished", ["1", "2"])
    old, new = runs.model(source.id).parameters, runs.model(run.id).parameters
    assert all(np.array_equal(new[name], old[name]) for name in new if name[0] in "12")


def test_the_rate_finder_keeps_the_seed_of_a_run_that_starts_from_another():
    assert rate_trial(RunSpec.model_validate(small())).seed_list() == [0, 1, 2]
    assert rate_trial(RunSpec.model_validate(small(start={"run": "a"}))).seed_list() == [0]


def test_a_model_without_its_examples_can_be_started_from_but_not_forked(runs):
    file = runs.saved(train(runs, small()).id)
    opened = runs.open(file.on_data(file.keep_stand_in()))
    with pytest.raises(WrongState, match="needs the examples"):
        runs.fork(opened.id, opened.step, {}, paused=True)
    assert train(runs, small(start={"run": opened.id})).inherited == ["1", "2"]
    runs.edit(opened.id, {"name": "renamed"})
    assert runs.saved(opened.id).spec.name == "renamed"


def test_a_block_that_is_opened_into_its_layers_keeps_its_weights(runs):
    block = {"type": "transformer", "heads": 2}
    layers = [{"type": "embedding", "units": 16}, block, block, {"type": "layer_norm"}]
    spec = {"data": {"id": "reverse", "length": 3}, "training": {"steps": 3}}
    source = runs.model(source_id := train(runs, spec | {"layers": layers}).id)
    layers[1:2] = [one.model_dump() for one in source.network.summaries[1].opens_into]
    run = train(runs, spec | {"layers": layers, "start": {"run": source_id}}, paused=True)
    assert {"2.2", "3.2", "4.1.2", "5", "6"} <= set(run.inherited)
    before, after = (net.predict(["127"]).outputs for net in (source, runs.model(run.id)))
    np.testing.assert_array_equal(after, before)


def test_fit_starts_from_a_model_but_not_to_score_it_on_what_it_has_seen(tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 2))
    first = nablab.fit(X, X[:, 0] > 0, layers=[dense(4, frozen=True)], epochs=1, seed=3)
    loaded = nablab.load(first.save(tmp_path / "first.safetensors"))
    second = nablab.fit(X[:, ::-1], X[:, 0] > 0, start=loaded, epochs=1).fit(epochs=1)
    np.testing.assert_array_equal(second.weights["1.W"], first.weights["1.W"])
    with pytest.raises(ValueError, match="was trained on"):
        nablab.fit(X, X[:, 0] > 0, start=loaded)
    with pytest.raises(ValueError, match="No layer has the same"):
        nablab.fit(X, X[:, 0] > 0, start=loaded, layers=[7], seed=3)
    with pytest.raises(ValueError, match="takes a model"):
        nablab.fit(X, X[:, 0] > 0, start={"run": "0123"})


@pytest.mark.parametrize("data", ["penguins", "mnist-small"])
def test_what_the_source_trained_on_cannot_be_held_out(runs, data):
    spec = {"data": {"id": data}, "training": {"epochs": 1}}
    source = train(runs, spec | {"seed": 3})
    spec |= {"start": {"run": source.id}}
    with pytest.raises(SpecError, match="was trained on") as caught:
        train(runs, spec)
    assert train(runs, spec | caught.value.fix).status == "finished"
    with pytest.raises(SpecError, match="was trained on"):
        train(runs, spec | {"seed": 3, "data": {"id": data, "validation": 0.5}})
