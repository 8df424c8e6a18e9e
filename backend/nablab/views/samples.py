"""Nets that make examples: their samples, and how a GAN or a diffusion model comes by them."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import Dataset
from nablab.data.decoding import as_raw
from nablab.engine.native import Array
from nablab.tasks.diffusion import Denoising
from nablab.tasks.gan import Adversarial
from nablab.tasks.generative import Generative, examples_of, nearest, normal_noise
from nablab.training import Model
from nablab.views import plane
from nablab.views.budget import Budget, affordable
from nablab.views.errors import Unsuitable, require_data
from nablab.views.examples import Examples, Points, how_many, rounded, task_of
from nablab.views.pictures import Pictures, finite, shrunk
from nablab.views.results import held_out

_FEWEST_POINTS = 160
_FRAMES = 20  # after the first
_FRAME_SIDE, _BYTES_IN_FRAMES = 32, 400_000  # large pictures are shrunk, and get fewer frames
_ARROWS = 13  # each way
_ROOM_FOR_NOISE = 1.4  # in radii of the data
_WORK_TO_READ = 24  # a number of a training example, in multiply-adds


class Samples(BaseModel):
    samples: Examples = Field(description="From noise that stays the same as the net trains.")
    classes: list[int] | None = Field(description="The index of each one's class, if it is told.")


class Nearest(BaseModel):
    """Distances are Euclidean, with each column or pixel scaled so that its range is 1."""

    samples: Examples
    neighbours: Examples = Field(description="The nearest training example to each.")
    distances: list[float]
    held_out: float | None = Field(
        description="The median distance from held-out examples to their nearest. Samples that"
        " are much nearer than this are copies."
    )
    searched: int = Field(description="How many training examples were searched: the first.")
    total: int


class Contest(BaseModel):
    radius: float = Field(description="x and y run from −radius to radius; the top row is first.")
    surface: Pictures = Field(description="2p − 1, where p is the probability of being real.")
    fakes: Points
    pulls: Points = Field(description="Minus the gradient of the generator's loss at each fake.")


class Stage(BaseModel):
    step: int = Field(description="0 is an example, and the last step is pure noise.")
    forward: Examples = Field(description="Held-out examples, with that step's noise.")
    backward: Examples = Field(description="Samples, on their way from noise.")
    estimates: Examples | None = Field(description="What the net takes them for. Not for points.")
    field: Points | None = Field(
        description="For points: from each place of the grid to where the net thinks it came from."
    )


class Process(BaseModel):
    frames: list[Stage] = Field(description="From step 0 on.")
    radius: float | None = Field(description="For points.")
    grid: Points | None


def samples(model: Model, budget: Budget, label: int | None, seed: int) -> Samples:
    task = _task(model)
    count = _count(model, budget, points=800, images=30, rows=10)
    classes = _classes(model, count, label)
    return Samples(
        samples=Examples.of(model.dataset, task.draw(model, count, seed, classes)),
        classes=None if classes is None else classes.tolist(),
    )


def nearest_examples(model: Model, budget: Budget) -> Nearest:
    task, dataset = _task(model), model.dataset
    count = _count(model, budget, points=_FEWEST_POINTS, images=15, rows=5)
    made = finite(task.draw(model, count, 0, _classes(model, count, None)))
    unseen = examples_of(dataset, replace(dataset.validation, rows=dataset.validation.rows[:32]))
    span, train = model.weights.arrays[task.span], dataset.train
    most = budget // (made[0].size * (len(made) + len(unseen) + _WORK_TO_READ))
    searched = replace(train, rows=train.rows[: max(most, 1)])
    places, distances = nearest(dataset, searched, np.concatenate([made, unseen]), span)
    neighbours = examples_of(dataset, replace(train, rows=searched.rows[places[:count]]))
    return Nearest(
        samples=Examples.of(dataset, made),
        neighbours=Examples.of(dataset, neighbours),
        distances=finite(distances[:count]).tolist(),
        held_out=float(np.median(distances[count:])) if len(unseen) else None,
        searched=len(searched.rows),
        total=len(train.rows),
    )


def contest(model: Model, budget: Budget) -> Contest:
    task, dataset = task_of(model, Adversarial, "GANs"), model.dataset
    require_data(dataset.outline, "points")
    side = plane.side_for(model, budget, kept=1)
    [scores] = model.compute([task.real_score], plane.grid(dataset, side))
    fakes = task.draw(model, _count(model, budget, points=300, images=0, rows=0), 0)
    verdicts, gradients = map(finite, task.judged(model, fakes))
    # The loss is softplus(−D), whose slope is −(1 − p). The inputs' scale carries it to x and y.
    pulls = (0.5 - 0.5 * np.tanh(verdicts / 2))[:, None] * gradients / _raw_step(dataset)
    return Contest(
        radius=plane.radius(dataset),
        surface=Pictures.of_signed(np.tanh(finite(scores) / 2).reshape(1, side, side, 1), 1),
        fakes=rounded(as_raw(dataset, fakes)),
        pulls=rounded(pulls),
    )


def process(model: Model, budget: Budget, label: int | None) -> Process:
    task, dataset = task_of(model, Denoising, "diffusion models"), model.dataset
    count, last = _count(model, budget, points=300, images=5, rows=3), task.loss.steps
    classes, split = _classes(model, count, label), held_out(dataset)
    own = split.rows if label is None else split.rows[split.targets[split.rows] == label]
    real = examples_of(dataset, replace(split, rows=(own if len(own) else split.rows)[:count]))
    noise = normal_noise(1, real.shape)
    each = 3 * count * shrunk(real[:1], _FRAME_SIDE).size if task.makes_images else 1
    shown = set(
        np.linspace(0, last, min(_FRAMES, _BYTES_IN_FRAMES // each) + 1)
        .round()
        .astype(int)
        .tolist()
    )
    radius = grid = None
    if dataset.outline.kind == "points":
        radius = _ROOM_FOR_NOISE * plane.radius(dataset)
        grid = plane.grid(dataset, _ARROWS, radius)
    # Where each class has a field of its own, there is none for them all.
    has_field = grid is not None and (classes is None or label is not None)
    size = count if grid is None else len(grid)
    estimate = task.denoiser(model, size, _classes(model, size, label))
    drawn = partial(Examples.of, dataset, side=_FRAME_SIDE)

    def frame(t: int, x: Array) -> Stage:
        left, field = float(task.signal_left[t]), None
        if grid is not None and has_field:
            towards = left**0.5 * estimate(grid, max(t, 1)) - grid
            field = rounded(towards * _raw_step(dataset))
        return Stage(
            step=t,
            forward=drawn(left**0.5 * real + (1 - left) ** 0.5 * noise),
            backward=drawn(x),
            estimates=drawn(estimate(x, t) if t else x) if grid is None else None,
            field=field,
        )

    path = zip(range(last, -1, -1), task.path(model, count, 0, classes), strict=True)
    return Process(
        frames=[frame(t, x) for t, x in path if t in shown][::-1],
        radius=radius,
        grid=None if grid is None else rounded(as_raw(dataset, grid)),
    )


def _task(model: Model) -> Generative:
    if not isinstance(model.task, Generative):
        raise Unsuitable("This view is for nets that make examples.")
    return model.task


def _count(model: Model, budget: Budget, points: int, images: int, rows: int) -> int:
    """A grid of images or rows keeps its size, while there are fewer points during training."""
    passes = _task(model).passes_per_sample
    within = affordable(model.network, budget, kept=1) // passes
    count = how_many(model.dataset, min(max(within, _FEWEST_POINTS), points), images, rows)
    if math.ceil(count / 16) * 16 * passes > max(affordable(model.network, Budget.FULL, 1), count):
        raise Unsuitable("This net samples too slowly to be watched. Give it fewer noise steps.")
    return count


def _classes(model: Model, count: int, label: int | None) -> Array | None:
    names = model.dataset.outline.classes
    if label is not None and label >= len(names):
        raise Unsuitable(f"The data has no class with the index {label}.")
    return _task(model).classes_for(count, None if label is None else names[label])


def _raw_step(dataset: Dataset) -> Array:
    """How far x and y move when the net's inputs move by 1."""
    origin, one = as_raw(dataset, np.array([[0.0, 0.0], [1.0, 1.0]]))
    return np.where(one > origin, one - origin, 1)
