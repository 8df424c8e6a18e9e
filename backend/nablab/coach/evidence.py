"""What the coach knows of a run: its curves, its fit, and its first and latest weights."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from nablab.data import Split
from nablab.engine.graph import Parameter
from nablab.engine.native import Array, matmul, zeros
from nablab.engine.weights import Weights
from nablab.spec import RunSpec
from nablab.training import Model
from nablab.training.events import Histograms, Measure, TensorKind
from nablab.training.histograms import Histogrammer
from nablab.training.schedule import StepSchedule

_MOST_COSTS = 2000
_MOST_EXAMPLES, _FEWEST_EXAMPLES, _NUMBERS = 512, 64, 2**24
_DEAD_ON = 256  # examples: a unit that is silent on so many may be called dead
_NEIGHBOURS = 5
_SOME_STEPS, _LONG_STEPS, _LONG_EPOCHS = 300, 5000, 500

# Each spec that a run has had, with the step after which it was in force.
Revisions = Sequence[tuple[int, RunSpec]]


@dataclass(frozen=True)
class Record:
    """A run so far."""

    model: Model
    status: str
    revisions: Revisions
    # Reads a number for each step after the first that is given, up to the second.
    series: Callable[[Literal["cost", "learning_rate"], int, int], Array]
    validation: dict[int, float | None]  # costs, by step
    kept_step: int | None = None  # whose weights the model has, if early stopping chose them


class Evidence:
    """The costly parts are measured only if a rule asks."""

    def __init__(self, record: Record) -> None:
        self.record, self.model = record, record.model
        self.spec, self.outline = self.model.spec, self.model.dataset.outline
        self.step, self.calendar = (
            self.model.step,
            StepSchedule.of(self.spec, self.outline),
        )
        self.diverged = record.status == "diverged"
        self.ended = self.diverged or record.status == "finished"
        end = record.kept_step or self.step  # the curves after it are of a discarded net
        costs = [cost for step, cost in record.validation.items() if step <= end]
        self.validation = [math.inf if cost is None else cost for cost in costs]
        last = min(math.ceil(end / 10), _MOST_COSTS)
        early, late = (
            record.series("cost", *steps).astype(float) if self.step else np.array([math.inf])
            for steps in ((0, min(end, _MOST_COSTS)), (end - last, end))
        )
        self.first_cost, self.late_cost = float(early[0]), float(late.mean())
        self.peak_cost = float(max(early.max(), late.max()))
        split, task = _as_trained_on(self.model), self.model.task
        self.baseline = task.baseline_cost(self.model.network.head, split.targets[split.rows])
        by_cost = Fit(self.late_cost / (self.baseline or math.inf))
        self.fit = _measure_fit(self.model, split) or by_cost

    @property
    def behind(self) -> bool:
        """It fits its training examples noticeably worse than a simple method does."""
        return self.diverged or self.fit.error > (self.fit.attainable or 0.15) + 0.08

    @property
    def stuck(self) -> bool:
        """It does clearly worse on its own training examples than could be done."""
        error, attainable = self.fit.error, self.fit.attainable
        if attainable is not None:
            return self.diverged or error > attainable + 0.15
        return self.diverged or error > (0.93 if self.model.task.causal else 0.8)

    @property
    def far_off(self) -> bool:
        """So stuck that it is a fault even with no cause in sight. A series may be all noise."""
        error = min(self.fit.error, self.fit.mistakes)  # right but unsure will do
        return self.stuck and error > (self.fit.attainable or 0) + 0.22 and not self.outline.series

    @property
    def ailing(self) -> bool:
        """Stuck, or on a high cost."""
        return self.stuck or max([self.late_cost, *self.validation[-1:]]) > 0.3 * self.baseline

    @property
    def had_a_while(self) -> bool:
        return self.had_its_chance or self.step >= _SOME_STEPS

    @property
    def had_its_chance(self) -> bool:
        """Every net starts badly: only late is doing badly a fault in itself."""
        long = max(_LONG_STEPS, _LONG_EPOCHS * self.calendar.steps_per_epoch)
        return self.ended or self.step >= min(0.8 * self.calendar.total_steps, long)

    def rate_at(self, step: int) -> float:
        return float(self.record.series("learning_rate", step - 1, step)[0])

    @cached_property
    def costs(self) -> tuple[float, float] | None:
        """Of the weights that the run keeps, on training and on validation examples."""
        data = self.model.dataset
        if self.spec.one_shot or not len(data.validation.rows):
            return None
        scores = [self.model.scores(sample(self.model, s)) for s in (data.train, data.validation)]
        trained, held_out = (s.cost if s and s.cost is not None else math.inf for s in scores)
        return trained, held_out

    @cached_property
    def rare_class(self) -> tuple[int, int] | None:
        """The rarest and the commonest class, if one is four times the other."""
        if not self.model.task.has_one_class:
            return None
        train = self.model.dataset.train
        classes, counts = np.unique(train.targets[train.rows], return_counts=True)
        uneven = counts.max() >= 4 * counts.min()
        return (int(classes[counts.argmin()]), int(classes[counts.argmax()])) if uneven else None

    @cached_property
    def initial(self) -> Weights:
        weights = self.model.network.weights()
        weights.initialize(self.spec.seed)
        if start := self.model.start:
            start.copy_into(weights, self.model.network, self.model.dataset)
        return weights

    @cached_property
    def matrices(self) -> list[Parameter]:
        """The layers' weights in order, the output layer's last."""
        every = self.model.network.graph.parameters
        return [p for p in every if p.role == "weights" and len(p.shape) > 1]

    @cached_property
    def moved(self) -> float:
        """How far the weights have come, as a share of their size."""
        both = self.initial, self.model.weights
        before, now = (w.values[w.groups[0].penalized].astype(float) for w in both)
        return float(np.linalg.norm(now - before) / (np.linalg.norm(before) or 1.0))

    @cached_property
    def input_sizes(self) -> Array:
        """The root mean square of each input that varies."""
        x = _fed(self.model, sample(self.model, self.model.dataset.train)).astype(float)
        return np.asarray(np.sqrt(np.square(x).mean(0))[np.ptp(x, axis=0) > 0])

    @cached_property
    def at_start(self) -> "Reading":
        return Reading(self._histogrammer.take(0, self.initial))

    @cached_property
    def now(self) -> "Reading":
        return Reading(self._histogrammer.take(self.step, self.model.weights))

    @cached_property
    def _histogrammer(self) -> Histogrammer:
        return Histogrammer(self.model.loader, _DEAD_ON, _NUMBERS)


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
        # Numbers that overflowed are in no bin.
        return {layer: size * math.sqrt(counts[layer] or 1) for layer, size in sizes.items()}


def layer_of(tensor_name: str) -> str:
    return tensor_name.rpartition(".")[0]


def sample(model: Model, split: Split, label: int | None = None) -> Split:
    """As much of a split, or of one of its classes, as is quick to run the net on."""
    count = max(_NUMBERS // model.network.numbers_per_example, _FEWEST_EXAMPLES)
    rows = split.rows if label is None else split.rows[split.targets[split.rows] == label]
    return replace(split, rows=rows[: min(count, _MOST_EXAMPLES)])


def recall(model: Model, split: Split, label: int) -> float:
    """The share of one class's examples that the net recognises."""
    own = sample(model, split, label)
    return float((model.classify(own.inputs, own.rows)[1] == label).mean())


@dataclass(frozen=True)
class Fit:
    """Errors are squared, and given as shares of a blind guess's: 0 is perfect and 1 is chance."""

    error: float
    attainable: float | None = None  # by averaging each example's nearest neighbours
    mistakes: float = math.inf  # with classes: wrong answers, as a share of a blind guess's


def _measure_fit(model: Model, split: Split) -> Fit | None:
    """On training examples. A net whose outputs have no targets has only its cost to show."""
    head, outline = model.network.head, model.dataset.outline
    if head.similarity or model.task.purpose != "predict":
        return None
    y, real = _targets(model, split)
    if not (spread := float(y.var(0, dtype=float).sum())):
        return Fit(0.0)
    outputs, answers = model.classify(split.inputs, split.rows)

    def error_of(guesses: Array) -> float:
        error = float(np.square(guesses - y, dtype=float).sum(1).mean()) / spread
        return error if math.isfinite(error) else math.inf

    mistakes = math.inf
    if outline.classes:
        labels = split.targets[split.rows][real]
        shares = np.bincount(labels) / len(labels)
        mistakes = float((answers[real] != labels).mean() / (1 - shares @ shares))
    comparable = outline.kind in ("points", "table", "image") and len(y) > 4 * _NEIGHBOURS
    attainable = min(error_of(_by_neighbours(_fed(model, split), y)), 1) if comparable else None
    return Fit(error_of(outputs[real]), attainable, mistakes)


def _targets(model: Model, split: Split) -> tuple[Array, Array]:
    """What the outputs should be, a row for each, and which of the targets aren't padding."""
    targets, classes = split.targets[split.rows], model.dataset.outline.classes
    if not classes:
        return targets.reshape(len(targets), -1), np.ones(len(targets), bool)
    units = np.arange(len(classes))[-model.network.head.output.shape[-1] :]
    return (targets[targets >= 0, None] == units).astype(np.float32), targets >= 0


def _fed(model: Model, split: Split) -> Array:
    """The numbers that the net is given, a row for each example."""
    scaled = (split.inputs[split.rows] - model.dataset.offset) * model.dataset.scale
    return np.asarray(scaled, np.float32).reshape(len(split.rows), -1)


def _as_trained_on(model: Model) -> Split:
    """A net that was told to weigh all classes alike is judged on as many of each."""
    train = model.dataset.train
    if not model.spec.training.balance_classes:
        return sample(model, train)
    classes = [sample(model, train, label).rows for label in np.unique(train.targets[train.rows])]
    fewest = min(map(len, classes))
    return sample(model, replace(train, rows=np.stack([c[:fewest] for c in classes], 1).ravel()))


def _by_neighbours(x: Array, y: Array) -> Array:
    """For each example, the mean target of the others that are nearest."""
    x = x - x.mean(0)
    if x.shape[1] < 64:  # columns may be in any units, while pixels share theirs
        x = x / np.maximum(x.std(0), np.finfo(np.float32).tiny)
    products = zeros((len(x), len(x)))
    matmul(products, x, np.ascontiguousarray(x.T))
    distances = products.diagonal() - 2 * products  # squared, less what is constant in a row
    np.fill_diagonal(distances, np.inf)
    return np.asarray(y[distances.argpartition(_NEIGHBOURS)[:, :_NEIGHBOURS]].mean(1))
