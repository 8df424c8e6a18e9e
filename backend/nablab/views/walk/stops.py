"""The stops of a walk through one step: forward, the cost, backward, and the update."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from nablab.engine.graph import Constant, Node, Operation, Parameter
from nablab.engine.native import Array
from nablab.training.state import ProbeStep, TrainState
from nablab.views.walk.excerpts import Excerpt, excerpt, number
from nablab.views.walk.formulas import entry_of
from nablab.views.walk.notation import Symbol, symbols
from nablab.views.walk.updating import settings_in_words, update_formulas

_COST = Symbol("J")


class GraphNode(BaseModel):
    name: str
    kind: Literal["data", "parameter", "operation"]
    inputs: list[str]


class Stop(BaseModel):
    phase: Literal["forward", "cost", "backward", "update"]
    node: str
    title: str
    formulas: list[str] = Field(description="In LaTeX.")
    note: str
    reads: list[str] = Field(description="Names of `arrays`.")
    writes: list[str]


class Walk(BaseModel):
    step: int = Field(description="The step that is walked through: the next after the moment.")
    batch: int
    cost: float | None
    nodes: list[GraphNode] = Field(description="Each after its inputs.")
    stops: list[Stop]
    arrays: dict[str, Excerpt]


def walk(moment: TrainState) -> Walk:
    with np.errstate(all="ignore"):  # it may be the step at which the run diverges
        return _Guide(moment).tour()


class _Guide:
    def __init__(self, moment: TrainState) -> None:
        self._moment, self._step = moment, ProbeStep(moment)
        self._run, self._head = self._step.run, self._step.network.head
        self._names = symbols(self._step.network)
        self._operations = [node for node in self._names if isinstance(node, Operation)]
        self._arrays: dict[str, Excerpt] = {}

    def tour(self) -> Walk:
        self._step.forward()
        self._run.forward(self._head.output)
        cost = np.float32(self._step.cost(self._step.shares))
        stops = [self._batch(), *map(self._forward, self._operations), self._cost(cost)]
        self._step.backward()
        reached = [node for node in reversed(self._operations) if node in self._run.gradients]
        stops += [self._seed(), *map(self._backward, reached), *self._updates()]
        last = GraphNode(name=_COST.text, kind="operation", inputs=[self._text(self._head.loss)])
        return Walk(
            step=self._moment.step + 1,
            batch=self._run.batch,
            cost=number(cost),
            nodes=[*(self._node(node) for node in self._names if _matters(node)), last],
            stops=stops,
            arrays=self._arrays,
        )

    def _node(self, node: Node) -> GraphNode:
        if isinstance(node, Operation):
            inputs = [self._text(one) for one in node.inputs if _matters(one)]
            return GraphNode(name=self._text(node), kind="operation", inputs=inputs)
        kind: Any = "parameter" if isinstance(node, Parameter) else "data"
        return GraphNode(name=self._text(node), kind=kind, inputs=[])

    def _batch(self) -> Stop:
        x = self._step.network.input
        return Stop(
            phase="forward",
            node=self._text(x),
            title="The batch",
            formulas=[rf"X = [\, x^{{(1)}} \cdots x^{{(N)}} \,], \quad N = {self._run.batch}"],
            note="This step's examples, as the net is fed them. They lie along the last axis.",
            reads=[],
            writes=[self._value(node) for node in (x, self._head.target) if node],
        )

    def _forward(self, operation: Operation) -> Stop:
        entry = entry_of(operation)
        return Stop(
            phase="cost" if operation is self._head.loss else "forward",
            node=self._text(operation),
            title=entry.title,
            formulas=[self._fill(one, operation) for one in (*entry.forward, *entry.where)],
            note=entry.does,
            reads=[self._value(node) for node in operation.inputs if _matters(node)],
            writes=[self._value(operation)],
        )

    def _cost(self, cost: np.float32) -> Stop:
        counted = "real steps" if self._head.lengths else "examples"
        return Stop(
            phase="cost",
            node=_COST.text,
            title="The cost",
            formulas=[r"J = \frac 1N \sum_n \mathcal L_n"],
            note=f"The mean loss of the batch's N {counted}: this step's point on the cost curve.",
            reads=[self._value(self._head.loss)],
            writes=[self._show(_COST, np.array([cost]))],
        )

    def _seed(self) -> Stop:
        balanced = self._step.emphasis is not self._step.shares
        return Stop(
            phase="backward",
            node=_COST.text,
            title="Start backward",
            formulas=[rf"d\mathcal L = \frac{{{'w_c' if balanced else 1}}}{{N}}"],
            note="From here on, d before a name is the slope of the cost along it: dZ is ∂J/∂Z."
            " The 1/N of the mean comes in now, so no later formula needs it."
            + (" To balance the classes, each example has its class's weight." * balanced),
            reads=[],
            writes=[self._gradient(self._head.loss)],
        )

    def _backward(self, operation: Operation) -> Stop:
        entry, gradients = entry_of(operation), self._run.gradients
        takers = [(i, node) for i, node in enumerate(operation.inputs) if node in gradients]
        formulas, note = [], entry.passes
        for index, node in takers:
            share = entry.backward[min(index, len(entry.backward) - 1)]
            summed = sum(user in gradients for user in node.consumers) > 1
            sign = r"\mathrel{+}=" if summed else "="
            formulas.append(self._fill(f"d$input {sign} {share}", operation, node))
            if summed:
                note += f" {self._text(node)} has several users: shown is the sum of their shares."
        used = [node for node in operation.inputs if _matters(node)]
        return Stop(
            phase="backward",
            node=self._text(operation),
            title=entry.title,
            formulas=[*formulas, *(self._fill(one, operation) for one in entry.where)],
            note=note,
            reads=[self._gradient(operation), *map(self._value, used)],
            writes=[self._gradient(node) for _, node in takers],
        )

    def _updates(self) -> Iterator[Stop]:
        step, spec = self._step, self._moment.spec
        trained = [node for node in self._names if isinstance(node, Parameter) and _matters(node)]
        before = {p: [self._value(p), self._gradient(p), *self._memory(p, "old")] for p in trained}
        step.descend()
        settings = settings_in_words(self._moment, step.update.rate[0])
        adjusted = spec.optimizer.clip_norm or any(value for _, value in spec.regularization)
        for parameter in trained:
            symbol, gradient = self._names[parameter], self._run.gradients[parameter]
            g = [self._show(_of("g", symbol), gradient, column=True)] if adjusted else []
            new = self._show(symbol, self._run[parameter], column=True, when="new")
            yield Stop(
                phase="update",
                node=symbol.text,
                title=f"Update by {spec.optimizer.model_config['title']}",
                formulas=update_formulas(spec, parameter, symbol),
                note=f"Number by number, with {settings}.",
                reads=before[parameter],
                writes=[*g, *self._memory(parameter, "new"), new],
            )

    def _memory(self, parameter: Parameter, when: str) -> list[str]:
        split, memory = self._step.weights.split, self._step.update.memory
        return [
            self._show(
                _of(name, self._names[parameter]), split(memory[name])[parameter], True, when
            )
            for name in sorted(memory, reverse=True)
        ]

    def _fill(self, formula: str, operation: Operation, taker: Node | None = None) -> str:
        inputs = [self._names[node].tex for node in operation.inputs]
        names = dict(zip("abc", inputs, strict=False)) | {
            "y": self._names[operation].tex,
            "inputs": ", ".join(inputs),
            "input": self._names[taker or operation].tex,
        }
        return re.sub(r"\$([a-z]+)", lambda found: names[found[1]], formula)

    def _text(self, node: Node) -> str:
        return self._names[node].text

    def _value(self, node: Node) -> str:
        return self._show(self._names[node], np.atleast_1d(self._run[node]), not node.batched)

    def _gradient(self, node: Node) -> str:
        gradient = self._run.gradients[node]
        return self._show(self._names[node].gradient, np.atleast_1d(gradient), not node.batched)

    def _show(self, symbol: Symbol, array: Array, column: bool = False, when: str = "") -> str:
        shown = excerpt(symbol, array, column, when)
        self._arrays[shown.name] = shown
        return shown.name


def _of(letter: str, parameter: Symbol) -> Symbol:
    """Such as V for dW[1]."""
    return replace(parameter.gradient, owner=letter)


def _matters(node: Node) -> bool:
    """Running statistics take no part in a step, and a plain number stands in its formula."""
    if isinstance(node, Constant):
        return bool(node.symbol or node.shape)
    return not isinstance(node, Parameter) or node.needs_gradient
