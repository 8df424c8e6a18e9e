"""Images as people bring them: in folders, in many formats, as arrays and as rows of pixels."""

import io
import struct
import zlib
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

from nablab.data import Unreadable, limits
from nablab.data.reading.table import Choices
from nablab.data.uploads import storage
from nablab.data.uploads.new_inputs import new_images
from tests.data.own.files import arrays, picture, stored, zipped

RAMP = np.arange(256).reshape(16, 16)
GREYS = np.random.default_rng(0).integers(0, 256, (6, 8, 8), dtype=np.uint8)


def kept(entry):
    return storage.read(storage.folder_of(entry.id), storage.IMAGES, safetensors.numpy.load)


def saved(values, format):
    Image.fromarray(values).save(file := io.BytesIO(), format)
    return file.getvalue()


def colour_png(values):
    """Of 16 bits, which Pillow doesn't write."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = b"".join(b"\0" + np.repeat(row, 3).astype(">u2").tobytes() for row in values)
    header = chunk(b"IHDR", struct.pack(">2I5B", *values.shape[::-1], 16, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    ("names", "labels", "parts"),
    [
        ("train/a/1 train/b/1 test/1 test/2", "ab", {"train": 2, "unlabelled": 2}),
        ("x/seg_train/seg_train/a/1 x/seg_train/seg_train/b/1 x/seg_test/seg_test/b/1 "
         "x/seg_pred/seg_pred/1", "abb", {"train": 2, "test": 1, "unlabelled": 1}),
        ("Test/A/1 TrainingSet/a/1 TrainingSet/b/1 val/b/1", "abba",
         {"train": 2, "validation": 1, "test": 1}),
        ("a/train/1 a/test/1 b/train/1 b/test/1", "abab", {"train": 2, "test": 2}),
        ("train/a.1 train/a.2 train/b.3 train/b.4 test1/5", "aabb", {"train": 4, "unlabelled": 1}),
        ("train/a1 train/a2 train/b1 train/b2 test/b_7", "aabbb", {"train": 4, "test": 1}),
        ("1_a 2_b 3_a 4_b", "abab", {}),
        ("all/cover all/a/1 all/b/1", "ab", {}),
    ],
    ids=range(8),
)  # fmt: skip
def test_classes_and_parts_are_found_in_the_usual_layouts(upload, names, labels, parts):
    entry = upload(zipped({f"{name}.png": picture("red") for name in names.split()}), "a.zip")
    assert (entry.classes, entry.parts) == (("a", "b"), parts)
    assert "".join("ab"[label] for label in kept(entry)["labels"]) == labels


def test_a_class_may_be_named_like_a_part(upload):
    names = ("bullet_train", "bus", "car", "test_tube", "van")
    assert (
        upload(zipped({f"{one}/1.png": picture("red") for one in names}), "a.zip").classes == names
    )


def test_cameras_are_not_classes(upload):
    files = {f"cats/{camera}_{n}.png": picture("red") for camera in ("IMG", "DSC") for n in "12"}
    assert upload(zipped(files), "a.zip").classes == ("cats",)


@pytest.mark.parametrize(("encoding", "chosen"), [("utf-8", None), ("gb18030", "gb18030")])
def test_folder_names_that_do_not_say_their_encoding(upload, encoding, chosen):
    name = "猫".encode(encoding)
    archive = zipped({f"{'Q' * len(name)}/1.png": picture("red"), "dog/1.png": picture("red")})
    archive = archive.replace(b"Q" * len(name) + b"/", name + b"/")
    assert upload(archive, "a.zip", Choices(encoding=chosen)).classes == ("dog", "猫")


def test_heic_is_turned_upright_once_and_avif_is_read(upload):
    heic = Path(__file__).with_name("sideways.heic").read_bytes()  # upright, red is above blue
    files = {"a/1.HEIC": heic, "b/1.avif": picture("lime", (16, 32), "AVIF")}
    first, second = kept(upload(zipped(files), "a.zip"))["images"]
    assert first.shape == (32, 16, 3)
    colours = [first[4, 8], first[28, 8], second[4, 8]]
    np.testing.assert_allclose(colours, [[255, 0, 0], [0, 0, 255], [0, 255, 0]], atol=12)


@pytest.mark.parametrize(
    "write",
    [
        lambda values: saved((values / 255).astype(np.float32), "TIFF"),
        lambda values: saved((values * 100_000 - 5).astype(np.int32), "TIFF"),
        lambda values: saved((values * 16).astype(np.uint16), "PNG"),
        lambda values: colour_png(values * 16),
    ],
    ids=["float", "32 bits", "12 bits", "12 bits of colour"],
)
def test_deep_images_keep_their_range_and_a_darker_one_stays_darker(upload, write):
    entry = upload(zipped({"a/1.x": write(RAMP), "b/1.x": write(RAMP // 2)}), "a.zip")
    np.testing.assert_array_equal(kept(entry)["images"][..., 0], [RAMP, RAMP // 2])
    new = new_images(entry.shape, entry.id, write(RAMP // 2), "new.x")
    np.testing.assert_array_equal(new.pixels[0, ..., 0], RAMP // 2)


def test_large_photos_are_also_kept_larger(upload):
    files = {"a/1.jpg": picture("red", (800, 400), "JPEG"), "b/1.png": picture("red", (100, 50))}
    with ZipFile(storage.folder_of(upload(zipped(files), "a.zip").id) / storage.PHOTOS) as photos:
        sizes = [Image.open(io.BytesIO(photos.read(f"{n}.jpg"))).size for n in range(2)]
    assert sizes == [(256, 128), (100, 50)]


def test_a_refusal_says_how_many_images_would_fit(upload, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TOTAL_PIXELS", 500)
    with pytest.raises(Unreadable, match="3 such images would fit"):
        upload(zipped({f"{n % 2}/{n}.png": picture("red") for n in range(6)}), "a.zip")


@pytest.mark.parametrize(
    "form", [lambda x: x, lambda x: x[:, None], lambda x: x[..., None] / 255], ids=range(3)
)
def test_arrays_of_images_keep_their_parts(upload, form):
    x, y = form(GREYS), np.array([10, 9, 10, 9, 9, 10])
    entry = upload(arrays(x_test=x[4:], y_test=y[4:], x_train=x[:4], y_train=y[:4, None]), "a.npz")
    assert (entry.classes, entry.parts) == (("9", "10"), {"train": 4, "test": 2})
    np.testing.assert_array_equal(kept(entry)["images"][..., 0], GREYS)
    assert kept(entry)["labels"].tolist() == [1, 0, 1, 0, 0, 1]


def test_arrays_of_rows_are_a_table(upload):
    entry = upload(arrays(X=[[1.234, 2], [3, np.nan], [5, 6]], y=np.eye(2)[[1, 0, 1]]), "a.npz")
    assert stored(entry) == {"x1": [1.234, 3, 5], "x2": [2, None, 6], "target": [1, 0, 1]}


@pytest.mark.parametrize(
    ("named", "cause"),
    [
        ({"x": GREYS}, "no targets"),
        ({"x": GREYS, "y": [0, 1]}, "6 examples, but “y” 2"),
        ({"x": np.array([{}, {}]), "y": [0, 1]}, "not objects"),
        ({"x": GREYS, "y": [["a", "b"]] * 6}, "one-hot"),
        ({"x": GREYS, "y": np.arange(6) / 7}, "fractions"),
    ],
)
def test_arrays_that_will_not_do_are_refused(upload, named, cause):
    with pytest.raises(Unreadable, match=cause):
        upload(arrays(**named), "a.npz")


@pytest.mark.parametrize(("name", "kind"), [("pixel", "image"), ("v", "table")])
def test_a_table_of_pixels_is_images_if_it_is_named_so_or_on_request(upload, name, kind):
    rows = [[n % 2, *image.ravel()] for n, image in enumerate(GREYS)]
    names = ["label", *(f"{name}{n}" for n in range(64))]
    text = "\n".join(",".join(map(str, row)) for row in [names, *rows])
    first = upload(text)
    other = upload(text, choices=first.alternatives[0].choices)
    assert (first.kind, {first.kind, other.kind}) == (kind, {"image", "table"})
    images = first if kind == "image" else other
    np.testing.assert_array_equal(kept(images)["images"][..., 0], GREYS)
