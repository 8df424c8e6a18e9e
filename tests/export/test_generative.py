"""The exports of nets that make things give what the nets give."""

import numpy as np
import pytest

from nablab.export.errors import CannotExport
from nablab.export.formats import FORMATS
from nablab.export.onnx_model import onnx_file
from nablab.export.scripts import pytorch_script
from nablab.tasks.generative import normal_noise
from tests.export.judging import imported, needs_torch, questions, session
from tests.export.nets import layer, trained

DENSE, NORM = layer("dense", units=8, activation="tanh"), layer("batch_norm")
CONV = layer("conv", filters=2, stride=2, activation="relu")
UP = layer("conv_transpose", filters=2, activation="relu")
DECODER = [layer("dense", units=32), layer("reshape", shape=[4, 4, 2]), NORM, UP]
CODE = layer("latent", units=3, variational=True, beta=0.5)
UNET = [layer("parallel", branches=[[], [CONV, UP]])]
DIFFUSION = {"type": "diffusion", "steps": 5}
NETS = {
    "autoencoder of a table": ("penguins", [DENSE, layer("latent")], {"type": "reconstruction"}),
    "denoiser with an image as its code": (
        "digits",
        [CONV, UP],
        {"type": "reconstruction", "noise": 0.2},
    ),
    "variational": ("digits", [CONV, CODE, *DECODER], {"type": "reconstruction"}),
    "gan of points": ("ring", [DENSE], {"type": "gan"}),
    "gan of images": ("digits", DECODER, {"type": "gan", "discriminator": [CONV, NORM]}),
    "diffusion of points": ("plane", [DENSE], DIFFUSION),
    "dense diffusion": ("digits", [DENSE], DIFFUSION | {"conditional": True}),
    "u-net": ("digits", UNET, DIFFUSION | {"conditional": True, "predicts": "noise"}),
}


@pytest.fixture(scope="module", params=NETS)
def model(request):
    data, layers, loss = NETS[request.param]
    return trained({"data": {"id": data}, "layers": layers, "loss": loss})


def noise_for(model, count):
    """What `sample` draws with seed 0."""
    loss, shape = model.spec.loss, (count, *model.dataset.outline.shape)
    if loss.type == "gan":
        return normal_noise(0, (count, loss.noise_size))
    return np.stack([normal_noise(0, shape, t) for t in range(loss.steps + 1)], 1)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=2e-3 * np.abs(expected).max())


def assert_onnx_matches(model):
    run = session(onnx_file(model)).run
    if model.spec.loss.type == "reconstruction":
        inputs = np.float32(questions(model)[0])
        return assert_close(run(None, {"inputs": inputs})[0], model.predict(inputs).outputs)
    labels = {"labels": np.arange(3)} if model.network.head.target else {}
    found = run(None, {"inputs": noise_for(model, 3)} | labels)[0]
    return assert_close(found, model.sample(3).outputs)


def test_onnx(model):
    FORMATS["onnx"].require(model.network)
    assert_onnx_matches(model)


@needs_torch
def test_the_pytorch_script_agrees_and_trains_on(model):
    FORMATS["pytorch"].require(model.network)
    script, inputs = imported(pytorch_script(model, "examples.npz")), questions(model)[0]
    if (kind := model.spec.loss.type) == "reconstruction":
        assert_close(script.predict(inputs), model.predict(inputs).outputs)
    elif kind == "gan":
        assert_close(script.predict(inputs), model.predict(inputs).outputs)
        assert_close(script.decode(noise_for(model, 3)), model.sample(3).outputs)
    else:
        assert_close(script.sample(3, noise=noise_for(model, 3)), model.sample(3).outputs)

    script.torch.manual_seed(0)
    net, examples = script.load_net(), script.load_examples()
    cost = model.scores(model.dataset.validation).cost
    assert script.evaluate(net, examples) == pytest.approx(cost, rel=0.2)  # with other noise
    before = [p.clone() for p in net.parameters()]
    script.train(net, {name: array[:100] for name, array in examples.items()}, 1)
    assert all((a != b).any() for a, b in zip(before, net.parameters(), strict=True) if a.ndim > 1)


def test_the_numpy_script_is_refused(model):
    with pytest.raises(CannotExport, match="PyTorch script"):
        FORMATS["numpy"].require(model.network)
