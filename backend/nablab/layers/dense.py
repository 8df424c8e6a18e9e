"""Dense layers, and those that usually stand beside them: activations, and changes of shape."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from nablab.engine.graph import Node, freeze
from nablab.engine.ops import joins
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.dense import Affine
from nablab.engine.ops.sequences import LAST, Lengths
from nablab.layers.building import BuildContext, Built, Place, Signal
from nablab.layers.parameters import biases, weights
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


def affine(a: Node, units: int, settings: Initialized, name: str) -> Affine:
    w = weights(f"{name}.W", (units, a.shape[-1]), settings)
    z = Affine(a, w, biases(f"{name}.b", units))
    if settings.frozen:  # the output layer is built into its loss, so it can't wait for `chain`
        freeze([z.w, z.b, z])
    return z


def conditioned(z: Node, context: BuildContext) -> Node:
    """Where the net is told more than its input, such as a class, that shifts each unit."""
    if context.condition is None:
        return z
    return z + affine(context.condition, z.shape[-1], Initialized(), f"{context.name}.condition")


def activate(z: Node, name: str) -> Node:
    return z if name == "linear" else Activate(z, name)


@register(LAYERS)
class Dense(Layer, Initialized):
    """Each unit takes a weighted sum of its inputs: a whole image, or each step of a sequence."""

    model_config = about("Dense", r"A = g(W A_{\text{prev}} + b)")
    card, order = Card("M4 5l16 3L4 12l16 4L4 19L20 8M4 5l16 11"), 10

    type: Literal["dense"] = "dense"
    units: int = units_setting(8, "How many neurons.")
    activation: ActivationName = activation_setting()

    def build(self, x: Signal, context: BuildContext) -> Built:
        a = x.flat()
        z = conditioned(affine(a, self.units, self, context.name), context)
        working = f"{self.units:,} × {a.shape[-1]:,} weights and {self.units:,} biases"
        ways = (LAST,) * self.units if x.ways else ()
        return Built(replace(x, node=activate(z, self.activation), ways=ways), working)

    @classmethod
    def starter(cls, place: Place) -> dict[str, Any]:
        return {"activation": place.activation} | ({"units": 64} if place.data == "image" else {})


@register(LAYERS)
class Activation(Layer):
    """An activation by itself, as is usual after batch norm."""

    model_config = about("Activation", "A = g(Z)")
    card, order = Card("M3 18c8 0 10-12 18-12", short=""), 10

    type: Literal["activation"] = "activation"
    activation: ActivationName = activation_setting()

    def build(self, x: Signal, context: BuildContext) -> Built:
        return Built(x.then(activate(x.node, self.activation)))

    @classmethod
    def starter(cls, place: Place) -> dict[str, Any]:
        return {"activation": place.activation}


@register(LAYERS)
class Flatten(Layer):
    """Lays an image's or a sequence's numbers out in one row."""

    model_config = about("Flatten", r"(H, W, C) \to H \cdot W \cdot C")
    card, order = Card("M3 9h18v6H3zM9 9v6M15 9v6", "For images"), 49
    merges_steps = True

    type: Literal["flatten"] = "flatten"

    def build(self, x: Signal, context: BuildContext) -> Built:
        context.allow_merging(x)
        if x.lengths and context.padded:
            message = "These sequences differ in length. Average them with a global pool instead."
            raise context.error(message, type="global_avg_pool")
        if not (x.is_image or x.lengths):
            return Built(x)
        working = f"{' × '.join(map(str, x.node.shape))} = {x.node.size:,}"
        return Built(Signal(joins.Reshape(x.node, (x.node.size,))), working)


@register(LAYERS)
class Reshape(Layer):
    """Puts the same numbers in another shape, such as a row into a small image."""

    model_config = about("Reshape", r"H \cdot W \cdot C \to (H, W, C)")
    card, order = Card("M2 10h7v4H2zM10 12h3M14 8h8v8h-8zM18 8v8M14 12h8", "For making things"), 72

    type: Literal["reshape"] = "reshape"
    shape: list[Annotated[int, Field(ge=1, le=MAX_UNITS)]] = setting(
        [4, 4, 4],
        "Shape",
        "Height, width and channels make an image; two numbers, a sequence; and one, a row.",
        min_length=1,
        max_length=3,
    )

    def build(self, x: Signal, context: BuildContext) -> Built:
        context.allow_merging(x)
        if x.lengths and context.padded:
            raise context.error("These sequences differ in length, so they have no one shape.")
        size, spelt = x.node.size, " × ".join(map(str, self.shape))
        if math.prod(self.shape) != size:
            raise context.error(
                f"{spelt} takes {math.prod(self.shape):,} numbers, but this layer gets {size:,}."
                " Change the shape, or the size of the layer before it.",
                shape=_as_image(size),
            )
        y = joins.Reshape(x.node, tuple(self.shape))
        lengths = Lengths(y) if y.kind == "sequence" else None
        return Built(Signal(y, lengths=lengths), f"{size:,} = {spelt}")

    @classmethod
    def starter(cls, place: Place) -> dict[str, Any]:
        return {"shape": _as_image(min(math.prod(place.shape), MAX_UNITS))}


def _as_image(size: int) -> list[int]:
    """The largest square up to 8 × 8 that so many numbers fill, with the rest as its channels."""
    side = max(n for n in range(1, 9) if size % n**2 == 0)
    return [side, side, size // side**2]
