"""Dense layers, and the two that usually stand beside them: an activation, and flattening."""

from dataclasses import replace
from typing import Any, Literal

from nablab.engine.graph import Node
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.dense import Affine
from nablab.engine.ops.joins import Reshape
from nablab.engine.ops.sequences import LAST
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
from nablab.spec.parts import register
from nablab.spec.settings import about


def affine(a: Node, units: int, settings: Initialized, name: str) -> Node:
    w = weights(f"{name}.W", (units, a.shape[-1]), settings)
    return Affine(a, w, biases(f"{name}.b", units))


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
        z = affine(a, self.units, self, context.name)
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
        return Built(Signal(Reshape(x.node, (x.node.size,))), working)
