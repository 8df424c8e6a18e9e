"""Images, plain text and TensorFlow Playground links."""

import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from nablab.data import Unreadable, limits, load
from nablab.data.playground import translate
from nablab.spec import RunSpec, SpecError
from nablab.spec.data import DataSpec
from nablab.training import check
from tests.data.own.files import picture, zipped

PROSE = "It was late, and cold.\nWe walked on, slowly, to the inn.\nNobody spoke, of course.\n" * 9


def test_images_of_any_size_and_format_become_one_set(upload):
    files = {
        "pets/red/a.png": picture("red", (200, 100)),
        "pets/red/more/b.JPG": picture("red", (300, 150), "JPEG"),
        "pets/white/c.png": picture((0, 0, 0, 0), (20, 10), mode="RGBA"),
        "pets/white/d.png": picture(65_535, (200, 100), mode="I;16"),
        "pets/white/cut.png": picture("blue", (200, 100))[:80],
        "pets/loose.png": picture("blue"),
        "pets/white/notes.txt": "hello",
        **dict.fromkeys(["pets/.DS_Store", "__MACOSX/pets/red/._a.png", "pets/red/Thumbs.db"], "x"),
    }
    entry = upload(zipped(files), "pets.zip")
    assert (entry.classes, entry.shape, entry.rows) == (("red", "white"), (32, 64, 3), 4)
    train = load(DataSpec(id=entry.id), 0).train
    colours = np.array([[255, 0, 0], [255, 255, 255]])[train.targets]
    np.testing.assert_allclose(train.inputs.mean(axis=(1, 2)), colours, atol=2)
    notes = " ".join(entry.notes)
    assert all(name in notes for name in ("cut.png", "loose.png", "notes.txt"))
    assert not any(name in notes for name in ("DS_Store", "MACOSX", "Thumbs"))


def test_a_phone_photo_is_turned_upright(upload):
    upright = Image.new("L", (16, 32))
    upright.paste(255, (0, 0, 16, 16))
    exif, photo = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    upright.rotate(90, expand=True).save(photo, "JPEG", exif=exif, quality=100)
    entry = upload(zipped({"a/1.jpg": photo.getvalue(), "b/1.jpg": photo.getvalue()}), "a.zip")
    pixels = load(DataSpec(id=entry.id), 0).train.inputs
    np.testing.assert_allclose(pixels[0], np.asarray(upright)[..., None], atol=8)


@pytest.mark.parametrize(
    ("folders", "classes"),
    [
        (["set/train/cat", "set/train/dog", "set/test/cat"], ("cat", "dog")),
        (["bus", "train"], ("bus", "train")),
    ],
)
def test_train_and_test_folders_are_not_classes(upload, folders, classes):
    archive = zipped({f"{folder}/1.png": picture("red") for folder in folders})
    assert upload(archive, "a.zip").classes == classes


def test_one_shot_recognition_holds_out_whole_folders(upload):
    files = {f"{who}/{n}.png": picture((9 * n, 0, 0)) for who in "abcde" for n in range(3)}
    dataset = load(DataSpec(id=upload(zipped(files), "faces.zip").id), 0, one_shot=True)
    trained, held = (set(part.targets[part.rows]) for part in (dataset.train, dataset.validation))
    assert (len(trained), len(held), trained & held) == (3, 2, set())


@pytest.mark.parametrize(
    ("limit", "cause"), [("PIXELS", "“a/1.png”"), ("TOTAL_PIXELS", "in all"), ("IMAGES", "files")]
)
def test_images_past_a_limit_are_refused(upload, monkeypatch, limit, cause):
    monkeypatch.setattr(limits, f"MAX_{limit}", 1)
    with pytest.raises(Unreadable, match=cause):
        upload(zipped({"a/1.png": picture("red"), "b/1.png": picture("red")}), "a.zip")


def test_a_zip_that_unpacks_too_large_is_refused(upload, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(Unreadable, match="when unpacked"):
        upload(zipped({"a/1.png": bytes(20_000)}), "a.zip")


def test_images_need_two_folders_to_be_classified(upload):
    entry = upload(zipped({"cats/1.png": picture("red"), "cats/2.png": picture("blue")}), "a.zip")
    with pytest.raises(SpecError, match="two or more classes"):
        check(RunSpec.model_validate({"data": {"id": entry.id}}))


def test_plain_text_is_continued_with_the_characters_of_its_training_part(upload):
    entry = upload(PROSE + "Ω" * 20, "story.txt")
    dataset = load(DataSpec(id=entry.id, length=10), 0)
    assert (entry.task, len(dataset.tokens)) == ("next_token", entry.vocabulary)
    assert "Ω" not in dataset.tokens
    for tokens, text in ((dataset.train.inputs, PROSE[:10]), (dataset.train.targets, PROSE[1:11])):
        assert "".join(dataset.tokens[token] for token in tokens[0]) == text
    assert dataset.encode(["Ω"]).tolist() == [[0]]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (PROSE, "text"),
        ("anna\nbob\ncarla\n" * 9, "text"),
        ("One line, one comma\nand another, too\n" * 9, "text"),
        ("1 2.5 0\n4 5.5 1\n" * 9, "table"),
        ("1.5\n2.5\n7\n" * 9, "sequence"),
    ],
    ids=range(5),
)
def test_a_txt_file_is_a_table_only_if_it_looks_like_one(upload, text, kind):
    assert upload(text, "file.txt").kind == kind


def test_a_playground_link_becomes_the_nearest_spec():
    translation = translate(
        "https://playground.tensorflow.org/#activation=relu&regularization=L2&batchSize=20"
        "&dataset=gauss&regDataset=reg-plane&learningRate=0.1&regularizationRate=0.003&noise=30"
        "&networkShape=6,3&seed=0.25&percTrainData=80&x=true&y=false&xTimesY=true&sinX=true"
        "&problem=classification&initZero=true&noise_hide=true"
    )
    spec = translation.spec
    assert (spec.data.id, spec.data.features) == ("blobs", ("x", "xy", "sin_x"))
    assert [(one.units, one.activation, one.init) for one in spec.layers] == [
        (6, "relu", "zeros"),
        (3, "relu", "zeros"),
    ]
    assert (spec.optimizer.type, spec.optimizer.learning_rate) == ("sgd", 0.1)
    assert spec.regularization.l2 / check(spec).outline.train_examples == pytest.approx(0.003)
    assert (spec.training.batch_size, spec.data.validation) == (20, 0.2)
    assert all(word in " ".join(translation.notes) for word in ("λ = 1.2", "Noise", "hides"))


def test_a_link_takes_the_playgrounds_defaults():
    assert [one.units for one in translate("playground.tensorflow.org").spec.layers] == [4, 2]
    spec = translate("#problem=regression&regDataset=reg-gauss&networkShape=").spec
    assert (check(spec).outline.task, spec.data.id, spec.layers) == ("regression", "hills", [])


@pytest.mark.parametrize("link", ["hello", "#dataset=moon", "#noise=NaN", "#networkShape=2.5"])
def test_a_bad_link_is_refused(link):
    with pytest.raises(SpecError, match=r"isn't a|dataset|noise|networkShape"):
        translate(link)
