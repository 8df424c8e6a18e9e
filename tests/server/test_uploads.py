"""Own data through a real server: from a file to predictions, restarts and deletion."""

import json
import os
import subprocess

import pytest

from nablab.data.limits import MAX_BYTES
from tests.data.own.files import flowers, picture, zipped
from tests.servers import NABLAB, Server

ROSE = {"inputs": [{"size": "19,5", "colour": "red", "picked": "4 March 2024"}]}


def upload(server, content, name="flowers.csv", **choices):
    return server.http.post("/api/datasets", files={"file": (name, content)}, data=choices)


def spec(entry):
    return {"data": {"id": entry["id"]}, "optimizer": {"learning_rate": 0.2}}


def test_an_upload_outlives_the_server_and_its_runs_outlive_the_upload(tmp_path):
    home = tmp_path / "home"
    with Server(home) as server:
        response = upload(server, flowers())
        entry = response.json()
        assert (response.status_code, entry["rows"]) == (201, 60)
        assert [one["type"] for one in entry["columns"]][1:4] == ["number", "category", "date"]
        run = server.train(spec(entry))["id"]
        predicted = server.call("POST", f"runs/{run}/predict", ROSE)
        assert predicted["labels"] == ["rose"]
        exports = {
            name: server.http.get(f"/api/runs/{run}/export/{name}").content
            for name in ("csv", "safetensors", "onnx")
        }

    (tmp_path / "spec.json").write_text(json.dumps(spec(entry)))
    printed = subprocess.check_output(
        [*NABLAB, "train", tmp_path / "spec.json", "--json"],
        env=os.environ | {"NABLAB_HOME": str(home)},
    )
    assert json.loads(printed)["status"] == "finished"

    def assert_what_is_left(server):
        assert len(server.metrics(run)["cost"]) == server.run(run)["step"] == 20
        assert run in [one["id"] for one in server.call("GET", "runs")["runs"]]
        assert server.call("PATCH", f"runs/{run}", {"name": "orphan"})["name"] == "orphan"
        formats = server.call("GET", f"runs/{run}/export")["formats"]
        assert {one["format"] for one in formats if not one["obstacle"]} == exports.keys()
        for name, content in exports.items():
            assert len(server.http.get(f"/api/runs/{run}/export/{name}").content) == len(content)
        for refusal in (
            server.http.post(f"/api/runs/{run}/predict", json=ROSE),
            server.http.get(f"/api/runs/{run}/views/confusion"),
        ):
            assert refusal.status_code == 409
            assert refusal.json()["detail"].startswith("The upload has been deleted")

    with Server(home) as server:
        assert server.call("GET", f"datasets/{entry['id']}") == entry
        assert server.call("POST", f"runs/{run}/predict", ROSE) == predicted
        asked = server.http.delete(f"/api/datasets/{entry['id']}")
        assert (asked.status_code, "force=true" in asked.text) == (409, True)
        live = server.start(spec(entry) | {"training": {"steps_per_second": 0.01}})
        server.call("DELETE", f"datasets/{entry['id']}", force=True)
        assert server.run(live)["status"] == "stopped"
        assert not list(home.glob("uploads/*"))
        assert server.http.post("/api/check", json=spec(entry)).status_code == 422
        assert_what_is_left(server)
    with Server(home) as server:
        assert_what_is_left(server)


def test_deleting_the_data_of_a_sweep_asks_first(server):
    entry = upload(server, flowers()).json()
    vary = {"optimizer.learning_rate": [0.1, 0.2]}
    sweep = server.call("POST", "sweeps", {"spec": spec(entry), "vary": vary, "seeds": 1})
    asked = server.http.delete(f"/api/datasets/{entry['id']}?only_started=true")
    server.call("DELETE", f"sweeps/{sweep['id']}")
    assert (asked.status_code, "2 runs depend" in asked.text) == (409, True)
    server.call("DELETE", f"datasets/{entry['id']}")


REVIEWS = "review,mood\n" + "".join(f"a fine film number {n},{'ab'[n % 2]}\n" for n in range(20))
ALBUM = zipped({f"{one}/{n}.png": picture(one) for one in ("red", "blue") for n in range(4)})


@pytest.mark.parametrize(
    ("name", "content", "raw"),
    [
        ("reviews.csv", REVIEWS, "a film"),
        ("sales.csv", "sales\n" + "1.5\n2\n4\n" * 20, [1.5] * 12),
        ("story.txt", "Once upon a time. " * 20, "Once"),
        ("album.zip", ALBUM, [[[255, 0, 0]] * 12] * 12),
    ],
    ids=["sentences", "series", "text", "images"],
)
def test_every_form_trains_and_predicts(server, name, content, raw):
    entry = upload(server, content, name).json()
    tokens = [{"type": "embedding", "units": 4}] * bool(entry["vocabulary"])
    layers = [] if entry["kind"] == "image" else [*tokens, {"type": "gru", "units": 4}]
    run = server.train(spec(entry) | {"layers": layers})
    assert run["status"] == "finished"
    assert len(server.call("POST", f"runs/{run['id']}/predict", {"inputs": [raw]})["labels"]) == 1
    server.call("POST", "datasets/preview", spec(entry))


def test_painted_points_are_a_set_like_the_generated_ones(server):
    points = [[n / 20, side / 2, int(side > 0)] for n in range(20) for side in (-1, 1)]
    entry = server.call("POST", "datasets/points", {"points": points})
    run = server.train(spec(entry))["id"]
    inputs = {"inputs": [[0.5, -0.5], [0.5, 0.5]]}
    assert server.call("POST", f"runs/{run}/predict", inputs)["labels"] == [0, 1]
    server.call("GET", f"runs/{run}/views/boundary")
    assert server.http.post("/api/datasets/points", json={"points": points[:1]}).status_code == 422


def test_choices_come_with_the_file_and_its_name_stays_a_title(server):
    entry = upload(server, "1,2\n3,4\n5,7\n", "C:\\data\\<b>é.csv", header="true").json()
    assert ([one["name"] for one in entry["columns"]], entry["title"]) == (["1", "2"], "<b>é.csv")
    server.call("DELETE", f"datasets/{entry['id']}")
    assert server.http.get(f"/api/datasets/{entry['id']}").status_code == 404


def test_what_cannot_be_taken_is_refused_and_not_kept(server):
    before = server.call("GET", "datasets")
    assert upload(server, "a,b\n").json()["detail"][0]["loc"] == ["file"]
    assert server.http.post("/api/datasets", data={"header": "true"}).status_code == 422
    assert server.http.post("/api/datasets", json={"file": "a,b"}).status_code == 422
    assert upload(server, bytes(MAX_BYTES + 100_000)).status_code == 413
    assert server.http.delete("/api/datasets/spiral").status_code == 409
    assert server.call("GET", "datasets") == before


def test_a_skipped_colour_is_no_class(server):
    points = [[n / 20, side / 2, 3 * (side > 0)] for n in range(20) for side in (-1, 1)]
    entry = server.call("POST", "datasets/points", {"points": points})
    run = server.train(spec(entry))["id"]
    answer = server.call("POST", f"runs/{run}/predict", {"inputs": [[0.5, -0.5], [0.5, 0.5]]})
    assert entry["classes"] == answer["labels"] == [0, 3]


def test_images_are_predicted_from_files_and_from_the_unlabelled_part(server):
    files = {f"train/{one}/{n}.png": picture(one) for one in ("red", "blue") for n in range(4)}
    entry = upload(server, zipped(files | {"test/=1.png": picture("blue")}), "a.zip").json()
    path = f"/api/runs/{server.train(spec(entry))['id']}/images/predict"
    new = zipped({"a.jpg": picture("red", (90, 40), "JPEG"), "b.txt": "", "c.png": picture("blue")})
    answer = server.http.post(path, files={"file": ("new.zip", new)}).json()
    assert (answer["names"], answer["labels"]) == (["a.jpg", "c.png"], ["red", "blue"])
    assert "b.txt" in answer["notes"][0]
    assert server.http.post(path, files={"file": ("a", picture("red"))}).json()["labels"] == ["red"]
    assert server.http.post(path, files={"file": ("a.png", b"no")}).status_code == 422
    assert server.http.post(f"{path}?format=csv").text.split()[1].startswith("test/=1.png,blue,")


def test_predicting_a_table_takes_choices_and_names_an_unknown_category(server):
    run = server.train(spec(upload(server, flowers()).json()))["id"]
    new = {"file": ("new.csv", "size,colour,picked\n19,rde,2024-03-04\n1,red,\n1,red,\n2,red,\n")}
    response = server.http.post(f"/api/runs/{run}/table/predict", files=new, data={"skip": [3, 4]})
    assert [line.split(",")[0] for line in response.text.split()] == ["size", "19", "2"]
    assert "“rde”" in json.loads(response.headers["Nablab-Notes"])[0]
    answer = server.call("POST", f"runs/{run}/predict", {"inputs": [[19, "rde", None]]})
    assert "“rde”" in answer["notes"][0]


def test_chosen_columns_are_kept_and_change_no_default(server):
    entry = upload(server, flowers()).json()
    path = f"datasets/{entry['id']}"
    server.call("PUT", f"{path}/chosen", {"target": "size", "ignore": ["picked"]})
    assert server.http.put(f"/api/{path}/chosen", json={"target": "sise"}).status_code == 422
    now = server.call("GET", path)
    assert (now["chosen"]["target"], now["chosen"]["ignore"]) == ("size", ["picked"])
    assert now | {"chosen": None} == entry
