"""ResNet-18 as PyTorch users know it, and the published weights if they can be had."""

import io

import numpy as np
import pytest
from PIL import Image

from nablab.data import DataUnavailable
from nablab.layers import pretrained

LAYERS = [{"type": "pretrained", "size": 32}, {"type": "global_avg_pool"}]


def published_file():
    """Skips the test without the hub."""
    try:
        return pretrained._download(pretrained.own_copy("resnet18"), lambda *_: None)
    except DataUnavailable:
        pytest.skip("needs ResNet-18 from huggingface.co")


def torch_resnet(file):
    """A function from scaled images, channels first, to the last feature maps."""
    import torch
    import torch.nn.functional as F
    from safetensors.torch import load_file

    w = load_file(file)
    w |= {name: a.to(memory_format=torch.channels_last) for name, a in w.items() if a.ndim == 4}

    def unit(x, conv, norm, stride):
        filters = w[f"{conv}.weight"]
        z = F.conv2d(x, filters, None, stride, filters.shape[-1] // 2)
        parts = "running_mean", "running_var", "weight", "bias"
        return F.batch_norm(z, *(w[f"{norm}.{part}"] for part in parts))

    def forward(x):
        x = F.max_pool2d(F.relu(unit(x, "conv1", "bn1", 2)), 3, 2, 1)
        for block in (f"layer{stage}.{number}" for stage in (1, 2, 3, 4) for number in (0, 1)):
            shrinks = f"{block}.downsample.0.weight" in w
            y = F.relu(unit(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks))
            y = unit(y, f"{block}.conv2", f"{block}.bn2", 1)
            if shrinks:
                x = unit(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
            x = F.relu(x + y)
        return x

    return forward


def stripes(upright, seed, size=(200, 150)):
    """A JPEG of fine, noisy stripes."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[: size[1], : size[0]]
    waves = np.sin((x if upright else y) / rng.uniform(2, 4) + rng.uniform(0, 6))
    pixels = 128 + 70 * waves[..., None] + rng.normal(0, 15, (*waves.shape, 3))
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def striped_files(each=10):
    return {
        f"{name}/{number}.jpg": stripes(name == "upright", number)
        for name in ("level", "upright")
        for number in range(each)
    }
