"""Memory, checkpoints and faults, with real trainers and a real store."""

import asyncio
import gc
import threading
import weakref
from contextlib import ExitStack, closing
from pkgutil import resolve_name
from typing import get_args

import numpy as np
import pytest

from nablab.data import DataUnavailable
from nablab.runs import Runs, WrongState, admission, manager
from nablab.runs.admission import MOST_IDLE
from nablab.runs.drivers import HERE
from nablab.runs.listing import listed
from nablab.runs.state import TRANSITIONS, Status, new_run
from nablab.spec import RunSpec
from nablab.training import Trainer, check, load_data
from tests.servers import PATIENCE, eventually
from tests.specs import ENDLESS, small, stateful

POINTS = [[0.5, -0.2]]


@pytest.fixture
def open_runs(tmp_path):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(Runs(tmp_path, **options)))


def start(runs, spec, paused=False):
    return runs.create(RunSpec.model_validate(spec), paused).id


def halted(runs, run_id):
    return asyncio.run(asyncio.wait_for(runs.halted(run_id), PATIENCE))


def step(runs, run_id, steps):
    runs.step(run_id, steps)
    return halted(runs, run_id)


def curves(runs, run_id):
    return b"".join(runs.history(run_id).metrics_json(None, None))


@pytest.mark.parametrize("checkpoint", ["whole", "missing", "damaged", "zeroed", "foreign"])
def test_five_steps_a_restart_and_five_more_are_ten_steps(open_runs, tmp_path, checkpoint):
    runs = open_runs()
    parted, straight = (start(runs, stateful(3), paused=True) for _ in range(2))
    for run_id in (parted, straight):
        step(runs, run_id, 2)
        runs.edit(run_id, {"training": {"epochs": 4}})
        step(runs, run_id, 3)
        runs.edit(run_id, {"optimizer": {"learning_rate": 0.1}})
    step(runs, straight, 5)
    runs.close()
    for file in list((tmp_path / "checkpoints" / parted).iterdir()):
        if checkpoint == "missing":
            file.unlink()
        elif checkpoint == "damaged":
            file.write_bytes(file.read_bytes()[:-20])
        elif checkpoint == "zeroed":  # the weights alone: its header and its step are whole
            file.write_bytes(file.read_bytes()[:-40] + bytes(40))
        elif checkpoint == "foreign":
            for name in (f"{file.stem} (1).safetensors", f"0{file.name}", "a-b.safetensors"):
                file.with_name(name).write_bytes(file.read_bytes())

    runs = open_runs()
    assert step(runs, parted, 5).step == 10
    assert curves(runs, parted) == curves(runs, straight)
    np.testing.assert_array_equal(
        *(runs.model(i).predict(POINTS).outputs for i in (parted, straight))
    )


@pytest.mark.parametrize("loading", ["quick", "held up"])
def test_a_run_stopped_after_a_restart_gets_its_scores(open_runs, monkeypatch, loading):
    runs = open_runs()
    parted, straight = (start(runs, small(), paused=True) for _ in range(2))
    step(runs, parted, 13), step(runs, straight, 13)
    scores = runs.stop(straight).validation
    runs.close()
    runs, answered, build = open_runs(), threading.Event(), admission.Loader.build
    if loading == "quick":
        monkeypatch.setattr(manager, "_LOADING_TO_STOP", PATIENCE)
        assert runs.stop(parted).validation == scores is not None
    else:
        monkeypatch.setattr(
            admission.Loader, "build", lambda *given: answered.wait(PATIENCE) and build(*given)
        )
        stopped = runs.stop(parted)
        assert stopped.status == "stopped"
        assert stopped.validation != scores
        answered.set()
        eventually(lambda: runs.get(parted).validation == scores)


def test_runs_wait_for_memory_and_take_it_from_idle_ones(open_runs):
    runs = open_runs(memory_budget=1000)  # room for one at a time
    ended = halted(runs, start(runs, small())).id
    before = runs.model(ended).predict(POINTS).outputs
    hog = start(runs, small(ENDLESS, pace=100))
    eventually(lambda: runs.get(hog).step)
    waiting = start(runs, small())
    eventually(lambda: "memory" in runs.get(waiting).message)
    with pytest.raises(WrongState, match="memory"):
        runs.model(ended)

    paused = runs.pause(hog)
    assert halted(runs, waiting).status == "finished"
    assert step(runs, hog, 1).step == paused.step + 1
    np.testing.assert_array_equal(runs.model(ended).predict(POINTS).outputs, before)


def test_trainers_of_ended_and_deleted_runs_are_freed(open_runs, monkeypatch, tmp_path):
    gc.freeze()  # walking what earlier tests left would hold up the threads
    alive, advance = weakref.WeakSet(), Trainer.advance
    monkeypatch.setattr(Trainer, "advance", lambda self, *a: alive.add(self) or advance(self, *a))

    def count():
        gc.collect()
        return len(alive)

    runs = open_runs()
    ids = [halted(runs, start(runs, small(1))).id for _ in range(MOST_IDLE + 5)]
    assert eventually(count, lambda trainers: trainers <= MOST_IDLE) > 0
    for run_id in ids:
        runs.delete(run_id)
    eventually(count, lambda trainers: trainers == 0)
    assert list(tmp_path.rglob("*.safetensors")) == []


def test_slow_data_shows_its_progress_and_blocks_nothing(open_runs, monkeypatch):
    arrived = threading.Event()

    def slow_for_seed_1(spec, progress):
        if spec.seed == 1:
            progress("Downloading", 0.25)
            arrived.wait(PATIENCE)
        return load_data(spec)

    monkeypatch.setattr(admission, "load_data", slow_for_seed_1)
    runs = open_runs()
    slow, paused, deleted = (start(runs, small(seed=1)) for _ in range(3))
    run = eventually(lambda: runs.get(slow), lambda run: run.progress)
    assert (run.status, run.message, run.progress) == ("queued", "Downloading", 0.25)
    assert halted(runs, start(runs, small())).status == "finished"
    runs.edit(slow, {"training": {"epochs": 2}})
    runs.pause(paused)
    runs.delete(deleted)

    arrived.set()
    assert halted(runs, slow).step == 20
    runs.model(paused)
    assert (runs.get(paused).status, runs.get(paused).step) == ("paused", 0)
    assert len(listed(runs.store)) == 3


def test_missing_data_fails_a_new_run_but_only_pauses_a_trained_one(open_runs, monkeypatch):
    def unavailable(*_):
        raise DataUnavailable("Put the file there.")

    runs = open_runs()
    trained = step(runs, start(runs, small(), paused=True), 5).id
    runs.close()
    runs = open_runs()
    with monkeypatch.context() as patch:
        patch.setattr(admission, "load_data", unavailable)
        new, old = halted(runs, start(runs, small())), step(runs, trained, 1)
    assert (new.status, new.message) == ("failed", "Put the file there.")
    assert (old.status, old.message) == ("paused", "Put the file there.")
    assert step(runs, trained, 1).step == 6


def test_a_full_disk_pauses_a_run_and_loses_nothing(open_runs):
    runs = open_runs()
    run_id = start(runs, stateful(3000), paused=True)
    runs.store.query("PRAGMA max_page_count = 60")  # SQLite then reports a full disk
    run = step(runs, run_id, 30_000)
    assert run.status == "paused"
    assert "disk" in run.message
    runs.store.query("PRAGMA max_page_count = 1000000")
    assert step(runs, run_id, 30_000).status == "finished"
    assert curves(runs, run_id) == curves(runs, halted(runs, start(runs, stateful(3000))).id)


def test_a_fault_in_one_run_fails_that_run_alone(open_runs, monkeypatch, caplog):
    runs = open_runs()
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "advance", lambda *_: 1 / 0)
        failed = [halted(runs, start(runs, small())) for _ in range(3)]
    assert {run.status for run in failed} == {"failed"}
    assert "ZeroDivisionError" in failed[0].message
    assert "Traceback" in caplog.text
    assert halted(runs, start(runs, small())).status == "finished"


def test_every_status_is_reached_and_only_more_epochs_undo_an_end():
    assert {then for _, then in TRANSITIONS.values()} == set(get_args(Status))
    run = new_run(check(RunSpec.model_validate(small()))).after("started")
    for end in ("finished", "stopped", "diverged", "failed"):
        for event in TRANSITIONS.keys() - {"deleted"}:
            if (end, event) == ("finished", "extended"):
                assert run.after(end).after(event).status == "paused"
            else:
                with pytest.raises(WrongState, match=f"has {end}"):
                    run.after(end).after(event)


@pytest.mark.parametrize(
    "faulty",
    [
        ["admission.Admission._let_in"],
        ["admission.Loader.install"],
        ["manager.Runs._take_turn"],
        ["drivers.Local.advance", "drivers.Local.close"],
    ],
    ids=str,
)
def test_a_fault_on_any_thread_fails_the_run_and_later_runs_train(open_runs, monkeypatch, faulty):
    broken = True

    def fault_in(real):
        return lambda *given: 1 / 0 if broken else real(*given)

    for name in faulty:
        monkeypatch.setattr(f"nablab.runs.{name}", fault_in(resolve_name(f"nablab.runs.{name}")))
    runs = open_runs()
    for _ in range(HERE.all_turns + 1):  # more than there are threads to lose
        run = halted(runs, start(runs, small()))
        assert (run.status, "ZeroDivisionError" in run.message) == ("failed", True)
    broken = False
    assert halted(runs, start(runs, small())).status == "finished"


def test_runs_start_although_idle_ones_cannot_be_unloaded(open_runs, monkeypatch):
    monkeypatch.setattr(admission.Admission, "_drop_stale", lambda _: 1 / 0)
    runs = open_runs()
    assert [halted(runs, start(runs, small())).status for _ in range(2)] == ["finished"] * 2


def test_a_new_run_is_checked_once(open_runs, monkeypatch):
    runs, checked = open_runs(), []
    for module in (manager, admission):
        monkeypatch.setattr(module, "check", lambda spec: checked.append(spec) or check(spec))
    assert halted(runs, start(runs, small())).status == "finished"
    assert len(checked) == 1


def test_an_overflow_that_does_not_recur_on_replay_fails_the_run(open_runs, monkeypatch):
    verdicts = iter([False])
    monkeypatch.setattr(Trainer, "_is_finite", lambda *_: next(verdicts, True))
    runs = open_runs()
    assert "didn't recur" in halted(runs, start(runs, small())).message
    assert halted(runs, start(runs, small())).status == "finished"
