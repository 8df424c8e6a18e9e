"""The second half of a step: from the gradient to new weights."""

import numpy as np

from nablab.engine import optimizers
from nablab.engine.native import Array, zeros
from nablab.engine.weights import Weights
from nablab.spec import optimizers as spec
from nablab.spec.run import Regularization


class Update:
    def __init__(self, optimizer: spec.Optimizer, weights: Weights, since: int = 0) -> None:
        """`since` is how many steps another optimizer took before this one, as in a fork."""
        self._optimizer, self._weights, self._since = optimizer, weights, since
        self.gradient = zeros(weights.trained)
        self.rate, self.penalty, self._strengths = zeros(1), zeros(1), zeros(2)
        self.memory: dict[str, Array] = {}  # V and S, as far as the optimizer has them

    def regularize(self, settings: Regularization, examples: int) -> None:
        with np.errstate(over="ignore"):
            self._strengths[:] = settings.l1 / examples, settings.l2 / examples

    def penalize(self) -> None:
        """Work out the penalty, and add its gradient."""
        penalized = slice(self._weights.penalized)
        g, w = self.gradient[penalized], self._weights.values[penalized]
        optimizers.penalize(self.penalty, g, w, self._strengths)

    def record(self, steps_done: Array) -> None:
        how, rate, g = self._optimizer, self.rate, self.gradient
        w, everything, penalized = (
            self._weights.values[: len(g)],
            range(len(g)),
            self._weights.penalized,
        )
        self.penalize()
        if how.clip_norm is not None:
            optimizers.clip(g, how.clip_norm)
        if isinstance(how, spec.AdamW):
            optimizers.decay(range(penalized), w[:penalized], rate, how.weight_decay)
        match how:
            case spec.Sgd():
                optimizers.sgd(everything, w, g, rate)
            case spec.Momentum():
                optimizers.momentum(everything, w, g, self._kept("V"), rate, how.beta)
            case spec.AdaGrad():
                optimizers.adagrad(everything, w, g, self._kept("S"), rate, how.epsilon)
            case spec.RmsProp():
                optimizers.rmsprop(everything, w, g, self._kept("S"), rate, how.beta, how.epsilon)
            case spec.Moments():
                v, s = self._kept("V"), self._kept("S")
                settings = how.beta1, how.beta2, how.epsilon, how.bias_correction
                optimizers.adam(everything, w, g, v, s, rate, steps_done, self._since, *settings)

    def _kept(self, name: str) -> Array:
        return self.memory.setdefault(name, zeros(len(self.gradient)))
