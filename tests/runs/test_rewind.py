"""Rewinding and forking, against runs that simply took the same steps."""

import gc
import weakref
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import optax
import pytest

from nablab.runs import UnknownRun, admission, checkpoints, pacing, rewind, store
from nablab.runs.checkpoints import Position, surplus
from nablab.runs.listing import listed
from nablab.training.state import ProbeStep, TrainState
from tests.runs.test_manager import curves, halted, open_runs, start, step  # noqa: F401
from tests.servers import eventually
from tests.specs import DIVERGING, ENDLESS, small, stateful
from tests.training.nets import bits

# ruff: noqa: F811 (a fixture)


def bits_at(runs, run_id, at):
    with runs.rewound(run_id, at) as trainer:
        assert trainer.step == at
        return bits(trainer)


def weights_now(runs, run_id):
    return {f"weights/{n}": w.tobytes() for n, w in runs.model(run_id).parameters.items()}


def steered(runs):
    """A finished run of 50 steps with three live changes, and its weights along the way."""
    run_id, seen = start(runs, stateful(3), paused=True), {}
    changes = {
        7: {"optimizer": {"learning_rate": 0.1}},
        19: {"regularization": {"l2": 0.5}},
        30: {"training": {"epochs": 5}},
    }
    for at in (3, 7, 12, 19, 30):
        step(runs, run_id, at - runs.get(run_id).step)
        seen[at] = weights_now(runs, run_id)
        runs.edit(run_id, changes.get(at, {}))
    assert halted(runs, run_id).step == 50
    return run_id, seen


def fork(runs, run_id, at, **changes):
    return halted(runs, runs.fork(run_id, at, changes).id).id


@pytest.mark.parametrize("lost", [False, True])
def test_rewinding_gives_the_weights_that_the_run_had(open_runs, tmp_path, lost):
    runs = open_runs()
    run_id, seen = steered(runs)
    runs.close()
    for file in list(tmp_path.rglob("*.safetensors")) * lost:
        file.unlink()
    runs = open_runs()
    for at in (12, 30, 3, 19, 7, 7, 12):
        assert seen[at].items() <= bits_at(runs, run_id, at).items()


@pytest.mark.parametrize("at", [0, 5, 7, 25, 30, 50])
def test_a_fork_with_no_change_repeats_its_parent_and_outlives_it(open_runs, at):
    runs = open_runs()
    parent, _ = steered(runs)
    expected = curves(runs, parent), bits_at(runs, parent, 50), runs.get(parent).changes
    child = runs.fork(parent, at, {}, paused=True).id
    runs.delete(parent)
    runs.close()
    runs = open_runs()
    runs.resume(child)
    assert halted(runs, child).status == "finished"
    assert (curves(runs, child), bits_at(runs, child, 50), runs.get(child).changes) == expected


def test_a_fork_can_be_rewound_and_forked_on_both_sides_of_its_change(open_runs):
    runs = open_runs()
    parent = halted(runs, start(runs, stateful(5, histogram_every=4))).id
    other = {"optimizer": {"type": "rmsprop"}, "training": {"batch_size": 16, "epochs": 9}}
    child = fork(runs, parent, 13, **other)
    grandchild = fork(runs, child, 21, optimizer={"type": "adam"})
    assert bits_at(runs, child, 12) == bits_at(runs, parent, 12)
    assert bits_at(runs, child, 14) != bits_at(runs, parent, 14)
    final = weights_now(runs, grandchild)
    runs.close()
    runs = open_runs()
    assert final.items() <= bits_at(runs, grandchild, 45).items()
    for at in (4, 13, 17, 21, 30):
        twin = fork(runs, grandchild, at)
        assert curves(runs, twin) == curves(runs, grandchild)
        assert weights_now(runs, twin) == final


def between_pieces(monkeypatch, do):
    """Have a fork copy one row at a time, and call `do` whenever it lets go of the database."""
    monkeypatch.setattr(store, "_PIECE", 1)
    monkeypatch.setattr(store, "time", SimpleNamespace(sleep=lambda _: do()))


def test_other_runs_train_while_a_fork_is_copied_out_of_sight(open_runs, monkeypatch):
    runs = open_runs()
    parent = halted(runs, start(runs, small(histogram_every=5))).id
    other, counts = start(runs, small(ENDLESS), paused=True), []
    between_pieces(
        monkeypatch, lambda: (step(runs, other, 1), counts.append(len(listed(runs.store))))
    )
    child = runs.fork(parent, 33, {}, paused=True).id
    assert runs.get(other).step == len(counts) > 6
    assert (set(counts), len(listed(runs.store))) == ({2}, 3)
    shared, copy = runs.history(parent, until=33), runs.history(child)
    assert list(copy.metrics_json(None, None)) == list(shared.metrics_json(None, None))
    assert list(copy.histograms_json(None)) == list(shared.histograms_json(None))


@pytest.mark.parametrize("mishap", [UnknownRun, KeyboardInterrupt])
def test_a_fork_that_is_cut_short_leaves_nothing(open_runs, monkeypatch, tmp_path, mishap):
    runs = open_runs()
    parent = halted(runs, start(runs, small())).id

    def cut_short():
        if mishap is KeyboardInterrupt:  # like a kill, it gives no chance to clear up
            raise mishap
        with suppress(UnknownRun):
            runs.delete(parent)

    between_pieces(monkeypatch, cut_short)
    with pytest.raises(mishap):
        runs.fork(parent, 50, {})
    monkeypatch.undo()
    runs.close()
    stored = {run_id for (run_id,) in open_runs().store.query("SELECT id FROM runs")}
    folders = {folder.name for folder in (tmp_path / "checkpoints").iterdir()} - {"unfinished"}
    assert stored == folders == ({parent} if mishap is KeyboardInterrupt else set())


def test_a_rewound_trainer_is_freed_when_nobody_looks(open_runs, monkeypatch):
    for module in (admission, rewind):
        monkeypatch.setattr(module, "IDLE_SECONDS", 0.2)
    runs = open_runs()
    with runs.rewound(halted(runs, start(runs, small())).id, 7) as trainer:
        kept = weakref.ref(trainer)
    del trainer
    eventually(lambda: gc.collect() >= 0 and kept() is None)


def test_a_rewound_trainer_gives_way_to_runs(open_runs):
    runs = open_runs(memory_budget=40 << 20)  # for two small nets
    with runs.rewound(halted(runs, start(runs, small())).id, 7) as trainer:
        kept = weakref.ref(trainer)
    del trainer
    start(runs, small(ENDLESS, pace=10))
    eventually(lambda: gc.collect() >= 0 and kept() is None)


def test_a_steered_fork_no_longer_follows_its_parent(open_runs):
    runs = open_runs()
    child = runs.fork(steered(runs)[0], 5, {}, paused=True).id
    runs.edit(child, {"optimizer": {"learning_rate": 0.02}})
    runs.resume(child)
    assert [change.step for change in halted(runs, child).changes] == [5]


def test_a_new_adam_starts_afresh_as_optax_would(open_runs):
    runs = open_runs()
    parent = halted(runs, start(runs, small(optimizer={"type": "momentum"}))).id
    child, adam, state = fork(runs, parent, 30, optimizer={"type": "adam"}), optax.adam(0.01), None
    for at in (30, 31, 32):
        with runs.rewound(child, at) as trainer:
            rehearsal = ProbeStep(TrainState.of(trainer))
            w = trainer.model().parameters["1.W"]
        rehearsal.forward()
        rehearsal.backward()
        gradient = rehearsal.run.gradients[rehearsal.network.graph.parameters[0]]
        change, state = adam.update(gradient, state or adam.init(w))
        with runs.rewound(child, at + 1) as trainer:
            np.testing.assert_allclose(trainer.model().parameters["1.W"], w + change, atol=1e-6)


def test_early_stopping_switched_on_keeps_no_weights_from_before_the_fork(open_runs):
    runs = open_runs()
    parent = halted(runs, start(runs, small())).id
    frozen = {"optimizer": {"learning_rate": 0}, "training": {"early_stopping": 1}}
    child = fork(runs, parent, 20, **frozen)
    assert "Stopped early" in runs.get(child).message
    assert weights_now(runs, child).items() <= bits_at(runs, parent, 20).items()


def test_a_diverged_run_can_be_saved_by_a_fork(open_runs):
    runs = open_runs()
    parent = halted(runs, start(runs, DIVERGING))
    assert runs.get(fork(runs, parent.id, parent.step)).status == parent.status == "diverged"
    gentler = fork(runs, parent.id, 1, optimizer={"learning_rate": 0.1})
    assert runs.get(gentler).status == "finished"


def test_looking_back_changes_no_bit_and_checkpoints_stay_few(open_runs, monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoints, "MOST_CHECKPOINTS", 3)
    monkeypatch.setattr(pacing, "_CHECKPOINT_INTERVAL", 0)
    monkeypatch.setattr(pacing, "_CHECKPOINT_SHARE", 100)
    runs = open_runs()
    watched = start(runs, stateful(ENDLESS, pace=2000))
    for least in (50, 200, 400, 600):
        reached = eventually(lambda: runs.get(watched).step, least.__lt__)
        bits_at(runs, watched, reached // 2), bits_at(runs, watched, reached)
    alone = start(runs, stateful(ENDLESS), paused=True)
    step(runs, alone, runs.pause(watched).step)
    assert weights_now(runs, watched) == weights_now(runs, alone)
    assert len(list((tmp_path / "checkpoints" / watched).iterdir())) == 3


def test_thinning_keeps_the_newest_and_leaves_no_wide_gap():
    kept = []
    for at in range(1, 3001):
        kept.append(Position(at, 0))
        kept = sorted(set(kept) - set(surplus(kept, 30)))
    assert (len(kept), kept[-1].step) == (30, 3000)
    assert np.diff([0, *(mark.step for mark in kept)]).max() <= 2 * 3000 / 30
