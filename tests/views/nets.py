"""Trained nets to look at, and the same nets in plain NumPy."""

from base64 import b64decode

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nablab.spec import RunSpec
from nablab.training import Trainer, check, load_data


def dense(units, activation="tanh"):
    return {"type": "dense", "units": units, "activation": activation}


def conv(filters, size=3, **fields):
    return {"type": "conv", "filters": filters, "size": size, "activation": "tanh"} | fields


def trainer(data, layers=(), steps=40, **fields):
    whole = {"data": data, "layers": list(layers), "training": {"epochs": 100}} | fields
    spec = check(RunSpec.model_validate(whole)).spec
    made = Trainer(spec, load_data(spec))
    made.advance(steps)
    return made


def model(*args, **fields):
    return trainer(*args, **fields).model()


def levels(pictures):
    shape = pictures.count, pictures.height, pictures.width, pictures.channels
    return np.frombuffer(b64decode(pictures.data), np.uint8).reshape(shape)


def assert_shows(pictures, expected):
    """To within the rounding to a byte."""
    scales = np.reshape(pictures.scales, (-1, 1, 1, 1))
    assert levels(pictures).shape == expected.shape
    errors = np.abs(scales * (levels(pictures) - 128.0) / 127 - expected.clip(-scales, scales))
    assert (errors <= 0.52 * scales / 127 + 1e-6).all()
    assert levels(pictures).std() > 0


def softmax(z):
    return np.exp(z) / np.exp(z).sum(axis=-1, keepdims=True)


def affine(net, name, a):
    w, b = (net.parameters[f"{name}.{part}"].astype(float) for part in "Wb")
    return a.reshape(len(a), -1) @ w.T + b


def convolved(net, name, images):
    """3×3, with same padding and tanh."""
    padded = np.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)])
    windows = sliding_window_view(padded, (3, 3), axis=(1, 2))
    z = np.einsum("nhwcij,ijcf->nhwf", windows, net.parameters[f"{name}.W"].astype(float))
    return np.tanh(z + net.parameters[f"{name}.b"])


def scaled(dataset, images):
    return (images.astype(float) - dataset.offset) * dataset.scale
