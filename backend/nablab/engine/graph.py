"""A net is a graph of operations. A pass over it computes values, then gradients.

Building a graph allocates nothing: a node knows only its shape, which leaves out the batch.
"""

from __future__ import annotations

import inspect
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from nablab.engine.formula import Formula
from nablab.engine.native import Array, add, examples_last, stretch, temporary

Shape = tuple[int, ...]
# A row is (features,), a sequence (steps, features), an image (H, W, channels) and tokens (steps,).
# A tensor is anything else, such as a parameter, a loss or a sequence that is cut into heads.
Kind = Literal["row", "sequence", "image", "tokens", "tensor"]
Role = Literal["weights", "biases", "statistics"]
_default_graph: ContextVar[Graph] = ContextVar("default_graph")


class Graph:
    """The nodes made inside `with Graph():`, each after its inputs."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.shared: dict[str, Parameter] = {}

    def __enter__(self) -> Self:
        self._token = _default_graph.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _default_graph.reset(self._token)

    @property
    def parameters(self) -> list[Parameter]:
        return [node for node in self.nodes if isinstance(node, Parameter)]

    @contextmanager
    def sharing_parameters(self) -> Iterator[None]:
        """Layers that are built a second time in here get the parameters of the first."""
        self.shared = {parameter.name: parameter for parameter in self.parameters}
        yield
        self.shared = {}


class Node:
    """A value. `a + b`, `a - b`, `a * b`, `a / b` and `a @ b` add operations to the graph."""

    batched = True  # whether each example has its own
    symbol = title = ""

    def __init__(self, shape: Shape, needs_gradient: bool, kind: Kind = "tensor") -> None:
        self.shape, self.needs_gradient, self.kind = shape, needs_gradient, kind
        self.consumers: list[Operation] = []
        self.graph = _default_graph.get()
        self.graph.nodes.append(self)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def named(self, symbol: str, title: str = "") -> Self:
        """Say what the walk through a step calls it, such as "μ" and "The mean"."""
        self.symbol, self.title = symbol, title
        return self

    def __add__(self, other: Node | float) -> Node:
        return _arithmetic("Addition", self, other)

    def __radd__(self, other: float) -> Node:
        return _arithmetic("Addition", other, self)

    def __sub__(self, other: Node | float) -> Node:
        return _arithmetic("Subtraction", self, other)

    def __rsub__(self, other: float) -> Node:
        return _arithmetic("Subtraction", other, self)

    def __mul__(self, other: Node | float) -> Node:
        return _arithmetic("Multiplication", self, other)

    def __rmul__(self, other: float) -> Node:
        return _arithmetic("Multiplication", other, self)

    def __truediv__(self, other: Node | float) -> Node:
        return _arithmetic("Division", self, other)

    def __rtruediv__(self, other: float) -> Node:
        return _arithmetic("Division", other, self)

    def __matmul__(self, other: Node) -> Node:
        return _arithmetic("Product", self, other)

    def __neg__(self) -> Node:
        return -1 * self


def _arithmetic(name: str, *operands: Node | float) -> Node:
    operation = getattr(import_module("nablab.engine.ops.arithmetic"), name)  # it imports this file
    result: Node = operation(*(x if isinstance(x, Node) else Constant(x) for x in operands))
    return result


def usual_kind(shape: Shape) -> Kind:
    """What numbers of this shape are taken for, where nobody says otherwise."""
    kinds: dict[int, Kind] = {1: "row", 2: "sequence", 3: "image"}
    return kinds.get(len(shape), "tensor")


class Input(Node):
    """Numbers from outside: examples or their targets."""

    def __init__(
        self,
        shape: Shape,
        dtype: DTypeLike = np.float32,
        needs_gradient: bool = False,
        kind: Kind | None = None,
    ) -> None:
        tokens = len(shape) == 1 and np.issubdtype(dtype, np.integer)
        super().__init__(shape, needs_gradient, kind or ("tokens" if tokens else usual_kind(shape)))
        self.dtype = dtype


class Constant(Node):
    """Numbers that never change, and are the same for every example."""

    batched = False

    def __init__(self, value: ArrayLike) -> None:
        self.value = np.array(value, np.float32, order="C")
        super().__init__(self.value.shape, needs_gradient=False)


class Parameter(Node):
    """Numbers that the net keeps. Only weights are penalized; statistics aren't trained."""

    batched = False

    def __new__(cls, name: str, *_: Any, **__: Any) -> Parameter:
        return _default_graph.get().shared.get(name) or super().__new__(cls)

    def __init__(
        self,
        name: str,
        shape: Shape,
        role: Role,
        initial: Callable[[np.random.Generator], ArrayLike] = lambda rng: 0,
    ) -> None:
        if name not in _default_graph.get().shared:
            super().__init__(shape, needs_gradient=role != "statistics")
            self.name, self.role, self.initial = name, role, initial
            self.frozen = False


class Operation(Node, ABC):
    """A node computed from others. Unless told, it is of the kind of an input with as many axes."""

    formula: ClassVar[Formula]
    sees_ahead = False  # in a causal net: whether a step's value may depend on later steps

    def __init__(self, shape: Shape, *inputs: Node, kind: Kind | None = None) -> None:
        alike = (x.kind for x in inputs if x.batched and len(x.shape) == len(shape))
        kind = kind or next(alike, "row" if len(shape) == 1 else "tensor")
        super().__init__(shape, any(node.needs_gradient for node in inputs), kind)
        self.inputs, self.batched = inputs, any(node.batched for node in inputs)
        for node in inputs:
            node.consumers.append(self)

    @property
    def memory(self) -> int:
        """At most how many numbers a pass holds for it per example: value, gradients, scratch."""
        return 2 * self.size + sum(n.size for n in self.inputs if n.batched)

    @property
    def kept(self) -> int:
        """At most how many of those last from its forward pass until its backward pass."""
        return max(self.memory - self.size - sum(n.size for n in self.inputs if n.batched), 0)

    def scratch(self, batch: int) -> tuple[int, int]:
        """At most how many more it needs for a whole batch: while it goes forward, and back."""
        return 0, 0

    def explain(self) -> Formula:
        """Its `formula`, with whatever is particular to this node. Failing that, a plain one."""
        if hasattr(self, "formula"):
            return self.formula
        name = type(self).__name__
        return Formula(
            "U",
            name,
            (r"$y = \operatorname{" + name.replace("_", r"\_") + "}($inputs)",),
            (r"d$y \, \frac{\partial $y}{\partial $input}",),
            inspect.cleandoc(self.__doc__ or "").partition("\n\n")[0],
            "The chain rule hands each input its share of the gradient.",
        )

    def terms(self, run: Pass) -> dict[str, Array]:
        """What its formulas name besides its inputs, such as a mask, from a pass that has run."""
        return {}

    @abstractmethod
    def forward(self, run: Pass) -> Array:
        """Compute the value from those of the inputs."""

    @abstractmethod
    def backward(self, run: Pass, gradient: Array, /) -> None:
        """Given the cost's gradient at this node, give each input its share: the chain rule."""


def freeze(nodes: list[Node]) -> None:
    """Hold these nodes' parameters still. Call it before anything is built on them."""
    for node in nodes:
        if isinstance(node, Parameter):
            node.frozen, node.needs_gradient = True, False
        elif isinstance(node, Operation):
            node.needs_gradient &= any(x.needs_gradient for x in node.inputs)


def ancestors(*wanted: Node, known: Container[Node] = ()) -> list[Node]:
    """These nodes and all that they depend on, each after its inputs, back to any `known` ones."""
    nodes, needed = wanted[0].graph.nodes, set(wanted)
    for node in reversed(nodes):
        if any(user in needed and user not in known for user in node.consumers):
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
        noisy: bool = False,
        step: Array | None = None,
    ) -> None:
        self.batch, self.training = batch, training
        self.noisy = noisy or training  # whether `Noise` draws its numbers
        self.step = np.zeros(1, np.int64) if step is None else step  # changes between replays
        self.saved: dict[Operation, Any] = {}  # what a forward pass leaves for its backward pass
        self.gradients: dict[Node, Array] = {}
        self._values: dict[Node, Array] = dict(parameters.items())
        self._homes: dict[Node, Array] = dict((parameter_gradients or {}).items())
        self._shares: dict[Node, list[Array]] = defaultdict(list)
        self._skipped: set[Node] = set()

    def __getitem__(self, node: Node) -> Array:
        if isinstance(node, Constant):
            return node.value
        if isinstance(node, Input) and node not in self._values:
            self._values[node] = self.buffer(node.shape, node.dtype)
        return self._values[node]

    def buffer(self, shape: Shape, dtype: DTypeLike = np.float32) -> Array:
        """A new array to fill, with this shape for each example."""
        return temporary((*shape, self.batch), dtype)

    def result(self, node: Node) -> Array:
        """A new array in the shape of a node's value, with a batch axis if it has one."""
        return self.buffer(node.shape) if node.batched else temporary(node.shape)

    def columns(self, node: Node, array: Array | None = None) -> Array:
        """A node's value, or an array like it, with a batch axis: of length 1 if it had none."""
        array = self[node] if array is None else array
        return array if node.batched else array[..., None]

    def feed(self, node: Node, examples: Array) -> None:
        """Give a node its value from a matrix that has a row for each example."""
        self._values[node] = examples_last(self.buffer(node.shape), examples)

    def give(self, node: Node, value: Array) -> None:
        """Set any node's value, such as an autoencoder's code, so that it isn't computed."""
        self._values[node] = value

    def forward(self, *wanted: Node) -> None:
        """Compute the wanted nodes, and whatever they depend on."""
        for node in ancestors(*wanted, known=self._values):
            if isinstance(node, Operation) and node not in self._values:
                self._values[node] = node.forward(self)

    def forget(self, changed: Collection[Parameter]) -> None:
        """Have the next `forward` compute afresh whatever depends on these parameters."""
        for node in _descendants(next(iter(changed)).graph.nodes, changed) - set(changed):
            self._values.pop(node, None)

    def backward(
        self, cost: Node, gradient: Array | None = None, only: Collection[Node] | None = None
    ) -> None:
        """Backpropagation: a node's gradient is the sum of the shares from its consumers.

        Given `only` some parameters or inputs, it skips whatever their gradients don't need.
        One forward pass can serve several backward ones.
        """
        nodes = cost.graph.nodes
        self._skipped = set() if only is None else set(nodes) - _descendants(nodes, only)
        self._shares.clear()
        self.gradients.clear()
        self.pass_back(cost, np.ones_like(self[cost]) if gradient is None else gradient)
        for node in filter(self.wants, reversed(nodes)):
            if node in self._shares:
                self.gradients[node] = self._total(node)
                if isinstance(node, Operation):
                    node.backward(self, self.gradients[node])
            elif node in self._homes:  # the cost doesn't depend on it
                stretch(self._homes[node], 0)

    def wants(self, node: Node) -> bool:
        """Whether this backward pass needs the node's gradient."""
        return node.needs_gradient and node not in self._skipped

    def gradient_buffer(self, node: Node) -> Array:
        """Where an operation writes its share of an input's gradient."""
        first = node in self._homes and node not in self._shares and self.wants(node)
        share = self._homes[node] if first else temporary(self[node].shape)
        self.pass_back(node, share)
        return share

    def pass_back(self, node: Node, share: Array) -> None:
        """Give an input a share that is computed already."""
        self._shares[node].append(share)

    def _total(self, node: Node) -> Array:
        total, *others = self._shares[node]
        home = self._homes.get(node)
        for share in others:
            both = temporary(total.shape) if home is None else home
            add(both, total, share)
            total = both
        return total if home is None or total is home else stretch(home, total)


def _descendants(nodes: list[Node], roots: Collection[Node]) -> set[Node]:
    """The roots, and all that a gradient can pass through on its way to them."""
    found = set(roots)
    for node in nodes:
        if node in found and node.needs_gradient:
            found.update(node.consumers)
    return found
