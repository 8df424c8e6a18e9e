"""The settings that several kinds of layer share."""

from typing import Annotated, Any

from nablab.engine.initializers import INITIALIZERS
from nablab.engine.ops.activations import ACTIVATIONS
from nablab.spec.limits import MAX_UNITS
from nablab.spec.settings import Described, Option, Settings, one_of, setting

INITS: dict[str, Described] = {
    "auto": Option("Automatic", "He before a ReLU-like activation, otherwise Xavier."),
    **INITIALIZERS,
}
ActivationName = Annotated[str, one_of(ACTIVATIONS)]


def activation_setting(description: str = "The function applied to each number.") -> Any:
    return setting("linear", "Activation", description, formula="a = g(z)", options=ACTIVATIONS)


def units_setting(default: int | None, description: str) -> Any:
    return setting(default, "Units", description, suggest=(1, 512), log=True, ge=1, le=MAX_UNITS)


class Initialized(Settings):
    """The settings of any layer that has weights."""

    init: Annotated[str, one_of(INITS)] = setting(
        "auto", "Initial weights", "How the weights are drawn.", options=INITS, advanced=True
    )
    init_scale: float = setting(
        1.0,
        "Initial scale",
        "Multiplies the initial weights.",
        suggest=(0.01, 100),
        log=True,
        advanced=True,
        ge=0,
        le=1e30,
    )
