"""Bringing some rows of a data set into a pass."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from nablab import data
from nablab.data.dataset import ProgressCallback
from nablab.data.dataset import Task as TaskName
from nablab.engine import batches
from nablab.engine.augmentation import augment
from nablab.engine.graph import Pass
from nablab.engine.native import Array, temporary, zeros
from nablab.engine.randomness import stream_key
from nablab.spec import RunSpec, SpecError
from nablab.spec.run import Augmentation
from nablab.tasks import Metric, Task, task_for
from nablab.training.frozen_front import FrontCache
from nablab.training.network import Network


def load_data(spec: RunSpec, progress: ProgressCallback = lambda *_: None) -> data.Dataset:
    """The data, split as the spec's loss needs it."""
    side = _photo_side(spec)
    settings = spec.data.model_copy(update={"normalize": "none"}) if side else spec.data
    dataset = data.load(settings, spec.seed, progress, spec.one_shot, side)
    dataset = replace(dataset, outline=_under_loss(dataset.outline, spec))
    return dataset.as_pixels() if side else dataset


def outline_of(spec: RunSpec) -> data.Outline:
    """That of `load_data`, with nothing loaded. Its task is the run's."""
    return _under_loss(data.outline(spec.data, spec.one_shot, _photo_side(spec)), spec)


def metric_of(spec: RunSpec) -> Metric:
    """What a run's `accuracy` holds, as far as can be told if its data is gone."""
    with suppress(SpecError, data.DataUnavailable):
        return task_for(spec, outline_of(spec)).metric
    return Task.metric


def _under_loss(outline: data.Outline, spec: RunSpec) -> data.Outline:
    return replace(outline, task=cast(TaskName, spec.loss.task or outline.task))


def _photo_side(spec: RunSpec) -> int | None:
    return spec.layers[0].photo_side if spec.layers else None


@dataclass(frozen=True)
class DataLoader:
    spec: RunSpec
    dataset: data.Dataset
    network: Network
    cache: FrontCache | None = None

    def batch(self, run: Pass, split: data.Split, rows: Array) -> Array:
        """Bring in these rows' inputs and targets, and give each loss's share of the cost."""
        self.inputs(run, split.inputs, rows)
        self.targets(run, split.targets, rows)
        return self.shares(run)

    def inputs(self, run: Pass, inputs: Array, rows: Array) -> None:
        """Scale `inputs[rows]`, augment them if the pass is training, and put the batch last."""
        x, shape = self.network.input, self.network.input.shape
        if inputs.shape[1:] != shape:
            raise ValueError(f"the net takes inputs of shape {shape}, not {inputs.shape[1:]}")
        if self.dataset.outline.vocabulary:
            return batches.take_labels(run[x], inputs, rows)
        scaling = self.dataset.offset, self.dataset.scale
        examples = _gather(inputs, rows, *(np.broadcast_to(v, shape).flatten() for v in scaling))
        if run.training and self.spec.augmentation != Augmentation():
            examples = augmented(examples.reshape(-1, *shape), self.spec, run.step)
        elif self.cache:
            self.cache.feed(run, inputs, rows)
        return run.feed(x, examples.reshape(run.batch, -1))

    def targets(self, run: Pass, targets: Array, rows: Array) -> None:
        if (y := self.network.head.target) is None:
            return
        if targets.dtype == np.int32:
            batches.take_labels(run[y], targets.reshape(len(targets), -1), rows)
        else:
            run.feed(y, _gather(targets, rows, zeros(y.size), np.ones(y.size, np.float32)))

    def shares(self, run: Pass) -> Array:
        """How much each loss counts in the batch's cost."""
        shares = zeros((*self.network.head.loss.shape, run.batch))
        if (head := self.network.head).lengths and head.target:
            batches.share_among_steps(shares, run[head.target])
        else:
            shares[:] = 1 / run.batch
        return shares

    def emphasized(self, shares: Array, rows: Array) -> Array:
        """How much each training loss counts in the gradient: more, if its class is rare."""
        if not self.spec.training.balance_classes:
            return shares
        train = self.dataset.train
        counts = np.bincount(train.targets[train.rows], minlength=len(self.dataset.outline.classes))
        weights = len(train.rows) / np.count_nonzero(counts) / np.maximum(counts, 1)
        of_row = weights.astype(np.float32)[train.targets]
        return _gather(of_row, rows, zeros(1), np.full(1, 1 / len(rows), np.float32))[:, 0]


def augmented(images: Array, spec: RunSpec, step: Array) -> Array:
    """Float32 images (N, H, W, C), changed at random as they are at that step."""
    changed, how = temporary(images.shape), spec.augmentation
    key = stream_key(spec.seed, "augmentation")
    augment(range(len(images)), changed, images, step, key, how.shift, how.flip, how.rotation)
    return changed


def _gather(source: Array, rows: Array, offset: Array, scale: Array) -> Array:
    examples, table = temporary((len(rows), len(scale))), source.reshape(len(source), len(scale))
    batches.gather[source.dtype.name](range(len(rows)), examples, table, rows, offset, scale)
    return examples
