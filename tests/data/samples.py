"""Small files in the publishers' formats, written independently of the readers."""

import gzip
import io
import tarfile

import numpy as np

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


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
