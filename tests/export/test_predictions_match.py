"""onnxruntime and the executed scripts give what `predict` gives."""

from functools import cache

import numpy as np
import pytest

from nablab.engine.graph import Operation
from nablab.export import formats, onnx_model, scripts
from nablab.export.errors import CannotExport
from nablab.export.operations import operations
from nablab.presets import PRESETS
from nablab.registry import LAYERS
from nablab.spec import RunSpec
from nablab.spec.data import FEATURES
from nablab.tasks.generative import Generative
from tests.export.judging import TOLERANCE, answers, error, is_dense, needs_torch
from tests.export.nets import layer, random_spec, trained
from tests.export.test_generative import assert_onnx_matches
from tests.test_presets import DOWNLOADED

# These have nets of their own.
_BY_HAND = ("latent", "reshape", "conv_transpose", "upsample", "pretrained")
KINDS = [f"{kind.__name__}(" for name, kind in LAYERS.items() if name not in _BY_HAND]
FORMATS = ["onnx", pytest.param("pytorch", marks=needs_torch)]
EACH_PRESET = [
    pytest.param(one, id=one.id, marks=[pytest.mark.needs_data(data)] * (data in DOWNLOADED))
    for one in PRESETS
    for data in [one.spec.data.id]
]


def seeds(count, tries=300):
    """The first so many, and any later one that brings a kind of layer which they lack."""
    missing = set(KINDS)
    for seed in range(tries):
        if seed >= count and not missing:
            return
        drawn = repr(RunSpec.model_validate(random_spec(seed)))
        new = {kind for kind in missing if kind in drawn}
        missing -= new
        if seed < count or new:
            yield seed


SEEDS = list(seeds(60))


def conv(size, stride, padding):
    return layer("conv", filters=3, size=size, stride=stride, padding=padding)


def up(size, stride):
    return layer("conv_transpose", filters=2, size=size, stride=stride)


AWKWARD = {
    "a shortcut that crops": [layer("residual", layers=[conv(4, 1, "valid")])],
    "a shortcut that pads": [layer("residual", layers=[conv(2, 1, 2)])],
    "a shortcut that strides": [
        layer("residual", layers=[conv(2, 2, "same"), conv(3, 1, "valid")])
    ],
    "a shortcut from an image to steps": [layer("residual", layers=[layer("gru", units=3)])],
    "a shortcut that grows": [layer("residual", layers=[up(4, 2), conv(3, 1, "valid")])],
    "every transposed border": [up(3, 2), up(1, 2), up(2, 1), up(5, 1), layer("max_pool", size=8)],
    "groups and dilation": [
        layer("conv", filters=4, dilation=2, stride=2),
        layer("conv", filters=8, size=2, groups=4, dilation=3),
        layer("upsample", size=3),
    ],
    "a row as an image": [layer("dense", units=24), layer("reshape", shape=[2, 3, 4]), up(4, 2)],
    "lopsided pools": [
        layer("avg_pool", size=4, stride=1, padding="same"),
        layer("max_pool", size=3, stride=2, padding=2),
    ],
    "batch norm on steps": [layer("rnn", units=3), layer("batch_norm"), layer("lstm", units=2)],
}


@cache
def random_net(seed):
    return trained(random_spec(seed))


def assert_match(model, format):
    assert error(model, format) <= TOLERANCE


@pytest.mark.parametrize("preset", EACH_PRESET)
def test_a_preset(preset):
    model = trained(preset.spec, steps=2)
    if isinstance(model.task, Generative):
        assert_onnx_matches(model)
        return
    assert_match(model, "onnx")
    if is_dense(model):
        assert_match(model, "numpy")
    pytest.importorskip("torch", reason=needs_torch.kwargs["reason"])
    assert_match(model, "pytorch")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_net(seed, format):
    assert_match(random_net(seed), format)


def test_random_dense_nets_in_numpy():
    dense = list(filter(is_dense, map(random_net, SEEDS)))
    assert len(dense) >= 5
    for model in dense:
        assert_match(model, "numpy")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_net(name, format):
    assert_match(trained({"data": {"id": "digits"}, "layers": AWKWARD[name]}), format)


@pytest.mark.parametrize("format", [*FORMATS, "numpy"])
def test_batch_norm_that_has_seen_nothing(format):
    model = trained({"data": {"id": "xor"}, "layers": [layer("batch_norm")]}, steps=0)
    assert_match(model, format)


def test_the_random_nets_have_every_layer_and_loss():
    drawn = " ".join(repr(random_net(seed).spec) for seed in SEEDS)
    assert [kind for kind in KINDS if kind not in drawn] == []
    losses = {type(random_net(seed).network.head.loss).__name__ for seed in SEEDS}
    assert len(losses) == 6, losses


def test_every_feature_has_its_exports():
    assert onnx_model.FEATURES.keys() == scripts.FEATURES.keys() == FEATURES.keys()


@pytest.mark.parametrize("format", ["onnx", "pytorch", "numpy"])
def test_an_operation_with_no_exporter_is_refused(format, monkeypatch):
    class Mystery(Operation):
        forward = backward = np.negative

    model = trained({"data": {"id": "xor"}})
    monkeypatch.setattr(operations(model.network)[0], "__class__", Mystery)
    with pytest.raises(CannotExport, match="Mystery"):
        formats.FORMATS[format].require(model.network)
    with pytest.raises(CannotExport, match="Mystery"):
        answers(model, format)
