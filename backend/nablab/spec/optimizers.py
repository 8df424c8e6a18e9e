"""How the gradient g becomes a change of the weights."""

from typing import Annotated, Any, Literal

from pydantic import Field

from nablab.spec.schedules import Constant, Schedule
from nablab.spec.settings import Settings, about, default_type, setting


def _beta(default: float, title: str, averaged: str) -> Any:
    description = f"The average of {averaged} reaches about 1/(1 − β) steps back."
    return setting(default, title, description, suggest=(0, 0.999), ge=0, le=0.999999)


class Descent(Settings):
    learning_rate: float = setting(
        0.01,
        "Learning rate",
        "The size of each step, α. Too small crawls; too large overshoots.",
        formula=r"W \leftarrow W - \alpha\, g",
        suggest=(1e-5, 10),
        log=True,
        live=True,
        ge=0,
    )
    schedule: Schedule = setting(Constant(), "Schedule", "How the rate changes during the run.")
    clip_norm: float | None = setting(
        None,
        "Gradient clipping",
        "A gradient longer than this is scaled down to it.",
        formula=r"g \leftarrow g \cdot \min(1,\ c / \lVert g \rVert)",
        suggest=(0.1, 100),
        log=True,
        advanced=True,
        gt=0,
        le=1e30,
    )


class Adaptive(Descent):
    epsilon: float = setting(
        1e-8,
        "ε",
        "Keeps the division safe where S is zero.",
        suggest=(1e-10, 0.1),
        log=True,
        advanced=True,
        ge=1e-15,
        le=1e30,
    )


class Sgd(Descent):
    """Plain gradient descent: a step straight downhill."""

    model_config = about("SGD", r"W \leftarrow W - \alpha\, g")

    type: Literal["sgd"] = "sgd"


class Momentum(Descent):
    """Follows a moving average of the gradient, which cancels zigzags."""

    model_config = about(
        "Momentum", r"V \leftarrow \beta V + (1 - \beta) g, \quad W \leftarrow W - \alpha V"
    )

    type: Literal["momentum"] = "momentum"
    beta: float = _beta(0.9, "β", "gradients")


class AdaGrad(Adaptive):
    """Slows each weight down by all the gradient that it has had so far."""

    model_config = about(
        "AdaGrad",
        r"S \leftarrow S + g^2, \quad W \leftarrow W - \frac{\alpha\, g}{\sqrt S + \varepsilon}",
    )

    type: Literal["adagrad"] = "adagrad"


class RmsProp(Adaptive):
    """Divides each weight's step by the recent size of its gradient."""

    model_config = about(
        "RMSProp",
        r"S \leftarrow \beta S + (1 - \beta) g^2, \quad"
        r" W \leftarrow W - \frac{\alpha\, g}{\sqrt S + \varepsilon}",
    )

    type: Literal["rmsprop"] = "rmsprop"
    beta: float = _beta(0.9, "β", "squared gradients")


class Moments(Adaptive):
    beta1: float = _beta(0.9, "β₁", "gradients")
    beta2: float = _beta(0.999, "β₂", "squared gradients")
    bias_correction: bool = setting(
        True,
        "Bias correction",
        "Makes up for averages that start at zero.",
        formula=r"\hat V = \frac{V}{1 - \beta_1^t}, \quad \hat S = \frac{S}{1 - \beta_2^t}",
        advanced=True,
    )


class Adam(Moments):
    """Momentum and RMSProp together. A good first choice."""

    model_config = about(
        "Adam",
        r"\begin{aligned} V &\leftarrow \beta_1 V + (1 - \beta_1) g \\"
        r" S &\leftarrow \beta_2 S + (1 - \beta_2) g^2 \\"
        r" W &\leftarrow W - \frac{\alpha \hat V}{\sqrt{\hat S} + \varepsilon} \end{aligned}",
    )

    type: Literal["adam"] = "adam"


class AdamW(Moments):
    """Adam that also shrinks the weights a little at each step, apart from the gradient."""

    model_config = about(
        "AdamW",
        r"W \leftarrow W - \frac{\alpha \hat V}{\sqrt{\hat S} + \varepsilon} - \alpha\, d\, W",
    )

    type: Literal["adamw"] = "adamw"
    weight_decay: float = setting(
        0.01,
        "Weight decay",
        "How much the weights shrink, d. Biases don't.",
        suggest=(1e-4, 1),
        log=True,
        ge=0,
        le=1e30,
    )


Optimizer = Annotated[
    Sgd | Momentum | AdaGrad | RmsProp | Adam | AdamW,
    Field(discriminator="type"),
    default_type("adam"),
]
