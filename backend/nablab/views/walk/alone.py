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


def check_alone(run: Pass, operation: Operation) -> Outcome:
    """`run` has been forward. One size of nudge that agrees is enough: a wrong rule fits none."""
    found: set[Outcome] = {"agrees"}
    for node in operation.inputs:
        if node.needs_gradient:
            tries: set[Outcome] = set()
            for outcome in _tries(run, operation, node):
                tries.add(outcome)
                if outcome == "agrees":
                    break
            else:
                found.add("differs" if "differs" in tries else "unclear")
    return "differs" if "differs" in found else "unclear" if "unclear" in found else "agrees"


def _tries(run: Pass, operation: Operation, node: Node) -> Iterator[Outcome]:
    rng, x = np.random.default_rng(0), run[node]
    base, spread = _Alone(run, operation, node, x), float(np.abs(x).mean(dtype=float))
    for size in (1e-2 * spread, 1e-3 * spread, 1e-2, 1e-3, 1e-4 * spread, 0.1 * spread, 1e-5):
        if not size:
            continue
        nudge = size * rng.uniform(0.5, 1, x.shape) * rng.choice([-1, 1], x.shape)
        inputs = [_float32(x + share * nudge) for share in (1, 0.5, -0.5, -1)]
        up, half_up, half_down, down = (_Alone(run, operation, node, one).output for one in inputs)
        rise = up - down
        bend = np.maximum(abs(up + down - 2 * base.output), abs(rise - 2 * (half_up - half_down)))
        smooth = bend <= TOLERANCE * abs(rise)
        if smooth.mean() < _FEWEST_SMOOTH:
            continue
        rise, moved = np.where(smooth, rise, 0), inputs[0] - inputs[-1].astype(float)
        # Weighing outputs by their own sign finds a wrong scale; at random, a wrong pattern.
        random = [rng.choice([-1.0, 1.0], rise.shape) * smooth for _ in range(2)]
        excess = 0.0
        for gradient, norm in zip([np.sign(rise), *random], (1, 2, 2), strict=True):
            error = abs((base.pulled_back(gradient) * moved).sum() - (gradient * rise).sum())
            excess = np.maximum(excess, error - TOLERANCE * np.linalg.norm(rise.ravel(), norm))
        noise = _ROUNDING * np.linalg.norm(np.where(smooth, abs(up) + spread + 1, 0).ravel())
        yield "agrees" if excess <= 0 else "differs" if excess > noise else "unclear"


def _float32(array: Array) -> Array:
    copy = zeros(array.shape)
    copy[...] = array
    return copy
