"""The numerical check of gradients: the course's, through the whole net, and each operation's.

In float32, the cost of a deep net hardly notices an early weight, and a nudge may cross some ReLU's
kink. Alone, an operation has no such trouble: its gradient needn't travel, and each of its outputs
shows whether the nudge was smooth there. Those where it wasn't are left out.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from nablab.engine.graph import Node, Operation, Parameter, Pass
from nablab.engine.native import Array, zeros
from nablab.spec.changes import merged
from nablab.training.state import ProbeStep, TrainState
from nablab.views.errors import Unsuitable
from nablab.views.walk.notation import formula_of, symbols

Outcome = Literal["agrees", "unclear", "differs"]

TOLERANCE = 0.01
MOST_EXAMPLES = 32
_MOST_ROWS = 24
_NUDGES = (1e-2, 1e-3, 1e-1, 1e-4)
_CLOSE_ENOUGH = 1e-3  # to try no other nudge
_ROUNDING = 16 * float(np.finfo(np.float32).eps)
_FEWEST_SMOOTH = 0.1  # of the outputs
_DRAWS = 8  # so many that an error can't cancel out in all by chance


class Slope(BaseModel):
    """Of the cost along one number: the one in its parameter with the largest gradient."""

    parameter: str
    index: list[int]
    backpropagation: float
    numerical: float = Field(description="(J(θ + ε) − J(θ − ε)) / 2ε.")
    epsilon: float
    difference: float = Field(description="|a − b| / (|a| + |b|).")
    agrees: bool = Field(description="If not, rounding or a kink may be to blame: see `verdict`.")


class OperationCheck(BaseModel):
    node: str
    title: str
    outcome: Outcome


class GradientCheck(BaseModel):
    verdict: Outcome
    message: str
    batch: int
    slopes: list[Slope]
    operations: list[OperationCheck]


def check_gradients(state: TrainState) -> GradientCheck:
    batch = min(state.spec.training.batch_size, MOST_EXAMPLES)
    step = ProbeStep(replace(state, spec=merged(state.spec, {"training": {"batch_size": batch}})))
    names = symbols(step.network)
    outcomes, slopes = dict[Operation, Outcome](), list[Slope]()
    with np.errstate(all="ignore"):
        for turn, objective in enumerate(step.network.objectives):
            step.forward()
            step.backward(turn)
            cost = step.cost(step.emphasis, objective.loss)
            if not (np.isfinite(step.update.gradient).all() and np.isfinite(cost)):
                raise Unsuitable("The numbers of this step overflow. Rewind to an earlier one.")
            reached = [node for node in names if node in step.run.gradients]
            real = step.emphasis != 0  # padding has no target, and its loss no meaning
            outcomes |= {
                node: check_operation(step.run, node, real if node is objective.loss else True)
                for node in reached
                if isinstance(node, Operation) and node not in outcomes
            }
            trained = [node for node in reached if isinstance(node, Parameter)]
            rows = np.linspace(0, len(trained) - 1, min(len(trained), _MOST_ROWS)).round()
            chosen = [trained[row] for row in rows.astype(int)]
            slopes += [_slope(step, objective.loss, one, names[one].text) for one in chosen]
    operations = [
        OperationCheck(node=names[node].text, title=formula_of(node).title, outcome=outcome)
        for node, outcome in outcomes.items()
    ]
    verdict, message = _judge(operations, slopes)
    return GradientCheck(
        verdict=verdict, message=message, batch=step.run.batch, slopes=slopes, operations=operations
    )


def _slope(step: ProbeStep, loss: Node, parameter: Parameter, name: str) -> Slope:
    values, gradient = step.run[parameter], step.run.gradients[parameter]
    index = np.unravel_index(np.abs(gradient).argmax(), gradient.shape)
    theta, claimed = values[index], float(gradient[index])

    def cost(at: np.float32) -> float:
        values[index] = at
        step.forward()
        values[index] = theta
        return step.cost(step.emphasis, loss)

    tries = []
    for nudge in _NUDGES:
        epsilon = nudge * max(1.0, abs(float(theta)))
        up, down = np.float32(theta + epsilon), np.float32(theta - epsilon)
        measured = (cost(up) - cost(down)) / (float(up) - float(down))
        if np.isfinite(measured):
            size = abs(claimed) + abs(measured)
            tries.append((abs(claimed - measured) / size if size else 0.0, measured, epsilon))
            if tries[-1][0] < _CLOSE_ENOUGH:
                break
    if not tries:
        raise Unsuitable("A small nudge makes this step's cost overflow. Rewind to an earlier one.")
    difference, measured, epsilon = min(tries)
    return Slope(
        parameter=name,
        index=[int(i) for i in index],
        backpropagation=claimed,
        numerical=measured,
        epsilon=epsilon,
        difference=difference,
        agrees=difference < TOLERANCE,
    )


def _judge(operations: list[OperationCheck], slopes: list[Slope]) -> tuple[Outcome, str]:
    def those(outcome: Outcome) -> str:
        return ", ".join([f"{o.title} ({o.node})" for o in operations if o.outcome == outcome][:3])

    if wrong := those("differs"):
        return "differs", f"The backward pass of {wrong} doesn't match its forward pass."
    if all(slope.agrees for slope in slopes):
        return "agrees", "Backpropagation gives the slopes that nudging the weights measures."
    if unclear := those("unclear"):
        return "unclear", (
            f"Nothing was found wrong, but {unclear} can't be measured here: its inputs sit on a"
            " kink, or where it is too flat for float32. Try another step."
        )
    return "agrees", (
        "Every operation's backward pass matches its forward pass. Through the whole net, some"
        " slopes can't be measured: they are too small for float32, or lie at a kink."
    )


class _OnePass(Pass):
    """A pass over one operation, whose inputs are those of another pass but for one."""

    def __init__(self, run: Pass, operation: Operation, node: Node, value: Array) -> None:
        super().__init__(run.batch, {}, training=run.training, step=run.step)
        self._operation, self._node = operation, node
        self._values = {one: run[one] for one in operation.inputs} | {node: value}
        self._values[operation] = operation.forward(self)
        self.output = self[operation].astype(float)

    def pulled_back(self, gradient: Array) -> Array:
        self._shares.clear()
        self._operation.backward(self, _float32(gradient))
        return self._total(self._node) if self._node in self._shares else np.zeros(())


def check_operation(run: Pass, operation: Operation, counted: Array | bool = True) -> Outcome:
    """`run` has been forward. Only the outputs that are `counted` have to be right."""
    found = {
        _along(run, operation, node, counted) for node in operation.inputs if node.needs_gradient
    }
    return "differs" if "differs" in found else "unclear" if "unclear" in found else "agrees"


def _along(run: Pass, operation: Operation, node: Node, counted: Array | bool) -> Outcome:
    """One size of nudge that agrees is enough, since a wrong rule fits none."""
    x, tried = run[node], set()
    for outcome in _tries(run, operation, node, x, counted):
        if outcome == "agrees":
            return outcome
        tried.add(outcome)
    if "differs" in tried:
        return "differs"
    # Every input is on a kink or a plateau, so try the same rule elsewhere. That may be outside
    # the operation's domain, where a failure would prove nothing.
    elsewhere = _float32(np.random.default_rng(1).normal(size=x.shape))
    return "agrees" if "agrees" in _tries(run, operation, node, elsewhere, counted) else "unclear"


def _tries(
    run: Pass, operation: Operation, node: Node, x: Array, counted: Array | bool
) -> Iterator[Outcome]:
    rng = np.random.default_rng(0)
    base, spread = _OnePass(run, operation, node, x), float(np.abs(x).mean(dtype=float))
    for size in (1e-2 * spread, 1e-3 * spread, 1e-2, 1e-3, 1e-4 * spread, 0.1 * spread, 1e-5):
        if not size:
            continue
        nudge = size * rng.uniform(0.5, 1, x.shape) * rng.choice([-1, 1], x.shape)
        inputs = [_float32(x + share * nudge) for share in (1, 0.5, -0.5, -1)]
        up, half_up, half_down, down = (
            _OnePass(run, operation, node, one).output for one in inputs
        )
        rise = up - down
        bend = np.maximum(abs(up + down - 2 * base.output), abs(rise - 2 * (half_up - half_down)))
        smooth = (bend <= TOLERANCE * abs(rise)) & counted
        if smooth.mean() < _FEWEST_SMOOTH * np.mean(counted):
            continue
        rise, moved = np.where(smooth, rise, 0), inputs[0] - inputs[-1].astype(float)
        # Weighing outputs by their own sign finds a wrong scale; at random, a wrong pattern.
        random = [(rng.choice([-1.0, 1.0], rise.shape) * smooth, 2) for _ in range(_DRAWS)]
        excess = 0.0
        for gradient, norm in [(np.sign(rise), 1), *random]:
            error = abs((base.pulled_back(gradient) * moved).sum() - (gradient * rise).sum())
            excess = np.maximum(excess, error - TOLERANCE * np.linalg.norm(rise.ravel(), norm))
        noise = _ROUNDING * np.linalg.norm(np.where(smooth, abs(up) + spread + 1, 0).ravel())
        yield "agrees" if excess <= 0 else "differs" if excess > noise else "unclear"


def _float32(array: Array) -> Array:
    copy = zeros(array.shape)
    copy[...] = array
    return copy
