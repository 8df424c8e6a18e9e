"""Operations that move numbers about, or join them."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from nablab.engine.formula import Formula
from nablab.engine.graph import Kind, Node, Operation, Pass, Shape, usual_kind
from nablab.engine.native import Array, Matrix, Part, kernel, take
from nablab.engine.ops.arithmetic import Addition


class Reshape(Operation):
    """The same numbers in another shape, which is of its usual kind unless told. None is copied."""

    formula = Formula(
        "F", "Reshape", (r"$y = \operatorname{reshape}($a)",), (r"\operatorname{reshape}(d$y)",),
        "The same numbers, in another shape.", "The gradient is folded back into the old shape.",
    )  # fmt: skip

    def __init__(self, x: Node, shape: Shape, kind: Kind | None = None) -> None:
        if math.prod(shape) != x.size:
            raise ValueError(f"{x.shape} can't be reshaped to {shape}")
        super().__init__(shape, x, kind=kind or (usual_kind(shape) if x.batched else "tensor"))
        self.x = x

    @property
    def memory(self) -> int:
        return 0

    def forward(self, run: Pass) -> Array:
        x = run[self.x]
        return x.reshape(self.shape + x.shape[len(self.x.shape) :])

    def backward(self, run: Pass, gradient: Array) -> None:
        run.pass_back(self.x, gradient.reshape(run[self.x].shape))


class Selection(Operation):
    """Some of the input's numbers in a new order, none of them twice."""

    x: Node

    @abstractmethod
    def select(self, x: Array) -> Array:
        """What it does to one example, in NumPy."""

    def _places(self) -> Array:
        return self.select(np.arange(self.x.size).reshape(self.x.shape)).flatten()

    def forward(self, run: Pass) -> Array:
        y = run.result(self)
        take(run.columns(self, y), run.columns(self.x), self._places())
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        sources = np.full(self.x.size, -1)
        sources[self._places()] = np.arange(self.size)
        take(run.columns(self.x, run.gradient_buffer(self.x)), run.columns(self, dy), sources)


class Transpose(Selection):
    """Axis i of the result is axis `axes[i]` of the input. By default the last two are swapped."""

    formula = Formula(
        "T", "Transpose", (r"$y = $a^\top",), (r"{d$y}^\top",),
        "The same numbers, with their axes in another order.", "The gradient is turned back.",
    )  # fmt: skip

    def __init__(self, x: Node, axes: Sequence[int] | None = None, kind: Kind = "tensor") -> None:
        every = range(len(x.shape))
        self.x, self.axes = x, tuple(every[i] for i in axes or (*every[:-2], -1, -2))
        if sorted(self.axes) != list(every):
            raise ValueError(f"{axes} is no order for the axes of {x.shape}")
        super().__init__(tuple(x.shape[axis] for axis in self.axes), x, kind=kind)

    def select(self, x: Array) -> Array:
        return x.transpose(self.axes)


class Slice(Selection):
    """From `start` up to `stop`, along one axis."""

    formula = Formula(
        "C", "Slice", (r"$y = $a[i : j]",), (r"d$y \text{ at } [i : j] \text{, else } 0",),
        "A stretch along one axis is kept.", "What was left out gets no gradient from here.",
    )  # fmt: skip

    def __init__(self, x: Node, start: int, stop: int, axis: int = -1) -> None:
        self.x, self.start, self.stop, self.axis = x, start, stop, range(len(x.shape))[axis]
        if not 0 <= start < stop <= x.shape[axis]:
            raise ValueError(f"{x.shape} has no {start}:{stop} along axis {axis}")
        super().__init__((*x.shape[: self.axis], stop - start, *x.shape[self.axis + 1 :]), x)

    def explain(self) -> Formula:
        return replace(self.formula, where=(rf"i = {self.start}, \quad j = {self.stop}",))

    def select(self, x: Array) -> Array:
        return x.take(range(self.start, self.stop), self.axis)


class StopGradient(Operation):
    formula = Formula(
        "U", "Stop the gradient", ("$y = $a",), (),
        "The same numbers, but backpropagation will take them for constants.",
    )  # fmt: skip

    def __init__(self, x: Node) -> None:
        super().__init__(x.shape, x)
        self.x, self.needs_gradient = x, False

    def forward(self, run: Pass) -> Array:
        return run[self.x]

    def backward(self, run: Pass, gradient: Array) -> None:
        """Nothing gets through."""


class Add(Addition):
    """The sum that ends a residual block."""

    formula = Formula(
        "R", "Add the shortcut", ("$y = $a + $b",), ("d$y", "d$y"),
        "The block's input is added to its result.",
        "Both sides get the whole gradient, so it can't fade here.",
    )  # fmt: skip

    def __init__(self, shortcut: Node, branch: Node) -> None:
        if shortcut.shape != branch.shape:
            raise ValueError(f"{shortcut.shape} and {branch.shape} can't be added")
        super().__init__(shortcut, branch)
        self.shortcut, self.branch = shortcut, branch


class Concatenate(Operation):
    """Join along the channels. Each input gets back its own channels of the gradient."""

    formula = Formula(
        "C", "Join", (r"$y = [\, $inputs \,]",), (r"\text{its channels of } d$y",),
        "The parts are laid side by side, along the channels.",
        "Each part gets back its own channels of the gradient.",
    )  # fmt: skip

    def __init__(self, *parts: Node) -> None:
        if len({part.shape[:-1] for part in parts}) > 1:
            raise ValueError("only the channels may differ")
        super().__init__((*parts[0].shape[:-1], sum(part.shape[-1] for part in parts)), *parts)

    def forward(self, run: Pass) -> Array:
        joined = run.buffer(self.shape)
        for part, start in self._places():
            _copy_channels(joined, start, run[part], 0, part.shape[-1])
        return joined

    def backward(self, run: Pass, gradient: Array) -> None:
        for part, start in self._places():
            if run.wants(part):
                _copy_channels(run.gradient_buffer(part), 0, gradient, start, part.shape[-1])

    def _places(self) -> Iterator[tuple[Node, int]]:
        starts = accumulate((part.shape[-1] for part in self.inputs), initial=0)
        return zip(self.inputs, starts, strict=False)


def _copy_channels(target: Array, to: int, source: Array, start: int, count: int) -> None:
    """target[…, to : to + count, :] = source[…, start : start + count, :]."""
    batch = target.shape[-1]
    target, source = (x.reshape(-1, x.shape[-2] * batch) for x in (target, source))
    _copy(range(len(target)), target, to * batch, source, start * batch, count * batch)


@kernel
def _copy(part: Part, target: Matrix, to: int, source: Matrix, start: int, count: int) -> None:
    for p in part:
        into, taken = target[p, to:], source[p, start:]
        for i in range(count):
            into[i] = taken[i]
