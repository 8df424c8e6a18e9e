"""Sequences without a recurrent state: an image cut into patches, and convolution along steps."""

from dataclasses import replace
from typing import Any, Literal

from nablab.engine.ops.joins import Reshape
from nablab.engine.ops.sequences import Lengths, Neighbours
from nablab.engine.ops.windows import Window
from nablab.layers.building import BuildContext, Built, Place, Signal
from nablab.layers.convolution import MAX_WINDOW, convolve, require_image
from nablab.layers.dense import activate, affine
from nablab.registry import LAYERS
from nablab.spec.layers import (
    ActivationName,
    Card,
    Initialized,
    Layer,
    activation_setting,
    units_setting,
)
from nablab.spec.limits import MAX_UNITS
from nablab.spec.parts import register
from nablab.spec.settings import about, setting


def require_sequence(x: Signal, context: BuildContext, needs: str) -> None:
    if x.is_image:
        raise context.error(f"{needs} a sequence, but this is an image. Put Patches before it.")
    if not x.lengths:
        raise context.error(
            f"{needs} a sequence, but this is a row of {x.node.size:,} numbers. Choose such data"
            " and put it before whatever flattens or averages the steps, or remove it."
        )


class Causal(Layer):
    """A layer in which a step can see other steps, and may be kept from seeing later ones."""

    needs_steps = True

    causal: Literal["auto"] | bool = setting(
        "auto",
        "Causal",
        "Whether later steps are hidden. Automatically they are, if the next token is predicted.",
    )

    def is_causal(self, context: BuildContext) -> bool:
        return context.causal if self.causal == "auto" else self.causal


@register(LAYERS)
class Conv1d(Causal, Initialized):
    """Slides filters along a sequence, so that each step sees a few of its neighbours."""

    model_config = about(
        "1D convolution",
        r"z^{\langle t \rangle} = b + \sum_u W_u \, x^{\langle t + u \cdot d - p \rangle}",
    )
    card = Card("M2 15h20v5H2zM7 15v5M12 15v5M17 15v5M5 15l9-10v10", "For sequences", "Conv 1D")
    order = 64

    type: Literal["conv1d"] = "conv1d"
    filters: int = setting(
        32, "Filters", "One output feature each.", suggest=(1, 256), log=True, ge=1, le=MAX_UNITS
    )
    size: int = setting(
        3, "Size", "How many steps a filter sees.", suggest=(1, 9), ge=1, le=MAX_WINDOW
    )
    dilation: int = setting(
        1,
        "Dilation",
        "How far apart those steps are, d. Double it in each layer to see far back.",
        suggest=(1, 32),
        log=True,
        ge=1,
        le=1024,
    )
    activation: ActivationName = activation_setting()

    def build(self, x: Signal, context: BuildContext) -> Built:
        require_sequence(x, context, "A 1D convolution needs")
        assert x.lengths
        span = (self.size - 1) * self.dilation
        before = span if self.is_causal(context) else span // 2
        seen = Neighbours(x.node, x.lengths, range(-before, span - before + 1, self.dilation))
        y = activate(affine(seen, self.filters, self, context.name), self.activation)
        last = f"t + {span - before:,}" if span > before else "t"
        working = f"Step t sees {self.size} of the steps from t − {before:,} to {last}"
        return Built(replace(x, node=y, ways=()), working)

    @classmethod
    def starter(cls, place: Place) -> dict[str, Any]:
        return {"activation": place.activation}


@register(LAYERS)
class Patches(Layer, Initialized):
    """Cuts an image into squares and gives each a vector, so that it can be read as a sequence."""

    model_config = about("Patches", r"x^{\langle t \rangle} = W \, \text{patch}_t + b")
    card, order = Card("M3 3h7v7H3zM14 3h7v7h-7zM3 14h7v7H3zM14 14h7v7h-7z", "For images"), 48

    type: Literal["patches"] = "patches"
    size: int = setting(
        4, "Size", "The height and width of a patch.", suggest=(1, 16), ge=1, le=MAX_WINDOW
    )
    units: int = units_setting(32, "The length of each patch's vector.")

    def build(self, x: Signal, context: BuildContext) -> Built:
        require_image(x, context, "Cutting patches")
        height, width, _ = x.node.shape
        if height % self.size or width % self.size:
            size = _tiling(x.node.shape, self.size)
            raise context.error(
                f"Patches of {self.size}×{self.size} don't tile a {height}×{width} image, but"
                f" those of {size}×{size} do.",
                size=size,
            )
        window = Window.over(x.node.shape, self.size, self.size, "valid")
        grid = convolve(x.node, self.units, window, self, context.name)
        steps = Reshape(grid, (window.height * window.width, self.units))
        working = f"{window.height} × {window.width} patches, row by row"
        return Built(Signal(steps, lengths=Lengths(steps)), working)

    @classmethod
    def starter(cls, place: Place) -> dict[str, Any]:
        return {"size": _tiling(place.shape, place.shape[0] // 4)} if place.is_image else {}


def _tiling(image: tuple[int, ...], wanted: int) -> int:
    """The size of patch that tiles the image and is nearest to the one wanted."""
    sizes = (n for n in range(1, MAX_WINDOW + 1) if image[0] % n == image[1] % n == 0)
    return min(sizes, key=lambda size: abs(size - wanted))
