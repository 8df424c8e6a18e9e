"""How the gradient g becomes a change of the weights."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

from nablab.engine import optimizers
from nablab.engine.native import Array
from nablab.registry import OPTIMIZERS, SCHEDULES
from nablab.spec.parts import AnyOf, Part, register
from nablab.spec.schedules import Constant, Schedule
from nablab.spec.settings import about, setting


class Descent(NamedTuple):
    """What an optimizer works on: some parameters end to end, with the weights first."""

    w: Array
    g: Array
    memory: Callable[[str], Array]  # by name, an array like w that starts at zero and is kept
    weights: int  # how many of w's numbers are weights rather than biases
    rate: Array
    steps_done: Array
    since: int  # the step at which the memory was zero
    places: Callable[[], list[tuple[slice, tuple[int, ...]]]]  # each parameter's in w, and shape

    @property
    def all(self) -> range:
        return range(len(self.w))


def _beta(default: float, title: str, averaged: str) -> Any:
    description = f"The average of {averaged} reaches about 1/(1 − β) steps back."
    return setting(default, title, description, suggest=(0, 0.999), ge=0, le=0.999999)


class Optimizer(Part):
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
    schedule: Annotated[Schedule, AnyOf(SCHEDULES, "constant")] = setting(
        Constant(), "Schedule", "How the rate changes during the run."
    )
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

    @abstractmethod
    def update(self, d: Descent) -> None:
        """Move the parameters one step."""


class Adaptive(Optimizer):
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


@register(OPTIMIZERS)
class Sgd(Optimizer):
    """Plain gradient descent: a step straight downhill."""

    model_config = about("SGD", r"W \leftarrow W - \alpha\, g")

    type: Literal["sgd"] = "sgd"

    def update(self, d: Descent) -> None:
        optimizers.sgd(d.all, d.w, d.g, d.rate)


@register(OPTIMIZERS)
class Momentum(Optimizer):
    """Follows a moving average of the gradient, which cancels zigzags."""

    model_config = about(
        "Momentum", r"V \leftarrow \beta V + (1 - \beta) g, \quad W \leftarrow W - \alpha V"
    )

    type: Literal["momentum"] = "momentum"
    beta: float = _beta(0.9, "β", "gradients")

    def update(self, d: Descent) -> None:
        optimizers.momentum(d.all, d.w, d.g, d.memory("V"), d.rate, self.beta)


@register(OPTIMIZERS)
class AdaGrad(Adaptive):
    """Slows each weight down by all the gradient that it has had so far."""

    model_config = about(
        "AdaGrad",
        r"S \leftarrow S + g^2, \quad W \leftarrow W - \frac{\alpha\, g}{\sqrt S + \varepsilon}",
    )

    type: Literal["adagrad"] = "adagrad"

    def update(self, d: Descent) -> None:
        optimizers.adagrad(d.all, d.w, d.g, d.memory("S"), d.rate, self.epsilon)


@register(OPTIMIZERS)
class RmsProp(Adaptive):
    """Divides each weight's step by the recent size of its gradient."""

    model_config = about(
        "RMSProp",
        r"S \leftarrow \beta S + (1 - \beta) g^2, \quad"
        r" W \leftarrow W - \frac{\alpha\, g}{\sqrt S + \varepsilon}",
    )

    type: Literal["rmsprop"] = "rmsprop"
    beta: float = _beta(0.9, "β", "squared gradients")

    def update(self, d: Descent) -> None:
        optimizers.rmsprop(d.all, d.w, d.g, d.memory("S"), d.rate, self.beta, self.epsilon)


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

    def update(self, d: Descent) -> None:
        v, s = d.memory("V"), d.memory("S")
        settings = self.beta1, self.beta2, self.epsilon, self.bias_correction
        optimizers.adam(d.all, d.w, d.g, v, s, d.rate, d.steps_done, d.since, *settings)


@register(OPTIMIZERS)
class Adam(Moments):
    """Momentum and RMSProp together. A good first choice."""

    model_config = about(
        "Adam",
        r"\begin{aligned} V &\leftarrow \beta_1 V + (1 - \beta_1) g \\"
        r" S &\leftarrow \beta_2 S + (1 - \beta_2) g^2 \\"
        r" W &\leftarrow W - \frac{\alpha \hat V}{\sqrt{\hat S} + \varepsilon} \end{aligned}",
    )

    type: Literal["adam"] = "adam"


@register(OPTIMIZERS)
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

    def update(self, d: Descent) -> None:
        optimizers.decay(range(d.weights), d.w[: d.weights], d.rate, self.weight_decay)
        super().update(d)


AnyOptimizer = Annotated[Optimizer, AnyOf(OPTIMIZERS, "adam")]
