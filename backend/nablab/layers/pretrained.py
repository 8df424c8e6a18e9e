"""A net that someone else has trained, as one layer: ResNet-18 (He et al., 2016)."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from nablab.data import DataUnavailable
from nablab.data.dataset import ProgressCallback
from nablab.engine.graph import Constant, Parameter
from nablab.engine.native import Array
from nablab.engine.ops.batch_norm import EPSILON
from nablab.engine.ops.resize import Resize
from nablab.home import home
from nablab.layers.batch_norm import BatchNorm
from nablab.layers.blocks import Residual
from nablab.layers.building import BuildContext, Built, LayerSummary, Signal, build_opened
from nablab.layers.convolution import Conv, MaxPool, require_image
from nablab.layers.dense import Activation
from nablab.registry import LAYERS
from nablab.spec.layers import Card, Layer, frozen_setting
from nablab.spec.parts import register
from nablab.spec.settings import Option, about, one_of, setting

REPOSITORY, FILE = "timm/resnet18.a1_in1k", "model.safetensors"
REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
MODELS = {
    "resnet18": Option(
        "ResNet-18",
        "By He, Zhang, Ren and Sun, trained on ImageNet by Wightman, Touvron and Jégou"
        f" ({REPOSITORY}). Its licence is Apache 2.0. The first run downloads 47 MB.",
    )
}
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # ImageNet's
WIDTHS = (64, 64, 128, 128, 256, 256, 512, 512)  # of its blocks


@register(LAYERS)
class Pretrained(Layer):
    """A net that has learned to see from a million photos. It gives its last feature maps.

    The weights are timm's resnet18.a1_in1k, by Ross Wightman, under the Apache 2.0 licence.
    """

    model_config = about("Pretrained", r"A = \operatorname{ResNet}(X)")
    card, order = Card("M2 9l10-5l10 5l-10 5zM6 11v5c3 3 9 3 12 0v-5", "For images"), 48

    type: Literal["pretrained"] = "pretrained"
    model: Annotated[str, one_of(MODELS)] = setting(
        "resnet18", "Model", "Which net it is.", options=MODELS
    )
    size: int = setting(
        128,
        "Size",
        "The side that images are resized to. Twice the side takes four times as long.",
        suggest=(32, 224),
        ge=32,
        le=512,
    )
    frozen: bool = frozen_setting(True)

    @property
    def photo_side(self) -> int:
        return self.size

    def fetch(self, progress: ProgressCallback) -> None:
        published(self.model, progress)

    def build(self, x: Signal, context: BuildContext) -> Built:
        require_image(x, context, "A pretrained net")
        if x.node is not x.node.graph.nodes[0] or context.name != "1":
            raise context.error("A pretrained net reads the pixels. Make it the first layer.")
        height, width, channels = x.node.shape
        if channels not in (1, 3):
            raise context.error(f"It reads grey or colour images, not {channels} channels.")
        # Grey pixels are stretched over the three colours.
        scaled = x.node * Constant(1 / 255 / DEVIATION) - Constant(MEAN / DEVIATION)
        working = f"Scales {height}×{width} pixels as ImageNet's were"
        if (height, width) != (self.size, self.size):
            scaled = Resize(scaled, self.size, self.size)
            working += f", and resizes them to {self.size}×{self.size}"
        layers = self.resnet()
        built = build_opened(layers, Signal(scaled), context)
        for parameter in scaled.graph.parameters:
            parameter.initial = functools.partial(self._published, parameter)
        # In a spec, those layers would start at random. So they are only there to be looked at.
        return Built(built.signal, working, _titled(built.children, layers))

    def resnet(self) -> list[Layer]:
        def normalized(filters: int, size: int, stride: int) -> list[Layer]:
            conv = Conv(filters=filters, size=size, stride=stride, padding=size // 2)
            return [conv, BatchNorm(frozen=self.frozen)]

        relu = Activation(activation="relu")
        layers = [*normalized(64, 7, 2), relu, MaxPool(size=3, stride=2, padding=1)]
        for before, width in zip((64, *WIDTHS), WIDTHS, strict=False):
            branch = [*normalized(width, 3, width // before), relu, *normalized(width, 3, 1)]
            layers.append(Residual(layers=branch, activation="relu"))
        return layers

    def _published(self, parameter: Parameter, _: object) -> Array:
        array = published(self.model)[parameter.name.partition(".")[2]]
        if array.shape != parameter.shape:
            raise _not_resnet(own_copy(self.model), f"{parameter.name} has another shape")
        return array


def _titled(summaries: list[LayerSummary] | None, layers: list[Layer]) -> list[LayerSummary] | None:
    return summaries and [
        summary.model_copy(
            update={
                "title": layer.model_config["title"],
                "children": _titled(summary.children, layer.inner()),
            }
        )
        for summary, layer in zip(summaries, layers, strict=True)
    ]


def own_copy(model: str) -> Path:
    """Where a user may put the file. Only the server's environment chooses it, never a request."""
    folder = os.environ.get("NABLAB_MODELS")
    return (Path(folder).expanduser() if folder else home() / "models") / model / FILE


def published(model: str, progress: ProgressCallback = lambda *_: None) -> dict[str, Array]:
    """Its parameters, by their names within the layer. Raises DataUnavailable."""
    path = own_copy(model)
    if not path.is_file():
        path = _download(path, progress)
    return _read(path, path.stat().st_mtime_ns)


def _download(instead: Path, progress: ProgressCallback) -> Path:
    """A pinned revision that is in the hub's cache already needs no network."""
    from huggingface_hub import hf_hub_download  # slow to import, and seldom needed
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
            super().__init__(total=total, initial=initial, disable=True)  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            progress("Downloading ResNet-18", self.n / self.total if self.total else None)

    try:
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION, tqdm_class=Bar))
    except Exception as error:  # of the network, the hub or the disk, each with types of its own
        raise DataUnavailable(
            f"ResNet-18 can't be downloaded ({type(error).__name__}). Try again with a network, or"
            f" get https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{FILE} on another"
            f" computer and put it at {instead}."
        ) from error


@functools.lru_cache(1)
def _read(path: Path, modified: int) -> dict[str, Array]:
    try:
        return dict(_translated(load_file(path)))
    except (SafetensorError, KeyError, ValueError, TypeError) as error:
        raise _not_resnet(path, f"{type(error).__name__}: {error}") from None


def _not_resnet(path: Path, why: str) -> DataUnavailable:
    return DataUnavailable(
        f"{path} doesn't hold ResNet-18's weights ({why}). Delete it, or replace it with {FILE}"
        f" of {REPOSITORY}."
    )


def _translated(file: dict[str, Array]) -> Iterator[tuple[str, Array]]:
    """From PyTorch's names and layout to ours."""

    def filters(name: str) -> Array:
        return np.ascontiguousarray(file[f"{name}.weight"].transpose(2, 3, 1, 0), np.float32)

    def norm(name: str) -> list[Array]:
        parts = "weight", "bias", "running_mean", "running_var"
        return [file[f"{name}.{part}"].astype(np.float32) for part in parts]

    def normalized(within: str, place: int, conv: str, bn: str) -> Iterator[tuple[str, Array]]:
        gamma, beta, mean, variance = norm(bn)
        yield f"{within}{place}.W", filters(conv)
        yield f"{within}{place}.b", np.zeros_like(beta)
        yield f"{within}{place + 1}.gamma", gamma
        yield f"{within}{place + 1}.beta", beta
        yield f"{within}{place + 1}.running", np.array([mean, variance, np.ones_like(mean)])

    yield from normalized("", 1, "conv1", "bn1")
    for index in range(len(WIDTHS)):
        ours, theirs = f"{index + 5}.", f"layer{index // 2 + 1}.{index % 2}"
        yield from normalized(ours, 1, f"{theirs}.conv1", f"{theirs}.bn1")
        yield from normalized(ours, 4, f"{theirs}.conv2", f"{theirs}.bn2")
        if index and WIDTHS[index] != WIDTHS[index - 1]:
            # Our projected shortcut has no batch norm, so that is folded into its weights.
            gamma, beta, mean, variance = norm(f"{theirs}.downsample.1")
            gain = gamma / np.sqrt(variance + EPSILON)
            yield f"{ours}shortcut.W", filters(f"{theirs}.downsample.0") * gain
            yield f"{ours}shortcut.b", beta - mean * gain
