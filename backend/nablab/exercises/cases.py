"""Running a student's part and the engine on the same small arrays, and comparing them."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from nablab.engine.graph import Graph, Input, Node, Parameter, Pass
from nablab.engine.native import Array, zeros
from nablab.engine.ops.sequences import Lengths
from nablab.layers import BuildContext, Signal
from nablab.plugins.gradients import EXAMPLES, first_difference, likely_slip
from nablab.plugins.plugin import Instance, Plugin
from nablab.registry import LAYERS, LOSSES, OPTIMIZERS
from nablab.spec.losses import OutputLoss
from nablab.spec.optimizers import Descent

_TOLERANCE = 2e-4  # the engine works in float32
_STEPS, _RATE = 4, 0.1  # of an optimizer


class Case(Protocol):
    def check(self, plugin: Plugin) -> None:
        """Raises PluginError at the first number that differs."""


def batch(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).normal(size=(EXAMPLES, *shape))


def built_in(kind: str, **settings: Any) -> Callable[[Node], Node]:
    def build(x: Node) -> Node:
        signal = Signal(x, lengths=Lengths(x) if x.kind == "sequence" else None)
        context = BuildContext(0, EXAMPLES, padded=False, per_step=False, causal=False, name="1")
        return LAYERS[kind](**settings).build(signal, context).signal.node

    return build


def _single(array: Array) -> Array:
    copy = zeros(array.shape)
    copy[...] = array
    return copy


def _run(output: Node, values: Mapping[Node, Array], dy: Array) -> dict[Node, Array]:
    """The engine's value of `output`, and its gradients of the others, with the examples first."""
    parameters = {node: _single(x) for node, x in values.items() if isinstance(node, Parameter)}
    run = Pass(EXAMPLES, parameters, training=True)
    for node in values.keys() - parameters.keys():
        run[node][...] = np.moveaxis(values[node], 0, -1)
    run.forward(output)
    run.backward(output, _single(np.moveaxis(dy, 0, -1)))
    found = run.gradients | {output: run[output]}
    return {node: np.moveaxis(x, -1, 0) if node.batched else x for node, x in found.items()}


def _compare(
    made: Instance,
    method: str,
    name: str,
    given: Array,
    right: Array,
    hint: str,
    at: Array | None = None,
) -> None:
    given, slack = given.astype(float), _TOLERANCE * (abs(right) + 0.1 * abs(right).max() + 0.01)
    if (wrong := ~(abs(given - right) <= slack)).any():
        advice = " ".join(filter(None, [likely_slip(given, right, at, EXAMPLES), hint]))
        raise made.error(
            method, f"is wrong: {first_difference(name, given, right, wrong)}. {advice}"
        )


@dataclass(frozen=True)
class LayerCase:
    """For an activation too."""

    build: Callable[[Node], Node]
    x: Array
    hint: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    def check(self, plugin: Plugin) -> None:
        with Graph() as graph:
            output = self.build(x := Input(self.x.shape[1:], needs_gradient=True))
        rng, made = np.random.default_rng(1), plugin.make(self.settings)
        nodes = {p.name.removeprefix("1."): p for p in graph.parameters if p.needs_gradient}
        own, statistics = made.start(x.shape, rng)
        shapes = {name: node.shape for name, node in nodes.items()}
        if {name: array.shape for name, array in own.items()} != shapes:
            raise made.error("parameters", f"must stay as it was given, with the shapes {shapes}.")
        parameters = {name: rng.normal(0, 0.5, shape) for name, shape in shapes.items()}
        values: dict[Node, Array] = {p: np.zeros(p.shape) for p in graph.parameters}
        values |= {nodes[name]: array for name, array in parameters.items()}
        dy = batch(*output.shape, seed=2)
        right = _run(output, values | {x: self.x}, dy)
        y = made.forward(self.x, parameters, statistics, shape=dy.shape)
        letter = "a" if plugin.kind == "activation" else "y"
        _compare(made, "forward", letter, y, right[output], self.hint, self.x)
        gradients = made.backward(dy, self.x, parameters)
        for name, node in (*nodes.items(), ("x", x)):
            at = self.x if node is x else None
            _compare(
                made, "backward", made.gradient(name), gradients[name], right[node], self.hint, at
            )


@dataclass(frozen=True)
class LossCase:
    kind: str
    z: Array
    hint: str

    def check(self, plugin: Plugin) -> None:
        loss, classes, made = LOSSES[self.kind](type=self.kind), self.z.shape[1], plugin.make()
        assert isinstance(loss, OutputLoss)
        with Graph():
            z, y = Input((classes,), needs_gradient=True), Input((classes,))
            output = loss.of(z, z, y, "softmax")
        targets = np.eye(classes)[np.arange(EXAMPLES) % classes]
        right = _run(output, {z: self.z, y: targets}, np.ones(EXAMPLES))
        _compare(made, "forward", "loss", made.losses(self.z, targets), right[output], self.hint)
        _compare(made, "backward", "dz", made.slopes(self.z, targets), right[z], self.hint)


@dataclass(frozen=True)
class OptimizerCase:
    kind: str
    settings: Mapping[str, Any]
    hint: str

    def check(self, plugin: Plugin) -> None:
        optimizer, w = OPTIMIZERS[self.kind](**self.settings), batch(3)
        made, state = plugin.make(self.settings), dict[str, Any]()
        memory, rate = defaultdict[str, Array](lambda: zeros(w.size)), _single(np.array([_RATE]))
        for step in range(_STEPS):
            dw, change = batch(3, seed=step + 1), zeros(w.size)
            g, done = _single(dw.ravel()), np.array([step])
            optimizer.update(Descent(change, g, memory.__getitem__, w.size, rate, done, 0, list))
            new, state = made.fresh().update(w, dw, state, _RATE)
            name = f"at step {step + 1}, the change of w"
            _compare(made, "update", name, new - w, change.reshape(w.shape), self.hint)
            w = new


@dataclass(frozen=True)
class DropoutCase:
    """The engine draws another mask, so the student's own is read from the zeros."""

    rate: float

    def check(self, plugin: Plugin) -> None:
        made, x, dy = plugin.make({"rate": self.rate}), batch(1000), batch(1000, seed=1)
        y = made.fresh().forward(x, {}, {}, training=False, shape=x.shape)
        _compare(made, "forward", "y", y, x, "Unless `training` is true, x passes untouched.")
        other = made.fresh().forward(x, {}, {}, seed=(1,), shape=x.shape)
        again = made.fresh().forward(x, {}, {}, shape=x.shape)
        y = made.forward(x, {}, {}, shape=x.shape)
        kept = y != 0
        if abs(1 - kept.mean() - self.rate) > 0.04:
            problem = f"drops {1 - kept.mean():.0%} of the numbers at a rate of {self.rate}."
            raise made.error("forward", f"{problem} The rate is the chance of being dropped.")
        if not np.array_equal(y, again) or np.array_equal(y, other):
            raise made.error("forward", "must draw its mask from `rng`.")
        if (kept == kept[0]).all():
            raise made.error("forward", "must draw a mask of its own for each example.")
        mask = kept / (1 - self.rate)
        _compare(made, "forward", "y", y, x * mask, "The survivors are divided by 1 - rate.")
        dx = made.backward(dy, x, {})["x"]
        _compare(made, "backward", "dx", dx, dy * mask, "Use the mask and the scale of `forward`.")
