"""The layers that hold others, and `Layer`, which is any layer at all."""

from typing import Annotated, Literal

from pydantic import Field

from nablab.spec.layers.common import ActivationName, activation_setting
from nablab.spec.layers.images import AvgPool, Conv, GlobalAvgPool, MaxPool
from nablab.spec.layers.plain import Activation, BatchNorm, Dense, Dropout, Flatten
from nablab.spec.layers.sequences import Embedding, Gru, Lstm, Rnn
from nablab.spec.limits import MAX_LAYERS
from nablab.spec.settings import Settings, about, setting


class Residual(Settings):
    """Adds its input to the output of its layers. The shortcut is projected if shapes differ."""

    model_config = about("Residual", "A' = g(F(A) + A)")

    type: Literal["residual"] = "residual"
    layers: "Layers" = setting([], "Layers", "The path beside the shortcut, F.")
    activation: ActivationName = activation_setting("Applied after the sum.")


class Parallel(Settings):
    """Gives its input to several branches, and joins their channels, as Inception does."""

    model_config = about("Parallel", r"A' = [F_1(A),\ F_2(A),\ \dots]")

    type: Literal["parallel"] = "parallel"
    branches: "list[Layers]" = setting(
        [[], []], "Branches", "An empty branch passes the input on.", min_length=1, max_length=16
    )


Layer = Annotated[
    Dense
    | Activation
    | Dropout
    | BatchNorm
    | Conv
    | MaxPool
    | AvgPool
    | GlobalAvgPool
    | Flatten
    | Embedding
    | Rnn
    | Gru
    | Lstm
    | Residual
    | Parallel,
    Field(discriminator="type"),
]
Layers = Annotated[list[Layer], Field(max_length=MAX_LAYERS)]
Residual.model_rebuild()
Parallel.model_rebuild()
