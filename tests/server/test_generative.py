"""Nets that make things, over HTTP."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from tests.servers import eventually
from tests.tasks.test_generative import NETS

TABLE = "size,colour,day,weight\n" + "".join(
    f"{n % 17 + 0.5},{['red', 'blue'][n % 2]},2024-03-{n % 28 + 1:02},{1000 + 3.5 * n}\n"
    for n in range(60)
)


def spec(net, data="ring"):
    data = {"id": data} if isinstance(data, str) else data
    return NETS[net] | {"data": data, "training": {"steps": 30, "batch_size": 16}}


def post(server, run, route, **body):
    return server.http.post(f"/api/runs/{run}/{route}", json=body)


def upload(server, name, content):
    answer = server.http.post("/api/datasets", files={"file": (name, content)})
    assert answer.is_success, answer.text
    return answer.json()["id"]


def test_check_names_the_task_its_metric_and_both_nets(server):
    checked = server.call("POST", "check", spec("gan"))
    assert checked["task"]["name"] == checked["input"]["task"] == "gan"
    assert checked["task"]["metric"]["title"] == "Distance to held-out data"
    assert [one["parameters"] for one in checked["layers"]] == [20, 12]
    assert [(one["name"], one["parameters"]) for one in checked["discriminator"]] == [
        ("D.1", 15),
        ("D.2", 6),
    ]
    assert checked["parameters"] == 53


def test_an_autoencoder_takes_and_gives_raw_images(server):
    run = server.train(spec("variational", "digits"))["id"]
    images = np.random.default_rng(0).integers(256, size=(3, 8, 8)).tolist()
    found = post(server, run, "predict", inputs=images).json()
    errors = np.mean(np.square((np.array(found["outputs"]) - images) / 255), (1, 2))
    np.testing.assert_allclose(found["errors"], errors, rtol=1e-3)
    codes = post(server, run, "encode", inputs=images).json()["outputs"]
    decoded = post(server, run, "decode", inputs=codes).json()["outputs"]
    np.testing.assert_allclose(np.array(decoded)[..., 0], found["outputs"], atol=0.01)
    assert "expected 2 numbers" in post(server, run, "decode", inputs=[[1, 2, 3]]).text


def test_samples_are_asked_for_by_seed_and_label_and_within_limits(server):
    run = server.train(spec("diffusion", "mnist-small"))["id"]
    first, again = (post(server, run, "sample", count=2, seed=5, label=7).json() for _ in "ab")
    assert first == again
    assert (np.shape(first["outputs"]), first["labels"]) == ((2, 28, 28, 1), [7, 7])
    for body in ({"label": 11}, {"label": True}, {"count": 0}, {"count": 10_001}, {"seed": -1}):
        assert post(server, run, "sample", **body).status_code == 422
    assert post(server, run, "encode", inputs=[]).status_code == 409


def test_a_short_request_cant_ask_for_endless_work(server):
    wide = {"layers": [{"type": "dense", "units": 2000}] * 2, "loss": {"type": "diffusion"}}
    run = server.start(spec("diffusion") | wide, paused=True)
    answer = post(server, run, "sample", count=10_000)
    assert (answer.status_code, "at a time" in answer.text) == (422, True)


def test_a_table_without_labels_is_learned_whole_and_its_samples_are_rows(server):
    run = server.train(spec("variational", upload(server, "things.csv", TABLE)))["id"]
    rows = post(server, run, "sample", count=20).json()["outputs"]
    for size, colour, day, weight in rows:
        assert (-20 < size < 40, colour in ("red", "blue"), 800 < weight < 1400) == (True,) * 3
        assert day.startswith("2024-0")
    assert len(post(server, run, "predict", inputs=rows).json()["errors"]) == 20
    table = server.http.post(f"/api/runs/{run}/table/predict", files={"file": ("t.csv", TABLE)})
    assert table.text.splitlines()[0].endswith("weight,reconstruction error")


def test_a_column_that_is_named_as_a_label_isnt_an_input(server):
    data = upload(server, "labelled.csv", TABLE.replace("colour", "label"))
    assert server.call("POST", "check", spec("gan", data))["input"]["classes"] == ["blue", "red"]
    refused = server.http.post("/api/check", json={"data": {"id": data, "target": []}})
    assert (refused.status_code, "needs a target" in refused.text) == (422, True)


def test_points_of_one_colour_can_be_made(server):
    points = [[n / 50, -n / 50, 3] for n in range(40)]
    data = server.call("POST", "datasets/points", {"points": points})["id"]
    run = server.train(spec("diffusion", data))["id"]
    assert post(server, run, "sample", count=1).json()["labels"] == [3]


def test_images_without_labels_can_be_made_but_not_classified(server):
    file, rng = io.BytesIO(), np.random.default_rng(0)
    with zipfile.ZipFile(file, "w") as archive:
        for n in range(20):
            with archive.open(f"{n}.png", "w") as entry:
                Image.fromarray(rng.integers(256, size=(12, 12, 3), dtype="u1")).save(entry, "png")
    data = upload(server, "photos.zip", file.getvalue())
    run = server.train(spec("gan", data))["id"]
    assert np.shape(post(server, run, "sample", count=2).json()["outputs"])[::3] == (2, 3)
    refused = server.http.post("/api/check", json={"data": {"id": data}})
    assert (refused.status_code, "two or more classes" in refused.text) == (422, True)


@pytest.mark.parametrize("data", ["ring", "digits"])
@pytest.mark.parametrize("net", ["variational", "gan", "diffusion"])
def test_a_run_can_be_forked_walked_through_scored_and_exported(server, net, data):
    run = server.train(spec(net, data))["id"]
    twin = server.wait(server.call("POST", f"runs/{run}/fork", {"step": 11})["id"])["id"]
    assert post(server, twin, "sample").json() == post(server, run, "sample").json()
    assert server.call("GET", f"runs/{run}/histograms/7")["tensors"]
    assert server.call("GET", f"runs/{run}/evaluation")["baseline"] > 0
    assert server.call("GET", f"runs/{run}/walk/check", step=5)["verdict"] == "agrees"
    walk = server.call("GET", f"runs/{run}/walk", step=5)
    assert walk["cost"] == pytest.approx(server.metrics(run)["cost"][5], rel=1e-5)
    for format in ("csv", "safetensors", "onnx", "pytorch", "examples", "model"):
        assert server.http.get(f"/api/runs/{run}/export/{format}").status_code == 200, format
    assert "New examples" in server.http.get(f"/api/runs/{run}/export/html").text
    assert server.http.get(f"/api/runs/{run}/surface").status_code == (409 if net == "gan" else 200)


@pytest.mark.parametrize(
    "loss",
    [
        {"type": "diffusion"},
        {"noise_size": 4},
        {"discriminator": [{"type": "dense", "units": 5, "activation": "relu"}]},
    ],
)
def test_a_fork_keeps_the_task_and_both_nets(server, loss):
    run = server.train(spec("gan"))["id"]
    assert post(server, run, "fork", step=5, changes={"loss": loss}).status_code == 422


def test_a_sweep_of_gans_is_judged_by_the_distance(server):
    body = {"spec": spec("gan"), "vary": {"optimizer.learning_rate": [1e-6, 0.01]}, "seeds": 2}
    path = f"sweeps/{server.call('POST', 'sweeps', body)['id']}"
    sweep = eventually(lambda: server.call("GET", path), lambda sweep: sweep["ended"] == 4)
    assert (sweep["measure"], sweep["metric"]["lower_is_better"]) == ("validation_accuracy", True)
