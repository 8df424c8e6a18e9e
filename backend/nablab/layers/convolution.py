"""Convolution and pooling: the layers that slide a window over an image."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from nablab.engine.graph import Node, freeze
from nablab.engine.ops import pooling
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.convolution import Convolution
from nablab.engine.ops.joins import Reshape
from nablab.engine.ops.sequences import MEAN, Summarize
from nablab.engine.ops.windows import Window, total_padding
from nablab.layers.building import BuildContext, Built, Place, Signal
from nablab.layers.dense import activate, conditioned
from nablab.layers.parameters import biases, weights
from nablab.registry import LAYERS
from nablab.spec.layers import ActivationName, Card, Initialized, Layer, activation_setting
from nablab.spec.limits import MAX_UNITS
from nablab.spec.parts import register
from nablab.spec.settings import about, setting

MAX_WINDOW = 256
MAX_PIXELS = 2**24  # max pooling notes its winners as float32, which counts exactly this far
Padding = Literal["same", "valid"] | Annotated[int, Field(ge=0, le=MAX_WINDOW)]
_SIZE_KEEPING = {"stride": 1, "padding": "same"}
_POOLING_ICON = "M4 4h16v16H4zM4 4l5 5M20 4l-5 5M4 20l5-5M20 20l-5-5M9 9h6v6H9z"


def _window(default: int | None, title: str, description: str) -> Any:
    return setting(default, title, description, suggest=(1, 7), ge=1, le=MAX_WINDOW)


def _padding(default: str) -> Any:
    return setting(
        default,
        "Padding",
        "A border round the image: valid adds none, and same keeps the size at stride 1.",
        formula=r"n' = \left\lfloor \frac{n + 2p - f}{s} \right\rfloor + 1",
    )


@register(LAYERS)
class Conv(Layer, Initialized):
    """Slides small filters over the image, so that a feature is found wherever it lies."""

    model_config = about(
        "Convolution",
        r"Z_{i,j,f} = b_f + \sum_{u,v,c} W_{u,v,c,f}\, A_{si+u-p,\; sj+v-p,\; c}",
    )
    card = Card("M4 4h16v16H4zM9.3 4v16M14.7 4v16M4 9.3h16M4 14.7h16", "For images", "Conv")
    order = 40

    type: Literal["conv"] = "conv"
    filters: int = setting(
        8, "Filters", "One output channel each.", suggest=(1, 128), log=True, ge=1, le=MAX_UNITS
    )
    size: int = _window(3, "Size", "The height and width of a filter, f.")
    stride: int = _window(1, "Stride", "How far the filter moves each time, s.")
    padding: Padding = _padding("same")
    activation: ActivationName = activation_setting()

    def build(self, x: Signal, context: BuildContext) -> Built:
        require_image(x, context, "A convolution")
        window, working = _slide("filter", self.size, self.stride, self.padding, x, context)
        z = conditioned(convolve(x.node, self.filters, window, self, context.name), context)
        return Built(x.then(activate(z, self.activation), window.size, window.stride), working)

    @classmethod
    def starter(cls, place: Place) -> dict[str, Any]:
        return {"activation": place.activation}

    def size_keeping(self) -> dict[str, Any]:
        return _SIZE_KEEPING


class Pool(Layer):
    order = 45

    size: int = _window(2, "Size", "The height and width of a window, f.")
    stride: int | None = _window(None, "Stride", "How far it moves, s. Left empty, its size.")
    padding: Padding = _padding("valid")

    def slide(self, x: Signal, context: BuildContext) -> tuple[Window, str]:
        require_image(x, context, "Pooling")
        size = self.size
        if isinstance(self.padding, int) and self.padding >= size:
            raise context.error(
                f"With padding {self.padding}, some {size}×{size} windows would hold nothing else:"
                f" use at most {size - 1}.",
                padding=size - 1,
            )
        return _slide("window", size, self.stride or size, self.padding, x, context)

    def size_keeping(self) -> dict[str, Any]:
        return _SIZE_KEEPING


@register(LAYERS)
class MaxPool(Pool):
    """Shrinks the image by keeping the largest number in each window."""

    model_config = about("Max pool", r"A'_{i,j,c} = \max_{u,v} A_{si+u,\; sj+v,\; c}")
    card = Card(_POOLING_ICON, "For images")

    type: Literal["max_pool"] = "max_pool"

    def build(self, x: Signal, context: BuildContext) -> Built:
        (window, working), a = self.slide(x, context), x.node
        if isinstance(a, Activate) and a.name == "relu":
            # Either order gives the same values and gradients, and this leaves ReLU fewer numbers.
            pooled: Node = Activate(pooling.MaxPool(a.z, window), "relu")
        else:
            pooled = pooling.MaxPool(a, window)
        return Built(x.then(pooled, window.size, window.stride), working)


@register(LAYERS)
class AvgPool(Pool):
    """Shrinks the image by averaging each window. Padding isn't counted."""

    model_config = about(
        "Average pool", r"A'_{i,j,c} = \operatorname{mean}_{u,v} A_{si+u,\; sj+v,\; c}"
    )
    card = Card(_POOLING_ICON, "For images", "Avg pool")

    type: Literal["avg_pool"] = "avg_pool"

    def build(self, x: Signal, context: BuildContext) -> Built:
        window, working = self.slide(x, context)
        mean = pooling.AveragePool(x.node, window)
        return Built(x.then(mean, window.size, window.stride), working)


@register(LAYERS)
class GlobalAvgPool(Layer):
    """Averages each channel over the whole image or sequence, leaving one number for each."""

    model_config = about("Global average pool", r"A'_c = \operatorname{mean}_{i,j} A_{i,j,c}")
    card, order = Card(_POOLING_ICON, "For images", "Global avg"), 45
    merges_steps = True

    type: Literal["global_avg_pool"] = "global_avg_pool"

    def build(self, x: Signal, context: BuildContext) -> Built:
        if x.lengths:
            context.allow_merging(x)
            summary = Summarize(x.node, x.lengths, (MEAN,) * x.node.shape[-1])
            return Built(Signal(summary), "The mean of the real steps")
        require_image(x, context, "Global pooling")
        height, width, channels = x.node.shape
        side = max(height, width)
        mean = pooling.AveragePool(x.node, Window(side, side, top=0, left=0, height=1, width=1))
        working = f"The mean of {height} × {width} pixels, for each of {channels:,} channels"
        return Built(replace(x, node=Reshape(mean, (channels,))), working)


def convolve(x: Node, filters: int, window: Window, settings: Initialized, name: str) -> Node:
    w = weights(f"{name}.W", (window.size, window.size, x.shape[-1], filters), settings)
    z = Convolution(x, w, biases(f"{name}.b", filters), window)
    if settings.frozen:  # as in `affine`
        freeze([z.w, z.b, z])
    return z


def require_image(x: Signal, context: BuildContext, what: str) -> None:
    if not x.is_image:
        got = "a sequence" if x.lengths else f"a row of {x.node.size:,} numbers"
        raise context.error(
            f"{what} needs an image, but gets {got}. Choose images and put it before whatever"
            " flattens them, or remove it."
        )


def _slide(
    what: str, size: int, stride: int, padding: Padding, x: Signal, context: BuildContext
) -> tuple[Window, str]:
    """A window over the image, and the working of the output's size."""
    height, width, _ = x.node.shape
    window = Window.over(x.node.shape, size, stride, padding)
    if min(window.height, window.width) < 1:
        raise context.error(
            f"A {size}×{size} {what} doesn't fit a {height}×{width} input: use same padding.",
            padding="same",
        )
    if window.height * window.width > MAX_PIXELS:
        raise context.error(f"An image can have {MAX_PIXELS:,} pixels: pad less.", padding="same")
    sides = dict.fromkeys([(height, window.height), (width, window.width)])
    borders = [total_padding(n, size, stride, padding) for n, _ in sides]
    uneven = any(border % 2 for border in borders)  # the odd pixel goes after the image
    steps = (
        f"⌊({n} + {f'{p // 2} + {p - p // 2}' if uneven else f'2·{p // 2}'} − {size})/{stride}⌋"
        f" + 1 = {result}"
        for (n, result), p in zip(sides, borders, strict=True)
    )
    return window, f"⌊(n + {'p₁ + p₂' if uneven else '2p'} − f)/s⌋ + 1 = {' by '.join(steps)}"
