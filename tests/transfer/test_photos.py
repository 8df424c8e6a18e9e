"""Recordings stay on one side of the split, and a new photo is answered and explained."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from nablab import data
from nablab.data.uploads.intake import take_in
from nablab.spec.data import DataSpec
from tests.data.own.files import picture, zipped
from tests.server.conftest import server, shared_server  # noqa: F401 (fixtures)
from tests.specs import small


def recorded(lengths):
    """Each frame's red is its recording's number."""
    files, number = {}, 0
    for name, own in lengths.items():
        for length in own:
            number += 1
            for i in range(length):
                colour = (number, i, 9)
                files[f"{name}/recording-{number}-frame-{i}.png"] = picture(colour)
    return DataSpec(id=take_in(zipped(files), "camera.zip"))


def sides(spec, seed):
    dataset = data.load(spec, seed)
    splits = dataset.train, dataset.validation, dataset.test
    assert data.outline(spec) == dataset.outline
    assert [len(one.rows) for one in splits[:2]] == [
        dataset.outline.train_examples,
        dataset.outline.validation_examples,
    ]
    return [(set(s.inputs[s.rows, 0, 0, 0]), set(s.targets[s.rows])) for s in splits]


@pytest.mark.parametrize("seed", range(3))
def test_a_recording_stays_on_one_side_and_every_class_is_trained_on(seed):
    train, validation, test = sides(recorded({"a": [40, 30], "b": [25, 9, 9], "c": [5]}), seed)
    assert not train[0] & validation[0]
    assert (train[1], validation[1], test[1]) == ({0, 1, 2}, {0, 1}, set())

    train, validation, test = sides(recorded({"a": [10] * 6, "b": [9] * 6}), seed)
    assert sum(len(side[0]) for side in (train, validation, test)) == 12
    assert train[1] == validation[1] == test[1] == {0, 1}


def test_one_recording_of_each_class_leaves_nothing_to_score_and_says_so():
    spec = recorded({"a": [60], "b": [60]})
    outline = data.outline(spec)
    assert (outline.train_examples, outline.validation_examples) == (120, 0)
    assert "second recording" in outline.split_reason
    leaking = data.outline(spec.model_copy(update={"split": "random"}))
    assert "Frames of one recording can be on both sides" in leaking.split_reason


def spot(colour, left, top, size=96):
    image = Image.new("RGB", (size, size), "grey")
    image.paste(colour, tuple(n * size // 8 for n in (left, top, left + 2, top + 2)))
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.parametrize("colours", [["blue", "red"], ["blue", "lime", "red"]])
def test_a_photo_gets_the_predicted_answer_and_the_place_that_mattered(server, colours):  # noqa: F811
    files = {f"{c}/{i}.png": spot(c, i % 6, i // 3, 16) for c in colours for i in range(18)}
    entry = server.http.post("/api/datasets", files={"file": ("a.zip", zipped(files))}).json()
    layers = [{"type": "conv", "activation": "relu"}, {"type": "global_avg_pool"}]
    spec = {"data": {"id": entry["id"]}, "layers": layers, "optimizer": {"learning_rate": 0.03}}
    run = server.train(spec | {"training": {"epochs": 60}})["id"]

    def send(path, content):
        return server.http.post(f"/api/runs/{run}/{path}", files={"file": ("x.png", content)})

    for index, colour in enumerate(colours):
        seen = send("views/photo", spot(colour, 6, 0)).json()["view"]
        [outputs] = send("images/predict", spot(colour, 6, 0)).json()["outputs"]
        assert seen["predicted"] == index
        assert seen["outputs"][-len(outputs) :] == pytest.approx(outputs, abs=1e-5)
        mattered = np.frombuffer(base64.b64decode(seen["mattered"]["data"]), np.uint8)
        row, column = divmod(mattered.argmax(), 16)
        assert row <= 4 < 11 <= column

    assert "no image" in send("views/photo", b"hello").text
    assert "one image at a time" in send("views/photo", zipped(files)).text


def test_the_coach_and_the_gradients_picture_cope_with_frozen_weights(server):  # noqa: F811
    layers = [{"type": "dense", "frozen": True, "init": "zeros"}, {"type": "batch_norm"}]
    run = server.train(small(layers=layers, output={"frozen": True}))
    assert server.call("GET", f"runs/{run['id']}/findings")["findings"]
    names = {"data": {"id": "first-names", "train_examples": 40}, "training": {"epochs": 1}}
    run = server.train(names | {"layers": [{"type": "gru", "frozen": True}]})
    assert "are frozen" in server.http.get(f"/api/runs/{run['id']}/views/gradients").text


def test_the_lesson_trains_its_own_source_which_the_playground_can_start_from(server):  # noqa: F811
    lessons = server.call("GET", "lessons")["lessons"]
    spec = next(one for one in lessons if one["id"] == "transfer")["arms"]["Frozen"]
    assert server.call("POST", "check", spec)["inherited"] == ["2", "3", "5", "7"]
    assert server.train(spec)["validation"]["accuracy"] > 0.55
