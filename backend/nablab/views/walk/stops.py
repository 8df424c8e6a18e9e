"""The stops of a walk through one step: forward, the cost, backward, and the update."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from nablab.engine.formula import Stage
from nablab.engine.graph import Constant, Node, Operation, Parameter, ancestors
from nablab.engine.native import Array
from nablab.spec import RunSpec
from nablab.spec.optimizers import Adam, AdamW, Moments, Optimizer
from nablab.spec.settings import extras_of
from nablab.tasks import Objective
from nablab.training.state import ProbeStep, TrainState
from nablab.views.walk.notation import Excerpt, Symbol, excerpt, formula_of, number, symbols

Starts = Mapping[str, Sequence[int]]  # by an array's name: where its excerpt begins on each axis
_Direction = Literal["forward", "backward"]
_NORM = Symbol("‖g‖")
_PLACEHOLDERS = "abc"  # the inputs that a formula can name
_LETTERS = {
    "beta": "β",
    "beta1": "β₁",
    "beta2": "β₂",
    "epsilon": "ε",
    "weight_decay": "d",
    "clip_norm": "c",
}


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
    step: int = Field(description="The step that is walked through: the next after the state.")
    batch: int
    cost: float | None
    nodes: list[GraphNode] = Field(description="Each after its inputs.")
    stops: list[Stop]
    arrays: dict[str, Excerpt]


def walk(state: TrainState, example: int = 0, starts: Starts | None = None) -> Walk:
    """Its excerpts begin at that `example` of the batch."""
    with np.errstate(all="ignore"):  # it may be the step at which the run diverges
        return _Walker(state, example, starts or {}).walk()


class _Walker:
    def __init__(self, state: TrainState, example: int, starts: Starts) -> None:
        self._state, self._step = state, ProbeStep(state)
        self._example, self._starts = example, starts
        self._run, self._head = self._step.run, self._step.network.head
        self._names = symbols(self._step.network)
        self._operations = [node for node in self._names if isinstance(node, Operation)]
        self._term_names: dict[tuple[Node, str], Symbol] = {}
        self._arrays: dict[str, Excerpt] = {}
        self._objectives, self._turn = self._step.network.objectives, 0

    @property
    def _objective(self) -> Objective:
        return self._objectives[self._turn]

    @property
    def _cost_symbol(self) -> Symbol:
        return Symbol("J", primes=self._turn)

    def walk(self) -> Walk:
        self._step.forward()
        self._run.forward(self._head.output)
        cost = np.float32(self._step.cost(self._step.shares))
        stops, costs, known = [self._batch()], [], set[Node]()
        for turn, objective in enumerate(self._objectives):
            self._turn = turn
            used = set(ancestors(objective.loss, self._head.output))
            self._step.compute(objective.loss)
            fresh = [node for node in self._operations if node in used and node not in known]
            stops += [*self._through("forward", fresh), self._cost()]
            self._step.backward(self._turn)
            reached = [node for node in reversed(self._operations) if node in self._run.gradients]
            stops += [self._seed(), *self._through("backward", reached), *self._updates()]
            known = (known | used) - set(self._run.gradients)  # the update has changed those
            name, loss = self._cost_symbol.text, self._text(objective.loss)
            costs.append(GraphNode(name=name, kind="operation", inputs=[loss]))
        return Walk(
            step=self._state.step + 1,
            batch=self._run.batch,
            cost=number(cost),
            nodes=[*(self._node(node) for node in self._names if _matters(node)), *costs],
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

    def _through(self, phase: _Direction, operations: list[Operation]) -> Iterator[Stop]:
        for operation in operations:
            formula, forward = formula_of(operation), phase == "forward"
            if stages := formula.forward_stages if forward else formula.backward_stages:
                terms = self._terms(operation)
                yield from (self._stage(phase, operation, stage, terms) for stage in stages)
            else:
                yield self._forward(operation) if forward else self._backward(operation)

    def _stage(
        self, phase: _Direction, operation: Operation, stage: Stage, terms: dict[str, str]
    ) -> Stop:
        nodes = dict(zip(_PLACEHOLDERS, operation.inputs, strict=False)) | {"y": operation}
        arrays = terms | {f"${key}": self._value(node) for key, node in nodes.items()}
        arrays |= {
            f"d${k}": self._gradient(n) for k, n in nodes.items() if n in self._run.gradients
        }
        formulas = (*stage.formulas, *formula_of(operation).where)
        return Stop(
            phase=phase,
            node=self._text(operation),
            title=stage.title,
            formulas=[self._fill(one, operation) for one in formulas],
            note=stage.note,
            reads=[arrays[name] for name in stage.reads if name in arrays],
            writes=[arrays[name] for name in stage.writes if name in arrays],
        )

    def _forward(self, operation: Operation) -> Stop:
        formula = formula_of(operation)
        return Stop(
            phase="cost" if operation is self._objective.loss else "forward",
            node=self._text(operation),
            title=formula.title,
            formulas=[self._fill(one, operation) for one in (*formula.forward, *formula.where)],
            note=formula.does,
            reads=[
                *map(self._value, filter(_matters, operation.inputs)),
                *self._terms(operation).values(),
            ],
            writes=[self._value(operation)],
        )

    def _cost(self) -> Stop:
        real, loss, net = self._step.shares != 0, self._objective.loss, self._objective.name
        cost = np.float32(self._step.cost(self._step.shares, loss))
        role = f"what the {net} descends" if net else "this step's point on the cost curve"
        since = " It is measured after the update just made." * (self._turn > 0)
        counted = "real steps" if self._head.lengths else "examples"
        mask = [self._show(Symbol("real"), real.astype("f"), loss)] if self._head.lengths else []
        return Stop(
            phase="cost",
            node=self._cost_symbol.text,
            title=f"The {net}'s cost" if net else "The cost",
            formulas=[rf"J = \frac 1N \sum_n \mathcal L_n, \quad N = {real.sum()}"],
            note=f"The mean loss of the batch's N {counted}: {role}.{since}",
            reads=[self._value(loss), *mask],
            writes=[self._show(self._cost_symbol, np.array([cost]))],
        )

    def _seed(self) -> Stop:
        balanced = self._step.emphasis is not self._step.shares
        return Stop(
            phase="backward",
            node=self._cost_symbol.text,
            title="Start backward",
            formulas=[rf"d\mathcal L = \frac{{{'w_c' if balanced else 1}}}{{N}}"],
            note="From here on, d before a name is the slope of the cost along it: dZ is ∂J/∂Z."
            " The 1/N of the mean comes in now, so no later formula needs it."
            + (" To balance the classes, each example has its class's weight." * balanced),
            reads=[],
            writes=[self._gradient(self._objective.loss)],
        )

    def _backward(self, operation: Operation) -> Stop:
        formula, gradients = formula_of(operation), self._run.gradients
        takers = [(i, node) for i, node in enumerate(operation.inputs) if node in gradients]
        formulas, note = [], formula.passes
        for index, node in takers:
            share = formula.backward[min(index, len(formula.backward) - 1)]
            summed = sum(user in gradients for user in node.consumers) > 1
            sign = r"\mathrel{+}=" if summed else "="
            formulas.append(self._fill(f"d$input {sign} {share}", operation, node))
            if summed:
                note += f" {self._text(node)} has several users: shown is the sum of their shares."
        formulas += [self._fill(one, operation) for one in formula.where]
        written = " ".join(formulas)

        def is_named(node: Node) -> bool:
            return bool(re.search(f"(?<!d){re.escape(self._names[node].tex)}", written))

        used = [
            node for node in operation.inputs if node.batched or (_matters(node) and is_named(node))
        ]
        used += [operation] * is_named(operation)
        return Stop(
            phase="backward",
            node=self._text(operation),
            title=formula.title,
            formulas=formulas,
            note=note,
            reads=[
                self._gradient(operation),
                *map(self._value, used),
                *self._terms(operation).values(),
            ],
            writes=[self._gradient(node) for _, node in takers],
        )

    def _updates(self) -> Iterator[Stop]:
        step, spec = self._step, self._state.spec
        trained = [n for n in self._names if isinstance(n, Parameter) and n in self._run.gradients]
        before = {p: [self._value(p), self._gradient(p), *self._memory(p, "old")] for p in trained}
        clipped = spec.optimizer.clip_norm is not None
        if clipped:
            yield self._norm(trained)
        step.descend(self._turn)
        settings = _settings_in_words(self._state, step.update.rate[0])
        adjusted = clipped or any(value for _, value in spec.regularization)
        for parameter in trained:
            symbol, gradient = self._names[parameter], self._run.gradients[parameter]
            g = [self._show(_of("g", symbol), gradient)] if adjusted else []
            new = self._show(symbol, self._run[parameter], when="new")
            yield Stop(
                phase="update",
                node=symbol.text,
                title=f"Update by {spec.optimizer.model_config['title']}",
                formulas=_update_formulas(spec, parameter, symbol),
                note=f"Number by number, with {settings}.",
                reads=before[parameter] + [self._name(_NORM)] * clipped,
                writes=[*g, *self._memory(parameter, "new"), new],
            )

    def _norm(self, trained: list[Parameter]) -> Stop:
        update = self._step.update
        plain = update.gradient.copy()
        update.penalize(self._turn)
        lengths = [np.linalg.norm(self._run.gradients[p].astype(float)) for p in trained]
        update.gradient[:] = plain  # the update adds the penalty itself
        parts = zip(trained, np.array(lengths, np.float32)[:, None], strict=True)
        return Stop(
            phase="update",
            node=self._cost_symbol.text,
            title="The norm of all gradients",
            formulas=[r"n = \sqrt{\sum g^2}, \quad \lVert g \rVert = \sqrt{\sum n^2}"],
            note="Each parameter's gradient g, with that of any penalty, has a length n. Clipping"
            " measures them all together, so it shortens the step without turning it.",
            reads=[self._show(_of("n", self._names[p]), length) for p, length in parts],
            writes=[self._show(_NORM, np.array([np.linalg.norm(lengths)], np.float32))],
        )

    def _memory(self, parameter: Parameter, when: str) -> list[str]:
        split, memory = self._step.weights.split, self._step.update.memory
        return [
            self._show(_of(name, self._names[parameter]), split(memory[name])[parameter], when=when)
            for name in sorted(memory, reverse=True)
        ]

    def _terms(self, operation: Operation) -> dict[str, str]:
        """The name under which each is shown, by its letter."""
        shown, axes = {}, formula_of(operation).term_axes
        for letter, array in operation.terms(self._run).items():
            if (operation, letter) not in self._term_names:
                taken = {one.text for one in (*self._names.values(), *self._term_names.values())}
                taken |= {one.gradient.text for one in self._names.values()}
                tries = (Symbol(letter, self._names[operation].layer, n) for n in itertools.count())
                self._term_names[operation, letter] = next(s for s in tries if s.text not in taken)
            like = operation if array.shape[-1] == self._run.batch else None
            shown[letter] = self._show(self._term_names[operation, letter], array, like, axes=axes)
        return shown

    def _fill(self, formula: str, operation: Operation, taker: Node | None = None) -> str:
        inputs = [self._names[node].tex for node in operation.inputs]
        names = dict(zip(_PLACEHOLDERS, inputs, strict=False)) | {
            "y": self._names[operation].tex,
            "inputs": ", ".join(inputs),
            "input": self._names[taker or operation].tex,
        }
        return re.sub(r"\$([a-z]+)", lambda found: names[found[1]], formula)

    def _text(self, node: Node) -> str:
        return self._names[node].text

    def _value(self, node: Node) -> str:
        return self._show(self._names[node], self._run[node], node)

    def _gradient(self, node: Node) -> str:
        return self._show(self._names[node].gradient, self._run.gradients[node], node)

    def _name(self, symbol: Symbol, when: str = "") -> str:
        """A later objective has arrays of its own, as the earlier update has changed the net."""
        turn = f" ({self._objective.name or self._turn + 1})" * (self._turn > 0)
        return f"{symbol.text} {when}".strip() + turn

    def _show(
        self,
        symbol: Symbol,
        array: Array,
        like: Node | None = None,
        when: str = "",
        axes: Sequence[str] = (),
    ) -> str:
        """`like` has the array's axes, and `when` tells old values from new ones."""
        name = self._name(symbol, when)
        example = self._example if like and like.batched else None
        kind = like.kind if like and array.ndim == len(like.shape) + 1 else "tensor"
        self._arrays[name] = excerpt(name, array, kind, example, self._starts.get(name, ()), axes)
        return name


def _of(letter: str, parameter: Symbol) -> Symbol:
    """Such as V for dW[1]."""
    return replace(parameter.gradient, owner=letter)


def _matters(node: Node) -> bool:
    """A plain number stands in its formula, and running statistics are in none."""
    if isinstance(node, Constant):
        return bool(node.symbol or node.shape)
    if isinstance(node, Parameter) and node.role == "statistics":
        return any(node in user.inputs[: len(_PLACEHOLDERS)] for user in node.consumers)
    return True


def _update_formulas(spec: RunSpec, parameter: Parameter, symbol: Symbol) -> list[str]:
    how, penalized = spec.optimizer, parameter.role == "weights"
    gradient = "g = dW"
    if penalized and spec.regularization.l1:
        gradient += r" + \frac{\lambda_1}{m} \operatorname{sign} W"
    if penalized and spec.regularization.l2:
        gradient += r" + \frac{\lambda_2}{m} W"
    formulas = [gradient]
    if how.clip_norm is not None:
        formulas.append(extras_of(Optimizer.model_fields["clip_norm"])["x-formula"])
    if isinstance(how, AdamW) and penalized:
        formulas.append(r"W \leftarrow W - \alpha \, d \cdot W")
    if isinstance(how, Moments):
        correction = extras_of(Moments.model_fields["bias_correction"])["x-formula"]
        formulas.append(_rule(Adam))
        formulas.append(correction if how.bias_correction else r"\hat V = V, \hat S = S")
    else:
        formulas.append(_rule(type(how)))
    return [re.sub("W", lambda _: symbol.tex, formula) for formula in formulas]


def _settings_in_words(state: TrainState, rate: float) -> str:
    how = state.spec.optimizer
    settings = {"α": rate} | {
        _LETTERS[name]: x for name, x in how if name in _LETTERS and x is not None
    }
    for letter, (_, strength) in zip(("λ₁/m", "λ₂/m"), state.spec.regularization, strict=True):
        if strength:
            settings[letter] = strength / state.dataset.outline.train_examples
    words = [f"{letter} = {value:.6g}" for letter, value in settings.items()]
    if isinstance(how, Moments):
        words.append(f"t = {state.step + 1 - state.optimizer_since:,}")
    return ", ".join(words)


def _rule(optimizer: type[Optimizer]) -> str:
    extras: Any = optimizer.model_config["json_schema_extra"]
    return str(extras["x-formula"])
