"""The numerical check of gradients: the course's, through the whole net, and each operation's."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel, Field

from nablab.engine.graph import Operation, Parameter
from nablab.spec.changes import merged
from nablab.training.state import ProbeStep, TrainState
from nablab.views.errors import Unsuitable
from nablab.views.walk.alone import TOLERANCE, Outcome, check_alone
from nablab.views.walk.formulas import entry_of
from nablab.views.walk.notation import symbols

MOST_EXAMPLES = 32
_MOST_ROWS = 24
_NUDGES = (1e-2, 1e-3, 1e-1, 1e-4)
_CLOSE_ENOUGH = 1e-3  # to try no other nudge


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


def check_gradients(moment: TrainState) -> GradientCheck:
    batch = min(moment.spec.training.batch_size, MOST_EXAMPLES)
    step = ProbeStep(replace(moment, spec=merged(moment.spec, {"training": {"batch_size": batch}})))
    names = symbols(step.network)
    with np.errstate(all="ignore"):
        step.forward()
        step.backward()
        if not (np.isfinite(step.update.gradient).all() and np.isfinite(step.cost(step.emphasis))):
            raise Unsuitable("The numbers of this step overflow. Rewind to an earlier one.")
        reached = [node for node in names if node in step.run.gradients]
        real = step.emphasis != 0  # padding has no target, and its loss no meaning
        operations = [
            OperationCheck(
                node=names[node].text,
                title=entry_of(node).title,
                outcome=check_alone(
                    step.run, node, real if node is step.network.head.loss else True
                ),
            )
            for node in reached
            if isinstance(node, Operation)
        ]
        trained = [node for node in reached if isinstance(node, Parameter)]
        chosen = np.unique(np.linspace(0, len(trained) - 1, _MOST_ROWS).round().astype(int))
        slopes = [_slope(step, trained[i], names[trained[i]].text) for i in chosen]
    verdict, message = _judge(operations, slopes)
    return GradientCheck(
        verdict=verdict, message=message, batch=step.run.batch, slopes=slopes, operations=operations
    )


def _slope(step: ProbeStep, parameter: Parameter, name: str) -> Slope:
    values, gradient = step.run[parameter], step.run.gradients[parameter]
    index = np.unravel_index(np.abs(gradient).argmax(), gradient.shape)
    theta, claimed = values[index], float(gradient[index])

    def cost(at: np.float32) -> float:
        values[index] = at
        step.forward()
        values[index] = theta
        return step.cost(step.emphasis)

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
