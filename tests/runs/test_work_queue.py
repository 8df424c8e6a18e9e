"""Turns and memory for work on request, with real threads."""

import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from nablab import machine, work
from nablab.data.uploads.intake import take_in
from nablab.runs import Runs, UnknownRun, job
from nablab.runs.listing import listed
from nablab.runs.work_queue import WorkQueue
from nablab.spec import RunSpec, SpecError
from nablab.training import Trainer, check, load_data
from nablab.training.model import Evaluation
from tests.servers import PATIENCE, eventually
from tests.specs import ENDLESS, small

MB = 1 << 20


@pytest.fixture
def runs(tmp_path):
    with closing(Runs(tmp_path, memory_budget=100 * MB)) as runs:
        yield runs


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as pool:
        yield pool


def start(runs, spec, paused=False):
    return runs.create(RunSpec.model_validate(spec), paused).id


def ask(queue, person, size, quota=None, run_id=None):
    with queue.open(person, quota, run_id):
        work.reserve(size, "This")
        return queue.reserved


def is_waiting(queue):
    return any(request.wanted for request in queue._open)


def test_what_can_never_fit_is_refused_with_the_reason(runs):
    with pytest.raises(work.NoRoom, match="needs 60 MB of memory, and each student has 50 MB"):
        ask(runs.requests, "ada", 60 * MB, quota=50 * MB)
    assert ask(runs.requests, None, 90 * MB) == 90 * MB
    run = start(runs, small(ENDLESS, pace=5))
    eventually(lambda: runs.get(run).step)
    with pytest.raises(work.NoRoom, match="Pause the runs"):
        ask(runs.requests, None, 90 * MB)
    runs.pause(run)
    assert ask(runs.requests, None, 90 * MB) == 90 * MB
    assert runs._job(run).trainer is None
    with pytest.raises(SpecError, match="--memory"):
        start(runs, small(layers=[{"type": "dense", "units": 2000}] * 2))


def test_an_upload_is_charged_once_to_the_runs_that_share_it(home, runs):
    table = "".join(f"{n},{n % 7},{n % 2}\n" for n in range(5_000))
    data = {"id": take_in(f"a,b,kind\n{table}".encode(), "table.csv")}

    def charge(seed):
        before = runs._admission.spare()
        run = start(runs, small(1_000, seed=seed, pace=1, data=data))
        eventually(lambda: runs.get(run).step)
        return before - runs._admission.spare()

    first, twin, other = charge(0), charge(0), charge(1)
    assert first - twin == other - twin > 5_000 * 2 * 4


def test_requests_and_runs_wait_for_memory_that_a_request_has(runs, pool):
    with runs.requests.open(None):
        work.reserve(90 * MB, "This")
        large = pool.submit(ask, runs.requests, "bob", 30 * MB)
        eventually(lambda: is_waiting(runs.requests))
        assert pool.submit(ask, runs.requests, "cy", MB).result(PATIENCE) == 90 * MB
        run = start(runs, small())
        eventually(lambda: "memory" in runs.get(run).message)
    assert large.result(PATIENCE) == 30 * MB
    eventually(lambda: runs.get(run).status == "finished")


def test_a_request_that_waits_for_its_owners_quota_holds_up_nobody(runs, pool):
    with runs.requests.open("ada", 50 * MB):
        work.reserve(30 * MB, "This")
        second = pool.submit(ask, runs.requests, "ada", 30 * MB, 50 * MB)
        eventually(lambda: is_waiting(runs.requests))
        assert pool.submit(ask, runs.requests, "bob", 30 * MB).result(PATIENCE) == 60 * MB
    assert second.result(PATIENCE) == 30 * MB


def test_students_large_work_leaves_room_for_small_work(tmp_path, pool):
    with closing(Runs(tmp_path, memory_budget=800 * MB)) as runs:
        with pytest.raises(work.NoRoom, match="has 700 MB to spare"):
            ask(runs.requests, "ada", 750 * MB)
        with runs.requests.open("ada"):
            work.reserve(650 * MB, "This")
            large = pool.submit(ask, runs.requests, "bob", 100 * MB)
            eventually(lambda: is_waiting(runs.requests))
            run = runs.create(RunSpec.model_validate(small()), owner="cy").id
            eventually(lambda: runs.get(run).status == "finished")
            assert pool.submit(ask, runs.requests, "cy", 60 * MB).result(PATIENCE) == 710 * MB
        assert large.result(PATIENCE) == 100 * MB


def test_a_students_large_run_makes_way_for_small_ones_and_loses_nothing(tmp_path):
    layers = [{"type": "dense", "units": 1000}] * 2
    spec = check(RunSpec.model_validate(small(ENDLESS, pace=50, layers=layers))).spec
    with closing(Runs(tmp_path, memory_budget=120 * MB)) as runs:
        large = runs.create(spec, owner="ada").id
        eventually(lambda: runs.get(large).step)
        others = [start(runs, small(ENDLESS, pace=5)) for _ in range(3)]
        eventually(lambda: all(runs.get(run).step for run in others))
        waiting = runs.get(large)
        assert waiting.status == "queued"
        for run in others:
            runs.pause(run)
        eventually(lambda: runs.get(large).step > waiting.step)
        steps = runs.pause(large).step
        costs = runs.store.metrics(large, 0, steps)[:, 0]
    undisturbed = Trainer(spec, load_data(spec)).advance(steps)
    assert costs.tolist() == undisturbed.cost.tolist()


def test_deleting_a_run_ends_the_work_on_it(runs, pool):
    run = start(runs, small(), paused=True)
    with runs.requests.open(None, run_id=run):
        work.reserve(90 * MB, "This")
        waiting = pool.submit(ask, runs.requests, "bob", 30 * MB, None, run)
        eventually(lambda: is_waiting(runs.requests))
        runs.delete(run)
        assert isinstance(waiting.exception(PATIENCE), UnknownRun)
        with pytest.raises(UnknownRun):
            work.proceed()


def test_people_get_equal_time_however_many_requests_they_have(runs, pool):
    runs.requests._turns, done, seconds = 1, threading.Event(), {"ada": 0, "bob": 0}

    def toil(person):
        with runs.requests.open(person):
            while not done.is_set():
                work.proceed()
                began = time.thread_time()
                zlib.crc32(bytes(MB))
                seconds[person] += time.thread_time() - began

    for person in ("bob", "ada", "ada", "ada", "ada"):
        pool.submit(toil, person)
    eventually(lambda: seconds["ada"] > 0.6)
    done.set()
    assert seconds["bob"] > 0.6 * seconds["ada"]


def test_long_work_leaves_gaps_for_a_class():
    with WorkQueue(turns=1, crowd=lambda: 100).open("ada"):
        work.proceed(rest=1e-6)
        began, worked = time.monotonic(), time.thread_time()
        while time.thread_time() < worked + 0.15:
            zlib.crc32(bytes(MB))
            work.proceed()
    assert time.monotonic() - began > 4 * 0.15


@pytest.mark.parametrize("command", ["pause", "stop", "delete"])
def test_a_long_validation_gives_way(runs, monkeypatch, command):
    validating, scores = threading.Event(), Evaluation.scores

    def endless(self, threads=1):
        first = not validating.is_set()
        validating.set()
        while first:
            scores(self, threads)
        return scores(self, threads)

    monkeypatch.setattr(job, "_PATIENCE", 0.05)
    run = start(runs, small(), paused=True)
    runs.step(run, 3)
    eventually(lambda: runs.get(run).step == 3 and not runs.get(run).active)
    monkeypatch.setattr(Evaluation, "scores", endless)
    runs.resume(run)
    assert validating.wait(PATIENCE)
    halted = getattr(runs, command)(run)
    if command == "stop":
        assert halted.status == "stopped"
        assert eventually(lambda: runs.get(run).validation).cost > 0
    elif command == "pause":
        assert (halted.status, halted.message) == ("paused", None)
        twin = start(runs, small())
        runs.resume(run)
        eventually(lambda: {runs.get(one).status for one in (run, twin)} == {"finished"})
        assert runs.get(run).validation == runs.get(twin).validation
    else:
        assert len(listed(runs.store)) == 0


@pytest.mark.parametrize(
    "files",
    [
        {"group": "0::/a/b", "a/memory.max": "4096", "a/b/memory.max": "max", "cpu.max": "50 100"},
        {
            "group": "4:memory:/docker/x\n2:cpu,cpuacct:/docker/x",
            "memory/memory.limit_in_bytes": "4096",
            "cpu,cpuacct/cpu.cfs_quota_us": "100",
            "cpu,cpuacct/cpu.cfs_period_us": "100",
        },
    ],
)
def test_the_budget_and_the_threads_follow_a_container(tmp_path, files):
    assert machine.memory_budget(tmp_path) > 100 * MB
    for name, content in files.items():
        path = tmp_path / ("proc/self/cgroup" if name == "group" else f"sys/fs/cgroup/{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{content}\n")
    assert (machine.memory_budget(tmp_path), machine.usable_cores(tmp_path)) == (2048, 1)
