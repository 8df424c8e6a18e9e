"""Operations that only rearrange or add."""

import math
from collections.abc import Iterator
from itertools import accumulate

from nablab.engine.graph import Node, Operation, Pass, Shape, add
from nablab.engine.native import Array, Cube, Part, kernel


class Reshape(Operation):
    """The same numbers in another shape. Nothing is copied."""

    def __init__(self, x: Node, shape: Shape) -> None:
        super().__init__(shape, x)
        self.x = x

    @property
    def memory(self) -> int:
        return 0

    def forward(self, run: Pass) -> Array:
        return run[self.x].reshape(*self.shape, run.batch)

    def backward(self, run: Pass, gradient: Array) -> None:
        run.pass_back(self.x, gradient.reshape(*self.x.shape, run.batch))


class Add(Operation):
    """The sum in a residual block. Both sides get the whole gradient, so it can't fade here."""

    def __init__(self, shortcut: Node, branch: Node) -> None:
        if shortcut.shape != branch.shape:
            raise ValueError(f"{shortcut.shape} and {branch.shape} can't be added")
        super().__init__(branch.shape, shortcut, branch)
        self.shortcut, self.branch = shortcut, branch

    def forward(self, run: Pass) -> Array:
        total = run.buffer(self.shape, over=run[self.branch])
        add(range(total.size), total, run[self.shortcut], run[self.branch])
        return total

    def backward(self, run: Pass, gradient: Array) -> None:
        run.pass_back(self.shortcut, gradient)
        run.pass_back(self.branch, gradient)


class Concatenate(Operation):
    """Join along the channels. Each input gets back its own channels of the gradient."""

    def __init__(self, *parts: Node) -> None:
        if len({part.shape[:-1] for part in parts}) > 1:
            raise ValueError("only the channels may differ")
        super().__init__((*parts[0].shape[:-1], sum(part.shape[-1] for part in parts)), *parts)

    def forward(self, run: Pass) -> Array:
        joined = run.buffer(self.shape)
        for part, start in self._places():
            copy_channels(joined, start, run[part], 0, part.shape[-1])
        return joined

    def backward(self, run: Pass, gradient: Array) -> None:
        for part, start in self._places():
            if part.needs_gradient:
                copy_channels(run.gradient_buffer(part), 0, gradient, start, part.shape[-1])

    def _places(self) -> Iterator[tuple[Node, int]]:
        starts = accumulate((part.shape[-1] for part in self.inputs), initial=0)
        return zip(self.inputs, starts, strict=False)


def copy_channels(target: Array, to: int, source: Array, start: int, count: int) -> None:
    """target[…, to : to + count, :] = source[…, start : start + count, :]."""
    _copy(range(math.prod(target.shape[:-2])), target, to, source, start, count)


@kernel
def _copy(part: Part, target: Cube, to: int, source: Cube, start: int, count: int) -> None:
    for p in part:
        for c in range(count):
            into, taken = target[p, to + c], source[p, start + c]
            for n in range(into.size):
                into[n] = taken[n]
