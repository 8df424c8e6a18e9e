"""ResNet-18 as PyTorch users know it, and the published weights if they can be had."""

import io
from collections import OrderedDict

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
    """From scaled images, channels first, to the last feature maps. It is set to evaluate."""
    import torch
    from safetensors.torch import load_file
    from torch import nn

    def conv(channels, filters, size, stride):
        return nn.Conv2d(channels, filters, size, stride, size // 2, bias=False)

    class Block(nn.Module):
        def __init__(self, channels, filters):
            super().__init__()
            stride = filters // channels
            self.conv1, self.bn1 = conv(channels, filters, 3, stride), nn.BatchNorm2d(filters)
            self.conv2, self.bn2 = conv(filters, filters, 3, 1), nn.BatchNorm2d(filters)
            projection = conv(channels, filters, 1, 2), nn.BatchNorm2d(filters)
            self.downsample = nn.Sequential(*projection * (stride > 1))

        def forward(self, x):
            y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
            return (y + self.downsample(x)).relu_()

    parts = {"conv1": conv(3, 64, 7, 2), "bn1": nn.BatchNorm2d(64), "relu": nn.ReLU(inplace=True)}
    parts["pool"] = nn.MaxPool2d(3, 2, 1)
    for stage, width in enumerate((64, 128, 256, 512), 1):
        parts[f"layer{stage}"] = nn.Sequential(
            Block(max(width // 2, 64), width), Block(width, width)
        )
    net = nn.Sequential(OrderedDict(parts))
    net.load_state_dict({name: w for name, w in load_file(file).items() if name[:3] != "fc."})
    return net.to(memory_format=torch.channels_last).requires_grad_(False).eval()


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
