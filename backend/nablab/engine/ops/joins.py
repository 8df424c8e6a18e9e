"""Operations that only rearrange or add."""

from collections.abc import Iterator

from nablab.engine.graph import Node, Operation, Pass, Shape, add
from nablab.engine.native import Array, Matrix, Part, kernel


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
        total = run.buffer(self.shape)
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
        self.pixels = self.size // self.shape[-1]

    def forward(self, run: Pass) -> Array:
        joined = run.buffer(self.shape)
        for part, start, width in self._places(run):
            _copy(range(self.pixels), self._rows(joined), start, self._rows(run[part]), 0, width)
        return joined

    def backward(self, run: Pass, gradient: Array) -> None:
        for part, start, width in self._places(run):
            if part.needs_gradient:
                share = self._rows(run.gradient_buffer(part))
                _copy(range(self.pixels), share, 0, self._rows(gradient), start, width)

    def _rows(self, array: Array) -> Array:
        return array.reshape(self.pixels, -1)

    def _places(self, run: Pass) -> Iterator[tuple[Node, int, int]]:
        start = 0
        for part in self.inputs:
            yield part, start, part.shape[-1] * run.batch
            start += part.shape[-1] * run.batch


@kernel
def _copy(part: Part, target: Matrix, to: int, source: Matrix, start: int, width: int) -> None:
    for p in part:
        into, taken = target[p, to:], source[p, start:]
        for i in range(width):
            into[i] = taken[i]
