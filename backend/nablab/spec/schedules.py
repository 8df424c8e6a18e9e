"""How the learning rate changes during a run."""

from abc import abstractmethod
from typing import Any, Literal, NamedTuple

import numpy as np

from nablab.engine.native import Array
from nablab.registry import SCHEDULES
from nablab.spec.limits import MAX_STEPS, MAX_VALIDATIONS
from nablab.spec.parts import Part, register
from nablab.spec.settings import about, setting


class Elapsed(NamedTuple):
    """How far a run has come before each of some steps."""

    steps: Array
    epochs: Array
    total_steps: int
    drops: int  # plateaus so far


def _factor(default: float) -> Any:
    return setting(default, "Factor", "Multiplies the rate.", suggest=(0.05, 1), gt=0, le=1)


class Schedule(Part):
    warmup_steps: int = setting(
        0,
        "Warm-up steps",
        "The rate climbs from zero over this many steps.",
        formula=r"\alpha \cdot \min(1,\ t / \text{steps})",
        suggest=(0, 1000),
        ge=0,
        le=MAX_STEPS,
    )

    @abstractmethod
    def apply(self, rate: float, done: Elapsed) -> Array | float:
        """The rate at each step, apart from warm-up."""


@register(SCHEDULES)
class Constant(Schedule):
    """The same rate throughout."""

    model_config = about("Constant", r"\alpha")

    type: Literal["constant"] = "constant"

    def apply(self, rate: float, done: Elapsed) -> Array | float:
        return rate


@register(SCHEDULES)
class Cosine(Schedule):
    """Falls smoothly to zero as p, the share of steps done, goes from 0 to 1."""

    model_config = about("Cosine", r"\alpha \cdot \frac{1 + \cos \pi p}{2}")

    type: Literal["cosine"] = "cosine"

    def apply(self, rate: float, done: Elapsed) -> Array | float:
        return np.asarray(rate * ((1 + np.cos(np.pi * done.steps / done.total_steps)) / 2))


@register(SCHEDULES)
class Step(Schedule):
    """Drops every few epochs; e counts the epochs done."""

    model_config = about("Step", r"\alpha \cdot \text{factor}^{\lfloor e / \text{every} \rfloor}")

    type: Literal["step"] = "step"
    factor: float = _factor(0.5)
    every: int = setting(5, "Every", "Epochs between drops.", suggest=(1, 100), ge=1, le=MAX_STEPS)

    def apply(self, rate: float, done: Elapsed) -> Array | float:
        return np.asarray(rate * self.factor ** (done.epochs // self.every))


@register(SCHEDULES)
class Exponential(Schedule):
    """Shrinks by the same factor after each epoch; e counts the epochs done."""

    model_config = about("Exponential", r"\alpha \cdot \text{factor}^e")

    type: Literal["exponential"] = "exponential"
    factor: float = _factor(0.95)

    def apply(self, rate: float, done: Elapsed) -> Array | float:
        return rate * self.factor**done.epochs


@register(SCHEDULES)
class InverseTime(Schedule):
    """Falls quickly at first, then ever more slowly; e counts the epochs done."""

    model_config = about("Inverse time", r"\frac{\alpha}{1 + \text{decay} \cdot e}")

    type: Literal["inverse_time"] = "inverse_time"
    decay: float = setting(
        0.1, "Decay", "How quickly it falls.", suggest=(0.001, 10), log=True, ge=0, le=1e30
    )

    def apply(self, rate: float, done: Elapsed) -> Array | float:
        return rate / (1 + self.decay * done.epochs)


@register(SCHEDULES)
class Plateau(Schedule):
    """Drops each time the validation cost stops improving; k counts the drops."""

    model_config = about("On plateau", r"\alpha \cdot \text{factor}^k")

    type: Literal["plateau"] = "plateau"
    factor: float = _factor(0.5)
    patience: int = setting(
        3,
        "Patience",
        "Validations in a row without a new best, before a drop.",
        suggest=(1, 20),
        ge=1,
        le=MAX_VALIDATIONS,
    )

    def apply(self, rate: float, done: Elapsed) -> Array | float:
        return rate * self.factor**done.drops
