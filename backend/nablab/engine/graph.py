"""A net is a graph of operations. A pass over it computes values, then gradients.

Building a graph allocates nothing: a node knows only its shape, which leaves out the batch.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from nablab.engine.native import Array, Flat, Part, kernel, temporary, transpose

Shape = tuple[int, ...]
Role = Literal["weights", "biases", "statistics"]
_default_graph: ContextVar[Graph] = ContextVar("default_graph")


class Graph:
    """The nodes made inside `with Graph():`, each after its inputs."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []

    def __enter__(self) -> Self:
        self._token = _default_graph.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _default_graph.reset(self._token)

    @property
    def parameters(self) -> list[Parameter]:
        return [node for node in self.nodes if isinstance(node, Parameter)]


class Node:
    def __init__(self, shape: Shape, needs_gradient: bool) -> None:
        self.shape, self.needs_gradient = shape, needs_gradient
        self.consumers: list[Operation] = []
        self.graph = _default_graph.get()
        self.graph.nodes.append(self)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Input(Node):
    """Numbers from outside: examples or their targets."""

    def __init__(self, shape: Shape, dtype: DTypeLike = np.float32, needs_gradient: bool = False):
        super().__init__(shape, needs_gradient)
        self.dtype = dtype


class Parameter(Node):
    """Numbers that the net keeps. Only weights are penalized; statistics aren't trained."""

    def __init__(
        self,
        name: str,
        shape: Shape,
        role: Role,
        initial: Callable[[np.random.Generator], ArrayLike] = lambda rng: 0,
    ) -> None:
        super().__init__(shape, needs_gradient=role != "statistics")
        self.name, self.role, self.initial = name, role, initial


class Operation(Node, ABC):
    """A node computed from others."""

    def __init__(self, shape: Shape, *inputs: Node) -> None:
        super().__init__(shape, any(node.needs_gradient for node in inputs))
        self.inputs = inputs
        for node in inputs:
            node.consumers.append(self)

    @property
    def memory(self) -> int:
        """At most how many numbers a pass holds for it per example: value, gradients, scratch."""
        return 2 * self.size + sum(n.size for n in self.inputs if not isinstance(n, Parameter))

    @abstractmethod
    def forward(self, run: Pass) -> Array:
        """Compute the value from those of the inputs."""

    @abstractmethod
    def backward(self, run: Pass, gradient: Array, /) -> None:
        """Given the cost's gradient at this node, give each input its share: the chain rule."""


def ancestors(*wanted: Node) -> list[Node]:
    """These nodes and all that they depend on, each after its inputs."""
    nodes, needed = wanted[0].graph.nodes, set(wanted)
    for node in reversed(nodes):
        if not needed.isdisjoint(node.consumers):
            needed.add(node)
    return [node for node in nodes if node in needed]


class Pass:
    """The values and gradients of a graph's nodes for one batch.

    Inside `with Tape():` the kernels that operations call are recorded rather than run. So the
    graph is walked once, and training replays the tape over the same arrays.
    """

    def __init__(
        self,
        batch: int,
        parameters: Mapping[Parameter, Array],
        parameter_gradients: Mapping[Parameter, Array] | None = None,
        *,
        training: bool = False,
        step: Array | None = None,
    ) -> None:
        self.batch, self.training = batch, training
        self.step = np.zeros(1, np.int64) if step is None else step  # changes between replays
        self.saved: dict[Operation, Any] = {}  # what a forward pass leaves for its backward pass
        self.gradients: dict[Node, Array] = {}
        self._fed: list[tuple[Array, Array]] = []
        self._values: dict[Node, Array] = dict(parameters.items())
        self._homes: dict[Node, Array] = dict((parameter_gradients or {}).items())
        self._shares: dict[Node, list[Array]] = defaultdict(list)

    def __getitem__(self, node: Node) -> Array:
        if isinstance(node, Input) and node not in self._values:
            self._values[node] = self.buffer(node.shape, node.dtype)
        return self._values[node]

    def buffer(
        self, shape: Shape, dtype: DTypeLike = np.float32, over: Array | None = None
    ) -> Array:
        """A new array to fill, with this shape for each example. See `temporary` for `over`."""
        return temporary((*shape, self.batch), dtype, over)

    def feed(self, node: Input, examples: Array) -> None:
        """Give an input its value from a matrix that has a row for each example."""
        self._values[node] = temporary((*node.shape, self.batch), optional=True)
        transpose(self[node].reshape(-1, self.batch), examples)
        self._fed.append((self[node], examples))

    def transposed(self, node: Node) -> Array:
        """Aᵀ. Where A was fed, that is the matrix it came from, which is quicker to read."""
        a = self[node]
        fed = (rows for value, rows in self._fed if np.may_share_memory(a, value))
        return next(fed, a.T) if a.ndim == 2 else a.mT

    def forward(self, *wanted: Node) -> None:
        """Compute the wanted nodes, and whatever they depend on."""
        for node in ancestors(*wanted):
            if isinstance(node, Operation) and node not in self._values:
                self._values[node] = node.forward(self)

    def backward(self, cost: Node, gradient: Array | None = None) -> None:
        """Backpropagation: a node's gradient is the sum of the shares from its consumers."""
        self.pass_back(cost, np.ones_like(self[cost]) if gradient is None else gradient)
        for node in reversed(cost.graph.nodes):
            if node.needs_gradient and node in self._shares:
                self.gradients[node] = self._total(node)
                if isinstance(node, Operation):
                    node.backward(self, self.gradients[node])

    def gradient_buffer(self, node: Node, over: Array | None = None) -> Array:
        """Where an operation writes its share of an input's gradient."""
        first = node in self._homes and node not in self._shares
        share = self._homes[node] if first else temporary(self[node].shape, over=over)
        self.pass_back(node, share)
        return share

    def pass_back(self, node: Node, share: Array) -> None:
        """Give an input a share that is computed already."""
        self._shares[node].append(share)

    def _total(self, node: Node) -> Array:
        total, *others = self._shares[node]
        for share in others:
            home = self._homes[node] if node in self._homes else temporary(total.shape, over=total)
            add(range(home.size), home, total, share)
            total = home
        return total


@kernel
def add(part: Part, total: Flat, a: Flat, b: Flat) -> None:
    for i in part:
        total[i] = a[i] + b[i]
