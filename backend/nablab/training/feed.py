"""Bringing some rows of a data set into a pass."""

import numpy as np

from nablab.data import Dataset, Split
from nablab.engine import batches
from nablab.engine.graph import Pass
from nablab.engine.native import Array, transpose, zeros
from nablab.engine.randomness import stream_key
from nablab.spec import RunSpec
from nablab.spec.run import Augmentation
from nablab.training.network import Network


def feed_inputs(
    run: Pass, network: Network, spec: RunSpec, dataset: Dataset, inputs: Array, rows: Array
) -> None:
    """Scale `inputs[rows]`, augment them if the pass is training, and put the batch last."""
    shape = network.input.shape
    offset, scale = (np.broadcast_to(v, shape).flatten() for v in (dataset.offset, dataset.scale))
    examples = _gather(inputs, rows, offset, scale)
    if run.training and spec.augmentation != Augmentation():
        examples = augmented(examples.reshape(-1, *shape), spec, run.step)
    transpose(run[network.input].reshape(-1, run.batch), examples.reshape(run.batch, -1))


def feed_targets(run: Pass, network: Network, split: Split, rows: Array) -> None:
    y = run[network.head.target]
    if network.head.hits:
        batches.one_hot(y, split.targets, rows)
    else:
        transpose(y, _gather(split.targets, rows, zeros(1), np.ones(1, np.float32)))


def augmented(images: Array, spec: RunSpec, step: Array) -> Array:
    """Float32 images (N, H, W, C), changed at random as they are at that step."""
    changed, how = zeros(images.shape), spec.augmentation
    key = stream_key(spec.seed, "augmentation")
    batches.augment(
        range(len(images)), changed, images, step, key, how.shift, how.flip, how.rotation
    )
    return changed


def _gather(data: Array, rows: Array, offset: Array, scale: Array) -> Array:
    examples, table = zeros((len(rows), len(scale))), data.reshape(len(data), len(scale))
    batches.gather[data.dtype.name](range(len(rows)), examples, table, rows, offset, scale)
    return examples
