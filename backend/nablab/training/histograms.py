"""Histograms of a net's parameters, gradients and activations, each with its measures."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nablab.engine.graph import Node, Pass, ancestors
from nablab.engine.native import Array, Tape, python_call, zeros
from nablab.engine.ops.dropout import Dropout
from nablab.engine.ops.recurrence import Recurrence
from nablab.engine.tallies import histogram
from nablab.engine.weights import Weights
from nablab.spec.run import Regularization
from nablab.training import statistics
from nablab.training.events import Histogram, Histograms, Measure, TensorKind
from nablab.training.feed import Feed
from nablab.training.samplers import sampler
from nablab.training.update import Update

BINS = 31  # odd, so that a tensor of equal numbers has a middle bin
_FEWEST_EXAMPLES = 16


class Histogrammer:
    """It rehearses a training step on a copy of the net, so it can't change the run.

    The batch is always the same, so that what changes between two sets is the net alone.
    """

    def __init__(
        self, feed: Feed, examples: int = 64, numbers: int = 2**20, optimizer_since: int = 0
    ) -> None:
        """A large net is given fewer `examples`, so that the pass holds about so many `numbers`."""
        network = feed.network
        fitting = numbers // network.numbers_per_example // _FEWEST_EXAMPLES * _FEWEST_EXAMPLES
        self._feed, self._weights = feed, Weights(network.graph)
        self._update = Update(feed.spec.optimizer, self._weights, optimizer_since)
        self._step = zeros(1, np.int64)
        self._gradients = self._weights.split(self._update.gradient)
        with Tape() as self._rehearsal:
            self._pass = self._record_pass(min(examples, max(fitting, _FEWEST_EXAMPLES)))
            self._activations = self._record_activations()
            self._record_histograms()
        with Tape() as self._updating:
            self._update.record(self._step)

    def take(
        self,
        step: int,
        weights: Weights,
        memory: Mapping[str, Array] | None = None,
        rate: float = 0.0,
        regularization: Regularization | None = None,
    ) -> Histograms:
        """The optimizer's `memory`, the `rate` and `regularization` bear only on update ratios."""
        update, examples = self._update, self._feed.dataset.outline.train_examples
        self._weights.values[:], self._step[0], update.rate[0] = weights.values, step, rate
        update.regularize(regularization or Regularization(), examples)
        for name, array in update.memory.items():
            array[:] = memory[name] if memory else 0
        with np.errstate(all="ignore"):  # a sick net's numbers overflow
            self._rehearsal.replay()
            measures = self._measure_pass()  # before the penalty and clipping change the gradient
            self._updating.replay()
            for (parameter, w), updated in zip(
                weights.arrays.items(), self._weights.arrays.values(), strict=True
            ):
                if parameter.role == "weights":
                    measures[parameter.name, "weights"] = statistics.of_weights(w, updated)
        rows = zip(self._labels, self._ends.tolist(), self._counts.tolist(), strict=True)
        tensors = [
            Histogram(
                name=name,
                kind=kind,
                min=low,
                max=high,
                counts=counts,
                measures=_rounded(measures.get((name, kind), {})),
            )
            for (name, kind), (low, high), counts in rows
        ]
        return Histograms(step=step, tensors=tensors)

    def _record_pass(self, examples: int) -> Pass:
        feed, head, split = self._feed, self._feed.network.head, self._feed.dataset.train
        if head.similarity:
            size = head.similarity.size
        else:
            split = replace(split, rows=split.rows[:examples])
            size = len(split.rows)
        self._split, rows = split, np.zeros(size, np.int64)
        run = Pass(size, self._weights.arrays, self._gradients, training=True)
        sampler(feed.spec, split, size, training=False).record(rows, run.step)
        shares = feed.emphasized(feed.batch(run, split, rows), rows)
        run.forward(head.loss)
        run.backward(head.loss, shares)
        return run

    def _record_activations(self) -> dict[str, tuple[Array, str | None]]:
        """Each layer's output, and the function whose flat parts can hold its gradient back."""
        network, found = self._feed.network, {}
        # Cross-entropy starts from z, so a confident output isn't a saturated one.
        harmless = network.head.output not in ancestors(network.head.loss)
        for name, node in network.outputs.items():
            if not isinstance(node, Dropout):
                self._pass.forward(node)  # training skips the ReLU of a layer that is then pooled
                exempt = harmless and node is network.head.output
                activation = None if exempt else statistics.activation_of(node)
                found[f"{name}.A"] = self._without_padding(node), activation
        return found

    def _without_padding(self, node: Node) -> Array:
        a = self._pass[node]
        if a.ndim != 3 or not self._feed.dataset.outline.padded:
            return a
        real = self._split.inputs[self._split.rows].T >= 0
        kept = zeros((a.shape[1], int(real.sum())))
        python_call(lambda: np.copyto(kept, a.swapaxes(0, 1)[:, real]))
        return kept

    def _record_histograms(self) -> None:
        tensors: dict[tuple[str, Any], Array] = {
            **{(p.name, p.role): self._weights.arrays[p] for p in self._gradients},
            **{(p.name, "gradients"): g for p, g in self._gradients.items() if p.role == "weights"},
            **{(name, "activations"): a for name, (a, _) in self._activations.items()},
        }
        self._labels = list(tensors)
        self._counts, self._ends = zeros((len(tensors), BINS), np.int64), zeros((len(tensors), 2))
        for counts, ends, array in zip(self._counts, self._ends, tensors.values(), strict=True):
            histogram(counts, ends, array)

    def _measure_pass(self) -> dict[tuple[str, TensorKind], dict[Measure, float]]:
        measures: dict[tuple[str, TensorKind], dict[Measure, float]] = {
            (name, "activations"): statistics.of_activations(a, activation)
            for name, (a, activation) in self._activations.items()
        }
        for parameter, gradient in self._gradients.items():
            if parameter.role == "weights":
                own = measures[parameter.name, "gradients"] = {"size": statistics.rms(gradient)}
                if isinstance(cell := parameter.consumers[0], Recurrence):
                    own["reach"] = statistics.reach(self._pass.saved[cell].flow.da)
        return measures


def _rounded(measures: dict[Measure, float]) -> dict[Measure, float | None]:
    """To four digits, as a run stores thousands of sets."""
    return {name: float(f"{x:.4g}") if np.isfinite(x) else None for name, x in measures.items()}
