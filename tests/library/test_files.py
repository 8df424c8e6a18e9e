import json
import pickle
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace

import httpx
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from PIL import Image

import nablab
from nablab.runs.model_files import ModelFile
from nablab.training.events import Validation
from tests.servers import Server

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 2))
Y = np.where(X[:, 0] > 0, "right", "left")
FRAME = pd.DataFrame({"x": X[:, 0], "side": Y, "day": pd.date_range("2020", periods=200)})
RISING = pd.DataFrame({"price": np.cumsum(RNG.random(200))})
FORMULA = Validation(step=1, cost=1, accuracy=1, series={"=1+1": 2})
SPEC = {"layers": [{"type": "dense"}, {"type": "batch_norm"}], "training": {"epochs": 3}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server") / "home") as server:
        yield server
        assert "Traceback" not in server.output


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return nablab.fit(X, Y, **SPEC).save(tmp_path_factory.mktemp("saved") / "mine.safetensors")


def opened(server, content):
    return server.http.post("/api/models", files={"file": ("theirs.safetensors", content)})


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("source", "settings", "inputs"),
    [
        ((X, Y), {"layers": ["batch_norm"], "training": {"early_stopping": 1}}, X),
        ((FRAME, X[:, 1]), {}, FRAME),
        ((RISING, "price"), {"data": {"length": 4}}, np.arange(8.0).reshape(2, 4)),
        (("circle",), {"data": {"features": ["x_squared", "y"]}}, X),
        (("digits",), {"loss": "pair"}, RNG.integers(256, size=(3, 8, 8))),
        (("adding",), {"data": {"length": 3}}, RNG.random((2, 3, 2))),
        (("first-names",), {"layers": ["gru"]}, ["Zoë", "al"]),
        (("lookahead",), {"layers": ["gru"]}, ["a1b", "C"]),
    ],
)
def test_a_loaded_model_predicts_as_the_trained_data_set_does(source, settings, inputs, tmp_path):
    model = nablab.fit(*source, epochs=1, **settings)
    loaded = nablab.load(model.save(tmp_path / "net.safetensors"))
    expected = model._with_examples().predict(model._raw(inputs))
    found = loaded._predict(inputs)
    assert found.labels == expected.labels
    assert all(map(np.array_equal, found.outputs, expected.outputs))
    assert repr(loaded) == repr(model) == repr(pickle.loads(pickle.dumps(model)))
    assert loaded.export("onnx", tmp_path / "net.onnx").stat().st_size


def test_the_file_has_plain_names_and_no_examples(saved):
    tensors = safetensors.numpy.load_file(saved)
    assert tensors["1.W"].tolist() == nablab.load(saved).weights["1.W"].tolist()
    content = saved.read_bytes()
    assert not [x for x in X.ravel() if repr(float(x))[:10].encode() in content]
    assert not [x for x in X.ravel() if x.tobytes() in content]


def test_a_loaded_model_scores_and_trains_on_as_the_original(saved):
    model, loaded = nablab.fit(X, Y, **SPEC), nablab.load(saved)
    assert loaded.evaluate(X, Y) == model.evaluate(X, Y)
    with pytest.raises(ValueError, match="needs the examples"):
        loaded.fit(epochs=1)
    loaded.fit(X, Y, epochs=2, learning_rate=0.1)
    model.fit(epochs=2, learning_rate=0.1)
    assert loaded.history["cost"].tolist() == model.history["cost"].tolist()
    assert loaded.evaluate() == model.evaluate()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("uploaded", [False, True])
def test_the_same_bits_as_the_server(server, uploaded, tmp_path):
    source = data = "digits"
    if uploaded:
        FRAME.to_csv(source := tmp_path / "table.csv", index=False)
        file = {"file": ("table.csv", source.read_bytes())}
        data = server.http.post("/api/datasets", files=file).json()["id"]
    run, model = server.train(SPEC | {"data": {"id": data}}), nablab.fit(source, **SPEC)
    assert np.array_equal(np.float32(server.metrics(run["id"])["cost"]), model.history["cost"])
    assert server.call("GET", f"runs/{run['id']}/evaluation").items() >= model.evaluate().items()
    exported = server.http.get(f"/api/runs/{run['id']}/export/model").content
    (tmp_path / "exported").write_bytes(exported)
    theirs = nablab.load(tmp_path / "exported")
    assert theirs.weights["1.W"].tolist() == model.weights["1.W"].tolist()


def test_the_command_saves_what_the_server_opens_and_trains_on(server, tmp_path):
    (spec := tmp_path / "spec.json").write_text(json.dumps(SPEC | {"data": {"id": "moons"}}))
    command = [sys.executable, "-m", "nablab", "train", spec, "--out", tmp_path / "net"]
    subprocess.run(command, check=True, capture_output=True)
    model = nablab.load(tmp_path / "net").fit(epochs=1, learning_rate=0.1)
    run = opened(server, model.save(tmp_path / "net").read_bytes()).json()
    assert (run["name"], run["status"], run["spec"]["data"]["id"]) == (
        "theirs",
        "finished",
        "moons",
    )
    assert run["changes"][0]["settings"]["optimizer.learning_rate"] == 0.1
    server.call("PATCH", f"runs/{run['id']}", {"training": {"epochs": 6}})
    server.wait(run["id"])
    cost = model.fit(epochs=2).history["cost"]
    assert np.array_equal(np.float32(server.metrics(run["id"])["cost"]), cost)
    early = server.http.post(f"/api/runs/{run['id']}/fork", json={"step": 1})
    assert "holds no weights before" in early.text


def test_someone_elses_model_predicts_and_refuses_the_rest_politely(server, saved):
    run = opened(server, saved.read_bytes()).json()
    path = f"/api/runs/{run['id']}"
    answer = server.http.post(f"{path}/predict", json={"inputs": X.tolist()}).json()
    assert answer["labels"] == nablab.load(saved).predict(X).tolist()
    routes = server.http.get("/openapi.json").json()["paths"]
    for route in (one for one in routes if "/runs/{id}" in one and "get" in routes[one]):
        reply = server.http.get(
            route.format_map(defaultdict(lambda: 1, id=run["id"], format="onnx", step=run["step"]))
        )
        assert reply.status_code < 500, route
    assert "needs the examples" in server.http.get(f"{path}/evaluation").text
    assert server.http.patch(path, json={"training": {"epochs": 9}}).status_code == 409
    assert server.http.get(f"{path}/export/model").content
    assert opened(server, saved.read_bytes()).json()["spec"] == run["spec"]  # one stand-in


def test_a_picture_is_read_in_the_units_that_the_net_was_trained_on(server, tmp_path):
    pixels = RNG.integers(256, size=(40, 8, 8), dtype=np.uint8)
    model = nablab.fit(pixels / 127.5 - 1, np.arange(40) % 3, epochs=1)
    expected = pytest.approx(model.predict_proba(pixels[:1] / 127.5 - 1)[0], abs=1e-4)
    Image.fromarray(pixels[0]).save(picture := tmp_path / "picture.png")
    assert model.predict_proba(picture)[0] == expected
    run = opened(server, model.save(tmp_path / "net").read_bytes()).json()
    file = {"file": ("picture.png", picture.read_bytes())}
    answer = server.http.post(f"/api/runs/{run['id']}/images/predict", files=file).json()
    assert answer["outputs"][0] == expected


def altered(content, **fields):
    """With a right checksum, as only someone who meant to would make it."""
    return ModelFile.from_bytes(content).changed(**fields).to_bytes()


def with_array(content, name, array):
    file = ModelFile.from_bytes(content)
    return replace(file, checkpoint=file.checkpoint | {name: array}).to_bytes()


def with_data(content, **fields):
    data = ModelFile.from_bytes(content).header.data
    return altered(content, data=data.model_copy(update=fields))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: b"", "isn't a safetensors file"),
        (lambda file: pickle.dumps([1] * 99), "isn't a safetensors file"),
        (lambda file: file[:-9], "cut short"),
        (lambda file: file[:-1] + bytes([file[-1] ^ 1]), "has changed"),
        (lambda file: file.replace(b"right", b"wrong"), "has changed"),
        (lambda file: safetensors.numpy.save({"w": X}), "from another program"),
        (lambda file: altered(file, format=2), "newer nablab"),
        (lambda file: altered(file, plugins={"layer theirs": ""}), "own layer 'theirs'"),
        (lambda file: altered(file, labels=[1]), "labels don't fit"),
        (lambda file: with_array(file, "weights/1.W", np.zeros(1)), "weights don't fit"),
        (lambda file: with_array(file, "step", np.array([10**9])), "curves don't fit"),
        (lambda file: altered(file, validations=[FORMULA]), "strange names"),
        (lambda file: with_data(file, recipe={}), "make no sense"),
        (lambda file: with_data(file, scale=[1.0] * 7), "make no sense"),
        (lambda file: with_data(file, tokens=("a",)), "make no sense"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(server, saved, spoil, cause, tmp_path):
    (tmp_path / "file").write_bytes(content := spoil(saved.read_bytes()))
    with pytest.raises(ValueError, match=cause):
        nablab.load(tmp_path / "file")
    refusal = opened(server, content)
    assert (refusal.status_code, cause in refusal.text) == (422, True)


def test_show_serves_the_model_with_its_arrays_to_its_owner_alone(home):
    link = nablab.fit(X, Y, **SPEC).show(browser=False)
    address, _, rest = link.partition("/?token=")
    token, _, run = rest.partition("#")
    with httpx.Client(base_url=f"{address}/api", trust_env=False) as http:
        assert http.get(run).status_code == 401
        http.headers["Authorization"] = f"Bearer {token}"
        assert http.get(f"{run}/evaluation").json()["examples"] == 40
        data = http.get(run).json()["spec"]["data"]["id"]
        assert http.delete(f"/datasets/{data}?force=true").status_code == 204
    assert not home.exists()


@pytest.mark.filterwarnings("ignore:Every image is resized")
def test_a_frozen_net_learns_from_a_folder_and_predicts_files_in_their_order(tmp_path, monkeypatch):
    monkeypatch.setattr("nablab.training.frozen_front._LEAST_WORK", 0)  # as for a pretrained net
    for colour in ("red", "blue"):
        (tmp_path / colour).mkdir()
        for n in range(8):
            Image.new("RGB", (8 + n, 8), colour).save(tmp_path / colour / f"{n}.png")
    layers = [{"type": "dense", "units": 5, "frozen": True}]
    model = nablab.fit(tmp_path, layers=layers, epochs=30)
    assert model._net.network.front.ends
    files = [str(tmp_path / "red/1.png"), tmp_path / "blue/1.png"]
    for one in (model, pickle.loads(pickle.dumps(model))):
        assert one.predict(files).tolist() == ["red", "blue"]
    assert model.predict(tmp_path / "blue").tolist() == ["blue"] * 8


def test_a_net_learns_a_text_that_is_given_as_it_is_and_writes_on():
    layers = [{"type": "embedding", "units": 8}]
    model = nablab.fit("abcü " * 400, layers=layers, learning_rate=0.1, training={"steps": 60})
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.write("ab", 998, top_k=1) == "abcü " * 200
    assert len({model.write(temperature=5, seed=seed) for seed in (0, 0, 1)}) == 2
    with pytest.raises(ValueError, match="continues a text"):
        nablab.fit(X, Y, epochs=1).write()
