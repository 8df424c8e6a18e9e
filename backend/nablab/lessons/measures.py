"""What a check or a goal can measure on a trained net."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from nablab.coach import generative_measures as made
from nablab.data import Split
from nablab.engine.native import Array
from nablab.layers.latent import Latent
from nablab.registry import TASKS
from nablab.runs import Run
from nablab.spec import RunSpec
from nablab.spec.settings import Option, one_of
from nablab.tasks.generative import Sampling
from nablab.tasks.reconstruction import Autoencoding
from nablab.training import Blueprint, Model, Trainer, check, load_data
from nablab.training.data_loader import metric_of
from nablab.training.events import Measure as Statistic
from nablab.training.events import TensorKind
from nablab.training.figures import count, figure, percent
from nablab.training.histograms import rms, share

_SMALL = 0.01
_SHIFT = 3
_ANCHORS = 256


@dataclass
class Trained:
    """A run that has come to rest."""

    model: Model
    seconds: float

    @classmethod
    def of(cls, run: Run, model: Model) -> Self:
        """A fork is charged for the steps that it inherited, at the speed of its own."""
        own = run.step - (run.parent.step if run.parent else 0)
        if own == run.step:
            return cls(model, run.seconds)
        return cls(model, run.seconds * run.step / own if own else math.inf)

    def measure(self, name: str) -> float:
        with np.errstate(all="ignore"):  # a diverged net's numbers overflow
            return float(MEASURES[name].of(self))

    @cached_property
    def start(self) -> Trainer:
        """The net before its first step: the seed decides it, so it can be built again."""
        return Trainer(self.model.spec, self.model.dataset, start=self.model.start)

    def cost(self, split: Split) -> float:
        scores = self.model.scores(split)
        return math.inf if scores is None or scores.cost is None else scores.cost

    def accuracy(self, split: Split) -> float:
        scores = self.model.scores(split)
        return math.nan if scores is None or scores.accuracy is None else scores.accuracy


@dataclass(frozen=True)
class Measure:
    title: str
    of: Callable[[Trained], float]
    show: Callable[[float], str] = figure
    # What a spec must have for this to mean anything: in words, and as a test.
    needs: tuple[str, Callable[[Blueprint], object]] = ("", lambda _: True)


def _weights(model: Model) -> Array:
    """Those that penalties cover: no biases."""
    parameters, arrays = model.network.graph.parameters, model.parameters
    return np.concatenate([arrays[p.name].ravel() for p in parameters if p.role == "weights"])


def _at_start(net: Trained, kind: TensorKind, statistic: Statistic) -> Array:
    """A statistic of each hidden layer. The output layer's is left out."""
    tensors = [one for one in net.start.histograms().tensors if one.kind == kind]
    return np.array([one.measures.get(statistic) for one in tensors[:-1]], float)


def _last_over_first(values: Array) -> float:
    return float(values[-1] / values[0]) if len(values) else math.nan


def _shifted_accuracy(net: Trained) -> float:
    """Each validation image moves towards one of the four corners, on a black ground."""
    split = net.model.dataset.validation
    images, border = split.inputs[split.rows], (_SHIFT, _SHIFT)
    padded, (height, width) = np.pad(images, ((0, 0), border, border, (0, 0))), images.shape[1:3]
    for corner, (top, left) in enumerate(2 * _SHIFT * np.array([(0, 0), (0, 1), (1, 0), (1, 1)])):
        images[corner::4] = padded[corner::4, top : top + height, left : left + width]
    rows = np.arange(len(images))
    return net.accuracy(replace(split, inputs=images, targets=split.targets[split.rows], rows=rows))


def _fresh_accuracy(net: Trained) -> float:
    """On the training points of another seed, with their right labels."""
    model, spec = net.model, net.model.spec
    data = spec.data.model_copy(update={"label_noise": None, "train_examples": None})
    fresh = load_data(spec.model_copy(update={"data": data, "seed": spec.seed + 2**32}))
    inputs = model.dataset.encode(fresh.points)
    return net.accuracy(replace(fresh.train, inputs=inputs))


def _rare_recall(net: Trained) -> float:
    train, held = net.model.dataset.train, net.model.dataset.validation
    classes, counts = np.unique(train.targets[train.rows], return_counts=True)
    rows = held.rows[held.targets[held.rows] == classes[counts.argmin()]]
    return net.accuracy(replace(held, rows=rows))


def _hard_triplets(net: Trained) -> float:
    """How often a positive is more like its anchor than even the nearest negative is."""
    model, split = net.model, net.model.dataset.train
    rows = split.rows[:_ANCHORS]
    [embeddings] = model.compute([model.network.head.output], split.inputs, rows)
    alike, identities = model.similarity(embeddings, embeddings), split.targets[rows]
    same = identities[:, None] == identities
    nearest_negative = np.where(same, -np.inf, alike).max(1, keepdims=True)
    positives = same & ~np.eye(len(rows), dtype=bool)
    return share((alike > nearest_negative)[positives]) if positives.any() else math.nan


def _has_images_to_shift(blueprint: Blueprint) -> bool:
    outline = blueprint.outline
    classifies = (outline.kind, outline.task) == ("image", "classification")
    return classifies and outline.validation_examples > 0


def _has_fresh_points(blueprint: Blueprint) -> bool:
    return blueprint.spec.data.classes is not None and _has_classes_held_out(blueprint)


def _has_classes_held_out(blueprint: Blueprint) -> bool:
    outline = blueprint.outline
    return TASKS[outline.task].has_one_class and outline.validation_examples > 0


def _code_size(net: Trained) -> float:
    assert isinstance(net.model.task, Autoencoding)
    return net.model.task.code.mean.size


def _is_autoencoder(blueprint: Blueprint) -> bool:
    return issubclass(TASKS[blueprint.outline.task], Autoencoding)


def _is_variational(blueprint: Blueprint) -> bool:
    return any(isinstance(one, Latent) and one.variational for one in blueprint.spec.layers)


def _has_samples(blueprint: Blueprint) -> bool:
    samples = issubclass(TASKS[blueprint.outline.task], Sampling) or _is_variational(blueprint)
    return samples and blueprint.outline.validation_examples > 0


_CODED = ("an autoencoder", _is_autoencoder)
_SAMPLED = ("a net that has samples, and validation examples", _has_samples)
_HELD_OUT = ("validation examples", lambda blueprint: blueprint.outline.validation_examples)
_DEEP = ("two hidden layers or more", lambda blueprint: len(blueprint.spec.layers) > 1)

MEASURES = {
    "validation_accuracy": Measure(
        "Validation accuracy",
        lambda net: net.accuracy(net.model.dataset.validation),
        show=percent,
        needs=_HELD_OUT,
    ),
    "validation_cost": Measure(
        "Validation cost", lambda net: net.cost(net.model.dataset.validation), needs=_HELD_OUT
    ),
    "test_accuracy": Measure(
        "Test accuracy",
        lambda net: net.accuracy(net.model.dataset.test),
        show=percent,
        needs=("test examples", lambda blueprint: blueprint.outline.test_examples),
    ),
    "training_accuracy": Measure(
        "Training accuracy", lambda net: net.accuracy(net.model.dataset.train), show=percent
    ),
    "training_cost": Measure("Training cost", lambda net: net.cost(net.model.dataset.train)),
    "shifted_accuracy": Measure(
        f"Accuracy on images moved {_SHIFT} pixels",
        _shifted_accuracy,
        show=percent,
        needs=("validation images to classify", _has_images_to_shift),
    ),
    "fresh_accuracy": Measure(
        "Accuracy on newly generated points",
        _fresh_accuracy,
        show=percent,
        needs=("generated points to classify", _has_fresh_points),
    ),
    "rare_recall": Measure(
        "Recall of the rarest class",
        _rare_recall,
        show=percent,
        needs=("validation examples to classify", _has_classes_held_out),
    ),
    "hard_triplets": Measure(
        "Hardest training triplets in the right order",
        _hard_triplets,
        show=percent,
        needs=("a triplet or pair loss", lambda blueprint: blueprint.spec.one_shot),
    ),
    "error_over_pca": Measure(
        "Training error over that of PCA", lambda net: made.error_over_pca(net.model), needs=_CODED
    ),
    "code_size": Measure("Numbers in the code", _code_size, count, needs=_CODED),
    "kl_divergence": Measure(
        "KL divergence",
        lambda net: made.divergence(net.model),
        needs=("a variational autoencoder", _is_variational),
    ),
    "sample_distance": Measure(
        "Distance from samples to held-out data",
        lambda net: made.sample_distance(net.model),
        needs=_SAMPLED,
    ),
    "coverage": Measure(
        "Data that the samples reach", lambda net: made.coverage(net.model), percent, _SAMPLED
    ),
    "precision": Measure(
        "Samples that lie on the data", lambda net: made.precision(net.model), percent, _SAMPLED
    ),
    "parameters": Measure("Parameters", lambda net: check(net.model.spec).parameters, count),
    "steps": Measure("Steps", lambda net: net.model.step, count),
    "seconds": Measure("Seconds", lambda net: net.seconds),
    "weight_size": Measure("Size of the weights", lambda net: rms(_weights(net.model))),
    "small_weights": Measure(
        f"Weights under {_SMALL}",
        lambda net: share(abs(_weights(net.model)) < _SMALL),
        show=percent,
    ),
    "distance_moved": Measure(
        "Distance the weights moved",
        lambda net: rms(_weights(net.model) - _weights(net.start.model())),
    ),
    "variance_kept": Measure(
        "Starting variance, last hidden layer over first",
        lambda net: _last_over_first(_at_start(net, "activations", "variance")),
        needs=_DEEP,
    ),
    "first_gradient": Measure(
        "Starting gradient of the first layer",
        lambda net: next(iter(_at_start(net, "gradients", "size")), math.nan),
        needs=("a hidden layer", lambda blueprint: blueprint.spec.layers),
    ),
    "gradient_kept": Measure(
        "Starting gradient, first hidden layer over last",
        lambda net: _last_over_first(_at_start(net, "gradients", "size")[::-1]),
        needs=_DEEP,
    ),
}

MeasureName = Annotated[str, one_of({name: Option(one.title) for name, one in MEASURES.items()})]


def measure_on(spec: RunSpec, name: str) -> Measure:
    """As it is called on this spec's data: a regression's accuracy is its R², for example."""
    measure = MEASURES[name]
    if name.endswith("_accuracy") and not (metric := metric_of(spec)).is_share:
        own = metric.title[0].lower() + metric.title[1:] if " " in metric.title else metric.title
        return replace(measure, title=measure.title.replace("accuracy", own), show=figure)
    return measure


def require_measurable(name: str, blueprint: Blueprint) -> None:
    need, is_met = MEASURES[name].needs
    if not is_met(blueprint):
        raise ValueError(f"{name} needs {need}")
