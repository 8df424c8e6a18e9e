"""The layer that follows the hidden ones."""

from typing import Annotated

from nablab.engine.ops.activations import ACTIVATIONS
from nablab.spec.layers.common import Initialized, units_setting
from nablab.spec.settings import Described, Option, about, one_of, setting

OUTPUT_ACTIVATIONS: dict[str, Described] = {
    "auto": Option("Automatic", "Sigmoid for two classes, softmax for more, linear for numbers."),
    "softmax": Option(
        "Softmax",
        "Turns scores into probabilities that add up to 1.",
        r"a_j = \frac{e^{z_j}}{\sum_k e^{z_k}}",
    ),
    **ACTIVATIONS,
}


class Output(Initialized):
    """The last layer. It is sized from the data, so changing the data keeps the net valid."""

    model_config = about("Output", r"\hat Y = g(W A + b)")

    activation: Annotated[str, one_of(OUTPUT_ACTIVATIONS)] = setting(
        "auto", "Activation", "Turns scores into predictions.", options=OUTPUT_ACTIVATIONS
    )
    units: int | None = units_setting(
        None, "Only with triplet or pair loss: the size of the embedding."
    )
