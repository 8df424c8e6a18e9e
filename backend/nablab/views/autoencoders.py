"""Autoencoders: what they give back, where their codes lie, and what lies between two codes."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import Split
from nablab.engine.native import Array
from nablab.tasks.generative import examples_of, normal_noise
from nablab.tasks.reconstruction import Autoencoding
from nablab.training import Model
from nablab.views.budget import Budget, affordable
from nablab.views.examples import Examples, Points, flat, how_many, rounded, task_of
from nablab.views.pictures import finite
from nablab.views.results import Subset, held_out, held_out_example

_MOST_WHILE_TRAINING = 1_000
_MOST_MAPPED = 600
_MARGIN = 0.06
_WALK = 10  # codes, from one example's to another's


class Reconstructions(Subset):
    originals: Examples
    noisy: Examples | None = Field(description="What a denoising net was given in their place.")
    outputs: Examples
    errors: list[float] = Field(description="Each one's mean squared error.")
    usual_error: float = Field(description="The median over all that were tried.")


class CodeMap(BaseModel):
    size: int = Field(description="How many numbers a code has.")
    places: Points = Field(
        description="Of held-out examples: their codes, or those of more than two numbers along"
        " their first two principal components."
    )
    classes: list[int] | None = Field(description="The index of each one's class, if it has one.")
    range: list[float] = Field(description="The low and the high end of both axes.")
    variance: float = Field(description="The share of the codes' variance that the map shows.")


class Interpolation(BaseModel):
    examples: Examples = Field(description="The first, those that are decoded, and the second.")
    shares: list[float] = Field(description="How far along each decoded code is, from 0 to 1.")


def _task(model: Model) -> Autoencoding:
    return task_of(model, Autoencoding, "autoencoders")


def reconstructions(model: Model) -> Reconstructions:
    """Of the first held-out examples. A denoising net gets them with noise that stays the same."""
    task, dataset = _task(model), model.dataset
    split = _first(model, how_many(dataset, points=250, images=15, rows=5))
    originals, noise = examples_of(dataset, split), task.loss.noise
    given = originals + noise * normal_noise(0, originals.shape)
    outputs = task.reconstructed(model, given)
    span = model.weights.arrays[task.span] if task.makes_images else 1
    errors = finite(np.square(flat((finite(outputs) - originals) / span)).mean(1))
    found = _pairs(model, split, originals, outputs, errors, errors)
    return found.model_copy(update={"noisy": Examples.of(dataset, given) if noise else None})


def worst(model: Model, budget: Budget) -> Reconstructions:
    """The held-out examples that the net gives back worst: those least like the rest."""
    task, dataset = _task(model), model.dataset
    most = affordable(model.network, budget, kept=1)
    split = _first(model, min(most, _MOST_WHILE_TRAINING) if budget is Budget.LIVE else most)
    errors = finite(task.errors(model, split.inputs, split.rows))
    order = np.argsort(-errors, kind="stable")[: how_many(dataset, points=20, images=15, rows=5)]
    originals = examples_of(dataset, replace(split, rows=split.rows[order]))
    outputs = task.reconstructed(model, originals)
    return _pairs(model, split, originals, outputs, errors[order], errors)


def _first(model: Model, count: int) -> Split:
    split = held_out(model.dataset)
    return replace(split, rows=split.rows[:count])


def _pairs(
    model: Model, tried: Split, originals: Array, outputs: Array, errors: Array, all_errors: Array
) -> Reconstructions:
    dataset = model.dataset
    return Reconstructions(
        split="validation" if len(dataset.validation.rows) else "training",
        examples=len(tried.rows),
        total=len(held_out(dataset).rows),
        originals=Examples.of(dataset, originals),
        noisy=None,
        outputs=Examples.of(dataset, outputs),
        errors=errors.tolist(),
        usual_error=float(np.median(all_errors)),
    )


@dataclass(frozen=True)
class _Plane:
    """The code at a place on the map is `origin + place @ axes`."""

    map: CodeMap
    origin: Array
    axes: Array


_planes: WeakKeyDictionary[Model, _Plane] = WeakKeyDictionary()


def code_map(model: Model) -> CodeMap:
    return _plane(model).map


def decoding(model: Model, across: float, up: float) -> Examples:
    """Of the code at a place on the map, which is given in shares of its width and height."""
    plane = _plane(model)
    low, high = plane.map.range
    code = plane.origin + (low + (high - low) * np.array([across, up])) @ plane.axes
    return Examples.of(model.dataset, _decoded(model, code[None]))


def _plane(model: Model) -> _Plane:
    if (known := _planes.get(model)) is not None:
        return known
    size = _task(model).code.mean.size
    split = _first(model, min(_MOST_MAPPED, affordable(model.network, Budget.LIVE, size)))
    codes = _codes(model, split.inputs[split.rows])
    origin, axes = np.zeros(size), np.eye(2, size)
    if size > 2:
        origin = codes.mean(0)
        axes = _principal_axes(codes - origin)
    places = (codes - origin) @ axes.T
    low, high, total = float(places.min()), float(places.max()), float(codes.var(0).sum())
    margin = _MARGIN * (high - low) or 1
    found = CodeMap(
        size=size,
        places=rounded(places),
        classes=split.targets[split.rows].tolist() if model.dataset.outline.classes else None,
        range=[low - margin, high + margin],
        variance=min(float(places.var(0).sum()) / total, 1) if total else 1,
    )
    _planes[model] = plane = _Plane(found, origin, axes)
    return plane


def _principal_axes(centred: Array) -> Array:
    """The first two, by subspace iteration from a fixed start.

    That takes time in proportion to the codes' size, and keeps the map from flipping over.
    """
    axes = normal_noise(0, (centred.shape[1], 2)).astype(float)
    for _ in range(40):
        along = np.einsum("nk,ka->na", centred, axes)
        axes, triangle = np.linalg.qr(np.einsum("nk,na->ka", centred, along))
        axes = axes * np.where(triangle.diagonal() < 0, -1, 1)
    return axes.T


def interpolation(model: Model, first: int, second: int) -> Interpolation:
    dataset = model.dataset
    inputs = np.concatenate([held_out_example(dataset, one)[0] for one in (first, second)])
    start, end = _codes(model, inputs)
    steps = _decoded(model, np.linspace(start, end, _WALK))
    ends = (inputs - dataset.offset) * dataset.scale
    return Interpolation(
        examples=Examples.of(dataset, np.concatenate([ends[:1], steps, ends[1:]])),
        shares=np.linspace(0, 1, _WALK).tolist(),
    )


def _codes(model: Model, inputs: Array) -> Array:
    return flat(finite(model.compute([_task(model).code.mean], inputs)[0]))


def _decoded(model: Model, codes: Array) -> Array:
    return _task(model).decoded(model, finite(codes.clip(-1e30, 1e30)).astype(np.float32))
