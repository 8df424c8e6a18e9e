"""Feeding a net one token at a time, as writing does, without reading the earlier ones again.

The net is built for a single step. The few operations that need more than that step keep what
they need: attention its keys and values, a convolution its inputs, a recurrent cell its state.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial, singledispatch
from typing import TYPE_CHECKING

import numpy as np

from nablab.data import PADDING
from nablab.engine.graph import Node, Operation, Pass, ancestors
from nablab.engine.native import Array, Tape, python_call
from nablab.engine.ops.attention import AddPositions, Attention, Rotary, frequencies
from nablab.engine.ops.recurrence import Recurrence
from nablab.engine.ops.sequences import Neighbours

if TYPE_CHECKING:
    from nablab.training import Model

# An operation's value at step t, as (features, N).
AtStep = Callable[[int], Array]


class Decoder(ABC):
    def __init__(self, model: "Model", count: int, steps: int, at_once: int) -> None:
        self._seen, self._t = np.full((count, steps), PADDING, np.int32), 0
        self._source, self._model = model.weights, model.fitted_to(self._seen[:, :at_once])

    @abstractmethod
    def __call__(self, tokens: Array) -> Array:
        """Take the next token of each text, and give the outputs there: (texts, tokens)."""

    def restart(self) -> None:
        """Begin other texts, with the model's weights as they are now."""
        self._seen[:], self._t = PADDING, 0
        self._model.weights.values[:] = self._source.values


def decoder(model: "Model", count: int, steps: int) -> Decoder:
    """For `count` texts of up to so many steps."""
    steps = min(steps, model.network.window or steps)
    return (CachingDecoder if can_cache(model) else RereadingDecoder)(model, count, steps)


def can_cache(model: "Model") -> bool:
    """Whether a later token leaves the values of the earlier steps as they were."""
    operations = (n for n in ancestors(model.network.head.output) if isinstance(n, Operation))
    return not any(operation.sees_ahead for operation in operations)


def tempered(outputs: Array, temperature: float, top_k: int | None = None) -> Array:
    """The chances with which each token is drawn: softmax(log(outputs) / T) over the top k."""
    scores = np.log(np.nan_to_num(outputs.astype(float)).clip(1e-30, 1e30))
    ranks = (-scores).argsort(kind="stable").argsort()
    kept = ranks < ((top_k or scores.shape[-1]) if temperature else 1)
    weights = kept * np.exp((scores - scores.max(-1, keepdims=True)) / max(temperature, 1e-6))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


class CachingDecoder(Decoder):
    """When its window is full, the oldest half is dropped and the rest is read again.

    Every step would otherwise shift all positions, and so change all keys and values.
    """

    def __init__(self, model: "Model", count: int, steps: int) -> None:
        super().__init__(model, count, steps, 1)
        run, network = Pass(count, self._model.weights.arrays), self._model.network
        with Tape() as self._tape:
            for node in ancestors(network.head.output):
                if at_step := _at_step(node, run, steps):
                    run.give(node, value := run.buffer(node.shape))
                    python_call(partial(self._fill, value, at_step))
                else:
                    run.forward(node)
        self._tokens, self._outputs = run[network.input], run[network.head.output]
        self._cells = [kept for op, kept in run.saved.items() if isinstance(op, Recurrence)]

    def _fill(self, value: Array, at_step: AtStep) -> None:
        with np.errstate(all="ignore"):  # a diverged net overflows
            value[0] = at_step(self._t)

    def __call__(self, tokens: Array) -> Array:
        if self._t == self._seen.shape[1]:
            newer, self._t = self._seen[:, (self._t + 1) // 2 :].copy(), 0
            for earlier in newer.T:
                self(earlier)
        self._tokens[0] = self._seen[:, self._t] = tokens
        for kept in self._cells:
            for state in kept.a, kept.memory:
                state[0] = state[1] if self._t else 0
        self._tape.replay()
        self._t += 1
        return np.array(self._outputs[0].T)


class RereadingDecoder(Decoder):
    """For a net whose steps see later ones, so that each new token changes them all."""

    def __init__(self, model: "Model", count: int, steps: int) -> None:
        super().__init__(model, count, steps, steps)
        self._probe = self._model.probe_values([self._model.network.head.output], self._seen, count)

    def __call__(self, tokens: Array) -> Array:
        if self._t == self._seen.shape[1]:
            self._seen[:, :-1], self._t = self._seen[:, 1:].copy(), self._t - 1
        self._seen[:, self._t] = tokens
        self._t += 1
        return self._probe()[0][:, self._t - 1].copy()


@singledispatch
def _at_step(node: Node, run: Pass, steps: int) -> AtStep | None:
    """None for a node that does the same at every step, and needs no other."""
    return None


@_at_step.register
def _attention(node: Attention, run: Pass, steps: int) -> AtStep:
    shape = (node.heads, node.depth, run.batch)
    q, k, v = (run[x].reshape(shape) for x in (node.q, node.k, node.v))
    keys, values = np.empty((2, steps, *shape), np.float32)

    def attend(t: int) -> Array:
        keys[t], values[t] = k, v
        scores = node.factor * np.einsum("hdn,thdn->thn", q, keys[: t + 1])
        p = np.exp(scores - scores.max(axis=0))
        mixed: Array = np.einsum("thn,thdn->hdn", p / p.sum(axis=0), values[: t + 1])
        return mixed.reshape(-1, run.batch)

    return attend


@_at_step.register
def _neighbours(node: Neighbours, run: Pass, steps: int) -> AtStep:
    [x], offsets = run[node.x], np.array(node.offsets)
    inputs = np.zeros((steps + 1, *x.shape), np.float32)  # the last stays 0, for before the start

    def gather(t: int) -> Array:
        inputs[t] = x
        return np.asarray(inputs[np.maximum(t + offsets, -1)].reshape(-1, run.batch))

    return gather


@_at_step.register
def _positions(node: AddPositions, run: Pass, steps: int) -> AtStep:
    [x], table = run[node.x], run[node.table]
    return lambda t: x + table[t, :, None]


@_at_step.register
def _rotary(node: Rotary, run: Pass, steps: int) -> AtStep:
    a, b = run[node.x].reshape(node.heads, 2, -1, run.batch).swapaxes(0, 1)
    angles = np.outer(np.arange(steps), frequencies(node.depth))[..., None]
    cos, sin = np.cos(angles), np.sin(angles)

    def turn(t: int) -> Array:
        halves = a * cos[t] - b * sin[t], a * sin[t] + b * cos[t]
        return np.stack(halves, axis=1).reshape(-1, run.batch)

    return turn
