"""What training minimizes, as a function of the weights alone."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
from pydantic import BaseModel

from nablab.engine.native import Array
from nablab.layers.dropout import Dropout
from nablab.spec.run import Augmentation
from nablab.training.state import ProbeStep, TrainState
from nablab.views.errors import Unsuitable


class BatchCost:
    """The cost and penalty of one fixed batch, without dropout or augmentation.

    Batch norm uses that batch's statistics, as running ones hold only where they were gathered.
    """

    def __init__(self, state: TrainState, examples: int) -> None:
        spec = state.spec
        training = spec.training.model_copy(update={"batch_size": examples})
        steady = {"layers": _undropped(spec.layers), "augmentation": Augmentation()}
        spec = spec.model_copy(update=steady | {"training": training})
        # The first batch is never a short one.
        checkpoint = state.checkpoint | {"step": np.array([0])}
        self._step = ProbeStep(replace(state, spec=spec, checkpoint=checkpoint))
        if len(self._step.network.objectives) > 1:
            raise Unsuitable(
                "Each of this run's nets has a cost of its own, so it has no one surface."
            )
        self.examples = self._step.run.batch
        weights = self._step.weights
        trained = weights.split(weights.values[: weights.trained])
        self.names, self._arrays = [parameter.name for parameter in trained], list(trained.values())
        self._starts = list(accumulate((array.size for array in self._arrays), initial=0))

    def position(self, state: TrainState) -> Array:
        """All its trained numbers, end to end."""
        weights = self._step.weights
        trained = weights.split(state.laid_out(weights)[: weights.trained])
        return np.concatenate([array.ravel() for array in trained.values()])

    def at(self, position: Array) -> float:
        step = self._step
        for array, start in zip(self._arrays, self._starts, strict=False):
            array[...] = position[start : start + array.size].reshape(array.shape)
        step.forward()
        step.update.penalize()
        return step.cost(step.emphasis) + float(step.update.penalty[0])


def _undropped(part: Any) -> Any:
    if isinstance(part, Dropout):
        return part.model_copy(update={"rate": 0.0})
    if isinstance(part, BaseModel):
        return part.model_copy(update={name: _undropped(value) for name, value in part})
    return [_undropped(one) for one in part] if isinstance(part, list) else part
