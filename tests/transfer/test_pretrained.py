"""ResNet-18 on our engine: its numbers, where its weights come from, and the pixels it gets."""

import os
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from nablab.classroom.limits import Limits
from nablab.data import DataUnavailable
from nablab.data.uploads.intake import take_in
from nablab.data.uploads.new_inputs import new_images
from nablab.export.formats import FORMATS
from nablab.export.onnx_model import onnx_file
from nablab.layers import pretrained
from nablab.runs import Runs
from nablab.runs.drivers import bytes_needed
from nablab.spec import RunSpec, SpecError
from nablab.training import Trainer, check, load_data
from nablab.views.feature_maps import inside
from tests.data.own.files import zipped
from tests.export.judging import needs_torch, session
from tests.resnet import LAYERS, published_file, striped_files, torch_resnet


def trainer_of(data, size=32, **layer):
    layers = [LAYERS[0] | {"size": size} | layer, LAYERS[1]]
    spec = check(RunSpec.model_validate({"data": data, "layers": layers})).spec
    return Trainer(spec, load_data(spec))


DIGITS = {"id": "digits", "train_examples": 16, "validation": 0.01}


@pytest.fixture(scope="module")
def photos():
    return take_in(zipped(striped_files()), "stripes.zip")


@needs_torch
@pytest.mark.parametrize(("colour", "size"), [(True, 96), (True, 50), (False, 64)])
def test_it_gives_what_pytorch_gives(colour, size, photos):
    import torch

    theirs = torch_resnet(published_file())
    model = trainer_of({"id": photos} if colour else DIGITS, size).model()
    images = model.dataset.train.inputs[:3]
    x = (images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    x = torch.tensor(x, dtype=torch.float32).movedim(-1, 1)
    expected = theirs(torch.nn.functional.interpolate(x, (size, size), mode="bilinear"))
    ours = model.compute([model.network.outputs["1"]], images)[0]
    np.testing.assert_allclose(ours, expected.movedim(1, -1), atol=1e-4, rtol=0)


def test_it_learns_photos_at_their_larger_size_and_new_ones_are_prepared_alike(photos):
    published_file()
    trainer = trainer_of({"id": photos}, 80)
    assert trainer.dataset.outline.shape == (80, 80, 3)
    new = new_images((80, 80, 3), photos, zipped(striped_files()), "again.zip")
    assert {x.tobytes() for x in new.pixels} == {x.tobytes() for x in trainer.dataset.train.inputs}
    assert trainer.advance(100).validations[-1].accuracy == 1
    assert sum(array.nbytes for array in trainer.checkpoint().values()) < 100_000

    model = trainer.model()
    seen = inside(model, 0, full=True)
    assert (seen.first.units, seen.saliency.height) == (64, 80)
    assert {"1.5.1", "1.12", "1"} <= {layer.name for layer in seen.layers}
    exported = session(onnx_file(model)).run(None, {"inputs": new.pixels[:2].astype("f")})[0]
    np.testing.assert_allclose(exported, model.predict(new.pixels[:2]).outputs, atol=1e-4)


def test_an_upload_without_larger_copies_is_resized_by_the_net(home):
    published_file()
    name = take_in(zipped(striped_files(3)), "old.zip")
    (home / "uploads" / name / "photos.zip").unlink()
    model = trainer_of({"id": name}, 80).model()
    assert model.dataset.outline.shape == (48, 64, 3)
    images = model.dataset.train.inputs[:2]
    exported = session(onnx_file(model)).run(None, {"inputs": images.astype("f")})[0]
    np.testing.assert_allclose(exported, model.predict(images).outputs, atol=1e-4)


def test_unfrozen_it_is_fine_tuned():
    published_file()
    trainer = trainer_of(DIGITS, frozen=False)
    before = trainer.model().parameters
    trainer.advance(1)
    after = trainer.model().parameters
    for name in ("1.1.W", "1.2.running", "1.7.shortcut.W", "1.12.5.gamma"):
        assert abs(after[name] - before[name]).max() > 0


def test_a_file_in_the_chosen_folder_is_used_and_must_not_change(tmp_path, monkeypatch):
    arrays = load_file(published_file())
    checkpoint = trainer_of(DIGITS).checkpoint()
    monkeypatch.setenv("NABLAB_MODELS", str(tmp_path))
    (file := tmp_path / "resnet18" / "model.safetensors").parent.mkdir()
    save_file(arrays | {"bn1.bias": np.ones(64, "f")}, file)
    trainer = trainer_of(DIGITS)
    assert (trainer.model().parameters["1.2.beta"] == 1).all()
    with pytest.raises(DataUnavailable, match="no longer those"):
        trainer.restore(checkpoint)


def test_its_run_has_a_report(tmp_path):
    published_file()
    with closing(Runs(tmp_path)) as runs:
        run = runs.create(RunSpec.model_validate({"data": DIGITS, "layers": LAYERS}), paused=True)
        assert b"Pretrained" in FORMATS["html"].write(runs, run)


def test_a_wrong_file_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("NABLAB_MODELS", str(tmp_path))
    (file := tmp_path / "resnet18" / "model.safetensors").parent.mkdir()
    file.write_text("<html>Please log in</html>")
    with pytest.raises(DataUnavailable, match="doesn't hold ResNet-18") as refusal:
        pretrained.published("resnet18")
    assert str(file) in str(refusal.value)


def test_with_no_network_it_says_which_file_to_put_where(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), "NABLAB_MODELS": str(tmp_path)}
    code = "from nablab.layers.pretrained import published; published('resnet18')"
    said = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | offline, capture_output=True, text=True
    ).stderr
    assert f"{pretrained.REVISION}/model.safetensors" in said
    assert f"put it at {tmp_path / 'resnet18' / 'model.safetensors'}" in said


def test_a_student_has_room_for_the_net_that_the_page_offers(photos):
    layers = [LAYERS[0] | {"size": 160}, LAYERS[1]]
    blueprint = check(RunSpec.model_validate({"data": {"id": photos}, "layers": layers}))
    assert 5 * 4 * blueprint.parameters < bytes_needed(blueprint) < Limits().memory


def test_checking_downloads_nothing_and_wants_it_first(monkeypatch):
    monkeypatch.setattr(pretrained, "_download", None)
    summary = check(RunSpec.model_validate({"data": DIGITS, "layers": [{"type": "pretrained"}]}))
    assert (summary.layers[0].shape, summary.layers[0].trainable) == ([4, 4, 512], 0)
    with pytest.raises(SpecError, match="first layer"):
        check(RunSpec.model_validate({"data": DIGITS, "layers": [{"type": "conv"}, *LAYERS]}))
