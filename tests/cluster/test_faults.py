"""Workers that join, die and hang. The runs are in this process, the workers in their own."""

import asyncio
import sys
from contextlib import closing

import numpy as np
import psutil
import pytest

from nablab.cluster import wire
from nablab.cluster.pool import Pool
from nablab.runs import Runs
from nablab.spec import RunSpec
from tests.servers import PATIENCE, Server, eventually
from tests.specs import ENDLESS, small, stateful

POINTS = [[0.5, -0.2]]


def on_advance(statement):
    """A worker's prelude, to run a statement before every turn."""
    return f"""
import os, time
from nablab.training import Trainer
advance = Trainer.advance
def faulty(self, *arguments):
    {statement}
    return advance(self, *arguments)
Trainer.advance = faulty
"""


@pytest.fixture
def runs(cluster, tmp_path):
    with (
        closing(Pool(cluster.address, cluster.security)) as pool,
        closing(Runs(tmp_path, workers=pool)) as runs,
    ):
        yield runs


def start(runs, spec, paused=False):
    return runs.create(RunSpec.model_validate(spec), paused).id


def halted(runs, run_id):
    return asyncio.run(asyncio.wait_for(runs.halted(run_id), PATIENCE))


def goes_on(runs, run_id, seconds=0.1):
    before = runs.get(run_id)
    run = eventually(
        lambda: runs.get(run_id),
        lambda run: run.status == "paused" or run.seconds > before.seconds + seconds,
    )
    assert run.active, run.message
    assert run.step > before.step


def waits(runs, run_id, words):
    eventually(lambda: runs.get(run_id), lambda run: words in (run.message or ""))


def assert_as_local(runs, run_id, folder):
    run = runs.get(run_id)
    (folder / run_id).mkdir()
    with closing(Runs(folder / run_id)) as local:
        twin = local.create(run.spec, paused=True).id
        local.step(twin, run.step)
        assert halted(local, twin).step == run.step
        pair = ((runs, run_id), (local, twin))
        curves = [b"".join(side.history(id).metrics_json(None, None)) for side, id in pair]
        assert curves[0] == curves[1]
        np.testing.assert_array_equal(*(s.model(id).predict(POINTS).outputs for s, id in pair))


def test_runs_outlive_a_killed_worker_a_frozen_one_and_the_scheduler(
    cluster, runs, tmp_path, monkeypatch
):
    first, second = cluster.add_worker(), cluster.add_worker()
    eventually(lambda: runs.cores == 2)
    ids = [start(runs, stateful(ENDLESS, seed=seed, pace=500)) for seed in range(2)]
    for run_id in ids:
        goes_on(runs, run_id)
    assert sorted([cluster.trainers(first), cluster.trainers(second)]) == [[0], [1]]

    first.kill()
    eventually(lambda: cluster.trainers(second) == [0, 1])
    goes_on(runs, ids[0])

    with monkeypatch.context() as patch:
        patch.setattr(wire, "SILENCE", 1.5)
        psutil.Process(second.process.pid).suspend()
        waits(runs, ids[0], "Waiting for a worker")
        assert runs.model(ids[0]).step == runs.get(ids[0]).step
    psutil.Process(second.process.pid).resume()
    for run_id in ids:
        goes_on(runs, run_id, 1.1)  # a third loss any sooner would be blamed on the run

    cluster.scheduler.kill()
    waits(runs, ids[0], "doesn't answer")
    cluster.scheduler = cluster.start("cluster", "scheduler")
    for run_id in ids:
        goes_on(runs, run_id)
    assert cluster.trainers(second) == [0, 1]

    second.kill()
    for run_id in ids:
        assert runs.pause(run_id).status == "paused"
        assert_as_local(runs, run_id, tmp_path)


def test_runs_wait_for_a_worker_that_suits_and_spread_to_one_that_joins(cluster, runs, tmp_path):
    slow = on_advance("time.sleep(0.002 * arguments[0])")  # flat out, but easy on the test machine
    ids = [start(runs, small(ENDLESS, seed=seed)) for seed in range(2)]
    waits(runs, ids[0], "None has joined")
    stepped = start(runs, small(seed=5), paused=True)
    runs.step(stepped, 1)
    run = halted(runs, stepped)
    assert (run.status, run.step) == ("paused", 0)
    assert "Waiting for a worker" in run.message
    assert runs.model(stepped).step == 0

    first = cluster.add_worker("--memory", "1", prelude=slow)
    eventually(lambda: cluster.trainers(first) == [0, 1])
    large = start(runs, small(layers=[{"type": "dense", "units": 4096}] * 2))
    waits(runs, large, "more memory")
    assert runs.stop(large).status == "stopped"

    second = cluster.add_worker(prelude=slow)
    eventually(lambda: sorted(map(cluster.trainers, (first, second))) == [[0], [1]])
    for run_id in ids:
        goes_on(runs, run_id)
        runs.pause(run_id)
        assert_as_local(runs, run_id, tmp_path)

    runs.step(stepped, 1)  # it was loaded on the server to be looked at, but doesn't train there
    assert halted(runs, stepped).step == 1
    assert 5 in cluster.trainers(first) + cluster.trainers(second)


def test_a_run_that_kills_its_workers_is_paused_after_three(cluster, runs):
    deadly = on_advance("if self.spec.seed == 13: os._exit(1)")
    workers = [cluster.add_worker(prelude=deadly) for _ in range(4)]
    eventually(lambda: runs.cores == 4)
    run = halted(runs, start(runs, small(seed=13)))
    assert run.status == "paused"
    assert "3 workers in a row" in run.message
    assert halted(runs, start(runs, small())).status == "finished"
    assert sum(worker.process.poll() is None for worker in workers) == 1


def test_a_sweeps_time_is_the_workers_processor_time_and_a_fault_halts_one_run(cluster, runs):
    fault = "time.sleep(0.2); 1 / (self.spec.seed - 13)\n    if self.spec.seed == 14: return os"
    cluster.add_worker(prelude=on_advance(fault))
    unanswered = halted(runs, start(runs, small(seed=14)))  # its answer can't be pickled
    assert (unanswered.status, unanswered.step) == ("paused", 0)
    run = halted(runs, start(runs, small(seed=13)))
    assert run.status == "failed"
    assert "ZeroDivisionError" in run.message

    def seconds(sweep):
        run = runs.create(RunSpec.model_validate(small(1)), paused=True)
        runs.store.save(run.model_copy(update={"sweep": sweep}))
        return halted(runs, runs.resume(run.id).id).seconds

    assert seconds(None) > 0.2 > seconds("sweep") > 0


@pytest.mark.skipif(sys.platform == "win32", reason="it needs SIGINT")
def test_a_server_that_ends_leaves_no_trainer_behind(cluster, tmp_path):
    worker = cluster.add_worker()
    with Server(tmp_path / "server", env=cluster.env) as server:
        run = server.start(small(ENDLESS, pace=500))
        server.wait(run, lambda run: run["step"])
        assert cluster.trainers(worker) == [0]
    eventually(lambda: cluster.trainers(worker) == [])
    with Server(tmp_path / "server", env=cluster.env) as server:
        step = server.call("POST", f"runs/{run}/resume")["step"]
        server.wait(run, lambda run: run["step"] > step)
        assert server.interrupt() == 0
    eventually(lambda: cluster.trainers(worker) == [])


def test_a_worker_that_hangs_in_a_step_gives_its_run_up(cluster, runs):
    impatient = "import nablab.cluster.worker as w; w._FIRST_HANG = w.SHORTEST_HANG = 0.5"
    hang = on_advance(f"{impatient}; w._HANG_PER_PIECE = 0; time.sleep(3600)")
    cluster.add_worker(prelude=hang)
    run = halted(runs, start(runs, small()))
    assert (run.status, run.step) == ("paused", 0)
    assert "were lost" in run.message
