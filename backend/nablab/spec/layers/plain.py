"""The layers that suit any kind of data."""

from typing import Literal

from nablab.spec.layers.common import ActivationName, Initialized, activation_setting, units_setting
from nablab.spec.settings import Settings, about, setting


class Dense(Initialized):
    """Each unit takes a weighted sum of its inputs: a whole image, or each step of a sequence."""

    model_config = about("Dense", r"A = g(W A_{\text{prev}} + b)")

    type: Literal["dense"] = "dense"
    units: int = units_setting(8, "How many neurons.")
    activation: ActivationName = activation_setting()


class Activation(Settings):
    """An activation by itself, as is usual after batch norm."""

    model_config = about("Activation", "A = g(Z)")

    type: Literal["activation"] = "activation"
    activation: ActivationName = activation_setting()


class Dropout(Settings):
    """Silences random units while training, so that the net can't lean on any one of them."""

    model_config = about("Dropout", r"A' = \frac{A \odot D}{1 - \text{rate}}")

    type: Literal["dropout"] = "dropout"
    rate: float = setting(
        0.2, "Rate", "The chance that a unit is dropped.", suggest=(0, 0.9), ge=0, lt=1
    )


class BatchNorm(Settings):
    """Gives each feature or channel mean 0 and variance 1 in the batch, then a learned scale."""

    model_config = about(
        "Batch norm", r"\tilde Z = \gamma \frac{Z - \mu}{\sqrt{\sigma^2 + \varepsilon}} + \beta"
    )

    type: Literal["batch_norm"] = "batch_norm"


class Flatten(Settings):
    """Lays an image's or a sequence's numbers out in one row."""

    model_config = about("Flatten", r"(H, W, C) \to H \cdot W \cdot C")

    type: Literal["flatten"] = "flatten"
