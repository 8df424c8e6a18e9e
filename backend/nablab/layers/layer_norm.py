"""Layer normalization (Ba, Kiros and Hinton, 2016)."""

from typing import Literal

from nablab.engine.ops import layer_norm
from nablab.layers.building import BuildContext, Built, Signal
from nablab.layers.parameters import biases
from nablab.registry import LAYERS
from nablab.spec.layers import Card, Layer, frozen_setting
from nablab.spec.parts import register
from nablab.spec.settings import about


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
        gamma = biases(f"{context.name}.gamma", x.node.shape[-1], 1)
        beta = biases(f"{context.name}.beta", x.node.shape[-1])
        return Built(x.then(layer_norm.LayerNorm(x.node, gamma, beta)))
