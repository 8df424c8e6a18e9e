"""The builders of convolution and pooling layers."""

from dataclasses import replace

from nablab.engine.graph import Node
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.convolution import Convolution
from nablab.engine.ops.joins import Reshape
from nablab.engine.ops.pooling import AveragePool, MaxPool
from nablab.engine.ops.sequences import MEAN, Summarize
from nablab.engine.ops.windows import Window, total_padding
from nablab.spec import layers as spec
from nablab.training.initial import biases, weights
from nablab.training.layers import activate, build, refuse_if_per_step
from nablab.training.site import Built, Signal, Site

MAX_PIXELS = 2**24  # max pooling notes its winners as float32, which counts exactly this far


def convolve(x: Node, filters: int, window: Window, settings: spec.Initialized, name: str) -> Node:
    w = weights(f"{name}.W", (window.size, window.size, x.shape[-1], filters), settings)
    return Convolution(x, w, biases(f"{name}.b", filters), window)


def _require_image(x: Signal, site: Site, what: str) -> None:
    if not x.is_image:
        got = "a sequence" if x.lengths else f"a row of {x.node.size:,} numbers"
        raise site.error(
            f"{what} needs an image, but gets {got}. Choose images and put it before whatever"
            " flattens them, or remove it."
        )


def _slide(layer: spec.Conv | spec.Pool, x: Signal, site: Site) -> tuple[Window, str]:
    """The layer's window over its input, and the working of the output's size."""
    convolves = isinstance(layer, spec.Conv)
    _require_image(x, site, "A convolution" if convolves else "Pooling")
    (height, width, _), size, stride = x.node.shape, layer.size, layer.stride or layer.size
    if not convolves and isinstance(layer.padding, int) and layer.padding >= size:
        raise site.error(
            f"With padding {layer.padding}, some {size}×{size} windows would hold nothing else:"
            f" use at most {size - 1}.",
            padding=size - 1,
        )
    window = Window.over(x.node.shape, size, stride, layer.padding)
    if min(window.height, window.width) < 1:
        raise site.error(
            f"A {size}×{size} {'filter' if convolves else 'window'} doesn't fit a"
            f" {height}×{width} input: use same padding.",
            padding="same",
        )
    if window.height * window.width > MAX_PIXELS:
        raise site.error(f"An image can have {MAX_PIXELS:,} pixels: pad less.", padding="same")
    steps = {
        f"⌊({n} + 2·{total_padding(n, size, stride, layer.padding) / 2:g} − {size})/{stride}⌋ + 1"
        f" = {result}": None
        for n, result in ((height, window.height), (width, window.width))
    }
    return window, f"⌊(n + 2p − f)/s⌋ + 1 = {' by '.join(steps)}"


@build.register
def _conv(layer: spec.Conv, x: Signal, site: Site) -> Built:
    window, working = _slide(layer, x, site)
    z = convolve(x.node, layer.filters, window, layer, site.name)
    return Built(x.then(activate(z, layer.activation), window.size, window.stride), working)


@build.register
def _max_pool(layer: spec.MaxPool, x: Signal, site: Site) -> Built:
    window, working = _slide(layer, x, site)
    a = x.node
    if isinstance(a, Activate) and a.name == "relu":
        # Either order gives the same values and gradients, and this leaves ReLU fewer numbers.
        pooled: Node = Activate(MaxPool(a.z, window), "relu")
    else:
        pooled = MaxPool(a, window)
    return Built(x.then(pooled, window.size, window.stride), working)


@build.register
def _avg_pool(layer: spec.AvgPool, x: Signal, site: Site) -> Built:
    window, working = _slide(layer, x, site)
    return Built(x.then(AveragePool(x.node, window), window.size, window.stride), working)


@build.register
def _global_avg_pool(layer: spec.GlobalAvgPool, x: Signal, site: Site) -> Built:
    if x.lengths:
        refuse_if_per_step(x, site)
        summary = Summarize(x.node, x.lengths, (MEAN,) * x.node.shape[-1])
        return Built(Signal(summary), "The mean of the real steps")
    _require_image(x, site, "Global pooling")
    height, width, channels = x.node.shape
    side = max(height, width)
    mean = AveragePool(x.node, Window(side, side, top=0, left=0, height=1, width=1))
    working = f"The mean of {height} × {width} pixels, for each of {channels:,} channels"
    return Built(replace(x, node=Reshape(mean, (channels,))), working)
