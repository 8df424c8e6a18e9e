"""Choosing the plane and the part of it to show, and measuring the cost over it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from nablab.engine.native import Array
from nablab.training import check
from nablab.training.network import build_network
from nablab.training.state import TrainState
from nablab.views.budget import Budget, affordable
from nablab.views.pictures import finite
from nablab.views.surface.batch_cost import BatchCost

_MOST_POINTS = 80  # of a path
MOST_NUMBERS = 2**24  # the weights of all those points; and as many for a pass through the net
BYTES_PER_NUMBER = 16  # in float32 for both, and the path again in float64
_SIDES = (41, 25, 15, 9)  # of the grid: the finest that can be afforded
_FEWEST_EXAMPLES, _MOST_EXAMPLES = 64, 1024
_MARGIN = 0.25
_RUNAWAY = 20  # a path is followed to this many times its first cost

Course = tuple[str, Iterable[TrainState]]  # a name, and its states in order


class Trail(BaseModel):
    """A path across the plane."""

    name: str
    step: list[int]
    x: list[float]
    y: list[float]
    cost: list[float] = Field(description="At the true weights, which may lie off the plane.")
    escaped: bool = Field(description="It was cut short, as its cost exploded.")


class Surface(BaseModel):
    exact: bool = Field(description="The model has two parameters, and these are the axes.")
    axes: list[str]
    share: float = Field(description="Of the path's squared distances from its end, in the plane.")
    examples: int = Field(description="How many training examples the cost is taken over.")
    x: list[float]
    y: list[float]
    cost: list[list[float]] = Field(description="With the penalty. A row for each y.")
    trails: list[Trail]


def extra_bytes(weights: int, example: int, numbers: int) -> int:
    """For the path and the pass, given the bytes of a net's weights and of one example in it."""
    return 3 * min(_MOST_POINTS * weights, 4 * numbers) + min(_MOST_EXAMPLES * example, 4 * numbers)


def path_steps(last: TrainState, numbers: int = MOST_NUMBERS) -> list[int]:
    """The steps to follow a run by: closer together at first, where it moves fastest."""
    count = min(max(numbers // check(last.spec).parameters, 3), _MOST_POINTS)
    if last.step < count:
        return list(range(last.step + 1))
    return sorted({round(last.step * share**2) for share in np.linspace(0, 1, count)})


def surface(state: TrainState, courses: Iterable[Course], numbers: int = MOST_NUMBERS) -> Surface:
    """The plane goes through the end of the first course. `state` says which cost is meant."""
    exact = check(state.spec).parameters == 2
    side, examples = _resolution(state, exact, numbers)
    batch_cost = BatchCost(state, examples)
    with np.errstate(all="ignore"):
        tracks = [_Track(name, states, batch_cost) for name, states in courses]
        origin, basis, share = (np.zeros(2), np.eye(2), 1.0) if exact else _plane(tracks[0].points)
        places = [np.array([basis @ (point - origin) for point in one.points]) for one in tracks]
        xs, ys = _frame(np.concatenate(places), side, exact)
        cost = [[batch_cost.at(origin + np.array([x, y]) @ basis) for x in xs] for y in ys]
    return Surface(
        exact=exact,
        axes=batch_cost.names if exact else ["First direction", "Second direction"],
        share=share,
        examples=batch_cost.examples,
        x=xs.tolist(),
        y=ys.tolist(),
        cost=_heights(cost),
        trails=[track.trail(place) for track, place in zip(tracks, places, strict=True)],
    )


class _Track:
    """A course in the whole space of weights, for as long as its cost stays within bounds."""

    def __init__(self, name: str, states: Iterable[TrainState], batch_cost: BatchCost) -> None:
        self.name, self.escaped = name, False
        self.steps: list[int] = []
        self.costs: list[float] = []
        self.points: list[Array] = []
        for state in states:
            point = batch_cost.position(state)
            cost = batch_cost.at(point)
            if self.costs and not cost <= _RUNAWAY * max(self.costs[0], 1):
                self.escaped = True
                break
            self.points.append(point)
            self.steps.append(state.step)
            self.costs.append(cost)

    def trail(self, places: Array) -> Trail:
        x, y = places.T.tolist()
        cost = _heights(self.costs)
        return Trail(name=self.name, step=self.steps, x=x, y=y, cost=cost, escaped=self.escaped)


def _resolution(state: TrainState, exact: bool, numbers: int) -> tuple[int, int]:
    """The side of the grid, and how many examples each of its points can have."""
    spec, outline = state.spec, state.dataset.outline
    network = build_network(spec, outline)
    passes = affordable(network, Budget.FULL, 1)
    passes //= 1 if exact else 2
    wanted = outline.train_examples if exact else _FEWEST_EXAMPLES
    side = next((side for side in _SIDES if side**2 * wanted <= passes), _SIDES[-1])
    if exact:
        return side, wanted
    # No more than fit in memory as a training batch does; and pairs grow with the square.
    fitting = numbers // network.numbers_per_example
    examples = min(
        passes // side**2, fitting, _FEWEST_EXAMPLES if spec.one_shot else _MOST_EXAMPLES
    )
    return side, max(examples, min(spec.training.batch_size, 8))


def _plane(points: list[Array]) -> tuple[Array, Array, float]:
    """Through the last point, along the path's two principal directions (Li and others 2018)."""
    moves, origin = np.array(points, float), points[-1].astype(float)
    moves -= origin
    strengths, mixtures = np.linalg.eigh(moves @ moves.T)
    strong = strengths > 1e-10 * strengths[-1]
    principal = (mixtures[:, strong].T[::-1][:2]) @ moves
    # A path of under two steps spans no plane: random directions make up for it.
    spare = np.random.default_rng(0).normal(size=(2 - len(principal), len(origin)))
    basis = np.linalg.qr(np.vstack([principal, spare]).T)[0].T
    basis *= np.where(basis @ moves[0] > 0, -1, 1)[:, None]  # so that it starts at the lower left
    share = strengths[-2:].sum() / strengths.sum() if strong.any() else 1.0
    return origin, basis, float(share)


def _frame(places: Array, side: int, exact: bool) -> tuple[Array, Array]:
    """A square round the paths, so that distances and angles are true."""
    low, high = places.min(0), places.max(0)
    reach = (0.5 + _MARGIN) * float((high - low).max()) or 1.0
    reach = max(reach, 1.0) if exact else reach
    xs, ys = (np.linspace(middle - reach, middle + reach, side) for middle in (low + high) / 2)
    return xs, ys


def _heights(costs: Any) -> Any:
    """For JSON. A cost that has overflowed is as high as can be, never zero."""
    return finite(np.nan_to_num(costs, nan=math.inf, posinf=math.inf)).tolist()
