"""Finding runs, their stars and notes, and deleting several."""

import html

import pytest

from nablab.client import Client
from tests.classes import TABLE
from tests.servers import Server
from tests.specs import ENDLESS, small

MARKUP = '</p><script>alert("{{ 7 * 7 }}")</script>\n=1+1 \\ \x00 🧠'


def names(server, **query):
    return [run["name"] for run in server.call("GET", "runs", **query)["runs"]]


def annotate(server, run_id, **body):
    return server.http.patch(f"/api/runs/{run_id}/annotation", json=body)


def test_every_word_is_sought_in_what_the_list_shows_whatever_its_case(server):
    block = {"type": "residual", "layers": [{"type": "batch_norm"}]}
    server.start(small(name="GRÖSSE 100%", layers=[block]), paused=True)
    noted = server.start(small(name="b", optimizer={"type": "rmsprop"}), paused=True)
    annotate(server, noted, note="Überfits\nlate")
    upload = server.http.post("/api/datasets", files={"file": ("Äpfel.csv", TABLE)})
    server.train(small(name="c") | {"data": {"id": "xor"}})
    data = upload.json()["id"]
    server.start({"name": "d", "data": {"id": data}}, paused=True)
    for search, found in {
        "größe": ["GRÖSSE 100%"],
        "%": ["GRÖSSE 100%"],
        "batch norm": ["GRÖSSE 100%"],
        "LATE überfits rmsprop": ["b"],
        "moons": ["b", "GRÖSSE 100%"],
        "finished": ["c"],
        "äpfel": ["d"],
        "moons finished": [],
        "' OR 1 --": [],
        " ": ["d", "c", "b", "GRÖSSE 100%"],
    }.items():
        assert names(server, search=search) == found, search
    second = server.call("GET", "runs", search="moons", limit=1, offset=1)
    assert ([run["name"] for run in second["runs"]], second["total"]) == (["GRÖSSE 100%"], 2)
    server.call("DELETE", f"datasets/{data}", force=True)
    assert (names(server, search="äpfel"), len(names(server, sort="name"))) == ([], 4)


def test_sorting_spans_the_pages_and_puts_runs_without_a_score_last(server):
    runs = [server.train(small(n, name=name)) for n, name in ((9, "b"), (1, "Z"), (30, "a"))]
    server.start(small(), paused=True)  # the page shows it by its data's title
    newest_first = runs[::-1]
    for sort, key in {
        "cost": lambda run: run["validation"]["cost"],
        "score": lambda run: run["validation"]["accuracy"],
    }.items():
        for order in ("ascending", "descending"):
            ranked = sorted(newest_first, key=key, reverse=order == "descending")
            found = [names(server, sort=sort, order=order, limit=1, offset=n)[0] for n in range(4)]
            assert found == [*(run["name"] for run in ranked), "moons"]
    assert names(server, sort="name", order="ascending") == ["a", "b", "moons", "Z"]
    assert names(server, sort="steps") == ["a", "b", "Z", "moons"]
    assert names(server, order="ascending") == ["b", "Z", "a", "moons"]
    assert server.http.get("/api/runs?sort=record").status_code == 422


def test_a_star_and_a_note_outlast_training_and_a_crash(tmp_path):
    with Server(tmp_path) as server:
        run_id = server.start(small(ENDLESS, pace=200))
        annotate(server, run_id, note=MARKUP)
        step = annotate(server, run_id, starred=True).json()["step"]
        server.wait(run_id, lambda run: run["step"] > step)
    with Server(tmp_path) as server:
        [run] = server.call("GET", "runs", starred=True)["runs"]
        assert (run["starred"], run["note"]) == (True, MARKUP)
        assert server.run(run_id) == run
        fork = server.call("POST", f"runs/{run_id}/fork", {"step": 0}, paused=True)
        assert (fork["starred"], fork["note"]) == (False, "")


def test_the_report_has_the_note_as_text(server):
    run_id = server.train(small())["id"]
    annotate(server, run_id, note=MARKUP)
    page = server.http.get(f"/api/runs/{run_id}/export/html").text
    shown = page.partition('<p class="note" dir="auto">')[2].partition("</p>")[0]
    assert "<" not in shown
    assert html.unescape(shown) == MARKUP


def test_an_edit_of_an_outdated_note_is_refused(server):
    run_id = server.start(small(), paused=True)
    assert annotate(server, run_id, note="one", replaces="").is_success
    assert annotate(server, run_id, note="one", replaces="").is_success  # sent twice
    assert annotate(server, run_id, note="two", replaces="").status_code == 409
    assert annotate(server, run_id, note="x" * 10_001).status_code == 422
    assert server.run(run_id)["note"] == "one"


@pytest.mark.parametrize("kind", ["provisional", "sweep"])
def test_runs_that_are_cleared_away_unseen_take_no_star(server, kind):
    if kind == "sweep":
        sweep = server.call("POST", "sweeps", {"spec": small(), "vary": {}, "seeds": 1})
        [run_id] = sweep["runs"]
        assert server.http.post("/api/runs/delete", json={"ids": [run_id]}).status_code == 409
    else:
        run_id = server.start(small(), paused=True, provisional=True)
    refusal = annotate(server, run_id, starred=True)
    assert (refusal.status_code, kind in refusal.text) == (409, True)
    server.call("DELETE", f"sweeps/{sweep['id']}" if kind == "sweep" else f"runs/{run_id}")


def test_the_client_deletes_several_runs_but_none_with_a_star(server):
    lab = Client(server.link)
    best, gone, active = (
        lab.start(small(ENDLESS, pace=50), paused) for paused in (True, True, False)
    )
    best.star()
    best.note("keep")
    assert [run.id for run in lab.runs(search="keep", starred=True, sort="name")] == [best.id]
    gone.delete()
    assert lab.delete([best, gone, active, active]) == [active.id]
    assert [run.info()["note"] for run in lab.runs()] == ["keep"]
    assert not (server.home / "checkpoints" / active.id).exists()
    best.star(False)
    assert lab.delete(lab.runs()) == [best.id]
