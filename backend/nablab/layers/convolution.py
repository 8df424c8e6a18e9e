"""Convolution and pooling, which slide a window over an image, and their reverses."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import Field

from nablab.engine.graph import Node, freeze
from nablab.engine.ops import pooling, upsampling
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.convolution import Convolution, TransposedConvolution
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


def _filters() -> Any:
    return setting(
        8, "Filters", "One output channel each.", suggest=(1, 128), log=True, ge=1, le=MAX_UNITS
    )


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
    filters: int = _filters()
    size: int = _window(3, "Size", "The height and width of a filter, f.")
    stride: int = _window(1, "Stride", "How far the filter moves each time, s.")
    padding: Padding = _padding("same")
    activation: ActivationName = activation_setting()
    dilation: int = setting(
        1,
        "Dilation",
        "How far apart a filter's taps are, d. It sees farther with no more weights.",
        formula="f' = d (f - 1) + 1",
        suggest=(1, 8),
        advanced=True,
        ge=1,
        le=MAX_WINDOW,
    )
    groups: int = setting(
        1,
        "Groups",
        "Each filter sees only its own group of channels. With a group for each, it is depthwise.",
        suggest=(1, 64),
        log=True,
        advanced=True,
        ge=1,
        le=MAX_UNITS,
    )

    def build(self, x: Signal, context: BuildContext) -> Built:
        require_image(x, context, "A convolution")
        channels, span = x.node.shape[-1], self.dilation * (self.size - 1) + 1
        if channels % self.groups or self.filters % self.groups:
            raise context.error(
                f"{channels:,} channels and {self.filters:,} filters can't both be cut into"
                f" {self.groups:,} equal groups.",
                groups=math.gcd(channels, self.filters, self.groups),
            )
        window, working = _slide("filter", span, self.stride, self.padding, x, context)
        w = weights(
            f"{context.name}.W", (self.size, self.size, channels // self.groups, self.filters), self
        )
        z = Convolution(x.node, w, biases(f"{context.name}.b", self.filters), window)
        a = activate(conditioned(z, context), self.activation)
        return Built(x.then(a, window.size, window.stride), working)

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
        if isinstance(a, Activate) and a.activation.monotonic:
            # Either order gives the same values and gradients, and this leaves g fewer numbers.
            pooled: Node = Activate(pooling.MaxPool(a.z, window), a.name)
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


@register(LAYERS)
class ConvTranspose(Layer, Initialized):
    """Enlarges the image: each pixel lays learned filters on a patch of the output."""

    model_config = about(
        "Transposed convolution",
        r"Z_{si+u-p,\; sj+v-p,\; f} \mathrel{+}= \sum_c W_{u,v,c,f}\, A_{i,j,c}",
    )
    card = Card("M3 9h6v6H3zM13 4h8v16h-8zM9 9l4-5M9 15l4 5", "For making things", "Up-conv")
    order = 74

    type: Literal["conv_transpose"] = "conv_transpose"
    filters: int = _filters()
    size: int = _window(4, "Size", "Of a filter, f. A multiple of the stride covers pixels evenly.")
    stride: int = _window(2, "Stride", "The output is so many times as high and wide, s.")
    activation: ActivationName = activation_setting()

    def build(self, x: Signal, context: BuildContext) -> Built:
        working = _enlarge("A transposed convolution", self.stride, x, context)
        shape = self.size, self.size, x.node.shape[-1], self.filters
        # An output meets only one tap in s², which automatic weights make up for.
        gain = min(self.stride, self.size) if self.init == "auto" else 1
        drawn = self.model_copy(update={"init_scale": self.init_scale * gain})
        w, b = weights(f"{context.name}.W", shape, drawn), biases(f"{context.name}.b", self.filters)
        z = conditioned(TransposedConvolution(x.node, w, b, self.stride), context)
        seen, step = math.ceil(self.size / self.stride), Fraction(1, self.stride)
        return Built(x.then(activate(z, self.activation), seen, step), working)

    @classmethod
    def starter(cls, place: Place) -> dict[str, Any]:
        return {"activation": place.activation}

    def size_keeping(self) -> dict[str, Any]:
        return {"stride": 1}


@register(LAYERS)
class Upsample(Layer):
    """Enlarges the image by repeating each pixel."""

    model_config = about(
        "Upsample", r"A'_{i,j,c} = A_{\lfloor i/s \rfloor,\; \lfloor j/s \rfloor,\; c}"
    )
    card = Card(
        "M4 4h16v16H4zM9 9L6 6M15 9l3-3M9 15l-3 3M15 15l3 3M9 9h6v6H9z", "For making things"
    )
    order = 74

    type: Literal["upsample"] = "upsample"
    size: int = _window(2, "Size", "The output is so many times as high and wide, s.")

    def build(self, x: Signal, context: BuildContext) -> Built:
        working = _enlarge("Upsampling", self.size, x, context)
        larger = upsampling.Upsample(x.node, self.size)
        return Built(x.then(larger, stride=Fraction(1, self.size)), working)


def _enlarge(what: str, factor: int, x: Signal, context: BuildContext) -> str:
    """The working of the output's size."""
    require_image(x, context, what)
    height, width, _ = x.node.shape
    if height * width * factor**2 > MAX_PIXELS:
        raise context.error(f"An image can have {MAX_PIXELS:,} pixels: enlarge it less.")
    sides = (f"{n}·{factor} = {n * factor}" for n in dict.fromkeys([height, width]))
    return f"n·s = {' by '.join(sides)}"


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
            " flattens them, or reshape its input into one, or remove it."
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
