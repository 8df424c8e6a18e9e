"""Batch normalization (Ioffe and Szegedy, 2015)."""

import math
from typing import Literal

from nablab.engine.graph import Parameter
from nablab.engine.ops import batch_norm
from nablab.layers.building import BuildContext, Built, Signal
from nablab.layers.parameters import biases
from nablab.registry import LAYERS
from nablab.spec.layers import Card, Layer, frozen_setting
from nablab.spec.parts import register
from nablab.spec.settings import about


@register(LAYERS)
class BatchNorm(Layer):
    """Gives each feature or channel mean 0 and variance 1 in the batch, then a learned scale."""

    model_config = about(
        "Batch norm", r"\tilde Z = \gamma \frac{Z - \mu}{\sqrt{\sigma^2 + \varepsilon}} + \beta"
    )
    card, order = Card("M3 19c6 0 5-14 9-14s3 14 9 14"), 20

    type: Literal["batch_norm"] = "batch_norm"
    frozen: bool = frozen_setting()

    def build(self, x: Signal, context: BuildContext) -> Built:
        *pixels, channels = x.node.shape
        if x.lengths and (context.padded or context.per_step):
            raise context.error(
                "Batch norm would mix padding or later steps into each step. Remove it, or put it"
                " after the layer that sums the sequence up."
            )
        if context.batch_size * math.prod(pixels) == 1 and not self.frozen:
            raise context.error(
                "Batch norm has no variance to measure in a batch of one."
                " Raise the batch size to 2 or more, or remove this layer."
            )
        gamma = biases(f"{context.name}.gamma", channels, 1)
        beta = biases(f"{context.name}.beta", channels)
        running = Parameter(f"{context.name}.running", (3, channels), "statistics")
        return Built(x.then(batch_norm.BatchNorm(x.node, gamma, beta, running)))
