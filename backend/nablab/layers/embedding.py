"""The layer that turns tokens into vectors."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from nablab.data import Outline
from nablab.engine.graph import Parameter
from nablab.engine.initializers import INITIALIZERS
from nablab.engine.ops.sequences import Embed, OneHot
from nablab.layers.building import BuildContext, Built, Signal
from nablab.registry import LAYERS
from nablab.spec.layers import Card, Initialized, Layer, units_setting
from nablab.spec.parts import register
from nablab.spec.settings import about

DEVIATION = 0.1


@register(LAYERS)
class Embedding(Layer, Initialized):
    """Looks up a learned vector for each word or character. Automatically, they start small."""

    model_config = about(
        "Embedding", r"x^{\langle t \rangle} = E[\text{token}^{\langle t \rangle}]"
    )
    card, order = (
        Card("M3 17L7 7l4 10M4.5 14h5M16 4h5v16h-5zM16 9.3h5M16 14.7h5", "For sequences"),
        60,
    )

    type: Literal["embedding"] = "embedding"
    units: int = units_setting(16, "The length of each vector.")

    def views(self, outline: Outline) -> list[str]:
        return ["Tokens"]

    def build(self, x: Signal, context: BuildContext) -> Built:
        if not isinstance(x.node, OneHot):
            raise context.error(
                "An embedding looks up words or characters. Make it the first layer, with such"
                " data, or remove it."
            )
        vocabulary = x.node.shape[-1]
        init, scale = ("normal", DEVIATION) if self.init == "auto" else (self.init, 1.0)

        def draw(rng: np.random.Generator) -> NDArray[np.float64]:
            columns = INITIALIZERS[init].weights(rng, self.units, vocabulary, self.units)
            return columns.T * scale * self.init_scale

        table = Parameter(f"{context.name}.E", (vocabulary, self.units), "weights", draw)
        working = f"{self.units:,} numbers for each of {vocabulary:,} tokens"
        return Built(x.then(Embed(x.node.labels, table)), working)
