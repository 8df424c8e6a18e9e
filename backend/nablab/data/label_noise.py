"""Wrong labels, on purpose: a net that gets them all right has learned them by heart."""

from dataclasses import replace

from nablab.data.dataset import Dataset, Outline
from nablab.engine.randomness import generator
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError


def require_classes(outline: Outline, data: DataSpec) -> None:
    if data.label_noise and outline.task != "classification":
        message = "Only data with one class for each example can have label noise."
        raise SpecError(("data",), message, {"label_noise": None})


def with_label_noise(dataset: Dataset, data: DataSpec, seed: int) -> Dataset:
    """More noise changes the same labels, and others too. Held-out labels stay right."""
    require_classes(dataset.outline, data)
    if not data.label_noise:
        return dataset
    train, classes = dataset.train, len(dataset.outline.classes)
    random, count = generator(seed, "label noise"), round(data.label_noise * len(train.rows))
    rows, shifts = random.permutation(train.rows)[:count], random.integers(1, classes, count)
    targets = train.targets.copy()
    targets[rows] = (targets[rows] + shifts) % classes
    return replace(dataset, train=replace(train, targets=targets))
