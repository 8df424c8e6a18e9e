"""Layer normalization (Ba, Kiros and Hinton, 2016)."""

from typing import Literal

from nablab.engine.graph import Node
from nablab.engine.ops.layer_norm import Standardize
from nablab.layers.building import BuildContext, Built, Signal
from nablab.layers.parameters import biases
from nablab.registry import LAYERS
from nablab.spec.layers import Card, Layer, frozen_setting
from nablab.spec.parts import register
from nablab.spec.settings import about


def normalize(x: Node, name: str) -> Node:
    gamma, beta = biases(f"{name}.gamma", x.shape[-1], 1), biases(f"{name}.beta", x.shape[-1])
    return gamma * Standardize(x) + beta


@register(LAYERS)
class LayerNorm(Layer):
    """Gives the features of each example, step or pixel mean 0 and variance 1, then a scale."""

    model_config = about(
        "Layer norm", r"\tilde Z = \gamma \frac{Z - \mu}{\sqrt{\sigma^2 + \varepsilon}} + \beta"
    )
    card, order = Card("M5 3c0 6 14 5 14 9s-14 3-14 9"), 20

    type: Literal["layer_norm"] = "layer_norm"
    frozen: bool = frozen_setting()

    def build(self, x: Signal, context: BuildContext) -> Built:
        return Built(x.then(normalize(x.node, context.name)))
