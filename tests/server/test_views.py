"""The views over HTTP, and the time that they may take."""

from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from nablab.runs import WrongState
from nablab.runs.state import new_run
from nablab.server import view_cache
from nablab.spec import RunSpec
from nablab.training import check
from nablab.views.budget import Budget
from tests.servers import Server, eventually
from tests.specs import DIVERGING, ENDLESS, small, stateful


def view(server, run_id, name):
    return server.call("GET", f"runs/{run_id}/views/{name}")


def test_pictures_follow_a_live_run_and_then_show_its_last_step(server):
    run_id = server.start(small(ENDLESS), paused=True)
    first = view(server, run_id, "boundary")
    assert (first["step"], first["wait"]) == (0, 0)
    server.call("POST", f"runs/{run_id}/resume")
    server.wait(run_id, lambda run: run["step"] > 0)
    later = eventually(lambda: view(server, run_id, "boundary"), lambda look: look["step"] > 0)
    assert later["view"]["surface"] != first["view"]["surface"]
    run = server.call("POST", f"runs/{run_id}/stop")
    assert view(server, run_id, "boundary")["step"] == run["step"]
    (right, _), (_, also_right) = view(server, run_id, "confusion")["view"]["counts"]
    assert (right + also_right) / 20 == pytest.approx(run["validation"]["accuracy"])


def test_a_watched_run_gives_the_same_bits(server):
    alone = server.train(stateful(20))["id"]
    watched = server.start(stateful(20), paused=True)
    for _ in range(10):
        server.call("POST", f"runs/{watched}/step", {"steps": 20})
        for name in ("boundary", "neurons", "neurons/1/0", "confusion"):
            view(server, watched, name)
    assert server.metrics(watched) == server.metrics(alone)


def test_a_diverged_run_still_has_pictures(server):
    run = server.train(DIVERGING)
    assert run["status"] == "diverged"
    for name in ("boundary", "neurons", "fit"):
        assert view(server, run["id"], name)["step"] == run["step"]


def test_refusals_name_their_cause(server):
    points, images = (server.start({"data": {"id": x}}, paused=True) for x in ("plane", "digits"))
    cases = [
        (points, "samples", None, 409, "for image data"),
        (points, "confusion", None, 409, "needs classes"),
        (points, "neurons/7/0", None, 409, "no unit"),
        (points, "neurons/1/-1", None, 422, "unit"),
        (images, "boundary", None, 409, "for points data"),
        (images, "inside", {"example": 10**30}, 409, "numbered from 0"),
        (images, "inside", {"strokes": [[]]}, 422, "strokes"),
        (images, "inside", {"strokes": [[[1e300, 0]]]}, 422, "strokes"),
        (images, "inside", {"strokes": [[[0, 0]] * 5001]}, 422, "5,000 points"),
        ("nothing", "boundary", None, 404, "no run"),
    ]
    for run_id, name, body, status, cause in cases:
        method = "POST" if body else "GET"
        response = server.http.request(method, f"/api/runs/{run_id}/views/{name}", json=body)
        assert (response.status_code, cause in response.text) == (status, True), response.text


def test_looking_downloads_nothing(tmp_path):
    with Server(tmp_path / "home", env={"NABLAB_DATA": str(tmp_path)}) as server:
        spec = {"data": {"id": "mnist"}}
        run_id = server.start(spec, paused=True)
        for response in (
            server.http.post("/api/datasets/preview", json=spec),
            server.http.get(f"/api/runs/{run_id}/views/samples"),
        ):
            assert response.status_code == 409
            assert "isn't downloaded yet" in response.text
        points = server.call("POST", "datasets/preview", {"data": {"id": "xor"}})["points"]
        assert [len(points[split]["x"]) for split in ("train", "validation")] == [400, 100]


class Sketch(BaseModel):
    budget: Budget


class Bench:
    """A run at 100 steps a second, and pictures that cost 50 ms, on a clock of their own."""

    def __init__(self, monkeypatch, pace=None, cores=2, strain=1):
        self.now, self.spent, self.strain = 0.0, 0.0, strain
        self.status = "running"
        self._run = new_run(check(RunSpec.model_validate(small(pace=pace))))
        clock = SimpleNamespace(
            perf_counter=lambda: self.now, process_time=lambda: cores * self.now
        )
        monkeypatch.setattr(view_cache, "thread_time", lambda: self.spent)
        monkeypatch.setattr(view_cache, "time", clock)
        self.looks = view_cache.ViewCache(self)

    def get(self, _):
        state = {"status": self.status, "step": round(100 * self.now), "seconds": self.now}
        return self._run.model_copy(update=state)

    model = reserve_look = get

    def look(self, name="one", asked=None, run="run"):
        def draw(_, budget):
            self.spent += 0.05
            return Sketch(budget=budget)

        return self.looks.at(run, name, draw, asked)


@pytest.mark.parametrize(
    ("pace", "cores", "share"),
    [
        (None, 2, view_cache.SHARE),
        (None, 0.5, view_cache.SHARE / 2),
        (100, 0.1, view_cache.PACED_SHARE),
        (1000, 1, view_cache.SHARE),
    ],
)
def test_viewers_who_never_wait_get_only_their_share(monkeypatch, pace, cores, share):
    bench = Bench(monkeypatch, pace, cores)
    while bench.now < 100:
        bench.now += 0.02
        for name in ("one", "two", "three"):
            bench.look(name)
    assert bench.spent / bench.now == pytest.approx(share, rel=0.2)


@pytest.mark.parametrize("strain", [1, 3])
def test_the_viewers_of_many_runs_share_a_part_of_one_core(monkeypatch, strain):
    bench = Bench(monkeypatch, pace=100, strain=strain)
    while bench.now < 200:
        bench.now += 0.1
        for run in range(20):
            bench.look(run=run)
    assert bench.spent / bench.now == pytest.approx(view_cache.ALL_SHARES / strain, rel=0.2)


def test_a_run_that_has_not_moved_is_not_asked_for_at_once(monkeypatch):
    bench = Bench(monkeypatch, pace=100)
    run = bench.get("run")
    bench.get = bench.model = lambda _: run
    bench.now += 1.1 * bench.look().wait
    assert bench.look().wait > 0
    assert bench.spent == 0.05


def test_the_wait_is_how_long_a_picture_is_kept(monkeypatch):
    bench = Bench(monkeypatch)
    bench.now = 1
    first = bench.look()
    bench.now += 0.9 * first.wait
    assert bench.look().step == first.step
    bench.now += 0.2 * first.wait
    second = bench.look()
    assert (second.step > first.step, second.view.budget) == (True, Budget.LIVE)

    bench.status = "paused"
    assert bench.look().view.budget is Budget.FULL
    spent = bench.spent
    assert (bench.look().wait, bench.spent) == (0, spent)

    bench.status = "queued"
    with pytest.raises(WrongState, match="starting"):
        bench.look()
