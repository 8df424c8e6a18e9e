"""Histograms of a net's parameters, gradients and activations, each with its measures."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nablab.engine.graph import Node, Pass, ancestors
from nablab.engine.native import Array, Tape, python_call, zeros
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.dropout import Dropout
from nablab.engine.ops.joins import Concatenate
from nablab.engine.ops.recurrence import Recurrence
from nablab.engine.ops.sequences import Summarize
from nablab.engine.ops.softmax import Softmax
from nablab.engine.tallies import histogram, variance
from nablab.engine.weights import Weights
from nablab.spec.run import Regularization
from nablab.training.data_loader import DataLoader
from nablab.training.events import Histogram, Histograms, Measure, TensorKind
from nablab.training.network import Network
from nablab.training.step import Step, Update

BINS = 31  # odd, so that a tensor of equal numbers has a middle bin
_FEWEST_EXAMPLES = 16
NEAR_ZERO = 1e-3
_FLAT = 0.98  # past this share of the way to its limit, tanh or sigmoid has under 4% of its slope


def sample_size(network: Network, examples: int = 64, numbers: int = 2**20) -> int:
    """A large net is given fewer `examples`, so that the pass holds about so many `numbers`."""
    fitting = numbers // network.numbers_per_example // _FEWEST_EXAMPLES * _FEWEST_EXAMPLES
    return min(examples, max(fitting, _FEWEST_EXAMPLES))


class Histogrammer:
    """It takes a training step on a copy of the net, so it can't change the run.

    The batch is always the same, so that what changes between two sets is the net alone.
    """

    def __init__(
        self, loader: DataLoader, examples: int = 64, numbers: int = 2**20, optimizer_since: int = 0
    ) -> None:
        network = loader.network
        self._loader, self._weights = loader, network.weights()
        self._update = Update(loader.spec.optimizer, self._weights, optimizer_since)
        self._step = zeros(1, np.int64)
        self._gradients = self._weights.split(self._update.gradient)
        with Tape() as self._measuring:
            self._pass = self._record_pass(sample_size(network, examples, numbers))
            self._activations = self._record_activations()
            self._record_histograms()
        with Tape() as self._updating:
            for group in range(len(network.objectives)):
                self._update.descend(self._step, group)

    def take(
        self,
        step: int,
        weights: Weights,
        memory: Mapping[str, Array] | None = None,
        rate: float = 0.0,
        regularization: Regularization | None = None,
    ) -> Histograms:
        """The optimizer's `memory`, the `rate` and `regularization` bear only on update ratios."""
        update, examples = self._update, self._loader.dataset.outline.train_examples
        self._weights.values[:], self._step[0], update.rate[0] = weights.values, step, rate
        update.regularize(regularization or Regularization(), examples)
        for name, array in update.memory.items():
            array[:] = memory[name] if memory else 0
        with np.errstate(all="ignore"):  # a sick net's numbers overflow
            self._measuring.replay()
            measures = self._measure_pass()  # before the penalty and clipping change the gradient
            self._updating.replay()
            for (parameter, w), updated in zip(
                weights.arrays.items(), self._weights.arrays.values(), strict=True
            ):
                if parameter.role == "weights" and not parameter.frozen:
                    measures[parameter.name, "weights"] = _of_weights(w, updated)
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
        loader, head, split = self._loader, self._loader.network.head, self._loader.dataset.train
        if head.similarity:
            size = head.similarity.size
        else:
            split = replace(split, rows=split.rows[:examples])
            size = len(split.rows)
        self._split, batches = split, loader.network.task.sampler(split, size, training=False)
        step = Step(loader, split, batches, size, self._weights, self._update, zeros(1, np.int64))
        for group in range(len(step.network.objectives)):
            step.backward(group)
        return step.run

    def _record_activations(self) -> dict[str, tuple[Array, str | None]]:
        """Each layer's output, and the function whose flat parts can hold its gradient back."""
        network, found = self._loader.network, {}
        # Cross-entropy starts from z, so a confident output isn't a saturated one.
        harmless = network.head.output not in ancestors(network.head.loss)
        for name, node in network.outputs.items():
            if not isinstance(node, Dropout) and node not in network.front.inner:
                self._pass.forward(
                    node
                )  # training skips the activation of a layer that is then pooled
                exempt = harmless and node is network.head.output
                activation = None if exempt else _activation_of(node)
                found[f"{name}.A"] = self._without_padding(node), activation
        return found

    def _without_padding(self, node: Node) -> Array:
        a = self._pass[node]
        if node.kind != "sequence" or not self._loader.dataset.outline.padded:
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
            (name, "activations"): _of_activations(a, activation)
            for name, (a, activation) in self._activations.items()
        }
        for parameter, gradient in self._gradients.items():
            if parameter.role == "weights":
                own = measures[parameter.name, "gradients"] = {"size": rms(gradient)}
                if isinstance(cell := parameter.consumers[0], Recurrence):
                    own["reach"] = _reach(self._pass.saved[cell].flow.da)
        return measures


def _rounded(measures: dict[Measure, float]) -> dict[Measure, float | None]:
    """To four digits, as a run stores thousands of sets."""
    return {name: float(f"{x:.4g}") if np.isfinite(x) else None for name, x in measures.items()}


def rms(values: Array) -> float:
    """The root mean square. In float32, a vanishing or exploding gradient's square wouldn't fit."""
    flat = values.reshape(-1)
    return math.sqrt(np.einsum("i,i", flat, flat, dtype=np.float64) / flat.size)


def share(which: Array) -> float:
    return float(np.count_nonzero(which) / which.size)


def _activation_of(node: Node) -> str | None:
    """The name of the function that gave this node's numbers. A recurrent state counts as tanh."""
    if isinstance(node, Activate):
        return node.name
    if isinstance(node, Softmax):
        return "softmax"
    if isinstance(node, Summarize | Concatenate):
        return _activation_of(node.inputs[0])
    return "tanh" if isinstance(node, Recurrence) else None


def _of_weights(w: Array, updated: Array) -> dict[Measure, float]:
    size = rms(w)
    measures: dict[Measure, float] = {"size": size, "near_zero": share(abs(w) < NEAR_ZERO)}
    if size:
        measures["update_ratio"] = rms(updated - w) / size
    return measures


def _of_activations(a: Array, activation: str | None) -> dict[Measure, float]:
    """`a` is (…, units, examples). A filter is one unit, whatever the pixel."""
    measures: dict[Measure, float] = {"variance": variance(a)}
    if activation == "relu":
        measures["dead"] = share(a.reshape(-1, *a.shape[-2:]).max(0).max(1) <= 0)
    elif activation == "softmax":
        measures["saturated"] = share(2 * a.max(-2) - 1 > _FLAT)
    elif activation in ("tanh", "sigmoid"):
        measures["saturated"] = share(abs(a if activation == "tanh" else 2 * a - 1) > _FLAT)
    return measures


def _reach(da: Array) -> float:
    """Of a gradient (steps, units, examples): its size at the first step over that at its peak."""
    sizes = [rms(step) for step in da]
    return sizes[0] / max(sizes) if max(sizes) > 0 else 0.0
