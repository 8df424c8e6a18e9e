"""Checking one operation's backward pass against its forward pass, apart from the rest of the net.

In float32, the cost of a deep net hardly notices an early weight, and a nudge may cross some ReLU's
kink. Alone, an operation has no such trouble: its gradient needn't travel, and each of its outputs
shows whether the nudge was smooth there. Those where it wasn't are left out.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, zeros

Outcome = Literal["agrees", "unclear", "differs"]

TOLERANCE = 0.01
_ROUNDING = 16 * float(np.finfo(np.float32).eps)
_FEWEST_SMOOTH = 0.1  # of the outputs
_DRAWS = 8  # so many that an error can't cancel out in all by chance


class _Alone(Pass):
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


def check_alone(run: Pass, operation: Operation, counted: Array | bool = True) -> Outcome:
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
    base, spread = _Alone(run, operation, node, x), float(np.abs(x).mean(dtype=float))
    for size in (1e-2 * spread, 1e-3 * spread, 1e-2, 1e-3, 1e-4 * spread, 0.1 * spread, 1e-5):
        if not size:
            continue
        nudge = size * rng.uniform(0.5, 1, x.shape) * rng.choice([-1, 1], x.shape)
        inputs = [_float32(x + share * nudge) for share in (1, 0.5, -0.5, -1)]
        up, half_up, half_down, down = (_Alone(run, operation, node, one).output for one in inputs)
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
