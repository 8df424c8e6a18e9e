"""Each student here has 2 runs at once, 100 MB of memory and 4 MB of disk."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from websockets.exceptions import InvalidStatus

from nablab.classroom.quotas import MOST_UPLOADS
from nablab.server.authorization import WORK, CallLimit
from nablab.server.limits import MOST_OPEN
from tests.servers import eventually
from tests.specs import ENDLESS, PLODDING, small

SLOW = small(ENDLESS, pace=5)


def wide(units):
    return SLOW | {"layers": [{"type": "dense", "units": units}] * 2}


def ended(person, sweep):
    def look():
        assert person.me()["usage"]["runs"] <= 2
        return person.call("GET", f"sweeps/{sweep['id']}")

    return eventually(look, lambda sweep: sweep["status"] != "running")


def test_no_way_of_starting_a_run_gets_past_the_limit(ada, bob):
    done = ada.train(small(1))["id"]
    first, _ = ada.start(SLOW | {"name": "tortoise"}), ada.start(SLOW)
    draft = ada.start(small(), paused=True)
    for method, path, body in (
        ("POST", "runs", small()),
        ("POST", f"runs/{draft}/resume", None),
        ("POST", f"runs/{draft}/step", None),
        ("POST", f"runs/{done}/fork", {"step": 1}),
        ("PATCH", f"runs/{done}", {"training": {"epochs": 9}}),
        ("POST", "sweeps", {"spec": small(), "vary": {}}),
        ("POST", "lessons/hidden-layer/run", None),
    ):
        detail = ada.refused(409, method, path, body)
        assert "2 runs at once" in detail
        assert "tortoise" in detail
    assert ada.call("GET", "runs")["total"] == 4
    ada.call("POST", f"runs/{first}/resume")
    ada.call("PATCH", f"runs/{done}", {"name": "renamed"})
    assert bob.train(small())["status"] == "finished"
    ada.call("POST", f"runs/{first}/pause")
    assert ada.call("POST", f"runs/{draft}/step")["step"] == 1


def test_requests_at_the_same_moment_cannot_share_the_last_place(ada):
    drafts = [ada.start(SLOW, paused=True) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda run: ada.http.post(f"/api/runs/{run}/resume"), drafts)
    assert sorted(answer.status_code for answer in answers) == [200] * 2 + [409] * 6


def test_memory(teacher, ada):
    for path in ("check", "runs"):
        [problem] = ada.refused(422, "POST", path, wide(2000), paused=True)
        assert "each student has 100 MB" in problem["msg"]
    assert teacher.call("POST", "check", wide(2000))
    ada.start(wide(1000) | {"training": {"steps_per_second": 0.1}})
    assert 50 << 20 < ada.me()["usage"]["memory"] < 100 << 20
    assert "your other runs leave" in ada.refused(409, "POST", "runs", wide(1000))


def test_a_sweep_and_a_lesson_take_turns_within_the_limits(ada):
    ada.start(SLOW)
    design = {"spec": small(), "vary": {"optimizer.learning_rate": [0.01, 0.1]}, "seeds": 3}
    sweep = ended(ada, ada.call("POST", "sweeps", design))
    assert (sweep["status"], sweep["ended"]) == ("finished", 6)
    assert ended(ada, ada.call("POST", "lessons/hidden-layer/run"))["holds"] is True


def test_a_sweep_leaves_a_place_for_the_playground(ada):
    sweep = ada.call("POST", "sweeps", {"spec": small(ENDLESS), "vary": {}, "seeds": 3})
    ada.wait(sweep["runs"][0], lambda run: run["status"] != "paused")
    assert "sweep" in ada.refused(409, "POST", f"runs/{sweep['runs'][2]}/resume")
    assert ada.train(small())["status"] == "finished"


def test_a_run_that_outgrows_the_disk_pauses_and_deleting_makes_room(ada, bob):
    old = ada.train(small())["id"]
    run = ada.wait(ada.start(small(ENDLESS)), lambda run: run["status"] == "paused")
    assert "all your 4 MB of disk" in run["message"]
    assert ada.me()["usage"]["disk"] >= 4 << 20
    assert ada.metrics(run["id"], points=6)["step"][-1] == run["step"]
    for path, body in (
        ("runs", small()),
        (f"runs/{run['id']}/resume", None),
        (f"runs/{old}/fork", {"step": 1}),
        ("sweeps", {"spec": small(), "vary": {}}),
        ("datasets/points", {"points": [[0, 0, 0], [1, 1, 1]]}),
    ):
        assert "Delete old runs" in ada.refused(409, "POST", path, body)
    draft = ada.start(small(), paused=True)
    assert bob.train(small())["status"] == "finished"
    ada.call("DELETE", f"runs/{run['id']}")
    ada.call("POST", f"runs/{draft}/resume")


def on_disk(home):
    """Bytes of the database's pages, and of the blocks that checkpoints take."""
    with closing(sqlite3.connect(home / "runs.sqlite")) as db:
        [(pages,)], [(size,)] = db.execute("PRAGMA page_count"), db.execute("PRAGMA page_size")
    files = home.glob("checkpoints/*/*")
    return pages * size + sum(-(-file.stat().st_size // 4096) * 4096 for file in files)


@pytest.mark.parametrize(
    "spec",
    [
        small(4_000),
        small(30, histogram_every=1),
        small(30, histogram_every=1, layers=[]),
        small(10, histogram_every=1, layers=[{"type": "dense", "units": 30}] * 3),
    ],
    ids=["metrics", "histograms", "small histograms", "large histograms"],
)
def test_disk_is_counted_on_the_safe_side(ada, spec):
    before = on_disk(ada.home)
    assert ada.train(spec)["status"] == "finished"
    taken = on_disk(ada.home) - before
    assert taken <= ada.me()["usage"]["disk"] < 2 * taken


def test_forks_and_sweeps_at_the_same_moment_cannot_share_the_last_room(ada, bob):
    def statuses(person, path, body):
        with ThreadPoolExecutor(6) as pool:
            answers = pool.map(lambda _: person.http.post(f"/api/{path}", json=body), range(6))
        return sorted(answer.status_code for answer in answers)

    run = ada.start(small(ENDLESS, histogram_every=1), paused=True)
    while ada.me()["usage"]["disk"] < 1.5 * 2**20:
        step = ada.call("POST", f"runs/{run}/step", {"steps": 30})["step"]
    assert statuses(ada, f"runs/{run}/fork?paused=true", {"step": step}) == [201] + [409] * 5
    design = {"spec": PLODDING, "vary": {}, "seeds": 100}
    assert statuses(bob, "sweeps", design) == [201] * 2 + [409] * 4


def test_a_sweep_whose_records_do_not_fit_is_refused(ada):
    deep = small(layers=[{"type": "dense", "units": 2}] * 100)
    design = {"spec": deep, "vary": {"regularization.l2": [0, 1, 2, 3]}, "seeds": 100}
    assert "of disk" in ada.refused(409, "POST", "sweeps", design)
    assert ada.me()["usage"]["disk"] == 0


def test_uploads_are_bounded_in_number(teacher, ada):
    for n in range(MOST_UPLOADS):
        (folder := teacher.home / "uploads" / f"filler-{n:08x}").mkdir(parents=True)
        (folder / f"owner-{ada.id}").touch()
    points = {"points": [[0, 0, 0], [1, 1, 1]]}
    assert f"{MOST_UPLOADS} uploads" in ada.refused(409, "POST", "datasets/points", points)


def test_only_an_upload_or_a_prediction_may_be_large(ada):
    for name in ("datasets", "predict"):
        ada.refused(413, "PATCH", f"runs/{name}", {"name": "x" * (2 << 20)})


def test_a_sweep_that_outgrows_the_disk_says_so(ada):
    sweep = ended(ada, ada.call("POST", "sweeps", {"spec": small(ENDLESS), "vary": {}}))
    assert sweep["status"] == "failed"
    assert "4 MB of disk" in sweep["message"]


def test_an_upload_that_does_not_fit_is_not_kept(ada):
    text = "All work and no play. " * 130_000
    ada.upload(text, "first.txt")
    assert ada.me()["usage"]["disk"] == pytest.approx(len(text), rel=0.01)
    response = ada.http.post("/api/datasets", files={"file": ("second.txt", text)})
    assert response.status_code == 409
    assert "left of 4 MB" in response.json()["detail"]
    assert not [*ada.home.glob("uploads/**/second-*")]


def test_more_rewinds_at_once_than_there_are_threads_are_all_answered(ada, bob):
    run = ada.start(small(ENDLESS), paused=True)
    ada.call("POST", f"runs/{run}/step", {"steps": 2000})
    with ThreadPoolExecutor(50) as pool:
        paths = [f"/api/runs/{run}/histograms/{2000 - 7 * n}" for n in range(50)]
        answers = pool.map(ada.http.get, paths)
        assert bob.train(small())["status"] == "finished"
    assert {answer.status_code for answer in answers} == {200}


def test_one_students_heavy_calls_wait_for_each_other_and_not_the_rest():
    async def scene():
        turns, never, inside = CallLimit(), asyncio.Event(), []

        async def call(student):
            async with turns.take(WORK, student):
                inside.append(student)
                await never.wait()

        calls = [asyncio.create_task(call(student)) for student in ["ada"] * 50 + ["bob"]]
        await asyncio.sleep(0)
        assert inside == ["ada"] * WORK.at_once + ["bob"]
        assert len(calls) == 51

    asyncio.run(scene())


def test_sockets_are_bounded(ada):
    run = ada.start(small(), paused=True)
    with ExitStack() as sockets:
        for _ in range(MOST_OPEN["websocket"]):
            sockets.enter_context(ada.socket(run))
        with pytest.raises(InvalidStatus, match="429"), ada.socket(run):
            pass
        assert ada.run(run)["id"] == run


def test_a_large_answer_arrives_whole(ada):
    run = ada.start(wide(600), paused=True)
    response = ada.http.get(f"/api/runs/{run}/export/safetensors")
    assert len(response.content) == int(response.headers["content-length"]) > 1 << 20
