"""A run's next training step, on arrays of its own, in parts that can be looked at in between."""

import numpy as np

from nablab.engine.graph import Pass
from nablab.engine.native import Array, Tape, zeros
from nablab.engine.weights import Weights
from nablab.training.calendar import Calendar
from nablab.training.feed import Feed
from nablab.training.moment import Moment
from nablab.training.network import build_network
from nablab.training.samplers import sampler
from nablab.training.schedule import learning_rates
from nablab.training.update import Update


class Rehearsal:
    """It starts with the batch in place. Outside a tape, each part runs at once."""

    def __init__(self, moment: Moment) -> None:
        spec, outline, split = moment.spec, moment.dataset.outline, moment.dataset.train
        self.network = build_network(spec, outline)
        self.weights = Weights(self.network.graph)
        self.weights.values[:] = laid_out(moment, self.weights)
        self.update = update = Update(spec.optimizer, self.weights, moment.optimizer_since)
        for name in {key.partition("/")[0] for key in moment.state} & {"V", "S"}:
            update.memory[name] = laid_out(moment, self.weights, name)[: self.weights.trained]
        update.regularize(spec.regularization, outline.train_examples)
        step, drops = np.array([moment.step], np.int64), moment.state["drops"].item()
        calendar = Calendar.of(spec.training, outline)
        update.rate[:] = learning_rates(spec.optimizer, calendar, step, drops)

        batches = sampler(spec, split, calendar.batch_size, training=True)
        rows = np.zeros(batches.sizes[moment.step % len(batches.sizes)], np.int64)
        batches.record(rows, step)
        gradients = self.weights.split(update.gradient)
        self.run = Pass(len(rows), self.weights.arrays, gradients, training=True, step=step)
        feed = Feed(spec, moment.dataset, self.network)
        self.shares = feed.batch(self.run, split, rows)
        self.emphasis = feed.emphasized(self.shares, rows)
        with Tape() as self._forward:
            self.run.forward(self.network.head.loss)

    def forward(self) -> None:
        """It can be repeated, after changing `weights`."""
        self._forward.replay()

    def cost(self, shares: Array) -> float:
        """The losses of the last forward pass, weighed and summed in float64."""
        return float((self.run[self.network.head.loss] * shares.astype(float)).sum())

    def backward(self) -> None:
        self.run.backward(self.network.head.loss, self.emphasis)

    def descend(self) -> None:
        self.update.record(self.run.step)


def laid_out(moment: Moment, weights: Weights, group: str = "weights") -> Array:
    """A moment's weights, or its V or S, in one array like `weights.values`."""
    flat = zeros(len(weights.values))
    for parameter, array in weights.split(flat).items():
        array[...] = moment.state.get(f"{group}/{parameter.name}", 0)
    return flat
