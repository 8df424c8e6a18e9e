"""Measures of nets that make things, for the coach and the lessons."""

import math
from dataclasses import replace

import numpy as np

from nablab.coach.evidence import sample
from nablab.engine.native import Array
from nablab.tasks.diffusion import Denoising
from nablab.tasks.generative import Generative, SlicedDistance, examples_of, nearest
from nablab.tasks.reconstruction import Autoencoding
from nablab.training import Model

_CLUSTERS, _ROUNDS = 8, 10
_FAIR_SHARE = 0.25  # of its due, that a cluster must get to count as covered
_MOST_NUMBERS = 2**21
_NEAR = 0.95  # of held-out examples lie as near to the training data as a good sample must


def coverage(model: Model) -> float:
    """The share of the data that lies in clusters which the samples reach.

    The training examples are cut into clusters by k-means, and each sample joins the nearest
    (after Richardson and Weiss, 2018).
    """
    real = _real(model)
    centres = _centres(real)
    due, got = (
        np.bincount(_cluster_of(x, centres), minlength=len(centres)) / len(x)
        for x in (real, _made(model, max(len(real), 128)))
    )
    return float(due[got >= _FAIR_SHARE * due].sum())


def precision(model: Model) -> float:
    """The share of samples that lie as near to a training example as held-out examples do."""
    task, dataset = _task(model), model.dataset
    unseen = examples_of(dataset, sample(model, dataset.validation))
    both = np.concatenate([unseen, task.draw(model, len(unseen), model.spec.seed)])
    train = replace(dataset.train, rows=dataset.train.rows[: _MOST_NUMBERS // both[0].size])
    real, made = np.split(nearest(dataset, train, both, model.weights.arrays[task.span])[1], 2)
    return float(np.mean(made <= np.quantile(real, _NEAR)))


def sample_distance(model: Model) -> float:
    """The distance that a GAN is scored by, for any net that has samples."""
    unseen = _scaled(model, examples_of(model.dataset, sample(model, model.dataset.validation)))
    return SlicedDistance(unseen)(_made(model, len(unseen)))


def divergence(model: Model) -> float:
    """Of a variational code from N(0, 1). A code can't tell more than this about its example."""
    task, split = model.task, sample(model, model.dataset.train)
    assert isinstance(task, Autoencoding)
    assert task.code.divergence
    return float(model.compute([task.code.divergence], split.inputs, split.rows)[0].mean())


def error_over_pca(model: Model) -> float:
    """On training examples, against as many principal components as the code has numbers."""
    task, train = model.task, model.dataset.train
    assert isinstance(task, Autoencoding)
    split = replace(train, rows=train.rows[: max(_MOST_NUMBERS // task.x.size, 2)])
    x = examples_of(model.dataset, split)
    x = _scaled(model, x) if task.makes_images else x
    left = np.linalg.svd(x - x.mean(0, float), compute_uv=False)[task.code.mean.size :]
    least = float(np.square(left).sum()) / x.size
    error = float(task.errors(model, split.inputs, split.rows).mean())
    return error / least if least else math.inf


def error_left(model: Model, task: Autoencoding | Denoising) -> float:
    """On training examples, as a share of the error of always giving the mean."""
    split = sample(model, model.dataset.train)
    x = examples_of(model.dataset, split)
    blind = float((_scaled(model, x) if task.makes_images else x).var(0).sum())
    if isinstance(task, Autoencoding):
        error = task.x.size * float(task.errors(model, split.inputs, split.rows).mean())
    else:
        scores = model.scores(split)
        error = math.inf if scores is None or scores.cost is None else scores.cost
        blind = task.x.size if task.predicts_noise else blind
    return error / blind if blind else 0


def _task(model: Model) -> Generative:
    assert isinstance(model.task, Generative)
    return model.task


def _scaled(model: Model, examples: Array) -> Array:
    """A row for each, with the range of each column or pixel 1."""
    return np.asarray(examples / model.weights.arrays[_task(model).span]).reshape(len(examples), -1)


def _real(model: Model) -> Array:
    return _scaled(model, examples_of(model.dataset, sample(model, model.dataset.train)))


def _made(model: Model, count: int) -> Array:
    return _scaled(model, _task(model).draw(model, count, model.spec.seed))


def _distances(x: Array, centres: Array) -> Array:
    return np.array([np.square(x - centre).sum(1) for centre in centres])


def _cluster_of(x: Array, centres: Array) -> Array:
    return np.asarray(_distances(x, centres).argmin(0))


def _centres(x: Array) -> Array:
    """By k-means, from examples that lie far apart."""
    centres = x[:1]
    while len(centres) < _CLUSTERS:
        centres = np.vstack([centres, x[_distances(x, centres).min(0).argmax()]])
    for _ in range(_ROUNDS):
        clusters = _cluster_of(x, centres)
        centres = np.array([x[clusters == one].mean(0) for one in np.unique(clusters)])
    return centres
