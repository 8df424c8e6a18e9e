import gzip

import numpy as np
import pytest

from nablab.data import CATALOGUE, DataUnavailable, load, outline
from nablab.data.builtin import IDX_NAMES
from nablab.spec import DataSpec
from tests.data.samples import cifar_batch, idx, mnist_arrays, mnist_files, tar, write

MNIST, CIFAR = DataSpec(id="mnist"), DataSpec(id="cifar-10")
IMAGES, LABELS = IDX_NAMES[:2]
ARRAYS = mnist_arrays()
FILES = mnist_files(ARRAYS)
ARCHIVE = "cifar-10-binary.tar.gz"
PHOTOS = np.random.default_rng(0).integers(0, 256, (50, 32, 32, 3))
KINDS = np.arange(50) % 10
MEMBERS = {
    "data_batch_2.bin": cifar_batch(PHOTOS[20:40], KINDS[20:40]),
    "test_batch.bin": cifar_batch(PHOTOS[40:], KINDS[40:]),
    "readme.html": b"<html>",
    "._data_batch_1.bin": b"what macOS adds",
    "data_batch_1.bin": cifar_batch(PHOTOS[:20], KINDS[:20]),
}


def flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def test_a_copy_of_mnist_is_read_at_its_own_size(own, home):
    write(own / "mnist", FILES)
    promised = outline(MNIST)
    dataset = load(MNIST, 0)
    assert dataset.outline == promised
    assert (promised.train_examples, promised.test_examples) == (110, 30)
    for split, images, labels in ((dataset.train, *ARRAYS[:2]), (dataset.test, *ARRAYS[2:])):
        assert np.array_equal(split.inputs[..., 0], images)
        assert np.array_equal(split.targets, labels)
    assert {path.name for path in (own / "mnist").iterdir()} == set(FILES)
    assert not home.exists()


@pytest.mark.parametrize("ending", ["-idx{}-ubyte", ".idx{}-ubyte"])
def test_an_unpacked_copy_of_mnist_is_read_too(own, ending):
    stems = [name.partition("-idx")[0] for name in IDX_NAMES]
    files = zip(stems, ARRAYS, strict=True)
    write(own / "mnist", {stem + ending.format(array.ndim): idx(array) for stem, array in files})
    assert (CATALOGUE["mnist"].available, CATALOGUE["mnist"].test_examples) == (True, 30)
    dataset = load(MNIST, 0)
    assert np.array_equal(dataset.train.inputs[..., 0], ARRAYS[0])
    assert np.array_equal(dataset.test.targets, ARRAYS[3])


@pytest.mark.parametrize(
    "files",
    [{ARCHIVE: gzip.compress(tar(MEMBERS))}, {ARCHIVE.removesuffix(".gz"): tar(MEMBERS)}],
    ids=["gzipped", "unpacked"],
)
def test_a_copy_of_cifar_is_read_in_batch_order_with_colours_last(own, files):
    write(own / "cifar-10", files)
    assert (CATALOGUE["cifar-10"].train_examples, CATALOGUE["cifar-10"].test_examples) == (36, 10)
    dataset = load(CIFAR, 0)
    assert np.array_equal(np.concatenate([dataset.train.inputs, dataset.test.inputs]), PHOTOS)
    assert np.array_equal(np.concatenate([dataset.train.targets, dataset.test.targets]), KINDS)


DAMAGE = {
    "empty": (IMAGES, b"", "not an IDX file"),
    "an error page": (LABELS, b"<html><body>403 Forbidden</body></html>", "Not a gzipped file"),
    "unpacked under its old name": (IMAGES, idx(ARRAYS[0]), "Not a gzipped file"),
    "cut off": (IMAGES, FILES[IMAGES][:5000], "ended before"),
    "a flipped bit": (IMAGES, flipped(FILES[IMAGES]), "CRC"),
    "short": (IMAGES, gzip.compress(idx(ARRAYS[0])[:-1]), "shorter"),
    "long": (LABELS, gzip.compress(idx(ARRAYS[1]) + b"\n"), "longer"),
    "swapped": (IMAGES, FILES[LABELS], "not an IDX file of images"),
    "other size": (IMAGES, gzip.compress(idx(np.zeros((120, 14, 56)))), "14×56"),
    "other count": (IMAGES, gzip.compress(idx(ARRAYS[2])), "30 images"),
    "other classes": (LABELS, gzip.compress(idx(np.full(120, 10))), "label 10"),
    "no examples": (LABELS, gzip.compress(idx(np.zeros(0))), "claims 0"),
    "huge": (LABELS, gzip.compress(b"\0\0\x08\x01\xff\xff\xff\xff"), "claims 4,294,967,295"),
    "cifar not a tar": (ARCHIVE, gzip.compress(b"<html>" * 200), "header"),
    "cifar cut off": (ARCHIVE, gzip.compress(tar(MEMBERS)[:91_000]), "end of data"),
    "cifar flipped bit": (ARCHIVE, flipped(gzip.compress(tar(MEMBERS), 0)), "CRC"),
    "cifar pickles": (
        ARCHIVE,
        gzip.compress(tar({"data_batch_1": b"x", "test_batch": b"x"})),
        "binary version",
    ),
    "cifar ragged": (
        ARCHIVE,
        gzip.compress(tar(MEMBERS | {"test_batch.bin": bytes(3072)})),
        "3,073-byte",
    ),
    "cifar label": (
        ARCHIVE,
        gzip.compress(tar(MEMBERS | {"test_batch.bin": b"c" * 3073})),
        "label 99",
    ),
}


@pytest.mark.parametrize(("name", "content", "cause"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_copy_is_named_and_left_alone(own, name, content, cause):
    data = CIFAR if name == ARCHIVE else MNIST
    write(own / "mnist", FILES)
    write(own / data.id, {name: content})
    assert CATALOGUE[data.id].train_examples > 0
    with pytest.raises(DataUnavailable, match=cause) as caught:
        load(data, 0)
    assert str(own / data.id / name) in str(caught.value)
    assert (own / data.id / name).read_bytes() == content


def test_a_replaced_copy_is_read_again(own):
    write(own / "mnist", FILES)
    assert load(MNIST, 0).outline.test_examples == 30
    write(own / "mnist", mnist_files(mnist_arrays(test=40)))
    assert outline(MNIST).test_examples == len(load(MNIST, 0).test.rows) == 40


@pytest.mark.needs_data("mnist")
def test_real_mnist_has_its_well_known_statistics():
    dataset = load(DataSpec(id="mnist", validation=0), 0)
    if dataset.outline.train_examples != 60_000:
        pytest.skip("this copy of MNIST is not the published one")
    assert dataset.train.targets[:5].tolist() == [5, 0, 4, 1, 9]
    assert dataset.offset / 255 == pytest.approx(0.1307, abs=1e-4)
    assert 1 / dataset.scale / 255 == pytest.approx(0.3081, abs=1e-4)
