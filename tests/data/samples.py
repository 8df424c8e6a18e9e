"""Small files in the publishers' formats, written independently of the readers."""

import gzip
import io
import tarfile
import zipfile

import numpy as np
from PIL import Image

from nablab.data.builtin import IDX_NAMES


def idx(array):
    sizes = b"".join(size.to_bytes(4, "big") for size in array.shape)
    return bytes([0, 0, 8, array.ndim]) + sizes + array.astype(np.uint8).tobytes()


def mnist_arrays(train=120, test=30, seed=0):
    random = np.random.default_rng(seed)
    return [
        array
        for count in (train, test)
        for array in (random.integers(0, 256, (count, 28, 28)), np.arange(count) % 10)
    ]


def mnist_files(arrays):
    pairs = zip(IDX_NAMES, arrays, strict=True)
    return {name: gzip.compress(idx(array), mtime=0) for name, array in pairs}


def cifar_batch(images, labels):
    return b"".join(
        bytes([label]) + b"".join(image[:, :, channel].tobytes() for channel in range(3))
        for image, label in zip(images.astype(np.uint8), labels, strict=True)
    )


def tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def faces(people=8, each=3):
    """Each picture is one shade of grey, whose tens are the person and whose units the photo."""
    return {
        f"s{person}/{photo}.pgm": b"P5\n92 112\n255\n" + bytes([10 * person + photo]) * 92 * 112
        for person in range(1, people + 1)
        for photo in range(1, each + 1)
    }


def drawing(bar):
    """A black bar, this many times 5 pixels wide, on white."""
    buffer = io.BytesIO()
    Image.fromarray(np.tile(np.arange(105) >= 5 * bar, (105, 1))).save(buffer, "PNG")
    return buffer.getvalue()


def omniglot_files(characters=6):
    background = {
        f"images_background/Greek/character{bar:02}/{bar:04}_{drawer:02}.png": drawing(bar)
        for bar in range(1, characters + 1)
        for drawer in range(3)
    }
    runs, bars = {}, {bar: drawing(bar) for bar in range(1, 21)}
    for number in range(1, 21):
        lines = []
        for item, bar in enumerate(np.random.default_rng(number).permutation(20) + 1, 1):
            pair = (
                f"run{number:02}/test/item{item:02}.png",
                f"run{number:02}/training/class{bar:02}.png",
            )
            runs |= dict.fromkeys(pair, bars[bar])
            lines.append(" ".join(pair))
        runs[f"run{number:02}/class_labels.txt"] = "\r\n".join(lines)
    return {"images_background.zip": zipped(background), "all_runs.zip": zipped(runs)}


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
