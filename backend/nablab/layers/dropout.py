"""Dropout (Srivastava and others, 2014)."""

from typing import Literal

from nablab.engine.ops import dropout
from nablab.layers.building import BuildContext, Built, Signal
from nablab.registry import LAYERS
from nablab.spec.layers import Card, Layer
from nablab.spec.parts import register
from nablab.spec.settings import about, setting


@register(LAYERS)
class Dropout(Layer):
    """Silences random units while training, so that the net can't lean on any one of them."""

    model_config = about("Dropout", r"A' = \frac{A \odot D}{1 - \text{rate}}")
    card, order = Card("M4 12a8 8 0 1 0 16 0a8 8 0 1 0-16 0M6.5 17.5l11-11"), 20

    type: Literal["dropout"] = "dropout"
    rate: float = setting(
        0.2, "Rate", "The chance that a unit is dropped.", suggest=(0, 0.9), ge=0, lt=1
    )

    def build(self, x: Signal, context: BuildContext) -> Built:
        return Built(x.then(dropout.Dropout(x.node, self.rate, context.key("dropout"))))
