"""Runs that the page makes only to show an untrained net."""

from tests.servers import Server
from tests.specs import small


def test_a_provisional_run_is_listed_and_kept_only_once_it_has_started(tmp_path):
    with Server(tmp_path) as server:
        unplayed, played = (server.start(small(), paused=True, provisional=True) for _ in range(2))
        waiting = server.start(small(), paused=True)
        assert server.run(unplayed)["provisional"]
        server.call("GET", f"runs/{unplayed}/views/neurons")
        assert server.call("GET", "runs")["total"] == 1
        assert not server.call("POST", f"runs/{played}/step")["provisional"]
        assert [run["id"] for run in server.call("GET", "runs")["runs"]] == [waiting, played]

    with Server(tmp_path) as server:
        assert server.http.get(f"/api/runs/{unplayed}").status_code == 404
        assert [run["id"] for run in server.call("GET", "runs")["runs"]] == [waiting, played]
