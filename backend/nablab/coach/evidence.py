"""What the rules read: a run's curves, and measurements of its first and latest weights."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nablab.coach.fit import fed, measure_fit, sample
from nablab.coach.record import Record
from nablab.coach.repairs import usual_rate
from nablab.engine.graph import Parameter
from nablab.engine.native import Array
from nablab.engine.weights import Weights
from nablab.training.data_loader import DataLoader
from nablab.training.events import Histograms, Measure, TensorKind
from nablab.training.histograms import Histogrammer

_EXAMPLES = 256  # enough that a unit which is silent on all of them may be called dead
_NUMBERS = 2**24
_SOME_STEPS, _LONG_STEPS, _LONG_EPOCHS = 300, 5000, 500


class Evidence:
    """The costly parts are measured only if a rule asks."""

    def __init__(self, record: Record) -> None:
        self.record, self.model, self.diverged = record, record.model, record.diverged
        self.spec, self.outline = self.model.spec, self.model.dataset.outline
        self.found: list[str] = []  # the codes of the deeper causes that were found already
        self.validation = [math.inf if c is None else c for c in record.validation.values()]
        early, late = (
            costs.astype(float) if len(costs) else np.array([math.inf])
            for costs in (record.early_costs(), record.late_costs())
        )
        self.first_cost, self.late_cost = float(early[0]), float(late.mean())
        self.peak_cost = float(max(early.max(), late.max()))
        self.fit = measure_fit(self.model, self.late_cost)
        self.haste = self.spec.optimizer.learning_rate / usual_rate(self.spec, self.outline)

    @property
    def stuck(self) -> bool:
        """It does clearly worse on its own training examples than could be done."""
        error, attainable = self.fit.error, self.fit.attainable
        if attainable is not None:
            return self.diverged or error > attainable + 0.15
        return self.diverged or error > (0.93 if self.outline.task == "next_token" else 0.8)

    @property
    def far_off(self) -> bool:
        """So stuck that it is a fault even with no cause in sight."""
        error = min(self.fit.error, self.fit.mistakes)  # right but unsure will do
        return self.stuck and error > (self.fit.attainable or 0) + 0.22

    @property
    def ailing(self) -> bool:
        """Stuck, or ending on a high cost. It takes a measured cause to make that a fault."""
        return self.stuck or self.costs_over(0.3)

    def costs_over(self, share_of_chance: float) -> bool:
        return max([self.late_cost, *self.validation[-1:]]) > share_of_chance * self.fit.chance

    @property
    def widths(self) -> list[int]:
        return [summary.shape[-1] for summary in self.model.network.summaries[:-1]]

    @property
    def had_a_while(self) -> bool:
        return self.had_its_chance or self.model.step >= _SOME_STEPS

    @property
    def had_its_chance(self) -> bool:
        """Every net starts badly: only late is doing badly a fault in itself."""
        record = self.record
        long = max(_LONG_STEPS, _LONG_EPOCHS * record.steps_per_epoch)
        return record.finished or self.model.step >= min(0.8 * record.total_steps, long)

    def after(self, *codes: str) -> bool:
        return any(code in self.found for code in codes)

    @cached_property
    def initial(self) -> Weights:
        weights = Weights(self.model.network.graph)
        weights.initialize(self.spec.seed)
        return weights

    @cached_property
    def latest(self) -> Weights:
        weights, values = Weights(self.model.network.graph), self.model.parameters
        for parameter, array in weights.arrays.items():
            array[...] = values[parameter.name]
        return weights

    @cached_property
    def matrices(self) -> list[Parameter]:
        """The layers' weights in order, the output layer's last."""
        every = self.model.network.graph.parameters
        return [p for p in every if p.role == "weights" and len(p.shape) > 1]

    @cached_property
    def moved(self) -> float:
        """How far the weights have come, as a share of their size."""
        before, now = (
            w.values[w.groups[0].penalized].astype(float) for w in (self.initial, self.latest)
        )
        size = np.linalg.norm(before) or 1.0
        return float(np.linalg.norm(now - before) / size)

    @cached_property
    def input_sizes(self) -> Array:
        """The root mean square of each input that varies."""
        x = fed(self.model, sample(self.model, self.model.dataset.train)).astype(float)
        return np.asarray(np.sqrt(np.square(x).mean(0))[np.ptp(x, axis=0) > 0])

    @cached_property
    def at_start(self) -> "Reading":
        return Reading(self._histogrammer.take(0, self.initial))

    @cached_property
    def now(self) -> "Reading":
        return Reading(self._histogrammer.take(self.model.step, self.latest))

    @cached_property
    def _histogrammer(self) -> Histogrammer:
        feed = DataLoader(self.spec, self.model.dataset, self.model.network)
        return Histogrammer(feed, _EXAMPLES, _NUMBERS)


@dataclass(frozen=True)
class Reading:
    histograms: Histograms

    def by_layer(self, kind: TensorKind, measure: Measure) -> dict[str, float]:
        return {
            layer_of(tensor.name): math.inf if (x := tensor.measures[measure]) is None else x
            for tensor in self.histograms.tensors
            if tensor.kind == kind and measure in tensor.measures
        }

    def worst(self, measure: Measure) -> tuple[str, float]:
        """The layer with the largest share of dead or of saturated units."""
        shares = self.by_layer("activations", measure)
        return max(shares.items(), key=lambda item: item[1], default=("", 0.0))

    @property
    def gradients(self) -> dict[str, float]:
        """Each layer's ‖dW‖, which unlike the size of one number hardly depends on its width."""
        counts = {
            layer_of(tensor.name): sum(tensor.counts)
            for tensor in self.histograms.tensors
            if tensor.kind == "gradients"
        }
        sizes = self.by_layer("gradients", "size")
        return {layer: size * math.sqrt(counts[layer]) for layer, size in sizes.items()}


def layer_of(name: str) -> str:
    return name.rpartition(".")[0]
