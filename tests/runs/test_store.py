import json
import sqlite3
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from nablab.engine.measures import SERIES
from nablab.runs import UnknownRun
from nablab.runs.checkpoints import Checkpoints
from nablab.runs.database import RESERVE
from nablab.runs.history import History
from nablab.runs.listing import listed
from nablab.runs.state import new_run
from nablab.runs.store import MAX_HISTOGRAMS, Store, erase, erase_leftovers, hide
from nablab.spec import RunSpec
from nablab.training import check
from nablab.training.events import Histograms, Progress
from tests.servers import PATIENCE
from tests.specs import small


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "runs.sqlite")) as store:
        yield store


def add_run(store, blocks=()):
    """A run whose cost at each step is that step's number."""
    run = new_run(check(RunSpec.model_validate(small())))
    store.add(run)
    for size in blocks:
        cost = np.arange(run.step + 1, run.step + size + 1, dtype=np.float32)
        progress = Progress(
            run.step + 1,
            dict(zip(SERIES, (cost, -cost, 0 * cost, 0 * cost + 1), strict=True)),
            [],
            [],
        )
        run = run.model_copy(update={"step": run.step + size})
        store.save(run, progress)
    return run


def test_any_range_of_steps_reads_back_across_blocks(store):
    add_run(store, [4, 9])
    run = add_run(store, [1, 5, 0, 2, 4])
    assert store.run(run.id) == run
    for until in range(1, 13):
        for after in range(until):
            expected = [[step, -step, 0, 1] for step in range(after + 1, until + 1)]
            assert store.metrics(run.id, after, until).tolist() == expected


def test_a_long_history_is_read_in_bounded_memory(store):
    run = add_run(store, [50_000] * 80)  # 64 MB
    history = History.of(store, run.id, 0, run.step)
    tracemalloc.start()
    thin = json.loads(b"".join(history.metrics_json(1000, 0.99)))
    commas = sum(part.count(b",") for part in history.metrics_json(None, None))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert thin["cost"][-1] == 4_000_000
    assert commas >= 5 * 4_000_000
    assert peak < 32e6


def test_deleting_frees_the_disk_and_spares_other_runs(store, tmp_path):
    large, other = add_run(store, [50_000] * 10), add_run(store, [3])
    hide(store, [large.id])
    erase(store, Checkpoints(tmp_path / "checkpoints"), [large.id])
    assert sum(file.stat().st_size for file in tmp_path.glob("runs.sqlite*")) < 300_000
    assert store.runs(listed(store)) == [other]
    assert store.metrics(other.id, 0, 3)[:, 0].tolist() == [1, 2, 3]


def test_others_save_between_the_pieces_of_a_deletion(store, tmp_path, monkeypatch):
    large, added = add_run(store, [50_000] * 10), []

    def on_another_thread(_):
        with ThreadPoolExecutor() as pool:
            added.append(pool.submit(add_run, store, [3]).result(PATIENCE))
        with pytest.raises(UnknownRun):  # and never a curve with a gap in it
            store.metrics(large.id, 0, large.step)

    monkeypatch.setattr("nablab.runs.store.time", SimpleNamespace(sleep=on_another_thread))
    hide(store, [large.id])
    erase(store, Checkpoints(tmp_path / "checkpoints"), [large.id])
    assert len(added) >= 5
    assert store.runs(listed(store)) == added[::-1]


def test_a_deletion_that_was_cut_short_stays_unseen_and_is_completed(store, tmp_path):
    run = add_run(store, [5])
    hide(store, [run.id])
    assert (listed(store), store.runs([run.id])) == ([], [])
    with pytest.raises(UnknownRun):
        store.run(run.id)
    erase_leftovers(store, Checkpoints(tmp_path / "checkpoints"))
    assert store.query("SELECT id FROM runs UNION SELECT run FROM metrics") == []


def test_histograms_past_the_limit_are_thinned_evenly(store):
    run = add_run(store)
    for end in range(500, 30_001, 500):
        sets = [Histograms(step=step, tensors=[]) for step in range(end - 499, end + 1)]
        store.save(run.model_copy(update={"step": end}), None, sets)
        steps = store.histogram_steps(run.id, 0, end)
        assert min(end, MAX_HISTOGRAMS // 2) <= len(steps) <= MAX_HISTOGRAMS
        assert len(steps) == end or end > MAX_HISTOGRAMS
    assert steps[0] == 1
    assert steps[-1000:] == list(range(29_001, 30_001))
    assert len(set(np.diff([step for step in steps if 1 < step < 25_000]))) == 1


def test_a_database_from_a_newer_version_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "newer")) as db:
        db.execute("PRAGMA user_version = 1000")
    with pytest.raises(sqlite3.DatabaseError, match="upgrade"):
        Store(tmp_path / "newer")


@pytest.mark.parametrize(("needed", "most_at_risk"), [(20_000, 100_000), (3_000_000, RESERVE)])
def test_a_small_write_to_a_full_disk_risks_little_of_the_reserve(
    store, tmp_path, needed, most_at_risk
):
    reserve = tmp_path / "runs.reserve"

    def write():
        let_go = RESERVE - (reserve.stat().st_size if reserve.exists() else 0)
        if let_go < needed:
            raise sqlite3.OperationalError("database or disk is full")
        return let_go

    assert store.even_if_full(write) <= most_at_risk
    assert reserve.stat().st_size == RESERVE


@pytest.mark.parametrize(("kind", "shares_memory"), [("nfs4", False), ("ext4", True)])
def test_a_store_on_the_network_needs_no_shared_memory(tmp_path, monkeypatch, kind, shares_memory):
    mounts = [
        SimpleNamespace(mountpoint="/", fstype="nfs"),
        SimpleNamespace(mountpoint=str(tmp_path.resolve()), fstype=kind),
    ]
    path = tmp_path / "runs.sqlite"
    with closing(Store(path)) as store, store.transaction() as db:
        db.execute("INSERT INTO progress VALUES ('', 'written elsewhere', '{}')")
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    with closing(Store(path)) as store:
        assert store.query("SELECT entry FROM progress") == [("written elsewhere",)]
        assert (tmp_path / "runs.sqlite-shm").exists() == shares_memory
